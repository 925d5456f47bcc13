import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.StandardCharsets;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.Map;

/** One line of output: a JSON object. */
final class Line {
  private static final Gson JSON = new GsonBuilder().serializeNulls().disableHtmlEscaping().create();

  private final Map<String, Object> fields = new LinkedHashMap<>();

  static String hex(byte[] bytes) {
    return bytes == null ? null : HexFormat.of().formatHex(bytes);
  }

  /** Fails on what is not UTF-8, since replacing it would hide a fault. */
  static String text(byte[] bytes) throws CharacterCodingException {
    return bytes == null ? null : StandardCharsets.UTF_8.newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
  }

  Line with(String name, Object value) {
    fields.put(name, value);
    return this;
  }

  void print() {
    System.out.writeBytes((JSON.toJson(fields) + "\n").getBytes(StandardCharsets.UTF_8));
    System.out.flush();
  }
}

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.standardwebhooks.Webhook;
import com.standardwebhooks.exceptions.WebhookVerificationException;
import java.net.http.HttpHeaders;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** The reference library of Standard Webhooks. */
final class Webhooks {
  private Webhooks() {}

  static void verify(String secret, Path file) throws Exception {
    Webhook webhook = new Webhook(secret);
    for (String line : Files.readAllLines(file)) {
      JsonObject request = JsonParser.parseString(line).getAsJsonObject();
      try {
        webhook.verify(request.get("body").getAsString(), headers(request.getAsJsonObject("headers")));
        new Line().with("verified", true).print();
      } catch (WebhookVerificationException refusal) {
        new Line().with("verified", false).with("why", refusal.getMessage()).print();
      }
    }
  }

  private static HttpHeaders headers(JsonObject given) {
    Map<String, List<String>> headers = new HashMap<>();
    given.asMap().forEach((name, value) -> headers.put(name, List.of(value.getAsString())));
    return HttpHeaders.of(headers, (name, value) -> true);
  }
}

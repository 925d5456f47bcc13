import java.net.URI;
import java.nio.charset.StandardCharsets;
import redis.clients.jedis.Connection;
import redis.clients.jedis.Protocol;
import redis.clients.jedis.exceptions.JedisDataException;

/** Pipelines on Jedis's connection itself, which spares a map and a future for each entry. */
final class RedisSink implements Sink {
  private static final byte[] NEXT = bytes("*");
  private static final byte[] ID = bytes("id");
  private static final byte[] KEY = bytes("key");
  private static final byte[] TYPE = bytes("type");
  private static final byte[] PAYLOAD = bytes("payload");
  private static final byte[] HEADERS = bytes("headers");
  private static final byte[] NONE = bytes("{}");

  private final Connection connection;
  private int unanswered;

  RedisSink(URI address) {
    connection = new Connection(address.getHost(), address.getPort());
    // The benchmark suspends this process for minutes.
    connection.setTimeoutInfinite();
    connection.ping();
  }

  @Override
  public void add(String topic, byte[] id, byte[] key, byte[] type, byte[] payload) {
    connection.sendCommand(
        Protocol.Command.XADD, bytes(topic), NEXT, ID, id, KEY, key, TYPE, type, PAYLOAD, payload, HEADERS, NONE);
    unanswered++;
  }

  @Override
  public void flush() {
    for (Object reply : connection.getMany(unanswered)) {
      if (reply instanceof JedisDataException refusal) {
        throw refusal;
      }
    }
    unanswered = 0;
  }

  private static byte[] bytes(String text) {
    return text.getBytes(StandardCharsets.UTF_8);
  }
}

import com.rabbitmq.client.AMQP;
import com.rabbitmq.client.Channel;
import com.rabbitmq.client.Connection;
import com.rabbitmq.client.ConnectionFactory;
import com.rabbitmq.client.GetResponse;
import com.rabbitmq.client.LongString;
import java.io.IOException;
import java.net.URISyntaxException;
import java.security.GeneralSecurityException;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.TimeoutException;

/** RabbitMQ's own client. */
final class Amqp {
  private Amqp() {}

  static void read(String url, String queue)
      throws IOException, TimeoutException, URISyntaxException, GeneralSecurityException {
    ConnectionFactory factory = new ConnectionFactory();
    factory.setUri(url);
    if (factory.getVirtualHost().isEmpty()) {
      factory.setVirtualHost("/"); // The client takes a trailing slash for a virtual host without a name.
    }
    factory.setAutomaticRecoveryEnabled(false);
    factory.setChannelRpcTimeout(30_000);
    try (Connection connection = factory.newConnection()) {
      Channel channel = connection.createChannel();
      for (GetResponse got = channel.basicGet(queue, true); got != null; got = channel.basicGet(queue, true)) {
        print(got);
      }
    }
  }

  private static void print(GetResponse message) throws IOException {
    AMQP.BasicProperties properties = message.getProps();
    new Line()
        .with("exchange", message.getEnvelope().getExchange())
        .with("routing_key", message.getEnvelope().getRoutingKey())
        .with("message_id", properties.getMessageId())
        .with("type", properties.getType())
        .with("content_type", properties.getContentType())
        .with("delivery_mode", properties.getDeliveryMode())
        .with("headers", properties.getHeaders() == null ? null : texts(properties.getHeaders()))
        .with("body", Line.hex(message.getBody()))
        .print();
  }

  private static Map<String, String> texts(Map<String, Object> headers) throws IOException {
    Map<String, String> texts = new TreeMap<>();
    for (Map.Entry<String, Object> header : headers.entrySet()) {
      if (header.getKey().equals("x-delivery-count") && header.getValue() instanceof Number) {
        continue; // A quorum queue adds it; the publisher did not.
      }
      if (!(header.getValue() instanceof LongString value)) {
        throw new IOException("the header " + header.getKey() + " is not a long string: " + header.getValue());
      }
      texts.put(header.getKey(), Line.text(value.getBytes()));
    }
    return texts;
  }
}

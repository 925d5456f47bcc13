import java.net.URI;
import java.util.Map;
import org.apache.kafka.clients.producer.Callback;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.serialization.ByteArraySerializer;

/** Kafka's own producer. */
final class KafkaSink implements Sink {
  // The benchmark suspends this process for minutes.
  private static final int PATIENCE_MS = 600_000;

  private final KafkaProducer<byte[], byte[]> producer;
  private volatile Exception failure;
  private final Callback noteFailure = (metadata, error) -> {
    if (error != null) {
      failure = error;
    }
  };

  KafkaSink(URI address) {
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", address.getAuthority(),
        "acks", "all",
        "enable.idempotence", true,
        "compression.type", "none",
        "batch.size", 262_144,
        // Nothing waits this long, as flush() sends at once. It keeps a batch from leaving in small pieces.
        "linger.ms", 100,
        "request.timeout.ms", PATIENCE_MS,
        "delivery.timeout.ms", 2 * PATIENCE_MS,
        "enable.metrics.push", false);
    producer = new KafkaProducer<>(settings, new ByteArraySerializer(), new ByteArraySerializer());
  }

  @Override
  public void add(String topic, byte[] id, byte[] key, byte[] type, byte[] payload) {
    var record = new ProducerRecord<>(topic, key, payload);
    record.headers().add("id", id).add("type", type);
    producer.send(record, noteFailure);
  }

  @Override
  public void flush() {
    producer.flush();
    if (failure != null) {
      throw new KafkaException(failure);
    }
  }
}

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;
import java.util.concurrent.TimeoutException;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.clients.producer.RecordMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.header.Header;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.StringSerializer;

/** Apache Kafka's own producer and consumer. */
final class Kafka {
  private static final int PATIENCE_MS = 30_000;

  private Kafka() {}

  static void write(String server, String topic, Path file)
      throws IOException, InterruptedException, ExecutionException {
    List<String> keys = Files.readAllLines(file);
    // A new partition may refuse the first batch and take the second, which would upset the sequence numbers.
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", server, "max.block.ms", PATIENCE_MS, "max.in.flight.requests.per.connection", 1);
    try (var producer = new KafkaProducer<>(settings, new StringSerializer(), new StringSerializer())) {
      producer.partitionsFor(topic); // Without a server this fails once, where each send would wait its turn.
      List<Future<RecordMetadata>> sent = new ArrayList<>();
      for (String key : keys) {
        sent.add(producer.send(new ProducerRecord<>(topic, key, "java")));
      }
      for (int i = 0; i < keys.size(); i++) {
        new Line().with("key", keys.get(i)).with("partition", sent.get(i).get().partition()).print();
      }
    }
  }

  /** Prints by partition, and within each by offset. */
  static void read(String server, String topic) throws IOException, TimeoutException {
    Map<String, Object> settings = Map.of(
        "bootstrap.servers", server, "default.api.timeout.ms", PATIENCE_MS, "allow.auto.create.topics", false,
        "auto.offset.reset", "earliest", "fetch.max.wait.ms", 10);
    try (var consumer = new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer())) {
      List<TopicPartition> partitions = consumer.partitionsFor(topic).stream()
          .map(info -> new TopicPartition(topic, info.partition()))
          .sorted(Comparator.comparingInt(TopicPartition::partition))
          .toList();
      if (partitions.isEmpty()) {
        throw new IOException("no topic is called " + topic);
      }
      Map<TopicPartition, Long> ends = consumer.endOffsets(partitions);
      for (TopicPartition partition : partitions) {
        readPartition(consumer, partition, ends.get(partition));
      }
    }
  }

  private static void readPartition(KafkaConsumer<byte[], byte[]> consumer, TopicPartition partition, long end)
      throws IOException, TimeoutException {
    consumer.assign(List.of(partition));
    Instant deadline = Instant.now().plusMillis(PATIENCE_MS);
    while (consumer.position(partition) < end) {
      if (Instant.now().isAfter(deadline)) {
        throw new TimeoutException("did not reach the end of " + partition);
      }
      for (ConsumerRecord<byte[], byte[]> record : consumer.poll(Duration.ofMillis(100))) {
        print(record);
      }
    }
  }

  private static void print(ConsumerRecord<byte[], byte[]> record) throws IOException {
    List<List<String>> headers = new ArrayList<>();
    for (Header header : record.headers()) {
      headers.add(Arrays.asList(header.key(), Line.hex(header.value())));
    }
    new Line()
        .with("key", Line.text(record.key()))
        .with("partition", record.partition())
        .with("value", Line.hex(record.value()))
        .with("headers", headers)
        .print();
  }
}

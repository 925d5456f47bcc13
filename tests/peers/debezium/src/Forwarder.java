import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.util.List;
import org.apache.kafka.connect.source.SourceRecord;

/** Hands each batch of routed records to the sink, and stores its offset once the broker has it. */
record Forwarder(Sink sink) implements DebeziumEngine.ChangeConsumer<ChangeEvent<SourceRecord, SourceRecord>> {
  @Override
  public void handleBatch(
      List<ChangeEvent<SourceRecord, SourceRecord>> events,
      DebeziumEngine.RecordCommitter<ChangeEvent<SourceRecord, SourceRecord>> committer)
      throws InterruptedException {
    if (!events.isEmpty()) {
      for (var event : events) {
        SourceRecord record = event.value();
        sink.add(record.topic(), header(record, "id"), bytes(record.key()), header(record, "type"),
            bytes(record.value()));
      }
      sink.flush();
      // The last offset covers those before it.
      committer.markProcessed(events.get(events.size() - 1));
    }
    committer.markBatchFinished();
  }

  private static byte[] header(SourceRecord record, String name) {
    return bytes(record.headers().lastWithName(name).value());
  }

  private static byte[] bytes(Object value) {
    if (value instanceof ByteBuffer buffer) {
      byte[] copy = new byte[buffer.remaining()];
      buffer.get(buffer.position(), copy);
      return copy;
    }
    return value == null ? new byte[0] : ((String) value).getBytes(StandardCharsets.UTF_8);
  }
}

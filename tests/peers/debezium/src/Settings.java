import java.net.URI;
import java.nio.file.Path;
import java.util.Properties;
import java.util.concurrent.ThreadLocalRandom;

/** The settings of the engine, the connector and the outbox router. */
final class Settings {
  static final String NAME = "peer";

  private Settings() {}

  static Properties of(URI db, int batch, Path offsets) {
    if (!"mysql".equals(db.getScheme()) || db.getPort() < 0 || db.getUserInfo() == null || db.getPath().length() < 2) {
      throw new IllegalArgumentException("--db is mysql://USER:PASSWORD@HOST:PORT/DATABASE");
    }
    String[] account = db.getUserInfo().split(":", 2);
    String database = db.getPath().substring(1);
    String table = database + ".outbox_messages";
    var settings = new Properties();
    settings.put("name", NAME);
    settings.put("topic.prefix", NAME);
    settings.put("connector.class", "io.debezium.connector.mysql.MySqlConnector");

    settings.put("database.hostname", db.getHost());
    settings.put("database.port", String.valueOf(db.getPort()));
    settings.put("database.user", account[0]);
    settings.put("database.password", account.length > 1 ? account[1] : "");
    settings.put("database.ssl.mode", "disabled");
    settings.put("driver.allowPublicKeyRetrieval", "true");
    // The server drops a reader when another takes its id.
    settings.put("database.server.id", String.valueOf(ThreadLocalRandom.current().nextInt(1000, Integer.MAX_VALUE)));

    settings.put("database.include.list", database);
    settings.put("table.include.list", table);
    settings.put("column.include.list", table + ".(id|message_id|aggregate_type|aggregate_id|event_type|payload)");
    settings.put("snapshot.mode", "no_data");
    settings.put("snapshot.locking.mode", "none");
    settings.put("skipped.operations", "u,d,t");
    settings.put("include.schema.changes", "false");
    settings.put("extended.headers.enabled", "false");
    settings.put("statistics.metrics.enabled", "false");
    settings.put("schema.history.internal", "io.debezium.relational.history.MemorySchemaHistory");
    settings.put("schema.history.internal.store.only.captured.tables.ddl", "true");

    settings.put("poll.interval.ms", "1");
    settings.put("max.batch.size", String.valueOf(batch));
    settings.put("max.queue.size", String.valueOf(4 * batch));
    settings.put("record.processing.threads", "1");

    settings.put("offset.storage.file.filename", offsets.toString());
    settings.put("offset.flush.interval.ms", "1000");
    // The benchmark suspends this process for minutes, which must not look like a dead server or disk.
    settings.put("offset.flush.timeout.ms", "600000");
    settings.put("connect.keep.alive", "false");
    // A restart would repeat messages, and a broken run must not pass for a slow one.
    settings.put("errors.max.retries", "0");

    settings.put("transforms", "outbox");
    settings.put("transforms.outbox.type", "io.debezium.transforms.outbox.EventRouter");
    settings.put("transforms.outbox.route.by.field", "aggregate_type");
    settings.put("transforms.outbox.table.field.event.id", "message_id");
    settings.put("transforms.outbox.table.field.event.key", "aggregate_id");
    settings.put("transforms.outbox.table.fields.additional.placement", "event_type:header:type");
    return settings;
  }
}

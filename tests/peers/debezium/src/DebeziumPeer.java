import io.debezium.connector.mysql.Module;
import io.debezium.embedded.Connect;
import io.debezium.engine.DebeziumEngine;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.net.URI;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.logging.Level;
import java.util.logging.Logger;
import javax.management.JMException;
import javax.management.ObjectName;

/** Relays outbox_messages to a broker with Debezium's embedded engine, as a peer for the benchmark. */
public final class DebeziumPeer {
  // A logger that nothing refers to forgets its level.
  private static final Logger BINLOG_CLIENT = Logger.getLogger("com.github.shyiko");

  private DebeziumPeer() {}

  public static void main(String[] arguments) throws IOException, InterruptedException, JMException {
    Thread.setDefaultUncaughtExceptionHandler((thread, error) -> fail(thread.getName() + " failed", error));
    quieten();
    Map<String, String> options = options(arguments);
    Path offsets = Files.createTempFile("debezium-peer-", ".offsets");
    offsets.toFile().deleteOnExit();
    var engine = DebeziumEngine.create(Connect.class)
        .using(Settings.of(URI.create(options.get("--db")), Integer.parseInt(options.get("--batch")), offsets))
        .using((success, message, error) -> fail(message, error))
        .notifying(new Forwarder(Sink.open(URI.create(options.get("--to")))))
        .build();
    new Thread(engine, "engine").start();
    awaitStreaming();
    System.out.println("ready Debezium " + Module.version());
  }

  private static void quieten() {
    BINLOG_CLIENT.setLevel(Level.WARNING);
    System.setProperty("org.slf4j.simpleLogger.defaultLogLevel", "warn");
    // At full speed it warns of each lag sample that it drops.
    System.setProperty("org.slf4j.simpleLogger.log.io.debezium.metrics.stats.MeasurementCollector", "error");
  }

  private static Map<String, String> options(String[] arguments) {
    var options = new HashMap<>(Map.of("--db", "", "--to", "", "--batch", "2048"));
    for (int i = 0; i < arguments.length; i += 2) {
      if (i + 1 == arguments.length || options.replace(arguments[i], arguments[i + 1]) == null) {
        fail("takes --db URL --to URL [--batch N]", null);
      }
    }
    return options;
  }

  /** The engine's callbacks fire before the connector has chosen its place in the binlog. Its metrics know. */
  private static void awaitStreaming() throws InterruptedException, JMException {
    var beans = ManagementFactory.getPlatformMBeanServer();
    var metrics = new ObjectName("debezium.mysql:type=connector-metrics,context=streaming,server=" + Settings.NAME);
    while (!beans.isRegistered(metrics) || !Boolean.TRUE.equals(beans.getAttribute(metrics, "Connected"))) {
      Thread.sleep(20);
    }
  }

  private static void fail(String message, Throwable error) {
    System.err.println("debezium: " + message);
    if (error != null) {
      error.printStackTrace();
    }
    System.exit(1);
  }
}

import java.nio.file.Path;

/** The command line, which ../run describes. */
public final class Witness {
  private Witness() {}

  public static void main(String[] args) {
    try {
      run(args);
    } catch (Exception failure) {
      failure.printStackTrace();
      System.exit(1); // A client's threads would keep the program alive.
    }
  }

  private static void run(String[] args) throws Exception {
    switch (args.length == 0 ? "" : args[0] + "/" + (args.length - 1)) {
      case "kafka-write/3" -> Kafka.write(args[1], args[2], Path.of(args[3]));
      case "kafka-read/2" -> Kafka.read(args[1], args[2]);
      case "amqp-read/2" -> Amqp.read(args[1], args[2]);
      case "webhook-verify/2" -> Webhooks.verify(args[1], Path.of(args[2]));
      default -> {
        System.err.println("unknown command or wrong arguments; see the top of tests/witness/run");
        System.exit(2);
      }
    }
  }
}

import java.net.URI;

/** A broker that takes a batch as one pipeline. */
interface Sink {
  /** Does not wait for the broker. */
  void add(String topic, byte[] id, byte[] key, byte[] type, byte[] payload);

  /** Returns once the broker has acknowledged all that was added, or throws. */
  void flush();

  static Sink open(URI address) {
    if (address.getPort() > 0 && "redis".equals(address.getScheme())) {
      return new RedisSink(address);
    }
    if (address.getPort() > 0 && "kafka".equals(address.getScheme())) {
      return new KafkaSink(address);
    }
    throw new IllegalArgumentException("--to is redis://HOST:PORT or kafka://HOST:PORT");
  }
}

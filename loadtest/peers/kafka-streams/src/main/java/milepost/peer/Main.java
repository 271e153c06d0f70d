package milepost.peer;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.common.serialization.Serdes;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.Topology;
import org.apache.kafka.streams.state.KeyValueBytesStoreSupplier;
import org.apache.kafka.streams.state.KeyValueStore;
import org.apache.kafka.streams.state.RocksDBConfigSetter;
import org.apache.kafka.streams.state.StoreBuilder;
import org.apache.kafka.streams.state.Stores;
import org.rocksdb.Options;

/**
 * Milepost's fleet job on Kafka Streams, exactly once, with the default thresholds.
 *
 * <p>It gives the same events from the same input, and does nothing that they do not need: it
 * stores no points or rows, counts nothing, and skips what Milepost would dead-letter.
 *
 * <p>Every flag is required, as --name=value. The harness in loadtest/streams holds the values.
 * So that a warm JVM can serve many runs, an empty line of input stops the job, and a line of
 * tab-separated flags starts another.
 */
public final class Main {
  /** Bounds a partition's vehicles in the hash store, which forgets the stalest past it. */
  private static final int MAX_HASHED = (1 << 20) - 1;

  private static final Map<String, String> FLAGS = new HashMap<>();
  private static KafkaStreams streams;

  public static void main(String[] args) throws IOException {
    start(args);
    Runtime.getRuntime().addShutdownHook(new Thread(Main::stop));
    var commands = new BufferedReader(new InputStreamReader(System.in));
    for (String line; (line = commands.readLine()) != null; System.out.println("done")) {
      if (line.isEmpty()) {
        stop();
        System.gc(); // so that the next run does not pay for this one's state
      } else {
        start(line.split("\t"));
      }
    }
    System.exit(0);
  }

  private static synchronized void stop() {
    if (streams != null) {
      streams.close(Duration.ofSeconds(30));
      streams = null;
    }
  }

  private static synchronized void start(String[] args) {
    for (String arg : args) {
      String[] pair = arg.split("=", 2);
      FLAGS.put(pair[0], pair[1]);
    }
    streams = new KafkaStreams(topology(), config());
    streams.setUncaughtExceptionHandler(failure -> {
      failure.printStackTrace();
      Runtime.getRuntime().halt(1);
      return null;
    });
    streams.start();
  }

  private static Topology topology() {
    var vehicles = store(switch (flag("store")) {
      case "rocksdb" -> Stores.persistentKeyValueStore(FleetProcessor.VEHICLES);
      case "tree" -> Stores.inMemoryKeyValueStore(FleetProcessor.VEHICLES);
      case "hash" -> Stores.lruMap(FleetProcessor.VEHICLES, MAX_HASHED);
      default -> throw new IllegalArgumentException("--store must be rocksdb, tree or hash");
    });
    if (mebibytes("cache-mb") > 0) {
      vehicles.withCachingEnabled();
    }
    // Timers are few and small, so replaying them is quicker than opening another RocksDB.
    var timers = store(Stores.inMemoryKeyValueStore(FleetProcessor.TIMERS)).withCachingEnabled();
    boolean generated = flag("decoder").equals("generated");
    // Values stay bytes up to the processor: Streams decodes a record ahead, which rules out reuse.
    return new Topology()
        .addSource("in", Serdes.Bytes().deserializer(), Serdes.ByteArray().deserializer(), flag("input"))
        .addProcessor("fleet", () -> new FleetProcessor(generated ? new GeneratedReader() : new DirectReader()), "in")
        .addStateStore(vehicles, "fleet")
        .addStateStore(timers, "fleet")
        .addSink("events", flag("events"), Serdes.Bytes().serializer(), Serdes.ByteArray().serializer(), "fleet");
  }

  private static StoreBuilder<KeyValueStore<Bytes, byte[]>> store(KeyValueBytesStoreSupplier supplier) {
    return Stores.keyValueStoreBuilder(supplier, Serdes.Bytes(), Serdes.ByteArray());
  }

  private static Properties config() {
    var p = new Properties();
    p.put("bootstrap.servers", flag("kafka"));
    p.put("application.id", flag("group"));
    p.put("state.dir", flag("data"));
    p.put("processing.guarantee", "exactly_once_v2"); // which implies acks=all
    p.put("producer.compression.type", flag("compression"));

    p.put("num.stream.threads", flag("threads"));
    p.put("commit.interval.ms", flag("commit-ms"));
    p.put("producer.linger.ms", flag("linger-ms"));
    p.put("main.consumer.max.poll.records", flag("poll-records"));
    p.put("statestore.cache.max.bytes", Math.max(mebibytes("cache-mb"), 1 << 20)); // timers always need some

    // After a crash: take the partitions back without a rebalance, and keep RocksDB's files.
    p.put("main.consumer.group.instance.id", "peer");
    p.put("enable.transactional.statestores", flag("store").equals("rocksdb"));
    p.put("rocksdb.config.setter", Memtables.class);
    p.put("restore.consumer.max.poll.records", 20_000);
    p.put("restore.consumer.fetch.max.wait.ms", 10);
    p.put("retry.backoff.ms", 10);
    p.put("poll.ms", 10);

    p.put("producer.batch.size", 256 << 10);
    p.put("send.buffer.bytes", -1); // the kernel's own sizing
    p.put("receive.buffer.bytes", -1);
    p.put("buffered.records.per.partition", 20_000); // or partitions are paused at every poll
    p.put("max.task.idle.ms", -1); // with one input there is nothing to wait for
    p.put("metric.reporters", "");
    p.put("enable.metrics.push", false);
    return p;
  }

  /** Streams runs RocksDB without its log, so a crash costs a replay of what the memtables held. */
  public static final class Memtables implements RocksDBConfigSetter {
    @Override
    public void setConfig(String store, Options options, Map<String, Object> config) {
      options.setWriteBufferSize(mebibytes("memtable-mb"));
    }

    @Override
    public void close(String store, Options options) {}
  }

  private static String flag(String name) {
    String value = FLAGS.get("--" + name);
    if (value == null) {
      throw new IllegalArgumentException("--" + name + " is required");
    }
    return value;
  }

  private static long mebibytes(String name) {
    return Long.parseLong(flag(name)) << 20;
  }
}

package milepost.peer;

import java.io.IOException;
import java.time.Duration;
import org.apache.avro.AvroRuntimeException;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.processor.PunctuationType;
import org.apache.kafka.streams.processor.api.Processor;
import org.apache.kafka.streams.processor.api.ProcessorContext;
import org.apache.kafka.streams.processor.api.Record;
import org.apache.kafka.streams.state.KeyValueStore;

/** Runs one partition, with one read and one write of the store for each record. */
final class FleetProcessor implements Processor<Bytes, byte[], Bytes, byte[]> {
  static final String VEHICLES = "vehicles", TIMERS = "timers";

  /** After this many seconds without input, the wall clock stands in for the log's. */
  private static final int IDLE_SECONDS = 5;

  private final ChunkReader reader;
  private final Chunk chunk = new Chunk();
  private final Wire wire = new Wire();
  private final EventWriter writer = new EventWriter();
  private final Vehicle vehicle = new Vehicle(this::publish);

  private ProcessorContext<Bytes, byte[]> context;
  private KeyValueStore<Bytes, byte[]> vehicles;
  private Timers timers;
  private Bytes key;
  private long clock;
  private int idleSeconds;

  FleetProcessor(ChunkReader reader) {
    this.reader = reader;
  }

  @Override
  public void init(ProcessorContext<Bytes, byte[]> context) {
    this.context = context;
    vehicles = context.getStateStore(VEHICLES);
    timers = new Timers(context.getStateStore(TIMERS));
    context.schedule(Duration.ofSeconds(1), PunctuationType.WALL_CLOCK_TIME, wall -> {
      if (++idleSeconds > IDLE_SECONDS) {
        clock = Math.max(clock, wall);
      }
      timers.fire(clock, due -> step(due, null));
    });
  }

  @Override
  public void process(Record<Bytes, byte[]> record) {
    idleSeconds = 0;
    clock = Math.max(clock, context.currentStreamTimeMs());
    if (record.key() != null && record.value() != null && decode(record.value())) {
      step(record.key(), chunk);
    }
  }

  private boolean decode(byte[] value) {
    try {
      chunk.clear(clock);
      reader.read(value, chunk);
      return chunk.sent > 0;
    } catch (IOException | AvroRuntimeException | IndexOutOfBoundsException malformed) {
      return false;
    }
  }

  /** Brings a vehicle up to the clock, and then gives it the chunk if there is one. */
  private void step(Bytes key, Chunk chunk) {
    this.key = key;
    vehicle.transfer(wire.reading(vehicles.get(key)));
    long wake = vehicle.wake;
    vehicle.wakeThrough(clock);
    if (chunk != null) {
      vehicle.checkIn(chunk, clock);
    } else if (vehicle.wake == wake) {
      return;
    }
    if (vehicle.wake != wake && vehicle.wake != 0) {
      timers.add(vehicle.wake, key);
    }
    vehicle.transfer(wire.writing());
    vehicles.put(key, wire.written());
  }

  private void publish(String type, long time, Place place) {
    byte[] event = writer.write(key.get(), ++vehicle.sequence, type, time, place, vehicle.detector);
    context.forward(new Record<>(key, event, clock));
  }
}

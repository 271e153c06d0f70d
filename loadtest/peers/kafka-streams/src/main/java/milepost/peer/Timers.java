package milepost.peer;

import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Consumer;
import org.apache.kafka.common.utils.Bytes;
import org.apache.kafka.streams.state.KeyValueStore;

/**
 * Finds the vehicles that are due, without a scan of them all.
 *
 * <p>Keys that are due in the same second share pages, so behind the cache many timers cost one
 * changelog record. Firing late changes no event, since a vehicle catches up before each chunk.
 */
final class Timers {
  private static final int PAGE_BYTES = 512;

  private record Page(Bytes id, ByteBuffer keys) {}

  private final KeyValueStore<Bytes, byte[]> store;
  private final Map<Long, Page> filling = new HashMap<>();

  Timers(KeyValueStore<Bytes, byte[]> store) {
    this.store = store;
  }

  void add(long at, Bytes key) {
    long second = at / 1000;
    int size = Short.BYTES + key.get().length;
    Page page = filling.get(second);
    if (page == null || page.keys.remaining() < size) {
      page = new Page(id(second, ThreadLocalRandom.current().nextLong()), ByteBuffer.allocate(Math.max(size, PAGE_BYTES)));
      filling.put(second, page);
    }
    page.keys.putShort((short) key.get().length).put(key.get());
    store.put(page.id, Arrays.copyOf(page.keys.array(), page.keys.position()));
  }

  /** Hands over, and forgets, the keys of every second that ended before now. */
  void fire(long now, Consumer<Bytes> due) {
    long second = now / 1000;
    filling.keySet().removeIf(s -> s < second);
    try (var pages = store.range(id(0, 0), id(second, 0))) {
      pages.forEachRemaining(page -> {
        for (var keys = ByteBuffer.wrap(page.value); keys.hasRemaining(); ) {
          byte[] key = new byte[keys.getShort()];
          keys.get(key);
          due.accept(Bytes.wrap(key));
        }
        store.put(page.key, null);
      });
    }
  }

  private static Bytes id(long second, long page) {
    return Bytes.wrap(ByteBuffer.allocate(2 * Long.BYTES).putLong(second).putLong(page).array());
  }
}

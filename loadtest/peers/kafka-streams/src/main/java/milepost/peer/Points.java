package milepost.peer;

import java.util.Arrays;

/** Points of one stream, in time order. They are flat rows of numbers, so none is allocated. */
final class Points {
  /** The columns of a fix, scaled as in schemas/packed.go. */
  static final int LAT = 1, LON = 2, SPEED = 3, ACCURACY = 4;
  /** The column of a reading, which is 1 for on and 0 for off. */
  static final int ENGINE = 1;

  static final long ABSENT = -1;
  static final double PER_DEGREE = 1e7, PER_KPH = 100, PER_METER = 10;

  private final int width;
  private long[] rows;
  private String[] drivers = new String[256];
  int size;

  private Points(int width) {
    this.width = width;
    rows = new long[drivers.length * width];
  }

  static Points fixes() {
    return new Points(ACCURACY + 1);
  }

  static Points readings() {
    return new Points(ENGINE + 1);
  }

  long time(int i) {
    return rows[i * width];
  }

  long get(int i, int column) {
    return rows[i * width + column];
  }

  void set(int i, int column, long value) {
    rows[i * width + column] = value;
  }

  String driver(int i) {
    return drivers[i];
  }

  /** Makes a row for a time and returns its index, or -1 if there is one: the first stands. */
  int insert(long time, String driver) {
    int i = countThrough(time);
    if (i > 0 && time(i - 1) == time) {
      return -1;
    }
    reserve(size + 1);
    if (i < size) {
      move(i, i + 1);
    }
    size++;
    set(i, 0, time);
    drivers[i] = driver;
    return i;
  }

  /** Adds those of other's points that are new and after a time. Returns the last one's, or 0. */
  long merge(Points other, long after) {
    long last = 0;
    for (int from = other.countThrough(after); from < other.size; from++) {
      int to = insert(other.time(from), other.drivers[from]);
      if (to >= 0) {
        for (int column = 1; column < width; column++) {
          set(to, column, other.get(from, column));
        }
        last = time(to);
      }
    }
    return last;
  }

  int countThrough(long time) {
    if (size == 0 || time(size - 1) <= time) {
      return size;
    }
    int low = 0;
    for (int high = size; low < high; ) {
      int middle = (low + high) >>> 1;
      if (time(middle) <= time) {
        low = middle + 1;
      } else {
        high = middle;
      }
    }
    return low;
  }

  void dropFirst(int n) {
    move(n, 0);
    size -= n;
  }

  private void move(int from, int to) {
    System.arraycopy(rows, from * width, rows, to * width, (size - from) * width);
    System.arraycopy(drivers, from, drivers, to, size - from);
  }

  private void reserve(int n) {
    if (n > drivers.length) {
      drivers = Arrays.copyOf(drivers, 2 * n);
      rows = Arrays.copyOf(rows, 2 * n * width);
    }
  }

  /** Each number goes as its difference from the row before. */
  void transfer(Wire w) {
    size = (int) w.number(size);
    reserve(size);
    for (int i = 0; i < size * width; i++) {
      rows[i] = w.near(rows[i], i < width ? 0 : rows[i - width]);
    }
    for (int i = 0; width == ENGINE + 1 && i < size; i++) {
      drivers[i] = w.text(drivers[i]);
    }
  }
}

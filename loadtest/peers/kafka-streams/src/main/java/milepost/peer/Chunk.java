package milepost.peer;

import static milepost.peer.Points.*;

import java.io.IOException;
import org.apache.avro.util.Utf8;

/** One input record, screened and rounded as it is read. It keeps only what the rules use. */
final class Chunk {
  private static final long EARLIEST = 946_684_800_000L, MAX_CLOCK_LEAD = 300_000;
  private static final int MAX_POINTS = 10_000, MAX_DRIVER_BYTES = 128;
  private static final double MAX_SPEED_KPH = 1500, MAX_ACCURACY_M = 1e7;

  final Points fixes = Points.fixes(), readings = Points.readings();
  /** Each stream's last time, counting points that were set aside for their position. */
  long movementEnd, statusEnd;
  long previousEnd;
  boolean linked, complete, isFinal;
  int sent;
  private long latest;

  void clear(long now) {
    fixes.size = readings.size = sent = 0;
    movementEnd = statusEnd = 0;
    latest = now + MAX_CLOCK_LEAD;
  }

  /** A value that was not reported is NaN. */
  void addFix(long time, double lat, double lon, float speedKph, float accuracyM) throws IOException {
    if (!admit(time)) {
      return;
    }
    movementEnd = Math.max(movementEnd, time);
    boolean placed = Math.abs(lat) <= 90 && Math.abs(lon) <= 180 && (lat != 0 || lon != 0);
    int i = placed ? fixes.insert(time, null) : -1;
    if (i >= 0) {
      fixes.set(i, LAT, (long) Math.rint(lat * PER_DEGREE));
      fixes.set(i, LON, (long) Math.rint(lon * PER_DEGREE));
      fixes.set(i, SPEED, scale(speedKph, MAX_SPEED_KPH, PER_KPH));
      fixes.set(i, ACCURACY, scale(accuracyM, MAX_ACCURACY_M, PER_METER));
    }
  }

  void addReading(long time, Boolean engineOn, Utf8 driver) throws IOException {
    int driverBytes = driver == null ? 0 : driver.getByteLength();
    if (driverBytes > MAX_DRIVER_BYTES) {
      throw new IOException("a driver's name is too long");
    }
    if (!admit(time)) {
      return;
    }
    statusEnd = Math.max(statusEnd, time);
    int i = readings.insert(time, driverBytes == 0 ? null : driver.toString());
    if (i >= 0) {
      readings.set(i, ENGINE, engineOn == null ? ABSENT : engineOn ? 1 : 0);
    }
  }

  private boolean admit(long time) throws IOException {
    if (++sent > MAX_POINTS) {
      throw new IOException("too many points");
    }
    return time >= EARLIEST && time <= latest;
  }

  private static long scale(double v, double most, double per) {
    return v >= 0 && v <= most ? (long) Math.rint(v * per) : ABSENT;
  }
}

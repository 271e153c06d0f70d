package milepost.peer;

/** A position at a time, which is 0 for nowhere. It is changed in place, to spare the collector. */
final class Place {
  private static final double RADIANS_PER_DEGREE = Math.PI / 180, METERS_PER_DEGREE = 6_371_008.8 * RADIANS_PER_DEGREE;

  long time;
  double lat, lon;

  void set(long time, double lat, double lon) {
    this.time = time;
    this.lat = lat;
    this.lon = lon;
  }

  void set(Place p) {
    set(p.time, p.lat, p.lon);
  }

  void clear() {
    set(0, 0, 0);
  }

  /** Treats the ground as flat, with the same series for the cosine as Milepost. */
  double metersTo(Place p) {
    double east = Math.abs(p.lon - lon), north = p.lat - lat;
    if (east > 180) {
      east = 360 - east;
    }
    double x = (lat + p.lat) * (RADIANS_PER_DEGREE / 2);
    x *= x;
    east *= 1 + x * (-1.0 / 2 + x * (1.0 / 24 + x * (-1.0 / 720 + x * (1.0 / 40320))));
    return METERS_PER_DEGREE * Math.sqrt(east * east + north * north);
  }

  static double kph(double meters, long millis) {
    return meters / (millis / 1000.0) * 3.6;
  }

  static double metersAt(double kph, long millis) {
    return kph * millis * (1.0 / 3600);
  }

  void transfer(Wire w) {
    time = w.time(time);
    lat = time == 0 ? 0 : degrees(w, lat);
    lon = time == 0 ? 0 : degrees(w, lon);
  }

  /** Exact, since positions are rounded on the way in. */
  private static double degrees(Wire w, double v) {
    return w.number((long) Math.rint(v * Points.PER_DEGREE)) / Points.PER_DEGREE;
  }
}

package milepost.peer;

/** A trip, or what may turn out to be one. */
final class Run {
  final Place start = new Place(), end = new Place();
  long offAt, moves;
  double distanceM, backedM, topKph;
  boolean isTrip;
  String driver;

  boolean isOpen() {
    return start.time != 0;
  }

  double meanKph() {
    return end.time <= start.time ? 0 : Place.kph(distanceM, end.time - start.time);
  }

  void clear() {
    start.clear();
    end.clear();
    offAt = moves = 0;
    distanceM = backedM = topKph = 0;
    isTrip = false;
    driver = null;
  }

  void transfer(Wire w) {
    if (!w.flag(isOpen())) {
      clear();
      return;
    }
    start.transfer(w);
    end.transfer(w);
    offAt = w.time(offAt);
    moves = w.number(moves);
    distanceM = w.real(distanceM);
    backedM = w.real(backedM);
    topKph = w.real(topKph);
    isTrip = w.flag(isTrip);
    driver = w.text(driver);
  }
}

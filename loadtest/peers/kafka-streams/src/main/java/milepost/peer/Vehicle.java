package milepost.peer;

/** All that is kept for a key, as in processors/fleet. One instance serves a whole partition. */
final class Vehicle {
  final Detector detector;
  private final Desk desk;
  private long heardAt;
  long sequence;
  /** The one timer, or 0. It only moves earlier, so putting a deadline off costs no write. */
  long wake;

  Vehicle(Detector.Listener listener) {
    detector = new Detector(listener);
    desk = new Desk(detector);
  }

  void checkIn(Chunk chunk, long now) {
    if (desk.checkIn(chunk, now)) {
      heardAt = now;
    }
    setTimer(now);
  }

  /** Runs each wake that is due by then, at its own time. */
  void wakeThrough(long time) {
    while (wake != 0 && wake <= time) {
      long now = wake;
      wake = 0;
      desk.expire(now);
      if (desk.isEmpty() && detector.run.isOpen() && now >= quietAt()) {
        detector.expire();
      }
      setTimer(now);
    }
  }

  private void setTimer(long now) {
    if (!desk.isEmpty()) {
      wakeBy(desk.nextExpiry(), now);
    }
    if (detector.run.isOpen() && (quietAt() > now || desk.isEmpty())) {
      wakeBy(quietAt(), now);
    }
  }

  private void wakeBy(long time, long now) {
    time = Math.max(time, now + 1);
    wake = wake == 0 ? time : Math.min(wake, time);
  }

  private long quietAt() {
    return heardAt + (detector.run.offAt == 0 ? Detector.SILENCE : Detector.PAUSE + 2 * Detector.MINUTE + Desk.EXPIRY);
  }

  void transfer(Wire w) {
    sequence = w.number(sequence);
    heardAt = w.time(heardAt);
    wake = w.time(wake);
    detector.transfer(w);
    desk.transfer(w);
  }
}

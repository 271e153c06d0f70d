package milepost.peer;

/** Tells travel from drift. It follows processors/fleet/trip/motion.go, which gives the reasons. */
final class Motion {
  static final double MOVING_KPH = 5, DRIFT_M = 200;

  private static final double IMPOSSIBLE_KPH = 400, JITTER_M = 15, BACKING_FACTOR = 2, SPARE_CREDIT_M = 50;

  private final Detector detector;
  final Place anchor = new Place();
  private final Place held = new Place(), trail = new Place();
  private final Place from = new Place(), to = new Place(); // scratch
  long fixAt;
  private long anchoredAt, reachedAt;
  private double speedKph, creditM, heldKph, pathM, reachM;
  private boolean underWay;

  Motion(Detector detector) {
    this.detector = detector;
  }

  boolean isAtSpeed() {
    return speedKph >= 3 * MOVING_KPH || underWay;
  }

  void clear() {
    held.clear();
    anchorAt(held);
    fixAt = 0;
    speedKph = heldKph = 0;
  }

  void track(Place here, boolean hasSpeed, double speed) {
    if (fixAt == 0) {
      anchorAt(here);
      fixAt = here.time;
      speedKph = speed;
      return;
    }
    if (held.time != 0 && held.metersTo(here) < anchor.metersTo(here)) {
      finishLeg();
    } else if (held.time != 0) { // a spike
      held.clear();
      speedKph = speed;
      creditM = 0;
    }
    double slower = speedKph < speed ? speedKph : speed, faster = speedKph < speed ? speed : speedKph;
    boolean moving = slower >= MOVING_KPH || faster >= 3 * MOVING_KPH;
    creditM += BACKING_FACTOR * Place.metersAt(faster, here.time - fixAt);
    fixAt = here.time;
    speedKph = speed;

    double away = anchor.metersTo(here);
    if (away >= DRIFT_M) {
      held.set(here);
      heldKph = speed;
    } else if (!hasSpeed) {
      follow(here, away);
    } else if (moving && away > 0) {
      double counted = Math.min(away, creditM), credit = Math.min(creditM - counted, SPARE_CREDIT_M);
      detector.travel(anchor, anchor.time, here, counted, faster, true);
      anchorAt(here);
      creditM = credit;
    } else {
      anchor.time = here.time;
      creditM = moving ? creditM : Math.min(creditM, SPARE_CREDIT_M);
    }
  }

  /** Takes the last fix of a trip on trust if the vehicle was moving. */
  void acceptHeld() {
    if (held.time != 0 && detector.run.isOpen() && (underWay || heldKph >= MOVING_KPH)) {
      finishLeg();
    }
  }

  private void anchorAt(Place p) {
    anchor.set(p);
    trail.set(p);
    anchoredAt = reachedAt = p.time;
    creditM = pathM = reachM = 0;
    underWay = false;
  }

  private void follow(Place here, double away) {
    double hop = trail.metersTo(here);
    if (hop >= JITTER_M) {
      trail.set(here);
      pathM += hop;
    }
    if (away >= reachM + JITTER_M) {
      if (underWay) {
        detector.travel(anchor, reachedAt, here, away - reachM, 0, false);
      }
      reachM = away;
      reachedAt = here.time;
    } else if (here.time - reachedAt >= Detector.REST) {
      anchorAt(here);
    } else if (away < JITTER_M && reachM == 0) {
      anchor.time = here.time;
    }
  }

  private void finishLeg() {
    from.set(anchor);
    to.set(held);
    double straight = from.metersTo(to), path = pathM + trail.metersTo(to);
    double meters = underWay ? Math.max(Math.min(path, 2 * straight) - reachM, 0) : Math.min(path, 1.2 * straight);
    long leftAt = underWay ? Math.max(from.time, reachedAt) : from.time;
    double implied = Place.kph(straight, to.time - anchoredAt);
    boolean backed = creditM >= straight;
    held.clear();
    anchorAt(to);
    if (implied <= IMPOSSIBLE_KPH || backed) {
      underWay = true;
      detector.travel(from, leftAt, to, meters, backed ? heldKph : implied, backed);
    }
  }

  void transfer(Wire w) {
    fixAt = w.time(fixAt);
    if (fixAt == 0) {
      clear();
      return;
    }
    anchor.transfer(w);
    held.transfer(w);
    trail.transfer(w);
    anchoredAt = w.time(anchoredAt);
    reachedAt = w.time(reachedAt);
    speedKph = w.real(speedKph);
    creditM = w.real(creditM);
    heldKph = w.real(heldKph);
    pathM = w.real(pathM);
    reachM = w.real(reachM);
    underWay = w.flag(underWay);
  }
}

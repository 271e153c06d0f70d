package milepost.peer;

import static milepost.peer.Motion.DRIFT_M;
import static milepost.peer.Points.*;

/** Turns points into events. It follows processors/fleet/trip/trip.go, which gives the reasons. */
final class Detector {
  static final long MINUTE = 60_000, PAUSE = MINUTE, REST = 5 * MINUTE, SILENCE = 10 * MINUTE, COASTING = 15_000;
  static final String TRIP_ENDED = "trip_ended";

  private static final double MIN_DISTANCE_M = 50, CRAWL_KPH = 10;
  private static final int PERIODIC_REPEATS = 3;

  /** Is told of each event while the detector's run and driver are still those of the event. */
  interface Listener {
    void on(String type, long time, Place place);
  }

  private final Listener listener;
  private final Motion motion = new Motion(this);
  private final Place here = new Place(); // scratch
  final Run run = new Run();
  String driver;
  private long pointAt, eventAt, engineReadAt, engineRepeats;
  private boolean engineOn, engineKnown, engineDoubted;

  Detector(Listener listener) {
    this.listener = listener;
  }

  void fix(Points fixes, int i) {
    long time = fixes.time(i), speed = fixes.get(i, SPEED);
    passTime(time);
    if (fixes.get(i, ACCURACY) > DRIFT_M * PER_METER) {
      return;
    }
    if (time - motion.fixAt >= SILENCE && !run.isTrip) {
      motion.clear();
    }
    here.set(time, fixes.get(i, LAT) / PER_DEGREE, fixes.get(i, LON) / PER_DEGREE);
    motion.track(here, speed != ABSENT, Math.max(speed, 0) / PER_KPH);
    if (run.offAt != 0 && run.end.time - run.offAt >= COASTING && motion.isAtSpeed()) {
      engineKnown = false;
      engineDoubted = true;
      engineRepeats = run.offAt = 0;
    }
    if (run.isOpen() && !engineKnown && motion.anchor.time - run.end.time >= REST) {
      close();
    }
  }

  void reading(Points readings, int i) {
    long time = readings.time(i), engine = readings.get(i, ENGINE);
    passTime(time);
    if (readings.driver(i) != null) {
      if (run.isTrip && run.driver != null && !run.driver.equals(readings.driver(i))) {
        close();
        if (engineKnown && engineOn) {
          run.start.time = run.end.time = time;
        }
      }
      driver = readings.driver(i);
      if (run.isTrip && run.driver == null) {
        run.driver = driver;
      }
    }
    if (engine == ABSENT || engineDoubted && engineOn == (engine == 1)) {
      return;
    }
    engineReadAt = time;
    if (engineKnown && engineOn == (engine == 1)) {
      engineRepeats = Math.min(engineRepeats + 1, PERIODIC_REPEATS);
    } else {
      learnEngine(engine == 1, time);
    }
  }

  private void learnEngine(boolean on, long time) {
    if (!on) {
      motion.acceptHeld();
    }
    if (!engineKnown && !run.isTrip) {
      run.clear();
    }
    boolean changed = on != engineOn;
    engineOn = on;
    engineKnown = true;
    engineDoubted = false;
    if (on && !run.isOpen()) {
      run.start.time = run.end.time = time;
    } else if (on) {
      run.offAt = 0;
    } else if (run.isOpen() && run.offAt == 0) {
      run.offAt = time;
    }
    if (changed) {
      emit(on ? "engine_on" : "engine_off", time, motion.anchor);
    }
  }

  /** Ends the open run, because nothing more has been heard. */
  private void quiet() {
    motion.acceptHeld();
    close();
  }

  /** Ends the recording. */
  void end() {
    quiet();
    motion.clear();
    engineKnown = engineDoubted = false;
    engineReadAt = engineRepeats = 0;
    driver = null;
  }

  /** Takes it that no point is coming before the open run's deadline. */
  void expire() {
    decide(run.offAt == 0 ? pointAt + SILENCE : run.offAt + PAUSE);
  }

  private void passTime(long time) {
    if (run.offAt != 0 && time - run.offAt >= PAUSE) {
      expire();
    }
    decide(time);
    pointAt = time;
  }

  private void decide(long time) {
    if (engineRepeats == PERIODIC_REPEATS && time - engineReadAt >= SILENCE) {
      engineKnown = false;
      engineRepeats = 0;
    }
    if (run.isOpen() && (time - pointAt >= SILENCE || !engineKnown && time - Math.max(motion.fixAt, run.end.time) >= SILENCE)) {
      quiet();
    } else if (run.offAt != 0 && time - run.offAt >= PAUSE) {
      close();
    }
  }

  /** Adds a move to the run, and opens one if need be. */
  void travel(Place from, long leftAt, Place to, double meters, double kph, boolean backed) {
    if (to.time - leftAt > MINUTE) {
      leftAt = Math.max(leftAt, to.time - (long) (meters / Place.metersAt(CRAWL_KPH, 1)));
    }
    if (!engineKnown && run.isOpen()
        && (leftAt - run.end.time >= REST || !run.isTrip && leftAt - run.start.time >= REST && !gotAway())) {
      close();
    }
    if (!run.isOpen()) {
      if (engineKnown && !engineOn) {
        return;
      }
      run.start.time = leftAt;
    }
    if (++run.moves == 1) {
      run.start.set(run.start.time, from.lat, from.lon);
    }
    run.end.set(to);
    run.distanceM += meters;
    if (kph > run.topKph) {
      run.topKph = kph;
    }
    if (run.isTrip) {
      return;
    }
    run.backedM += backed ? meters : 0;
    boolean beyondSpike = run.moves > 2 && (run.backedM >= DRIFT_M || run.distanceM >= 4 * DRIFT_M);
    if (engineKnown && run.backedM >= MIN_DISTANCE_M || beyondSpike && gotAway()) {
      confirm();
    }
  }

  private boolean gotAway() {
    return run.moves > 0 && Math.min(run.start.metersTo(run.end), run.start.metersTo(motion.anchor)) >= DRIFT_M;
  }

  private void confirm() {
    run.isTrip = true;
    run.driver = driver;
    run.start.time = Math.max(run.start.time, eventAt);
    emit("trip_started", run.start.time, run.start);
  }

  private void close() {
    if (!run.isTrip && gotAway()) {
      confirm();
    }
    if (run.isTrip) {
      run.end.time = Math.max(run.offAt > run.start.time ? run.offAt : run.end.time, Math.max(eventAt, run.start.time + 1));
      emit(TRIP_ENDED, run.end.time, run.end);
    }
    run.clear();
  }

  private void emit(String type, long time, Place place) {
    eventAt = Math.max(eventAt, time);
    listener.on(type, eventAt, place);
  }

  void transfer(Wire w) {
    pointAt = w.time(pointAt);
    eventAt = w.time(eventAt);
    engineReadAt = w.time(engineReadAt);
    engineRepeats = w.number(engineRepeats);
    engineOn = w.flag(engineOn);
    engineKnown = w.flag(engineKnown);
    engineDoubted = w.flag(engineDoubted);
    driver = w.text(driver);
    motion.transfer(w);
    run.transfer(w);
  }
}

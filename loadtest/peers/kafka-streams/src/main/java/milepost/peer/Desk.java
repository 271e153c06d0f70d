package milepost.peer;

import java.util.ArrayList;
import java.util.List;

/**
 * Puts a vehicle's two streams in order, as processors/fleet/checkin does.
 *
 * <p>Waiting points live in the vehicle's one value, which spares a range scan for each record.
 * Nothing is remembered of those that have checked out: a repeat and a late point are both dropped.
 */
final class Desk {
  static final long EXPIRY = 150_000;

  private static final long GRAIN = EXPIRY / 64;
  /** About Milepost's bound in bytes. Past it, the earliest points check out before they expire. */
  private static final int MAX_WAITING = 200_000;

  /** A chunk's points up to last, a hint that has not been reached, or a final mark. */
  private record Entry(int kind, long from, long last, long expires) {
    int compareTo(long from, long last) {
      return this.from != from ? Long.compare(this.from, from) : Long.compare(this.last, last);
    }
  }

  private static final int RUN = 0, FINAL = 1, MOVEMENT_LINK = 2, STATUS_LINK = 3;

  private final Detector detector;
  private final Lane movement = new Lane(Points.fixes(), MOVEMENT_LINK), status = new Lane(Points.readings(), STATUS_LINK);
  private final List<Entry> entries = new ArrayList<>(); // by from, then last
  private long released, deadline;

  Desk(Detector detector) {
    this.detector = detector;
  }

  boolean isEmpty() {
    return entries.isEmpty();
  }

  /** Returns whether any point was new and in time. */
  boolean checkIn(Chunk chunk, long now) {
    deadline = (now + EXPIRY + GRAIN - 1) / GRAIN * GRAIN;
    long end = Math.max(chunk.movementEnd, chunk.statusEnd);
    boolean fresh = movement.checkIn(chunk.fixes) | status.checkIn(chunk.readings);
    if (chunk.linked) {
      movement.link(chunk.previousEnd, chunk.movementEnd);
      status.link(chunk.previousEnd, chunk.statusEnd);
    }
    if (chunk.isFinal && end >= released) {
      hold(FINAL, end, end);
    }
    if (chunk.complete) {
      giveUpTo(end);
    }
    checkOut();
    while (movement.waiting.size + status.waiting.size + entries.size() > MAX_WAITING) {
      giveUpTo(entries.get(0).last);
      checkOut();
    }
    return fresh;
  }

  void expire(long now) {
    for (Entry e : entries) {
      if (e.expires <= now) {
        giveUpTo(e.last);
      }
    }
    checkOut();
  }

  long nextExpiry() {
    long next = Long.MAX_VALUE;
    for (Entry e : entries) {
      next = Math.min(next, e.expires);
    }
    return next;
  }

  private void hold(int kind, long from, long last) {
    int i = entries.size();
    for (; i > 0 && entries.get(i - 1).compareTo(from, last) >= 0; i--) {
      if (entries.get(i - 1).kind == kind && entries.get(i - 1).compareTo(from, last) == 0) {
        return;
      }
    }
    entries.add(i, new Entry(kind, from, last, deadline));
  }

  private void giveUpTo(long time) {
    movement.reach(time);
    status.reach(time);
  }

  private void checkOut() {
    movement.followLinks();
    status.followLinks();
    long through = Math.min(movement.through, status.through);
    for (int i = 0; i < entries.size() && entries.get(i).from <= through; i++) {
      Entry e = entries.get(i);
      if (e.kind == FINAL) {
        release(e.last);
        detector.end();
      }
      if (e.kind == FINAL || e.kind == RUN) {
        entries.remove(i--);
      }
    }
    release(through);
  }

  private void release(long through) {
    if (through < released) {
      return;
    }
    released = through;
    Points fixes = movement.waiting, readings = status.waiting;
    int fixCount = fixes.countThrough(through), readingCount = readings.countThrough(through);
    for (int f = 0, r = 0; f < fixCount || r < readingCount; ) {
      if (r == readingCount || f < fixCount && fixes.time(f) <= readings.time(r)) {
        detector.fix(fixes, f++);
      } else {
        detector.reading(readings, r++);
      }
    }
    movement.drop(fixCount);
    status.drop(readingCount);
  }

  void transfer(Wire w) {
    released = w.time(released);
    movement.transfer(w);
    status.transfer(w);
    long count = w.number(entries.size());
    if (w.isReading()) {
      entries.clear();
      while (count-- > 0) {
        entries.add(new Entry((int) w.number(0), w.time(0), w.time(0), w.time(0)));
      }
      return;
    }
    for (Entry e : entries) {
      w.number(e.kind);
      w.time(e.from);
      w.time(e.last);
      w.time(e.expires);
    }
  }

  /** One stream's part of the desk. */
  private final class Lane {
    final Points waiting;
    private final int linkKind;
    /** Nothing is missing up to through, and taken is the last time that has checked out. */
    long through, taken;

    Lane(Points waiting, int linkKind) {
      this.waiting = waiting;
      this.linkKind = linkKind;
    }

    boolean checkIn(Points points) {
      long last = waiting.merge(points, Math.max(released - 1, taken));
      if (last != 0) {
        hold(RUN, last, last);
      }
      return last != 0;
    }

    void link(long previousEnd, long last) {
      if (last > through && previousEnd <= through) {
        reach(last);
      } else if (last > through && previousEnd < last) {
        hold(linkKind, previousEnd, last);
      }
    }

    void followLinks() {
      for (int i = 0; i < entries.size() && entries.get(i).from <= through; i++) {
        if (entries.get(i).kind == linkKind) {
          Entry link = entries.remove(i--);
          reach(link.last);
        }
      }
    }

    void reach(long time) {
      through = Math.max(through, time);
    }

    void drop(int count) {
      if (count > 0) {
        taken = waiting.time(count - 1);
        waiting.dropFirst(count);
      }
    }

    void transfer(Wire w) {
      through = w.time(through);
      taken = w.time(taken);
      waiting.transfer(w);
    }
  }
}

package milepost.peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.time.Instant;
import java.util.HexFormat;
import milepost.FleetEvent;
import org.apache.avro.io.BinaryEncoder;
import org.apache.avro.io.DatumWriter;
import org.apache.avro.io.EncoderFactory;
import org.apache.avro.specific.SpecificDatumWriter;
import org.apache.avro.util.Utf8;

/** Writes a FleetEvent in the Confluent framing, with the ids that Milepost would give it. */
final class EventWriter {
  private static final byte[] FRAME = {0, 0, 0, 0, 2};

  private final DatumWriter<FleetEvent> writer = new SpecificDatumWriter<>(FleetEvent.class);
  private final ByteArrayOutputStream out = new ByteArrayOutputStream();
  private final BinaryEncoder encoder = EncoderFactory.get().binaryEncoder(out, null);
  private final MessageDigest sha256;

  EventWriter() {
    try {
      sha256 = MessageDigest.getInstance("SHA-256");
    } catch (NoSuchAlgorithmException e) {
      throw new AssertionError(e);
    }
  }

  byte[] write(byte[] vehicle, long sequence, String type, long time, Place place, Detector detector) {
    var event = new FleetEvent();
    event.setId(id(time, vehicle, type));
    event.setVehicle(new Utf8(vehicle));
    event.setSequence(sequence);
    event.setType(type);
    event.setTime(Instant.ofEpochMilli(time));
    event.setDriver(detector.driver);
    if (place.time != 0) {
      event.setLat(place.lat);
      event.setLon(place.lon);
    }
    Run run = detector.run;
    if (run.isTrip) {
      event.setTripId(id(run.start.time, vehicle, "trip"));
    }
    if (type.equals(Detector.TRIP_ENDED)) {
      event.setDistanceM(round(run.distanceM));
      event.setDurationS((run.end.time - run.start.time) / 1000.0);
      event.setTopSpeedKph(round(Math.max(run.topKph, run.meanKph())));
      event.setMeanSpeedKph(round(run.meanKph()));
    }
    try {
      out.reset();
      out.write(FRAME);
      writer.write(event, encoder);
      encoder.flush();
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
    return out.toByteArray();
  }

  private String id(long time, byte[] vehicle, String what) {
    digestVarint(time << 1); // signed, and never negative
    for (byte[] part : new byte[][] {vehicle, what.getBytes(UTF_8)}) {
      digestVarint(part.length);
      sha256.update(part);
    }
    return HexFormat.of().formatHex(sha256.digest(), 0, 12);
  }

  private void digestVarint(long v) {
    for (; v >= 0x80; v >>>= 7) {
      sha256.update((byte) (v | 0x80));
    }
    sha256.update((byte) v);
  }

  private static double round(double v) {
    return Math.rint(v * 100) / 100;
  }
}

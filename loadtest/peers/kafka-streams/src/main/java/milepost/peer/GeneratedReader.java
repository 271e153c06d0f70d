package milepost.peer;

import java.io.IOException;
import milepost.FleetInput;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DatumReader;
import org.apache.avro.util.Utf8;

/** The usual way: generated classes, reused, and Avro's fast reader. */
final class GeneratedReader extends ChunkReader {
  private FleetInput input = new FleetInput();
  private final DatumReader<FleetInput> reader;

  @SuppressWarnings("unchecked")
  GeneratedReader() {
    reader = input.getSpecificData().setFastReaderEnabled(true).createDatumReader(input.getSchema());
  }

  @Override
  void read(BinaryDecoder in, Chunk into) throws IOException {
    input = reader.read(input, in);
    var body = (milepost.Chunk) input.getBody();
    for (var f : body.getMovement()) {
      into.addFix(f.getTime().toEpochMilli(), f.getLat(), f.getLon(), orNaN(f.getSpeedKph()), orNaN(f.getAccuracyM()));
    }
    for (var r : body.getStatus()) {
      into.addReading(r.getTime().toEpochMilli(), r.getEngineOn(), (Utf8) r.getDriver());
    }
    into.linked = body.getPreviousEnd() != null;
    into.previousEnd = into.linked ? body.getPreviousEnd().toEpochMilli() : 0;
    into.complete = body.getComplete();
    into.isFinal = body.getFinal$();
  }

  private static float orNaN(Float v) {
    return v == null ? Float.NaN : v;
  }
}

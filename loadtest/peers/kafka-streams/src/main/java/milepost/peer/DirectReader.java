package milepost.peer;

import java.io.IOException;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.util.Utf8;

/**
 * A coder written by hand, as Milepost's is, which boxes nothing. Avro generates no custom coder
 * for a schema that has logical types.
 */
final class DirectReader extends ChunkReader {
  private final Utf8 driver = new Utf8();

  @Override
  void read(BinaryDecoder in, Chunk into) throws IOException {
    if (in.readIndex() != 0) {
      throw new IOException("not a chunk");
    }
    for (long n = in.readArrayStart(); n > 0; n = n > 1 ? n - 1 : in.arrayNext()) {
      readFix(in, into);
    }
    for (long n = in.readArrayStart(); n > 0; n = n > 1 ? n - 1 : in.arrayNext()) {
      readReading(in, into);
    }
    into.linked = present(in);
    into.previousEnd = into.linked ? in.readLong() : 0;
    into.complete = in.readBoolean();
    into.isFinal = in.readBoolean();
  }

  private void readFix(BinaryDecoder in, Chunk into) throws IOException {
    long time = in.readLong();
    double lat = in.readDouble(), lon = in.readDouble();
    float speedKph = optionalFloat(in);
    optionalFloat(in); // heading
    into.addFix(time, lat, lon, speedKph, optionalFloat(in));
  }

  private void readReading(BinaryDecoder in, Chunk into) throws IOException {
    long time = in.readLong();
    Boolean engineOn = present(in) ? in.readBoolean() : null;
    optionalFloat(in); // fuel_l
    optionalFloat(in); // fuel_pct
    if (present(in)) {
      in.readDouble(); // odometer_m
    }
    into.addReading(time, engineOn, present(in) ? in.readString(driver) : null);
    if (present(in)) {
      in.skipString(); // alarm
    }
  }

  private static boolean present(BinaryDecoder in) throws IOException {
    return in.readIndex() != 0;
  }

  private static float optionalFloat(BinaryDecoder in) throws IOException {
    return present(in) ? in.readFloat() : Float.NaN;
  }
}

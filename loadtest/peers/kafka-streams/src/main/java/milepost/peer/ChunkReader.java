package milepost.peer;

import java.io.IOException;
import java.util.Arrays;
import org.apache.avro.io.BinaryDecoder;
import org.apache.avro.io.DecoderFactory;

/** Reads a FleetInput in the Confluent framing. */
abstract class ChunkReader {
  private static final byte[] FRAME = {0, 0, 0, 0, 1};

  private BinaryDecoder decoder;

  final void read(byte[] record, Chunk into) throws IOException {
    if (!Arrays.equals(record, 0, FRAME.length, FRAME, 0, FRAME.length)) {
      throw new IOException("not a FleetInput");
    }
    decoder = DecoderFactory.get().binaryDecoder(record, FRAME.length, record.length - FRAME.length, decoder);
    read(decoder, into);
  }

  abstract void read(BinaryDecoder in, Chunk into) throws IOException;
}

package milepost.peer;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.Arrays;

/**
 * The state's compact encoding. Each method writes its argument and returns it, or ignores it and
 * returns what it reads, so that one list of fields serves both ways.
 */
final class Wire {
  /** Reads as the state of a new vehicle. */
  private static final byte[] ZEROS = new byte[256];

  private byte[] in, out = new byte[4096];
  private int at;
  private long lastTime;

  Wire reading(byte[] state) {
    writing().in = state == null ? ZEROS : state;
    return this;
  }

  Wire writing() {
    in = null;
    at = 0;
    lastTime = 0;
    return this;
  }

  boolean isReading() {
    return in != null;
  }

  byte[] written() {
    return Arrays.copyOf(out, at);
  }

  long number(long v) {
    return in != null ? read() : write(v);
  }

  private long read() {
    long zigzag = 0;
    for (int shift = 0; ; shift += 7) {
      byte b = in[at++];
      zigzag |= (b & 0x7fL) << shift;
      if (b >= 0) {
        return zigzag >>> 1 ^ -(zigzag & 1);
      }
    }
  }

  private long write(long v) {
    reserve(10);
    long zigzag = v << 1 ^ v >> 63;
    for (; zigzag >>> 7 != 0; zigzag >>>= 7) {
      out[at++] = (byte) (zigzag | 0x80);
    }
    out[at++] = (byte) zigzag;
    return v;
  }

  /** A number that is close to another. */
  long near(long v, long other) {
    return other + number(v - other);
  }

  /** A time, which is either 0 or close to the one before it. */
  long time(long v) {
    long code = number(v == 0 ? 0 : (v - lastTime) << 1 | 1);
    return code == 0 ? 0 : (lastTime += code >> 1);
  }

  boolean flag(boolean v) {
    return number(v ? 1 : 0) != 0;
  }

  /** Reversed, so that zero and round numbers are short. */
  double real(double v) {
    return Double.longBitsToDouble(Long.reverseBytes(number(Long.reverseBytes(Double.doubleToRawLongBits(v)))));
  }

  /** Text, of which null is the same as none. */
  String text(String v) {
    byte[] bytes = in != null || v == null ? null : v.getBytes(UTF_8);
    int length = (int) number(bytes == null ? 0 : bytes.length);
    if (length == 0) {
      return null;
    }
    if (in != null) {
      v = new String(in, at, length, UTF_8);
    } else {
      reserve(length);
      System.arraycopy(bytes, 0, out, at, length);
    }
    at += length;
    return v;
  }

  private void reserve(int bytes) {
    if (at + bytes > out.length) {
      out = Arrays.copyOf(out, 2 * (at + bytes));
    }
  }
}

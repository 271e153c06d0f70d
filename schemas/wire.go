package schemas

import (
	"encoding/binary"
	"errors"
	"math"
	"math/bits"
)

var errMalformed = errors.New("the record is cut short or does not fit its schema")

// Reader is the Avro that is still to be read. Each method returns a value and
// the rest, which keeps a decoder's place in registers. The rest is nil after
// an error, and then yields zeros, so callers check once, at the end.
type Reader []byte

// more has the bits that say that a byte of a long is not its last.
const more = 0x8080808080808080

// Long reads a long.
func (r Reader) Long() (int64, Reader) {
	if len(r) > 1 && r[0] < 0x80 {
		return unzigzag(uint64(r[0])), r[1:]
	}
	if len(r) >= 8 { // a time takes six bytes, which are gathered without a loop
		w := binary.LittleEndian.Uint64(r)
		if last := ^w & more; last != 0 {
			w &= last ^ (last - 1)
			w = w&0x007f007f007f007f | w&0x7f007f007f007f00>>1
			w = w&0x00003fff00003fff | w&0x3fff00003fff0000>>2
			return unzigzag(w&0x0fffffff | w>>32<<28), r[bits.TrailingZeros64(last)>>3+1:]
		}
	}
	v, n := binary.Varint(r)
	if n <= 0 {
		return 0, nil
	}
	return v, r[n:]
}

func zigzag(v int64) uint64   { return uint64(v<<1 ^ v>>63) }
func unzigzag(u uint64) int64 { return int64(u>>1) ^ -int64(u&1) }

// choice reads one byte that must be 0 or yes: a boolean, or the branch of an
// optional value.
func (r Reader) choice(yes byte) (bool, Reader) {
	if len(r) == 0 || r[0]&^yes != 0 {
		return false, nil
	}
	return r[0] != 0, r[1:]
}

func (r Reader) boolean() (bool, Reader) { return r.choice(1) }
func (r Reader) present() (bool, Reader) { return r.choice(2) }

func (r Reader) double() (float64, Reader) {
	if len(r) < 8 {
		return 0, nil
	}
	return math.Float64frombits(binary.LittleEndian.Uint64(r)), r[8:]
}

func (r Reader) optionalFloat() (float64, Reader) {
	if len(r) > 5 && r[0] == 2 { // no record ends with one
		return float64(math.Float32frombits(binary.LittleEndian.Uint32(r[1:]))), r[5:]
	}
	if len(r) > 1 && r[0] == 0 {
		return Absent, r[1:]
	}
	return 0, nil
}

// Bytes reads bytes, and points into r.
func (r Reader) Bytes() ([]byte, Reader) {
	n, r := r.Long()
	if n < 0 || n > int64(len(r)) {
		return nil, nil
	}
	return r[:n:n], r[n:]
}

// text reads a string, and allocates only if it is not the usual one.
func (r Reader) text(usual string) (string, Reader) {
	text, r := r.Bytes()
	if string(text) == usual {
		return usual, r
	}
	return string(text), r
}

// block returns the count of an array's next block, 0 at the array's end.
func (r Reader) block() (uint64, Reader) {
	n, r := r.Long()
	if n < 0 {
		_, r = r.Long() // the block's size, for readers that skip it
		return uint64(-n), r
	}
	return uint64(n), r
}

func (r Reader) end() error {
	if r == nil || len(r) > 0 {
		return errMalformed
	}
	return nil
}

// AppendLong adds a long to b.
func AppendLong[T ~int | ~int64](b []byte, v T) []byte { return appendZigzag(b, zigzag(int64(v))) }

// appendZigzag may overwrite up to eight bytes of b's spare capacity.
func appendZigzag(b []byte, u uint64) []byte {
	if u < 0x80 {
		return append(b, byte(u))
	}
	at := len(b)
	if u >= 1<<56 || cap(b)-at < 8 {
		return binary.AppendUvarint(b, u)
	}
	extra := uint(bits.Len64(u)-1) * 37 >> 8 // divides by seven
	u = u&0x0fffffff | u>>28<<32
	u = u&0x00003fff00003fff | u&0x0fffc0000fffc000<<2
	u = u&0x007f007f007f007f | u&0x3f803f803f803f80<<1
	binary.LittleEndian.PutUint64(b[at:at+8], u|more&(1<<(extra*8&63)-1))
	return b[:at+1+int(extra)]
}

func appendBoolean(b []byte, v bool) []byte {
	if v {
		return append(b, 1)
	}
	return append(b, 0)
}

func appendPresent(b []byte, present bool) []byte {
	if present {
		return append(b, 2)
	}
	return append(b, 0)
}

func appendDouble(b []byte, v float64) []byte {
	return binary.LittleEndian.AppendUint64(b, math.Float64bits(v))
}

func appendOptionalFloat(b []byte, v float64) []byte {
	if b = appendPresent(b, Present(v)); Present(v) {
		b = binary.LittleEndian.AppendUint32(b, math.Float32bits(float32(v)))
	}
	return b
}

// AppendBytes adds bytes or a string to b.
func AppendBytes[T string | []byte](b []byte, v T) []byte { return append(AppendLong(b, len(v)), v...) }

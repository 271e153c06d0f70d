package schemas

import (
	"encoding/binary"
	"errors"
	"math"
)

var (
	errTruncated = errors.New("the record is cut short")
	errMalformed = errors.New("the record does not fit its schema")
)

// reader takes Avro's primitive values off a buffer. After an error it yields
// zeros, so callers check once, at the end.
type reader struct {
	b   []byte
	at  int
	err error
}

func (r *reader) fail(err error) {
	if r.err == nil {
		r.err = err
	}
	r.at = len(r.b)
}

func (r *reader) long() int64 {
	var u uint64
	for i, shift := r.at, uint(0); i < len(r.b) && shift < 64; i, shift = i+1, shift+7 {
		b := r.b[i]
		u |= uint64(b&0x7f) << shift
		if b < 0x80 {
			r.at = i + 1
			return int64(u>>1) ^ -int64(u&1)
		}
	}
	r.fail(errTruncated)
	return 0
}

// choice reads one byte that must be 0 or yes: a boolean, or the branch of an
// optional value.
func (r *reader) choice(yes byte) bool {
	if r.at >= len(r.b) {
		r.fail(errTruncated)
		return false
	}
	b := r.b[r.at]
	r.at++
	if b != 0 && b != yes {
		r.fail(errMalformed)
	}
	return b == yes
}

func (r *reader) boolean() bool { return r.choice(1) }
func (r *reader) present() bool { return r.choice(2) }

func (r *reader) double() float64 {
	if len(r.b)-r.at < 8 {
		r.fail(errTruncated)
		return 0
	}
	r.at += 8
	return math.Float64frombits(binary.LittleEndian.Uint64(r.b[r.at-8:]))
}

func (r *reader) optionalFloat() float64 {
	if !r.present() {
		return Absent
	}
	if len(r.b)-r.at < 4 {
		r.fail(errTruncated)
		return 0
	}
	r.at += 4
	return float64(math.Float32frombits(binary.LittleEndian.Uint32(r.b[r.at-4:])))
}

func (r *reader) bytes() []byte {
	n := r.long()
	if n < 0 || n > int64(len(r.b)-r.at) {
		r.fail(errTruncated)
		return nil
	}
	r.at += int(n)
	return r.b[r.at-int(n) : r.at : r.at]
}

// block returns the count of an array's next block, 0 at the array's end.
func (r *reader) block() uint64 {
	n := r.long()
	if n < 0 {
		r.long() // the block's size, for readers that skip it
		return uint64(-n)
	}
	return uint64(n)
}

func (r *reader) end() error {
	if r.at < len(r.b) {
		r.fail(errMalformed)
	}
	return r.err
}

func appendLong[T ~int | ~int64](b []byte, v T) []byte { return binary.AppendVarint(b, int64(v)) }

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

func appendBytes[T string | []byte](b []byte, v T) []byte { return append(appendLong(b, len(v)), v...) }

package device

import (
	"encoding/binary"
	"errors"
	"fmt"
	"io"
	"strings"

	"milepost/schemas"
)

// MaxFrameBytes bounds a Teltonika frame. The largest that is documented has 1,280.
const MaxFrameBytes = 32 << 10

const codec8, codec8E = 0x08, 0x8e

var (
	// ErrChecksum leaves the stream at the next frame.
	ErrChecksum = errors.New("the frame's CRC is wrong")
	errLogin    = errors.New("the first message is not an IMEI")
	errFraming  = errors.New("not a Teltonika frame")
)

// ReadIMEI reads the login that starts a Teltonika connection.
func ReadIMEI(r io.Reader) (string, error) {
	var b [16]byte
	if _, err := io.ReadFull(r, b[:2]); err != nil {
		return "", err
	}
	n := binary.BigEndian.Uint16(b[:])
	if n != 15 && n != 16 {
		return "", errLogin
	}
	_, err := io.ReadFull(r, b[:n])
	if err == nil && strings.Trim(string(b[:n]), "0123456789") != "" {
		err = errLogin
	}
	return string(b[:n]), err
}

// KeepAlive is the byte that may come between frames.
const KeepAlive = 0xff

// Frame is what a frame's length and CRC cover: its codec, count, records and count again.
type Frame []byte

// ReadFrame reads and checks a frame.
func ReadFrame(r io.Reader) (Frame, error) {
	var head [8]byte
	if _, err := io.ReadFull(r, head[:]); err != nil {
		return nil, err
	}
	size := binary.BigEndian.Uint64(head[:]) // of which the first four bytes must be zero
	if size < 3 || size > MaxFrameBytes {
		return nil, errFraming
	}
	b := make([]byte, size+4)
	if _, err := io.ReadFull(r, b); err != nil {
		return nil, err
	}
	if binary.BigEndian.Uint32(b[size:]) != uint32(crc16(b[:size])) {
		return nil, ErrChecksum
	}
	return b[:size], nil
}

// Append adds the frame to b as it is sent.
func (f Frame) Append(b []byte) []byte {
	b = append(binary.BigEndian.AppendUint64(b, uint64(len(f))), f...)
	return binary.BigEndian.AppendUint32(b, uint32(crc16(f)))
}

// crc16 is CRC-16/ARC.
func crc16(b []byte) (crc uint16) {
	for _, v := range b {
		crc ^= uint16(v)
		for range 8 {
			crc = crc>>1 ^ 0xa001&-(crc&1)
		}
	}
	return crc
}

// Count is what the device wants back once its records are safe.
func (f Frame) Count() uint32 { return uint32(f[1]) }

// IsReply reports whether the frame answers a command, and so wants no acknowledgement.
func (f Frame) IsReply() bool { return f[0] >= 0x0c && f[0] <= 0x0f }

// Chunk reads the frame's records.
func (f Frame) Chunk() (*schemas.Chunk, error) {
	r := &records{rest: f[2:], width: 1}
	if f[0] == codec8E {
		r.width = 2
	} else if f[0] != codec8 {
		return nil, fmt.Errorf("codec 0x%02x is not supported: set the device to Codec 8 or 8 Extended", f[0])
	}
	chunk := new(schemas.Chunk)
	for range f.Count() {
		r.record(chunk)
	}
	if r.take(1) != uint64(f.Count()) || r.short || len(r.rest) > 0 {
		return nil, errors.New("the frame's records do not fit its length and count")
	}
	return chunk, nil
}

type records struct {
	rest  []byte
	width int // of ids and counts
	short bool
}

// take reads a number of n bytes, or skips them if they are over eight.
func (r *records) take(n int) (v uint64) {
	if n > len(r.rest) {
		r.rest, r.short = nil, true
		return 0
	}
	for _, b := range r.rest[:min(n, 8)] {
		v = v<<8 | uint64(b)
	}
	r.rest = r.rest[n:]
	return v
}

const panicPriority = 2

func (r *records) record(chunk *schemas.Chunk) {
	m := newMessage()
	at, priority := schemas.Time(r.take(8)), r.take(1)
	lon, lat := float64(int32(r.take(4)))/1e7, float64(int32(r.take(4)))/1e7
	r.take(2) // altitude
	angle, satellites, kph := r.take(2), r.take(1), r.take(2)
	if lat != 0 || lon != 0 { // which it has after a reboot
		m.place(lat, lon)
	}
	if satellites == 0 && kph == 0 && angle == 0 { // the last position that it knew
		m.fix.AccuracyM = schemas.NoFix
	} else {
		m.fix.SpeedKPH, m.fix.Heading = float64(kph), float64(angle)
	}
	if priority == panicPriority {
		m.alarm = "sos"
	}
	cause := r.take(r.width)
	r.take(r.width) // the count of all values
	for size := 1; size <= 8; size *= 2 {
		for n := r.take(r.width); n > 0 && !r.short; n-- {
			id, value := r.take(r.width), r.take(size)
			if value != 1<<(8*size)-1 { // which stands for a sensor that is missing
				m.io(id, value, id == cause)
			}
		}
	}
	if r.width == 2 {
		for n := r.take(2); n > 0 && !r.short; n-- {
			r.take(2)
			r.take(int(r.take(2)))
		}
	}
	m.addTo(chunk, at)
}

// alarms are named by IO id and value. They count only as the cause of a
// record, since a device repeats its values in every one.
var alarms = map[[2]uint64]string{
	{246, 1}: "towing", {247, 1}: "crash", {251, 1}: "idling", {252, 1}: "unplugged",
	{253, 1}: "harsh_acceleration", {253, 2}: "harsh_braking", {253, 3}: "harsh_cornering",
}

// io takes one value, by the ids of the FMB family.
func (m *message) io(id, value uint64, isCause bool) {
	r := &m.reading
	switch id {
	case 239:
		r.Engine = schemas.EngineOf(new(value != 0))
	case 16:
		if !schemas.Present(r.OdometerM) { // the vehicle's own is better than the tracker's
			r.OdometerM = float64(value)
		}
	case 87:
		r.OdometerM = float64(value)
	case 389:
		r.OdometerM = float64(value) * 1000
	case 48, 89:
		r.FuelPct = float64(value)
	case 84, 390:
		r.FuelL = float64(value) / 10
	case 78:
		if value != 0 {
			r.Driver = fmt.Sprintf("%016X", value)
		}
	}
	if alarm := alarms[[2]uint64{id, value}]; isCause && alarm != "" {
		m.alarm = alarm
	}
}

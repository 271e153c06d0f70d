package step

import "milepost/schemas"

// Counter indexes the counters that a group declares.
type Counter int

const (
	maxCounters = 8
	// writesRecordBytes is when a record of writes is full.
	writesRecordBytes = 128 << 10
)

// Output is what a run of steps has emitted.
type Output struct {
	Messages []Message
	// Writes are framed records for the store's input topic.
	Writes [][]byte
	Counts [maxCounters]int64
	// Bytes is the size of it all.
	Bytes int
	// Cause is the caller's note of the current input, copied to each Message.
	Cause []byte
}

// Message is an event, or a command if it names a group.
type Message struct {
	Group, Key string
	Value      []byte
	Cause      []byte
}

// Write adds a row write.
func (o *Output) Write(w schemas.Write) {
	if n := len(o.Writes); n == 0 {
		o.Writes = append(o.Writes, nil)
	} else if len(o.Writes[n-1])+len(w.Row) > writesRecordBytes {
		o.Writes = append(o.Writes, make([]byte, 0, writesRecordBytes+64))
	}
	last := &o.Writes[len(o.Writes)-1]
	*last = schemas.AppendWrite(*last, w)
	o.Bytes += len(w.Row)
}

// bookmark is enough to take an Output back to an earlier moment.
type bookmark struct {
	out       Output
	lastWrite int
}

func (o *Output) bookmark() bookmark {
	b := bookmark{out: *o}
	if n := len(o.Writes); n > 0 {
		b.lastWrite = len(o.Writes[n-1])
	}
	return b
}

func (o *Output) rewind(b bookmark) {
	*o = b.out
	if n := len(o.Writes); n > 0 {
		o.Writes[n-1] = append(o.Writes[n-1][:b.lastWrite-1], 0) // close the array again
	}
}

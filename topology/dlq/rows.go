package dlq

import (
	"errors"

	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"milepost/schemas"
)

// A letter's versions all fall in the second after its record was accepted. So
// a replay never extends its TTL, a later attempt beats an earlier one, and its
// removal beats them all, in whatever order they reach the store.
const removedVersion = 999_999

func writes(letter *schemas.DeadLetter, body []byte, version int64) []schemas.Write {
	at, _ := timeOf(letter.ID)
	letter.Day = at.Midnight()
	w := schemas.Write{Version: at.Version() + version, Erase: version == removedVersion}
	listed, kept := w, w
	listed.Row = schemas.DeadLetters.Append(nil, letter)
	kept.Row = schemas.DeadLetterBodies.Append(nil, &schemas.DeadLetterBody{ID: letter.ID, Record: body})
	return []schemas.Write{kept, listed}
}

// Rows returns the writes that list a record of the dead-letter topic.
func Rows(r *kgo.Record) []schemas.Write {
	f, ok := FailureOf(r)
	if !ok {
		f = Fail(r, errForeign, schemas.At(r.Timestamp))
	}
	return writes(&schemas.DeadLetter{
		ID: f.ID, Topic: f.Topic, Partition: f.Partition, Offset: f.Offset, Key: text(r.Key),
		Error: f.Error, Attempts: f.Attempts, FirstFailedAt: f.FirstAt, LastFailedAt: f.LastAt, SizeBytes: int64(len(r.Value)),
	}, encode(r), min(max(f.Attempts, 0), removedVersion-1))
}

// encode keeps a record's key, value and own headers exactly, null ones included.
func encode(r *kgo.Record) []byte {
	stored := kmsg.Record{Key: r.Key, Value: r.Value}
	for _, h := range OwnHeaders(r) {
		stored.Headers = append(stored.Headers, kmsg.Header(h))
	}
	return stored.AppendTo(nil)
}

func decode(raw []byte) (*kgo.Record, error) {
	var stored kmsg.Record
	err := stored.ReadFrom(raw)
	r := &kgo.Record{Key: stored.Key, Value: stored.Value}
	for _, h := range stored.Headers {
		r.Headers = append(r.Headers, kgo.RecordHeader(h))
	}
	return r, err
}

var errForeign = errors.New("written to the dead-letter topic by another program")

// Removal returns the writes that take a letter off the list for good.
func Removal(id string) []schemas.Write {
	return writes(&schemas.DeadLetter{ID: id}, nil, removedVersion)
}

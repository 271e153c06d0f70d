package kafka

import "github.com/twmb/franz-go/pkg/kgo"

// Headers that the runtime reads.
const (
	// RequestHeader follows a request into the records that it causes, and into the logs.
	RequestHeader = "milepost-request-id"
	// CommandHeader asks for the record's outcome to be stored under its value.
	CommandHeader = "milepost-command-id"
	// TickHeader marks a record that only moves its partition's clock. With a
	// key, it also wakes that entity.
	TickHeader = "milepost-tick"
)

// Header returns the value of a record's last header of that name, or nil.
func Header(r *kgo.Record, name string) []byte {
	for i := len(r.Headers) - 1; i >= 0; i-- {
		if r.Headers[i].Key == name {
			return r.Headers[i].Value
		}
	}
	return nil
}

// MaxIDBytes bounds the ids in headers.
const MaxIDBytes = 128

// ID returns an id from a header, or nil if there is none or it is too long to be one.
func ID(r *kgo.Record, name string) []byte {
	if id := Header(r, name); len(id) > 0 && len(id) <= MaxIDBytes {
		return id
	}
	return nil
}

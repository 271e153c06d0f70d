package schemas

import (
	"bytes"
	"reflect"
	"testing"
	"unsafe"

	"github.com/twmb/avro"
	"pgregory.net/rapid"
)

type leaf struct {
	At   Time    `avro:"at"`
	Name *string `avro:"name"`
}

// every has each shape that a layout supports.
type every struct {
	Flag   bool     `avro:"flag"`
	Leaf   leaf     `avro:"leaf"`
	Leaves []leaf   `avro:"leaves"`
	Number *float64 `avro:"number"`
	Text   string   `avro:"text"`
	Blob   []byte   `avro:"blob"`
	Counts []int64  `avro:"counts"`
}

var everySchema = avro.MustParse(`{"type": "record", "name": "Every", "fields": [
	{"name": "flag", "type": "boolean"},
	{"name": "leaf", "type": {"type": "record", "name": "Leaf", "fields": [{"name": "at", "type": "long"}, {"name": "name", "type": ["null", "string"]}]}},
	{"name": "leaves", "type": {"type": "array", "items": "Leaf"}},
	{"name": "number", "type": ["null", "double"]}, {"name": "text", "type": "string"}, {"name": "blob", "type": "bytes"},
	{"name": "counts", "type": {"type": "array", "items": "long"}}]}`)

func layoutOf[T any]() layout {
	return layout{}.compile(everySchema.Root(), reflect.TypeFor[T](), 0, map[string]*avro.SchemaNode{})
}

func TestLayoutAgreesWithTheLibrary(t *testing.T) {
	l := layoutOf[every]()
	var reused every
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Make[every]().Draw(t, "value")
		theirs := must(everySchema.Encode(&v))
		if ours := l.encode(nil, unsafe.Pointer(&v)); !bytes.Equal(ours, theirs) {
			t.Fatalf("we wrote %x, the library %x", ours, theirs)
		}
		r := reader{b: theirs}
		if l.decode(&r, unsafe.Pointer(&reused)); r.end() != nil || !bytes.Equal(must(everySchema.Encode(&reused)), theirs) {
			t.Fatalf("read %+v, %v", reused, r.err)
		}
	})
}

func TestAStructThatDoesNotMirrorItsSchemaPanics(t *testing.T) {
	defer func() {
		if recover() == nil {
			t.Error("it compiled")
		}
	}()
	layoutOf[leaf]()
}

func FuzzLayout(f *testing.F) {
	l := layoutOf[every]()
	f.Add(must(everySchema.Encode(&every{Leaves: []leaf{{At: 1 << 60, Name: new("n")}}, Counts: []int64{-1}})))
	f.Fuzz(func(t *testing.T, datum []byte) {
		var ours, theirs every
		r := reader{b: datum}
		if l.decode(&r, unsafe.Pointer(&ours)); r.end() != nil {
			return
		}
		if _, err := everySchema.Decode(datum, &theirs); err == nil && !bytes.Equal(must(everySchema.Encode(&ours)), must(everySchema.Encode(&theirs))) {
			t.Fatalf("we read %+v, the library %+v", ours, theirs)
		}
	})
}

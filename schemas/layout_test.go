package schemas

import (
	"bytes"
	"encoding/binary"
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
	Maybe  *struct {
		Size float64 `avro:"size"`
	} `avro:"maybe"`
}

var everySchema = avro.MustParse(`{"type": "record", "name": "Every", "fields": [
	{"name": "flag", "type": "boolean"},
	{"name": "leaf", "type": {"type": "record", "name": "Leaf", "fields": [{"name": "at", "type": "long"}, {"name": "name", "type": ["null", "string"]}]}},
	{"name": "leaves", "type": {"type": "array", "items": "Leaf"}},
	{"name": "number", "type": ["null", "double"]}, {"name": "text", "type": "string"}, {"name": "blob", "type": "bytes"},
	{"name": "counts", "type": {"type": "array", "items": "long"}},
	{"name": "maybe", "type": ["null", {"type": "record", "name": "Maybe", "fields": [{"name": "size", "type": "double"}]}]}]}`)

func layoutOf[T any]() layout {
	return layout{}.compile(everySchema.Root(), reflect.TypeFor[T](), 0, map[string]*avro.SchemaNode{})
}

func TestLayoutAgreesWithTheLibrary(t *testing.T) {
	l := layoutOf[every]()
	var reused, thawed every
	rapid.Check(t, func(t *rapid.T) {
		v := rapid.Make[every]().Draw(t, "value")
		theirs := must(everySchema.Encode(&v))
		if ours := l.encode(nil, unsafe.Pointer(&v)); !bytes.Equal(ours, theirs) {
			t.Fatalf("we wrote %x, the library %x", ours, theirs)
		}
		if err := l.decode(theirs, unsafe.Pointer(&reused)).end(); err != nil || !bytes.Equal(must(everySchema.Encode(&reused)), theirs) {
			t.Fatalf("read %+v, %v", reused, err)
		}
		if l.image().thaw(l.image().freeze(nil, unsafe.Pointer(&v)), unsafe.Pointer(&thawed)); !bytes.Equal(must(everySchema.Encode(&thawed)), theirs) {
			t.Fatalf("thawed %+v", thawed)
		}
	})
}

func TestLongsOfEveryLength(t *testing.T) {
	for shift := range 64 {
		for _, v := range []int64{1 << shift, 1<<shift - 1, -1 << shift, -1<<shift - 1} {
			want := binary.AppendVarint(nil, v)
			got, rest := Reader(append(want, make([]byte, 8)...)).Long()
			if wrote := AppendLong(make([]byte, 0, 16), v); got != v || len(rest) != 8 || !bytes.Equal(wrote, want) {
				t.Errorf("%d was written as %x and read as %d", v, wrote, got)
			}
		}
	}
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
		if l.decode(datum, unsafe.Pointer(&ours)).end() != nil {
			return
		}
		if _, err := everySchema.Decode(datum, &theirs); err == nil && !bytes.Equal(must(everySchema.Encode(&ours)), must(everySchema.Encode(&theirs))) {
			t.Fatalf("we read %+v, the library %+v", ours, theirs)
		}
	})
}

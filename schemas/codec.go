package schemas

import (
	"reflect"
	"unsafe"

	"github.com/twmb/avro"
)

// Codec reads and writes framed records of one schema as a Go type.
type Codec[T any] struct {
	*Schema
	layout layout
}

// Bind pairs the newest version of a schema with a struct that mirrors it: the
// same fields in the same order, named by avro tags. It panics if T does not.
func Bind[T any](name string) Codec[T] {
	s := Known.Newest(name)
	return Codec[T]{s, layout{}.compile(s.Avro.Root(), reflect.TypeFor[T](), 0, map[string]*avro.SchemaNode{})}
}

// Append adds v's framed record to dst.
func (c Codec[T]) Append(dst []byte, v *T) []byte {
	return c.layout.encode(c.appendFrame(dst), unsafe.Pointer(v))
}

// Decode reads a framed record of any version of the schema into v.
func (c Codec[T]) Decode(record []byte, v *T) error {
	datum, err := Known.Upgrade(record, c.Schema)
	if err != nil {
		return err
	}
	r := reader{b: datum}
	c.layout.decode(&r, unsafe.Pointer(v))
	return r.end()
}

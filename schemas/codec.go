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
	image  image
}

// Bind pairs the newest version of a schema with a struct that mirrors it: the
// same fields in the same order, named by avro tags. It panics if T does not.
func Bind[T any](name string) *Codec[T] {
	s := Known.Newest(name)
	l := layout{}.compile(s.Avro.Root(), reflect.TypeFor[T](), 0, map[string]*avro.SchemaNode{})
	return &Codec[T]{s, l, l.image()}
}

// Append adds v's framed record to dst.
func (c *Codec[T]) Append(dst []byte, v *T) []byte {
	return c.layout.encode(c.appendFrame(dst), unsafe.Pointer(v))
}

// Decode reads a framed record of any version of the schema into v.
func (c *Codec[T]) Decode(record []byte, v *T) error {
	datum, err := Known.Upgrade(record, c.Schema)
	if err != nil {
		return err
	}
	return c.layout.decode(datum, unsafe.Pointer(v)).end()
}

// Freeze adds an image of v to dst: far quicker than a record, but larger, and
// of no use outside this process.
func (c *Codec[T]) Freeze(dst []byte, v *T) []byte {
	return c.image.freeze(append(dst, imageMark), unsafe.Pointer(v))
}

// Thaw reads an image from Freeze, or else a framed record.
func (c *Codec[T]) Thaw(b []byte, v *T) error {
	if !IsImage(b) {
		return c.Decode(b, v)
	}
	c.image.thaw(b[1:], unsafe.Pointer(v))
	return nil
}

// IsImage tells an image from a framed record.
func IsImage(b []byte) bool { return len(b) > 0 && b[0] == imageMark }

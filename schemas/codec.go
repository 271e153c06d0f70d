package schemas

import "fmt"

// Codec reads and writes framed records of one schema as a Go type.
type Codec[T any] struct{ *Schema }

// Bind pairs the newest version of a schema with its Go type.
func Bind[T any](name string) Codec[T] { return Codec[T]{Known.Newest(name)} }

// Append adds v's framed record to dst. It panics if T does not fit the schema.
func (c Codec[T]) Append(dst []byte, v *T) []byte {
	return must(c.Avro.AppendEncode(c.appendFrame(dst), v))
}

// Decode reads a framed record of any version of the schema into v.
func (c Codec[T]) Decode(record []byte, v *T) error {
	datum, err := Known.Upgrade(record, c.Schema)
	if err != nil {
		return err
	}
	rest, err := c.Avro.Decode(datum, v)
	if err == nil && len(rest) > 0 {
		err = fmt.Errorf("%d bytes follow the %s", len(rest), c.Name)
	}
	return err
}

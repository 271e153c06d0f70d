package schemas

import (
	"bytes"
	"fmt"
	"reflect"
	"unsafe"

	"github.com/twmb/avro"
)

// layout says where in a struct each value of its schema lives, with nested
// records flattened. A step decodes and encodes its state for every record, and
// the library's general codec, which looks each nested record up, took three
// fifths of a one-point step for that. Tests hold the two to the same bytes.
type layout []slot

type slot struct {
	kind     reflect.Kind // Int64, Float64, Bool, String, Uint8 for bytes, or Slice
	optional bool         // a pointer to that, for a union with null
	offset   uintptr
	typ      reflect.Type
	items    layout // of a Slice
}

var kindsByAvroType = map[string]reflect.Kind{
	"long": reflect.Int64, "double": reflect.Float64, "boolean": reflect.Bool, "string": reflect.String, "bytes": reflect.Uint8, "array": reflect.Slice,
}

// compile adds the slots of a value to l, and panics unless typ mirrors node.
// records holds those that have been defined, which later fields name.
func (l layout) compile(node *avro.SchemaNode, typ reflect.Type, offset uintptr, records map[string]*avro.SchemaNode) layout {
	if named := records[node.Type]; named != nil {
		node = named
	}
	if node.Type == "record" && typ.Kind() == reflect.Struct && typ.NumField() == len(node.Fields) {
		records[node.Name] = node
		for i := range node.Fields {
			field := typ.Field(i)
			if field.Tag.Get("avro") != node.Fields[i].Name {
				panic(fmt.Sprintf("schemas: field %d of %s must be %s", i, typ, node.Fields[i].Name))
			}
			l = l.compile(&node.Fields[i].Type, field.Type, offset+field.Offset, records)
		}
		return l
	}
	s := slot{offset: offset, typ: typ}
	if len(node.Branches) == 2 && node.Branches[0].Type == "null" && typ.Kind() == reflect.Pointer {
		s.optional, s.typ, node = true, typ.Elem(), &node.Branches[1]
	}
	if s.kind = s.typ.Kind(); s.typ == reflect.TypeFor[[]byte]() {
		s.kind = reflect.Uint8
	}
	if s.kind != kindsByAvroType[node.Type] || s.typ.Kind() == reflect.Uint8 {
		panic(fmt.Sprintf("schemas: a %s cannot hold an Avro %s", typ, node.Type))
	}
	if s.kind == reflect.Slice {
		s.items = s.items.compile(node.Items, s.typ.Elem(), 0, records)
	}
	return append(l, s)
}

// sliceAt views any slice's header. Its length counts items, not bytes.
func sliceAt(p unsafe.Pointer) *[]struct{} { return (*[]struct{})(p) }

func (s *slot) item(slice unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(*sliceAt(slice))), uintptr(i)*s.typ.Elem().Size())
}

func (l layout) encode(b []byte, base unsafe.Pointer) []byte {
	for i := range l {
		s := &l[i]
		p := unsafe.Add(base, s.offset)
		if s.optional {
			p = *(*unsafe.Pointer)(p)
			if b = appendPresent(b, p != nil); p == nil {
				continue
			}
		}
		switch s.kind {
		case reflect.Int64:
			b = appendLong(b, *(*int64)(p))
		case reflect.Float64:
			b = appendDouble(b, *(*float64)(p))
		case reflect.Bool:
			b = appendBoolean(b, *(*bool)(p))
		case reflect.String:
			b = appendBytes(b, *(*string)(p))
		case reflect.Uint8:
			b = appendBytes(b, *(*[]byte)(p))
		default:
			n := len(*sliceAt(p))
			if n > 0 {
				b = appendLong(b, n)
			}
			for j := range n {
				b = s.items.encode(b, s.item(p, j))
			}
			b = append(b, 0)
		}
	}
	return b
}

// decode reuses the struct's slices of records, and its strings that are unchanged.
func (l layout) decode(r *reader, base unsafe.Pointer) {
	for i := range l {
		s := &l[i]
		p := unsafe.Add(base, s.offset)
		if s.optional {
			pointer := (*unsafe.Pointer)(p)
			if *pointer = nil; !r.present() {
				continue
			}
			p = reflect.New(s.typ).UnsafePointer()
			*pointer = p
		}
		switch s.kind {
		case reflect.Int64:
			*(*int64)(p) = r.long()
		case reflect.Float64:
			*(*float64)(p) = r.double()
		case reflect.Bool:
			*(*bool)(p) = r.boolean()
		case reflect.String:
			if text := r.bytes(); string(text) != *(*string)(p) {
				*(*string)(p) = string(text)
			}
		case reflect.Uint8:
			*(*[]byte)(p) = bytes.Clone(r.bytes())
		default:
			s.decodeItems(r, p)
		}
	}
}

func (s *slot) decodeItems(r *reader, p unsafe.Pointer) {
	slice := sliceAt(p)
	*slice = (*slice)[:0]
	for n := r.block(); n > 0; n = r.block() {
		for ; n > 0 && r.err == nil; n-- {
			last := len(*slice)
			if last == cap(*slice) {
				reflect.NewAt(s.typ, p).Elem().Grow(1)
			}
			*slice = (*slice)[:last+1]
			s.items.decode(r, s.item(p, last))
		}
	}
}

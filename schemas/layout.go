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
	kind     reflect.Kind // Int64, Float64, Bool, String, Uint8 for bytes, Slice, or Struct if optional
	optional bool         // a pointer to that, for a union with null
	count    uintptr      // of adjacent values of that kind, if they are numbers
	offset   uintptr
	typ      reflect.Type
	items    layout // of a Slice or Struct
	itemSize uintptr
}

var kindsByAvroType = map[string]reflect.Kind{
	"long": reflect.Int64, "double": reflect.Float64, "boolean": reflect.Bool, "string": reflect.String, "bytes": reflect.Uint8, "array": reflect.Slice,
	"record": reflect.Struct,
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
	s := slot{count: 1, offset: offset, typ: typ}
	if len(node.Branches) == 2 && node.Branches[0].Type == "null" && typ.Kind() == reflect.Pointer {
		s.optional, s.typ, node = true, typ.Elem(), &node.Branches[1]
	}
	if s.kind = s.typ.Kind(); s.typ == reflect.TypeFor[[]byte]() {
		s.kind = reflect.Uint8
	}
	if s.kind != kindsByAvroType[node.Type] || s.typ.Kind() == reflect.Uint8 || s.kind == reflect.Struct && !s.optional {
		panic(fmt.Sprintf("schemas: a %s cannot hold an Avro %s", typ, node.Type))
	}
	if s.kind == reflect.Struct {
		s.items = s.items.compile(node, s.typ, 0, records)
	}
	if s.kind == reflect.Slice {
		s.items, s.itemSize = s.items.compile(node.Items, s.typ.Elem(), 0, records), s.typ.Elem().Size()
	}
	if n := len(l); n > 0 && (s.kind == reflect.Int64 || s.kind == reflect.Float64) {
		if run := &l[n-1]; run.kind == s.kind && !run.optional && !s.optional && run.offset+8*run.count == offset {
			run.count++
			return l
		}
	}
	return append(l, s)
}

// sliceAt views any slice's header. Its length counts items, not bytes.
func sliceAt(p unsafe.Pointer) *[]struct{} { return (*[]struct{})(p) }

func (s *slot) item(slice unsafe.Pointer, i int) unsafe.Pointer {
	return unsafe.Add(unsafe.Pointer(unsafe.SliceData(*sliceAt(slice))), uintptr(i)*s.itemSize)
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
			for i := range s.count {
				b = appendZigzag(b, zigzag(*(*int64)(unsafe.Add(p, 8*i))))
			}
		case reflect.Float64:
			for i := range s.count {
				b = appendDouble(b, *(*float64)(unsafe.Add(p, 8*i)))
			}
		case reflect.Bool:
			b = appendBoolean(b, *(*bool)(p))
		case reflect.String:
			b = AppendBytes(b, *(*string)(p))
		case reflect.Uint8:
			b = AppendBytes(b, *(*[]byte)(p))
		case reflect.Struct:
			b = s.items.encode(b, p)
		default:
			n := len(*sliceAt(p))
			if n > 0 {
				b = AppendLong(b, n)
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
func (l layout) decode(r Reader, base unsafe.Pointer) Reader {
	for i := range l {
		s := &l[i]
		p := unsafe.Add(base, s.offset)
		if s.optional {
			pointer, present := (*unsafe.Pointer)(p), false
			*pointer = nil
			if present, r = r.present(); !present {
				continue
			}
			p = reflect.New(s.typ).UnsafePointer()
			*pointer = p
		}
		switch s.kind {
		case reflect.Int64:
			for i := range s.count {
				*(*int64)(unsafe.Add(p, 8*i)), r = r.Long()
			}
		case reflect.Float64:
			for i := range s.count {
				*(*float64)(unsafe.Add(p, 8*i)), r = r.double()
			}
		case reflect.Bool:
			*(*bool)(p), r = r.boolean()
		case reflect.String:
			*(*string)(p), r = r.text(*(*string)(p))
		case reflect.Uint8:
			var value []byte
			value, r = r.Bytes()
			*(*[]byte)(p) = bytes.Clone(value)
		case reflect.Struct:
			r = s.items.decode(r, p)
		default:
			r = s.decodeItems(r, p)
		}
	}
	return r
}

// resize sets a slice's length, and keeps its items.
func (s *slot) resize(p unsafe.Pointer, n int) {
	slice := sliceAt(p)
	if n > cap(*slice) {
		reflect.NewAt(s.typ, p).Elem().Grow(n - len(*slice))
	}
	*slice = (*slice)[:n]
}

func (s *slot) decodeItems(r Reader, p unsafe.Pointer) Reader {
	slice := sliceAt(p)
	*slice = (*slice)[:0]
	n, r := r.block()
	for ; n > 0; n, r = r.block() {
		for ; n > 0 && r != nil; n-- {
			last := len(*slice)
			s.resize(p, last+1)
			r = s.items.decode(r, s.item(p, last))
		}
	}
	return r
}

package schemas

import (
	"encoding/binary"
	"reflect"
	"unsafe"
)

// image says how to copy a struct to bytes and back much as it lies in memory,
// at a tenth of the cost of Avro. The bytes never leave the process.
type image []part

// part is a stretch of a struct that holds no pointer, or else one slot.
type part struct {
	offset, size, wordAt uintptr
	slot                 layout
	plainItems           bool // the slot is a slice whose items hold no pointer
}

// imageMark starts an image, as a zero starts a framed record.
const imageMark = 1

func (s *slot) plain() bool {
	return !s.optional && (s.kind == reflect.Int64 || s.kind == reflect.Float64 || s.kind == reflect.Bool)
}

func (l layout) image() (im image) {
	for i := range l {
		s := &l[i]
		if !s.plain() {
			items := s.items.image()
			p := part{offset: s.offset, wordAt: s.offset, slot: l[i : i+1]}
			if !s.optional {
				p.wordAt, p.plainItems = s.offset+unsafe.Sizeof(uintptr(0)), len(items) == 1 && items[0].slot == nil
			}
			im = append(im, p)
			continue
		}
		if n := len(im); n == 0 || im[n-1].slot != nil {
			im = append(im, part{offset: s.offset})
		}
		last := &im[len(im)-1]
		last.size = s.offset + s.count*s.typ.Size() - last.offset
	}
	return im
}

// word is the pointer of an optional slot, or the length of any other. It is 0
// just when the slot's Avro is a single zero.
func (p *part) word(base unsafe.Pointer) *uintptr { return (*uintptr)(unsafe.Add(base, p.wordAt)) }

func bytesAt(p unsafe.Pointer, size uintptr) []byte { return unsafe.Slice((*byte)(p), size) }

func (im image) freeze(b []byte, base unsafe.Pointer) []byte {
	for i := range im {
		switch p := &im[i]; {
		case p.slot == nil:
			b = append(b, bytesAt(unsafe.Add(base, p.offset), p.size)...)
		case p.plainItems:
			items := *sliceAt(unsafe.Add(base, p.offset))
			b = binary.LittleEndian.AppendUint32(b, uint32(len(items)))
			b = append(b, bytesAt(unsafe.Pointer(unsafe.SliceData(items)), uintptr(len(items))*p.slot[0].itemSize)...)
		case *p.word(base) == 0: // as most are
			b = append(b, 0)
		default:
			b = p.slot.encode(b, base)
		}
	}
	return b
}

func (im image) thaw(b []byte, base unsafe.Pointer) {
	for i := range im {
		switch p := &im[i]; {
		case p.slot == nil:
			b = b[copy(bytesAt(unsafe.Add(base, p.offset), p.size), b):]
		case p.plainItems:
			s, slice, n := &p.slot[0], unsafe.Add(base, p.offset), int(binary.LittleEndian.Uint32(b))
			s.resize(slice, n)
			b = b[4+copy(bytesAt(unsafe.Pointer(unsafe.SliceData(*sliceAt(slice))), uintptr(n)*s.itemSize), b[4:]):]
		case b[0] == 0 && *p.word(base) == 0:
			b = b[1:]
		default:
			b = p.slot.decode(b, base)
		}
	}
}

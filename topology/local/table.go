package local

import (
	"bytes"
	"encoding/binary"
	"slices"
	"strings"
	"time"

	"github.com/cockroachdb/pebble/v2"

	"milepost/internal/kv"
	"milepost/processors/step"
	"milepost/schemas"
)

// The first byte of a key says what it holds. The topic has the same keys for
// entities and the position; the others are only here.
const (
	entityKind     = 'e' // then the entity, a zero byte, and the sub-key
	positionKind   = 'p'
	checkpointKind = 'c'
	wakeKind       = 'w' // then the time and the entity
)

// PositionKey is the key of the runtime's own record in a table.
var PositionKey = []byte{positionKind}

// AppendKey adds the table key of an entity's head or sub-key to b.
func AppendKey(b []byte, entity, sub string) []byte {
	return append(append(append(append(b, entityKind), entity...), 0), sub...)
}

// Table is one partition, and a step.Source.
type Table struct {
	*DB
	prefix  []byte
	sweptTo schemas.Time // wakes before this are out of the index
}

func (t *Table) key(rest ...byte) []byte { return slices.Concat(t.prefix, rest) }

func (t *Table) entityKey(entity string) []byte {
	return AppendKey(append(make([]byte, 0, len(t.prefix)+len(entity)+2), t.prefix...), entity, "")
}

func (t *Table) wakeKey(at schemas.Time, entity string) []byte {
	return append(binary.BigEndian.AppendUint64(t.key(wakeKind), uint64(at)), entity...)
}

func (t *Table) Head(entity string) ([]byte, error) { return kv.Get(t.db, t.entityKey(entity)) }

func (t *Table) Subs(entity string, yield func(string, []byte)) error {
	head := t.entityKey(entity)
	return kv.Scan(t.db, append(slices.Clip(head), 0), kv.PrefixEnd(head), func(key, value []byte) bool {
		yield(string(key[len(head):]), bytes.Clone(value))
		return true
	})
}

func (t *Table) Wakes(from, to schemas.Time, yield func(schemas.Time, string)) error {
	return kv.Scan(t.db, t.wakeKey(from, ""), t.wakeKey(to, ""), func(key, _ []byte) bool {
		key = key[len(t.prefix)+1:]
		yield(schemas.Time(binary.BigEndian.Uint64(key)), string(key[8:]))
		return true
	})
}

// Position returns the value under PositionKey, or nil.
func (t *Table) Position() ([]byte, error) { return kv.Get(t.db, t.key(positionKind)) }

// Checkpoint says how much of the topic a table reflects.
type Checkpoint struct {
	// Offset is that of the last record applied, or -1.
	Offset  int64
	TopicID [16]byte
	// Millis is the Unix time at which the table was known to be current.
	Millis int64
}

// Age returns how long ago the table was current.
func (c Checkpoint) Age() time.Duration { return time.Since(time.UnixMilli(c.Millis)) }

// Checkpoint returns the one that was last committed.
func (t *Table) Checkpoint() (Checkpoint, error) {
	c := Checkpoint{Offset: -1}
	raw, err := kv.Get(t.db, t.key(checkpointKind))
	if raw != nil {
		_, err = binary.Decode(raw, binary.BigEndian, &c)
	}
	return c, err
}

// Wipe empties the partition.
func (t *Table) Wipe() error {
	return t.db.DeleteRange(t.prefix, kv.PrefixEnd(t.prefix), pebble.NoSync)
}

// Batch is changes to a table that take effect together.
type Batch struct {
	table *Table
	batch *pebble.Batch
	key   []byte
}

// NewBatch returns an empty batch.
func (t *Table) NewBatch() *Batch { return &Batch{table: t, batch: t.db.NewBatch(), key: t.key()} }

// Bytes returns the batch's size.
func (b *Batch) Bytes() int { return b.batch.Len() }

// Put adds a change of a step.Machine.
func (b *Batch) Put(c step.Change) {
	b.key = AppendKey(b.key[:len(b.table.prefix)], c.Entity, c.Sub)
	b.set(b.key, c.Value)
	if c.Wake != 0 {
		b.set(b.table.wakeKey(c.Wake, c.Entity), []byte{})
	}
}

// PutRecord adds a record of the topic.
func (b *Batch) PutRecord(key string, value []byte) {
	if key == string(PositionKey) {
		b.set(b.table.key(positionKind), value)
	} else if entity, sub, ok := strings.Cut(key, "\x00"); ok && key[0] == entityKind {
		c := step.Change{Entity: entity[1:], Sub: sub, Value: value}
		if sub == "" {
			c.Wake = step.WakeOf(value)
		}
		b.Put(c)
	}
}

// Only an indexed batch can fail to take a write.
func (b *Batch) set(key, value []byte) {
	if value == nil {
		_ = b.batch.Delete(key, nil)
	} else {
		_ = b.batch.Set(key, value, nil)
	}
}

// Commit applies the batch. Wakes before clock have fired, and leave the index
// in bulk, which is far cheaper than one by one.
func (b *Batch) Commit(at Checkpoint, clock schemas.Time) error {
	defer b.batch.Close()
	t := b.table
	if clock-t.sweptTo >= schemas.Minute {
		_ = b.batch.DeleteRange(t.wakeKey(t.sweptTo, ""), t.wakeKey(clock, ""), nil)
		t.sweptTo = clock
	}
	raw, err := binary.Append(nil, binary.BigEndian, at)
	if err != nil {
		return err
	}
	b.set(t.key(checkpointKind), raw)
	defer t.written.Store(true)
	return b.batch.Commit(pebble.NoSync)
}

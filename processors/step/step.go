// Package step is the contract between a processor's rules and the runtime,
// and the part of the runtime that needs no I/O.
//
// A step is deterministic: given a record, the log's time and its key's state,
// it changes that state and emits. It reads no clock and never retries. A step
// that returns an error or panics has no effect at all.
package step

import (
	"iter"
	"slices"

	"milepost/schemas"
)

// Processor holds the rules of one group. Each partition has its own, called
// from one goroutine, so it may keep scratch space but nothing else.
type Processor interface {
	// Record applies one input record to its key.
	Record(c *Context, value []byte) error
	// Wake runs at the time that WakeBy asked for. That request is then spent.
	Wake(c *Context) error
}

// Context is what one step can see and do.
type Context struct {
	// Key names the entity.
	Key string
	// Now is the log's time. It never goes back within a partition.
	Now schemas.Time

	entity  *entity
	head    head // becomes the entity's if the step succeeds
	undo    []undo
	out     *Output
	scratch []byte
	state   []byte
	saved   bool
}

// Load reads the entity's state into v, and reports whether it had any.
func Load[T any](c *Context, codec schemas.Codec[T], v *T) (bool, error) {
	state := c.entity.state
	if c.saved {
		state = c.state
	}
	if len(state) == 0 {
		return false, nil
	}
	return true, codec.Decode(state, v)
}

// Save replaces the entity's state. All of it is logged when any of it
// changes, so what grows belongs in sub-keys.
func Save[T any](c *Context, codec schemas.Codec[T], v *T) {
	c.state, c.saved = codec.Append(c.state[:0], v), true
}

// Forget drops the entity's state. Once it has no sub-keys and no wake either,
// nothing of it is kept.
func (c *Context) Forget() { c.state, c.saved = c.state[:0], true }

// Get returns a sub-key's value, which must not be changed, or nil.
func (c *Context) Get(key string) []byte {
	if i, ok := c.entity.find(key); ok {
		return c.entity.subs[i].value
	}
	return nil
}

// Put sets a sub-key, and keeps value. Neither may be empty.
func (c *Context) Put(key string, value []byte) {
	if key == "" || len(value) == 0 {
		panic("step: a sub-key and its value must not be empty")
	}
	c.undo = append(c.undo, c.entity.set(key, value))
}

// Delete removes a sub-key, if it is there.
func (c *Context) Delete(key string) { c.undo = append(c.undo, c.entity.set(key, nil)) }

// Range yields the sub-keys from the given one on, in order. The loop may put
// and delete as it goes.
func (c *Context) Range(from string) iter.Seq2[string, []byte] {
	return func(yield func(string, []byte) bool) {
		e := c.entity
		for i, _ := e.find(from); i < len(e.subs); {
			key, changes := e.subs[i].key, len(c.undo)
			if !yield(key, e.subs[i].value) {
				return
			}
			stillThere := true
			if len(c.undo) != changes {
				i, stillThere = e.find(key)
			}
			if stillThere {
				i++
			}
		}
	}
}

// WakeBy makes sure that Wake runs no later than t. An entity has one timer,
// which only ever moves earlier: putting a deadline off then costs no write,
// and Wake asks again for whatever is not yet due.
func (c *Context) WakeBy(t schemas.Time) {
	if t = max(t, c.Now+1); c.head.wake == 0 || t < c.head.wake {
		c.head.wake = t
	}
}

// Publish emits an event on the group's events topic, under the entity's key.
func Publish[T any](c *Context, codec schemas.Codec[T], event *T) {
	c.scratch = codec.Append(c.scratch[:0], event)
	c.Send("", c.Key, slices.Clone(c.scratch))
}

// Send emits a command to a key of a group, this one included, and keeps value.
func (c *Context) Send(group, key string, value []byte) {
	c.out.Messages = append(c.out.Messages, Message{Group: group, Key: key, Value: value, Cause: c.out.Cause})
	c.out.Bytes += len(key) + len(value)
}

// Write puts a row in the store.
func Write[T any](c *Context, codec schemas.Codec[T], row *T) {
	c.scratch = codec.Append(c.scratch[:0], row)
	c.write(false)
}

// Erase removes the row that has the same key as row.
func Erase[T any](c *Context, codec schemas.Codec[T], row *T) {
	c.scratch = codec.Append(c.scratch[:0], row)
	c.write(true)
}

// The version counts up for each entity, but never trails the log's time, so
// an entity that was forgotten still outranks its old rows.
func (c *Context) write(erase bool) {
	c.head.version = max(c.head.version+1, c.Now.Version())
	c.out.Write(schemas.Write{Version: c.head.version, Erase: erase, Row: c.scratch})
}

// Count adds to a counter, which shows as a metric once the step has committed.
func (c *Context) Count(counter Counter, n int) { c.out.Counts[counter] += int64(n) }

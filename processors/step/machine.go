package step

import (
	"fmt"
	"math"
	"runtime/debug"

	"milepost/schemas"
)

// Source is the Disk copy of one partition's table.
type Source interface {
	// Head returns an entity's head for the caller to keep, or nil.
	Head(entity string) ([]byte, error)
	// Subs yields an entity's sub-keys in order, for the caller to keep.
	Subs(entity string, yield func(key string, value []byte)) error
	// Wakes yields the wakes in [from, to). It may add ones that have been replaced.
	Wakes(from, to schemas.Time, yield func(at schemas.Time, entity string)) error
}

// Rejection is the failure of a step. Any other error of a Machine is its Source's.
type Rejection struct {
	Err error
	// Stack is set if the step panicked.
	Stack []byte
}

func (r *Rejection) Error() string { return r.Err.Error() }
func (r *Rejection) Unwrap() error { return r.Err }

// Machine runs a Processor over one partition: its entities, its timers and
// its clock. It is not safe for concurrent use.
type Machine struct {
	// Out gathers what steps emit, until the caller takes it.
	Out Output

	processor Processor
	source    Source
	clock     schemas.Time
	timers    timers
	entities  map[string]*entity
	stale     [copies][]*entity
	writing   []*entity // drained for Disk, but not yet there
	// cacheBytes is the size of entities; staleBytes about what Log lacks.
	cacheBytes, staleBytes int
	context                Context
}

// NewMachine resumes a partition whose clock stood at the given time. With no
// source, the partition is empty and lives in memory.
func NewMachine(p Processor, source Source, clock schemas.Time) *Machine {
	m := &Machine{processor: p, source: source, clock: clock, entities: map[string]*entity{}}
	if m.timers.horizon = clock; source == nil {
		m.timers.horizon = math.MaxInt64
	}
	return m
}

// Clock returns the partition's time.
func (m *Machine) Clock() schemas.Time { return m.clock }

// FireNext runs the earliest wake that is due by t, and returns its key. When
// none is left it moves the clock to t and returns "". Call it until then
// before each record, so that a backlog gives the events that live input would.
func (m *Machine) FireNext(t schemas.Time) (key string, err error) {
	t = max(t, m.clock)
	for {
		due, err := m.Due(t)
		if err != nil {
			return "", err
		}
		if !due {
			m.clock = t
			return "", nil
		}
		next := m.timers.pop()
		e, err := m.entity(next.key)
		if err != nil {
			return "", err
		}
		if e.wake == next.at {
			m.clock = max(m.clock, next.at)
			return e.key, m.Wake(e.key)
		}
	}
}

// Wake spends an entity's wake now, whether or not its step succeeds.
func (m *Machine) Wake(key string) error {
	e, err := m.entity(key)
	if err != nil {
		return err
	}
	e.wake = 0
	m.touch(e)
	return m.run(e, func(c *Context) error { return m.processor.Wake(c) })
}

// Record applies one record at the partition's time.
func (m *Machine) Record(key, value []byte) error {
	e, ok := m.entities[string(key)]
	if !ok {
		var err error
		if e, err = m.entity(string(key)); err != nil {
			return err
		}
	}
	return m.run(e, func(c *Context) error { return m.processor.Record(c, value) })
}

func (m *Machine) run(e *entity, step func(*Context) error) error {
	c := &m.context
	c.Key, c.Now, c.entity, c.head, c.out = e.key, m.clock, e, e.head, &m.Out
	c.undo, c.saved = c.undo[:0], false
	defer func() { clear(c.undo) }()
	before, bookmark := e.bytes(), m.Out.bookmark()

	if rejection := attempt(c, step); rejection != nil {
		e.revert(c.undo)
		m.Out.rewind(bookmark)
		return rejection
	}
	if !c.saved && len(c.undo) == 0 && c.head == e.head {
		return nil
	}
	if c.saved {
		e.state = append(e.state[:0], c.state...)
	}
	if c.head.wake != e.wake {
		m.timers.add(c.head.wake, e.key)
	}
	e.head = c.head
	e.keep(c.undo)
	m.touch(e)
	grown := e.bytes() - before
	m.cacheBytes += grown
	m.staleBytes += max(grown, 0)
	return nil
}

func attempt(c *Context, step func(*Context) error) (rejection *Rejection) {
	defer func() {
		if p := recover(); p != nil {
			rejection = &Rejection{Err: fmt.Errorf("panic: %v", p), Stack: debug.Stack()}
		}
	}()
	if err := step(c); err != nil {
		return &Rejection{Err: err}
	}
	return nil
}

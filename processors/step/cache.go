package step

import "fmt"

// entity returns a key's entity, from the source if it is not in memory.
func (m *Machine) entity(key string) (*entity, error) {
	if e, ok := m.entities[key]; ok {
		return e, nil
	}
	e := &entity{key: key}
	if m.source != nil {
		if err := e.load(m.source); err != nil {
			return nil, fmt.Errorf("reading local state: %w", err)
		}
	}
	m.entities[key] = e
	m.cacheBytes += e.bytes()
	return e, nil
}

func (m *Machine) touch(e *entity) {
	if e.stale&(1<<Log) == 0 {
		m.staleBytes += len(e.key) + len(e.state) + min(e.subBytes, maxInlineBytes)
	}
	for c := range copies {
		if e.stale&(1<<c) == 0 {
			m.stale[c] = append(m.stale[c], e)
		}
	}
	e.stale = allCopies
}

// Drain reports the entries that a copy lacks, each once however often it
// changed, and takes them as written. If writing them fails, drop the Machine.
func (m *Machine) Drain(c Copy, emit func(Change)) {
	var scratch []byte
	for _, e := range m.stale[c] {
		scratch = e.drain(c, scratch, emit)
	}
	if c == Disk {
		m.writing, m.stale[Disk] = m.stale[Disk], nil
		return
	}
	clear(m.stale[Log])
	m.stale[Log], m.staleBytes = m.stale[Log][:0], 0
}

// PendingBytes estimates the next transaction: Out, and what Log lacks.
func (m *Machine) PendingBytes() int { return m.Out.Bytes + m.staleBytes }

// CacheBytes estimates the memory that entities take.
func (m *Machine) CacheBytes() int { return m.cacheBytes }

// Checkpointed says that the source now holds what was drained for Disk, and
// drops unchanged entities until the rest fit in limit. Map order makes the
// choice random, which suits a fleet that reports in turn far better than
// least-recently-used does.
func (m *Machine) Checkpointed(limit int) {
	m.writing = nil
	for key, e := range m.entities {
		if m.cacheBytes <= limit {
			return
		}
		if e.stale == 0 {
			m.cacheBytes -= e.bytes()
			delete(m.entities, key)
		}
	}
}

package step

import "fmt"

// entity returns a key's entity, from the source if it is not in memory.
func (m *Machine) entity(key string) (*entity, error) {
	if e, ok := m.entities[key]; ok {
		return e, nil
	}
	if m.context.shared == nil && key != SharedKey { // every step may read it
		if _, err := m.entity(SharedKey); err != nil {
			return nil, err
		}
	}
	e := &entity{key: key}
	if !m.whole {
		if err := e.load(m.source, &m.context.head); err != nil {
			return nil, fmt.Errorf("reading local state: %w", err)
		}
	}
	if m.entities[key] = e; key == SharedKey {
		m.context.shared = e
	}
	m.cacheBytes += e.bytes()
	return e, nil
}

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
		if e.stale == 0 && key != SharedKey {
			m.cacheBytes, m.whole = m.cacheBytes-e.bytes(), false
			delete(m.entities, key)
		}
	}
}

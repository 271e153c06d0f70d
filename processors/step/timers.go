package step

import (
	"container/heap"
	"fmt"

	"milepost/schemas"
)

// lookAhead is how much of the future is brought into memory at a time.
const lookAhead = 30 * schemas.Second

// timers holds every wake before the horizon, and perhaps some that have been
// replaced. Later ones stay in the source's index, so they take no memory.
type timers struct {
	queue   timerHeap
	horizon schemas.Time
}

type timer struct {
	at  schemas.Time
	key string
}

func (t *timers) add(at schemas.Time, key string) {
	if at < t.horizon {
		heap.Push(&t.queue, timer{at, key})
	}
}

func (t *timers) pop() timer { return heap.Pop(&t.queue).(timer) }

// Due reports whether a wake may be due by t.
func (m *Machine) Due(t schemas.Time) (bool, error) {
	if from := m.timers.horizon; t >= from {
		m.timers.horizon = t + lookAhead
		if err := m.source.Wakes(from, m.timers.horizon, m.timers.add); err != nil {
			return false, fmt.Errorf("reading local timers: %w", err)
		}
		// The source lacks what has changed since the last finished checkpoint.
		for _, unwritten := range [][]*entity{m.stale[Disk], m.writing} {
			for _, e := range unwritten {
				if wake := WakeOf(e.head); wake != 0 && wake >= from {
					m.timers.add(wake, e.key)
				}
			}
		}
	}
	return len(m.timers.queue) > 0 && m.timers.queue[0].at <= t, nil
}

// timerHeap breaks ties by key, so that the order does not depend on restarts.
type timerHeap []timer

func (h timerHeap) Len() int      { return len(h) }
func (h timerHeap) Swap(i, j int) { h[i], h[j] = h[j], h[i] }
func (h timerHeap) Less(i, j int) bool {
	return h[i].at < h[j].at || h[i].at == h[j].at && h[i].key < h[j].key
}
func (h *timerHeap) Push(t any) { *h = append(*h, t.(timer)) }
func (h *timerHeap) Pop() any {
	last := (*h)[len(*h)-1]
	*h = (*h)[:len(*h)-1]
	return last
}

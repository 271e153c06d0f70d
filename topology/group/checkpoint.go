package group

import (
	"fmt"
	"time"

	"milepost/topology/local"
)

// checkpointEvery is how often a changed table is written to disk. Doing it
// less often than committing lets many changes of a key become one write.
const checkpointEvery = 5 * time.Second

func (t *task) cacheBytes() int { return t.s.CacheBytes / len(t.s.tasks) }

// wantsCheckpoint says whether the next epoch should have one. If so, it waits
// for the last one, which is what slows a partition that outruns its disk.
func (t *task) wantsCheckpoint(last, routine bool) bool {
	full := func() bool {
		t.mu.Lock()
		defer t.mu.Unlock()
		return t.machine.CacheBytes() > t.cacheBytes()
	}
	due := last || routine && t.unsaved && time.Since(t.checkpointed) >= checkpointEvery
	if !due && !full() {
		return false
	}
	t.saving.Wait()
	return !t.unsound.Load() && (due || full())
}

// save writes a checkpoint whose epoch has committed, while commits go on.
func (t *task) save(checkpoint *local.Snapshot) {
	at := t.recovery.at
	at.Millis = time.Now().UnixMilli()
	t.saving.Go(func() {
		if err := t.table.Save(checkpoint, at); err != nil {
			t.unsound.Store(true)
			t.s.end(fmt.Errorf("saving local state: %w", err))
			return
		}
		t.mu.Lock()
		defer t.mu.Unlock()
		keep := t.cacheBytes()
		if t.machine.CacheBytes() > keep {
			keep -= keep / 4 // or the next epoch would need a checkpoint too
		}
		t.machine.Checkpointed(keep)
	})
}

package query

import (
	"context"
	"maps"
	"sync"
	"time"

	"milepost/schemas"
	"milepost/topology/dlq"
	"milepost/topology/kafka"
)

// storeLag is how far the store may trail its topic with no gap between a
// snapshot and the updates after it.
const storeLag = 15 * time.Second

// feed reads vehicles' rows on their way to the store, once for all who are
// watching, and only while somebody is.
type feed struct {
	mu      sync.Mutex
	reading *reading
}

type reading struct {
	ctx      context.Context
	stop     context.CancelFunc
	watchers map[*watcher]bool
	// recent and older hold at least the last storeLag of rows.
	recent, older latest
}

// latest has one row for each vehicle, so a slow watcher costs bounded memory and skips positions.
type latest map[string]*schemas.Vehicle

type watcher struct {
	*reading
	news latest
}

func (f *feed) join(q *Reads) (*watcher, error) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.reading == nil || f.reading.ctx.Err() != nil {
		reader, err := q.Cluster.Read(q.Closing, q.Writes, time.Now().Add(-storeLag), true)
		if err != nil {
			return nil, err
		}
		f.reading = &reading{watchers: map[*watcher]bool{}, recent: latest{}}
		f.reading.ctx, f.reading.stop = context.WithCancel(q.Closing)
		go f.read(f.reading, reader)
	}
	w := &watcher{f.reading, latest{}}
	maps.Copy(w.news, w.older)
	maps.Copy(w.news, w.recent)
	w.watchers[w] = true
	return w, nil
}

func (f *feed) leave(w *watcher) {
	f.mu.Lock()
	defer f.mu.Unlock()
	if delete(w.watchers, w); len(w.watchers) == 0 {
		w.stop()
	}
}

func (f *feed) take(w *watcher) (news latest) {
	f.mu.Lock()
	defer f.mu.Unlock()
	news, w.news = w.news, latest{}
	return news
}

func (f *feed) read(r *reading, reader *kafka.Reader) {
	defer reader.Close()
	defer r.stop()
	var writes []schemas.Write
	for turned := time.Now(); ; {
		records, err := reader.Next(r.ctx)
		if err != nil {
			return
		}
		news := latest{}
		for _, record := range records {
			if _, failed := dlq.FailureOf(record); failed { // a retry, which is old news
				continue
			}
			writes, _ = schemas.DecodeWrites(writes[:0], record.Value) // the store's writer reports what cannot be read
			for _, w := range writes {
				if !schemas.Vehicles.Wrote(w.Row) {
					continue
				}
				if v := new(schemas.Vehicle); schemas.Vehicles.Decode(w.Row, v) == nil && v.Time != nil {
					news[v.ID] = v
				}
			}
		}
		f.mu.Lock()
		if time.Since(turned) >= storeLag {
			r.older, r.recent, turned = r.recent, latest{}, time.Now()
		}
		maps.Copy(r.recent, news)
		for w := range r.watchers {
			maps.Copy(w.news, news)
		}
		f.mu.Unlock()
	}
}

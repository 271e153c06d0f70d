package embedded

import (
	"encoding/binary"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// partition is what a partition's segments say. A segment, BASE.dat, is plain
// record batches from offset BASE on.
type partition struct {
	dir      string
	segments []segment
	end      int64
	aborted  []abortedRange
	// By producer id: its open transaction, or the epoch that it last committed.
	open       map[int64]transaction
	lastCommit map[int64]int16
}

type segment struct {
	Base    int64 `json:"base_offset"`
	Size    int64 `json:"size"`
	batches int64
}

type abortedRange struct {
	Producer int64 `json:"producer_id"`
	First    int64 `json:"first_offset"`
	Last     int64 `json:"last_offset"`
}

// producer names one transaction, since each gets a new epoch.
type producer struct {
	id    int64
	epoch int16
}

type transaction struct {
	producer
	first int64
}

func segmentBase(name string) (int64, bool) {
	digits, isData := strings.CutSuffix(name, ".dat")
	base, err := strconv.ParseInt(digits, 10, 64)
	return base, isData && err == nil
}

func (p *partition) path(base int64, extension string) string {
	return filepath.Join(p.dir, strconv.FormatInt(base, 10)+extension)
}

// readPartition checks every batch, a segment at a time, and cuts off a torn last one.
func readPartition(dir string) (*partition, error) {
	p := &partition{dir: dir, open: map[int64]transaction{}, lastCommit: map[int64]int16{}}
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, err
	}
	var bases []int64
	for _, entry := range entries {
		if base, ok := segmentBase(entry.Name()); ok {
			bases = append(bases, base)
		}
	}
	slices.Sort(bases)
	for i, base := range bases {
		if i > 0 && base != p.end {
			return nil, fmt.Errorf("%s lacks offsets %d to %d: restore the data folder from a backup", dir, p.end, base-1)
		}
		if err := p.readSegment(base, i == len(bases)-1); err != nil {
			return nil, err
		}
	}
	return p, nil
}

func (p *partition) readSegment(base int64, last bool) error {
	path := p.path(base, ".dat")
	rest, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	s := segment{Base: base}
	var b kmsg.RecordBatch
	for n := batchSize(rest); readBatch(rest[:n], &b); n = batchSize(rest) {
		p.note(&s, &b, n)
		rest = rest[n:]
	}
	if len(rest) > 0 {
		// A crash tears only the very end. kfake would silently cut off anything
		// else too, acknowledged records included.
		if after := rest[batchSize(rest):]; !last || readBatch(after[:batchSize(after)], &b) {
			return fmt.Errorf("%s is damaged at byte %d: restore the data folder from a backup", path, s.Size)
		}
		slog.Info("cutting off a write that a crash left unfinished", "file", path, "bytes", len(rest))
		if err := os.Truncate(path, s.Size); err != nil {
			return err
		}
	}
	if s.Size == 0 {
		return os.Remove(path)
	}
	p.segments = append(p.segments, s)
	return nil
}

// batchSize returns the size that raw's first batch claims, or all of raw if that is less.
func batchSize(raw []byte) int {
	if len(raw) < 12 {
		return len(raw)
	}
	return min(12+int(binary.BigEndian.Uint32(raw[8:])), len(raw))
}

// note takes account of the partition's next batch.
func (p *partition) note(s *segment, b *kmsg.RecordBatch, size int) {
	s.Size, s.batches = s.Size+int64(size), s.batches+1
	p.end = b.FirstOffset + int64(b.LastOffsetDelta) + 1
	if b.Attributes&transactionalBit == 0 {
		return
	}
	id := b.ProducerID
	open, isOpen := p.open[id]
	delete(p.lastCommit, id)
	if b.Attributes&controlBit == 0 {
		if !isOpen {
			p.open[id] = transaction{producer{id, b.ProducerEpoch}, b.FirstOffset}
		}
		return
	}
	delete(p.open, id)
	var marker kmsg.Record
	var key kmsg.ControlRecordKey
	if marker.ReadFrom(b.Records) == nil && key.ReadFrom(marker.Key) == nil && key.Type == kmsg.ControlRecordKeyTypeCommit {
		p.lastCommit[id] = b.ProducerEpoch
	} else if isOpen {
		p.aborted = append(p.aborted, abortedRange{id, open.first, b.FirstOffset})
	}
}

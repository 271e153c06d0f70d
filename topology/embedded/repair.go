package embedded

import (
	"bytes"
	"cmp"
	"encoding/binary"
	"encoding/json"
	"errors"
	"hash/crc32"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"time"

	"github.com/twmb/franz-go/pkg/kmsg"
)

// repair leaves the folder as a clean stop with no open transaction would have.
// A crash in the middle of it does no harm: the next run reaches the same verdicts.
//
// kfake writes a transaction's markers one partition at a time, and would take
// a missing one for an abort. So a transaction that is open in one partition is
// committed if another has its commit marker, and aborted if none has.
func repair(dir string) error {
	// Without their saved sessions, groups do not wait for members that are gone.
	err := errors.Join(remove(dir, loginsFile, "session_state.json"),
		tidyLog(filepath.Join(dir, "groups.log")), tidyLog(filepath.Join(dir, "pids.log")))
	if err != nil {
		return err
	}
	entries, err := os.ReadDir(filepath.Join(dir, "partitions"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	var partitions []*partition
	committed := map[producer]bool{}
	for _, entry := range entries {
		p, err := readPartition(filepath.Join(dir, "partitions", entry.Name()))
		if err != nil {
			return err
		}
		for id, epoch := range p.lastCommit {
			committed[producer{id, epoch}] = true
		}
		partitions = append(partitions, p)
	}
	for _, p := range partitions {
		for _, open := range p.open {
			slog.Info("finishing a transaction that a crash left open", "partition", filepath.Base(p.dir), "commit", committed[open.producer])
			if err := p.appendMarker(open.producer, committed[open.producer]); err != nil {
				return err
			}
		}
		if err := p.writeSnapshot(); err != nil {
			return err
		}
	}
	return nil
}

func (p *partition) appendMarker(by producer, commit bool) error {
	key := kmsg.ControlRecordKey{Type: kmsg.ControlRecordKeyTypeAbort}
	if commit {
		key.Type = kmsg.ControlRecordKeyTypeCommit
	}
	now := time.Now().UnixMilli()
	marker := kmsg.RecordBatch{
		FirstOffset: p.end, Magic: 2, Attributes: transactionalBit | controlBit,
		FirstTimestamp: now, MaxTimestamp: now,
		ProducerID: by.id, ProducerEpoch: by.epoch, FirstSequence: -1, NumRecords: 1,
		Records: appendRecord(nil, kmsg.Record{Key: key.AppendTo(nil), Value: new(kmsg.EndTxnMarker).AppendTo(nil)}),
	}
	last := &p.segments[len(p.segments)-1]
	f, err := os.OpenFile(p.path(last.Base, ".dat"), os.O_WRONLY|os.O_APPEND, 0)
	if err != nil {
		return err
	}
	n, err := f.Write(appendBatch(nil, &marker))
	p.note(last, &marker, n)
	return errors.Join(err, f.Sync(), f.Close())
}

const indexEntryBytes = 15

// writeSnapshot tells kfake what readPartition found. Without it kfake would
// work that out itself, holding the whole partition in memory as it did.
func (p *partition) writeSnapshot() error {
	if len(p.segments) == 0 {
		return nil
	}
	for _, s := range p.segments {
		// Given a snapshot, kfake takes only the leader epoch from an index
		// entry, and with one node that is 0: blank entries will do.
		if err := os.Truncate(p.path(s.Base, ".idx"), s.batches*indexEntryBytes); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
	}
	snapshot, err := json.Marshal(map[string]any{
		"version": 1, "created_at": time.Now(),
		"log_start_offset": p.segments[0].Base, "high_watermark": p.end, "last_stable_offset": p.end,
		"segments": p.segments, "aborted_txns": p.aborted,
	})
	if err != nil {
		return err
	}
	return os.WriteFile(filepath.Join(p.dir, "snapshot.json"), snapshot, 0o600)
}

// tidyLog drops two things from one of kfake's own logs. One is a half-written
// last entry: kfake stops reading there but appends after it, losing all that
// follows. The other is producers without transactions, which it would keep for
// ever, and learns of again from their next batch.
func tidyLog(path string) error {
	raw, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	var kept []byte
	for rest := raw; len(rest) > 8; { // length, checksum, entry
		end := 8 + int(binary.LittleEndian.Uint32(rest))
		if end == 8 || end > len(rest) || crc32.Checksum(rest[8:end], castagnoli) != binary.LittleEndian.Uint32(rest[4:]) {
			break
		}
		if entry := rest[:end]; !bytes.Contains(entry, []byte(`"type":"init"`)) || bytes.Contains(entry, []byte(`"txid":`)) {
			kept = append(kept, entry...)
		}
		rest = rest[end:]
	}
	if len(kept) == len(raw) {
		return nil
	}
	if err := cmp.Or(os.WriteFile(path+".tmp", kept, 0o600), syncPath(path+".tmp")); err != nil {
		return err
	}
	return os.Rename(path+".tmp", path)
}

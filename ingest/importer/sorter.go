package importer

import (
	"bytes"
	"encoding/binary"
	"errors"
	"os"

	"github.com/cockroachdb/pebble/v2"

	"milepost/internal/kv"
	"milepost/schemas"
)

// sorter puts rows in order of vehicle and time. Files come in any order,
// newest first included, and may not fit in memory, so it sorts on disk.
type sorter struct {
	dir        string
	db         *pebble.DB
	batch      *pebble.Batch
	rows       uint64
	key, value []byte
}

const sorterBatchBytes = 1 << 20

func newSorter() (*sorter, error) {
	dir, err := os.MkdirTemp("", "milepost-import-")
	if err != nil {
		return nil, err
	}
	db, err := kv.Open(dir, &pebble.Options{DisableWAL: true})
	if err != nil {
		return nil, errors.Join(err, os.RemoveAll(dir))
	}
	return &sorter{dir: dir, db: db, batch: db.NewBatch()}, nil
}

func (s *sorter) close() error { return errors.Join(s.db.Close(), os.RemoveAll(s.dir)) }

// add takes one row's points. Rows of the same time keep the order they came in.
func (s *sorter) add(vehicle string, at schemas.Time, row *schemas.Chunk) error {
	s.rows++
	s.key = append(append(s.key[:0], vehicle...), 0)
	s.key = binary.BigEndian.AppendUint64(binary.BigEndian.AppendUint64(s.key, uint64(at)), s.rows)
	s.value = row.Append(s.value[:0])
	if err := s.batch.Set(s.key, s.value, nil); err != nil || s.batch.Len() < sorterBatchBytes {
		return err
	}
	return s.flush()
}

func (s *sorter) flush() error {
	defer s.batch.Reset()
	return s.batch.Commit(pebble.NoSync)
}

// each visits a vehicle's rows in time order. It is safe for concurrent use after flush.
func (s *sorter) each(vehicle string, visit func(at schemas.Time, row *schemas.Chunk) error) error {
	prefix := append([]byte(vehicle), 0)
	var row schemas.Chunk
	var failed error
	err := kv.Scan(s.db, prefix, kv.PrefixEnd(prefix), func(key, value []byte) bool {
		if failed = row.Decode(value); failed == nil {
			failed = visit(schemas.Time(binary.BigEndian.Uint64(bytes.TrimPrefix(key, prefix))), &row)
		}
		return failed == nil
	})
	return errors.Join(err, failed)
}

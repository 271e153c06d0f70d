package kafka

import (
	"slices"
	"sync"

	"github.com/twmb/franz-go/pkg/kgo"
)

// Recycling makes a client reuse the memory of each batch whose records have
// all been given to Recycle. Without it, fetches are most of a backlog's garbage.
func Recycling() kgo.Opt { return kgo.WithPools(new(batchPool)) }

type batchPool struct{ bytes, records sync.Pool }

// take returns a slice of about the size wanted, or nil. All of a slice is
// cleared when it comes back, so a small batch must not get a large one.
func take[T any](pool *sync.Pool, least, most int) []T {
	if s, ok := pool.Get().(*[]T); ok && cap(*s) >= least && cap(*s) <= most {
		return *s
	}
	return nil
}

func (p *batchPool) GetDecompressBytes(compressed []byte, _ kgo.CompressionCodecType) []byte {
	return take[byte](&p.bytes, 0, 16*len(compressed))
}

func (p *batchPool) GetRecords(n int) []kgo.Record {
	return slices.Grow(take[kgo.Record](&p.records, n, 4*n)[:0], n)
}

func (p *batchPool) PutDecompressBytes(b []byte) { p.bytes.Put(&b) }
func (p *batchPool) PutRecords(r []kgo.Record)   { p.records.Put(&r) }

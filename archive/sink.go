package archive

import (
	"context"
	"fmt"

	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/schemas"
)

// Save writes the chunks among some records of the fleet's input as one file.
// It is named by its content, so saving the same records again replaces it.
func Save(ctx context.Context, to Bucket, records []*kgo.Record) error {
	f, err := newFile()
	var chunk schemas.Chunk
	var first *kgo.Record
	var digest string
	for _, r := range records {
		// Anything else is a command, or is in the dead-letter queue.
		datum, notChunk := schemas.Known.Upgrade(r.Value, schemas.FleetInput)
		if err != nil || notChunk != nil || chunk.DecodeDatum(datum) != nil || schemas.CheckKey(r.Key) != nil {
			continue
		}
		if first == nil {
			first = r
		}
		digest = schemas.ID(schemas.At(r.Timestamp), digest, string(r.Key), string(datum))
		err = f.add(r.Key, schemas.At(r.Timestamp), datum)
	}
	if err != nil || first == nil {
		return err
	}
	if err := f.writer.Close(); err != nil {
		return err
	}
	return to.Put(ctx, fmt.Sprintf("%s-%s.avro", first.Timestamp.UTC().Format("2006/01/02/150405"), digest), f.Bytes())
}

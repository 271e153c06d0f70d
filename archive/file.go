// Package archive keeps chunks as they were sent, in Avro container files that
// outlive the store's TTL, and reads them back.
package archive

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"github.com/twmb/avro"
	"github.com/twmb/avro/ocf"

	"milepost/schemas"
)

// Magic starts every Avro container file.
const Magic = "Obj\x01"

var (
	schemaText = `{"type": "record", "name": "ArchivedChunk", "namespace": "milepost", "fields": [
	{"name": "vehicle", "type": "string"},
	{"name": "accepted_at", "type": {"type": "long", "logicalType": "timestamp-millis"}},
	{"name": "input", "type": ` + schemas.FleetInput.Text + `}]}`
	schema = avro.MustParse(schemaText)
)

// file is one being written. It is in memory, so only a wrong schema could make it fail.
type file struct {
	bytes.Buffer
	writer *ocf.Writer
	datum  []byte
}

func newFile() (f *file, err error) {
	f = new(file)
	// Deflate is the one codec that every Avro library must read.
	f.writer, err = ocf.NewWriter(f, schema, ocf.WithSchema(schemaText), ocf.WithCodec(ocf.DeflateCodec(1)))
	return f, err
}

// add takes the datum of a FleetInput.
func (f *file) add(vehicle []byte, acceptedAt schemas.Time, input []byte) error {
	f.datum = append(schemas.AppendLong(schemas.AppendBytes(f.datum[:0], vehicle), acceptedAt), input...)
	_, err := f.writer.Write(f.datum)
	return err
}

// Read visits a file's chunks in turn. The chunk is reused.
func Read(r io.Reader, visit func(vehicle string, acceptedAt schemas.Time, chunk *schemas.Chunk) error) error {
	reader, err := ocf.NewReader(r, ocf.WithReaderSchema(schema), ocf.WithDecodeOpts(avro.TaggedUnions()))
	if err != nil {
		return fmt.Errorf("not a file of Milepost's archive: %w", err)
	}
	defer reader.Close()
	var chunk schemas.Chunk
	for {
		var archived struct {
			Vehicle    string `avro:"vehicle"`
			AcceptedAt int64  `avro:"accepted_at"`
			Input      any    `avro:"input"`
		}
		var datum []byte
		if err = reader.Decode(&archived); errors.Is(err, io.EOF) {
			return nil
		} else if err == nil {
			datum, err = schemas.FleetInput.Avro.Encode(archived.Input)
		}
		if err == nil {
			err = chunk.DecodeDatum(datum)
		}
		if err != nil {
			return fmt.Errorf("the archive's file is cut short or damaged: %w", err)
		}
		if err := visit(archived.Vehicle, schemas.Time(archived.AcceptedAt), &chunk); err != nil {
			return err
		}
	}
}

package importer

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"

	"milepost/archive"
	"milepost/processors/fleet"
	"milepost/schemas"
)

// isArchived tells a file of the archive from a recording, and rewinds it.
func isArchived(file io.ReadSeeker) bool {
	magic := make([]byte, len(archive.Magic))
	_, _ = io.ReadFull(file, magic) // a recording's reader says what is wrong with the file
	_, _ = file.Seek(0, io.SeekStart)
	return string(magic) == archive.Magic
}

// readArchived takes in a file of the archive, each point as a row and each chunk as a line.
func (im *Import) readArchived(ctx context.Context, name string, file io.Reader) error {
	line := 0
	return archive.Read(bufio.NewReader(file), func(vehicle string, acceptedAt schemas.Time, chunk *schemas.Chunk) error {
		if line++; im.Vehicle != "" && vehicle != im.Vehicle {
			return ctx.Err()
		}
		ends, removed, err := fleet.Screen(chunk, acceptedAt)
		if err = cmp.Or(err, schemas.CheckKey([]byte(vehicle))); err != nil {
			im.Report(Aside{name, line, err.Error(), false})
			return ctx.Err()
		}
		for _, a := range removed {
			im.Report(Aside{name, line, fmt.Sprintf("%s[%d]: %s", a.Stream, a.Index, a.Reason), a.Reason == fleet.ValueOutOfRange})
		}
		end := max(ends.Movement, ends.Status)
		for i, f := range chunk.Movement {
			err = cmp.Or(err, im.keep(vehicle, f.Time, &schemas.Chunk{Movement: chunk.Movement[i : i+1], Final: chunk.Final && f.Time == end}))
		}
		for i, r := range chunk.Status {
			err = cmp.Or(err, im.keep(vehicle, r.Time, &schemas.Chunk{Status: chunk.Status[i : i+1], Final: chunk.Final && r.Time == end}))
		}
		return cmp.Or(err, ctx.Err())
	})
}

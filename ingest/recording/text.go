package recording

import (
	"bytes"
	"errors"
	"fmt"
	"io"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const maxRecordBytes = 1 << 20

var errTooLong = errors.New("longer than 1 MiB")

// text is a file's text, handed out one allowance at a time. The CSV and XML
// decoders buffer a whole record, so one unclosed quote would otherwise pull
// the rest of the file into memory.
type text struct {
	r           io.Reader
	read, limit int64
	last        byte
}

func rewind(file io.ReadSeeker) (*text, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return nil, fmt.Errorf("a recording is read twice, so it cannot be a pipe: %w", err)
	}
	return &text{r: transform.NewReader(file, unicode.BOMOverride(transform.Nop)), limit: maxRecordBytes}, nil
}

// nextRecord renews the allowance.
func (t *text) nextRecord() { t.limit = t.read + maxRecordBytes }

func (t *text) Read(p []byte) (int, error) {
	if t.read > t.limit {
		return 0, errTooLong
	}
	n, err := t.r.Read(p)
	if n == 0 {
		return 0, err
	}
	// Excel's Macintosh format ends lines with a bare CR, which neither
	// decoder counts as a line end.
	if t.last == '\r' || bytes.IndexByte(p[:n], '\r') >= 0 {
		n = t.unifyLineEnds(p[:n])
	} else {
		t.last = p[n-1]
	}
	t.read += int64(n)
	return n, err
}

// unifyLineEnds turns CR and CRLF into LF in place and returns the new length.
func (t *text) unifyLineEnds(p []byte) (n int) {
	for _, b := range p {
		switch {
		case b == '\r':
			p[n] = '\n'
			n++
		case b != '\n' || t.last != '\r':
			p[n] = b
			n++
		}
		t.last = b
	}
	return n
}

// endsMidLine reports whether offset is the end of what has been read, and no
// line end came just before it.
func (t *text) endsMidLine(offset int64) bool {
	return offset == t.read && t.last != '\n' && t.last != '\r'
}

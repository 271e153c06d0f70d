package embedded

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"time"

	"github.com/twmb/franz-go/pkg/kbin"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"
)

// Bits of a record batch's attributes.
const (
	codecBits        = 0x07
	appendTimeBit    = 0x08
	transactionalBit = 0x10
	controlBit       = 0x20
)

const (
	// crcEnd is where a batch's checksum ends and what it covers begins.
	crcEnd = 21
	// maxSpreadMillis is how far before the broker's time a record may be dated.
	maxSpreadMillis = 100
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// stampRequest dates a produce request's records now. kfake ignores
// message.timestamp.type, so a producer's clock could fire every timer. Setting
// the batch's append-time bit instead would not do: kfake then changes the
// times without the checksum, and drops the log from there at its next start.
func stampRequest(frame []byte, version int16, now time.Time) ([]byte, error) {
	request := kmsg.ProduceRequest{Version: version}
	r := kbin.Reader{Src: frame[4:]}
	r.Span(8) // key, version, correlation id
	if r.NullableString(); request.IsFlexible() {
		kmsg.SkipTags(&r)
	}
	header := frame[:len(frame)-len(r.Src)]
	if err := request.ReadFrom(r.Src); err != nil {
		return nil, err
	}
	resized := false
	for _, topic := range request.Topics {
		for i := range topic.Partitions {
			records := &topic.Partitions[i].Records
			stamped, err := stampBatch(*records, now.UnixMilli())
			if err != nil {
				return nil, err
			}
			if len(stamped) == len(*records) {
				copy(*records, stamped) // which is part of frame
			} else {
				*records, resized = stamped, true
			}
		}
	}
	if resized {
		frame = request.AppendTo(bytes.Clone(header))
		binary.BigEndian.PutUint32(frame, uint32(len(frame)-4))
	}
	return frame, nil
}

// stampBatch may write over raw. It leaves a damaged batch for kfake to refuse.
func stampBatch(raw []byte, now int64) ([]byte, error) {
	var b kmsg.RecordBatch
	if !readBatch(raw, &b) {
		return raw, nil
	}
	// Records are dated relative to the batch's first time. When they are close
	// together, moving the batch will do, and spares decompressing it.
	spread := b.MaxTimestamp - b.FirstTimestamp
	if spread < 0 || spread > maxSpreadMillis {
		if err := dateAlike(&b); err != nil {
			return nil, err
		}
		spread, raw = 0, nil
	}
	b.Attributes &^= appendTimeBit
	b.FirstTimestamp, b.MaxTimestamp = now-spread, now
	return appendBatch(raw[:0], &b), nil
}

func dateAlike(b *kmsg.RecordBatch) error {
	records, err := kfake.BatchRecords(*b)
	if err != nil {
		return err
	}
	b.Records = nil
	for _, r := range records {
		r.TimestampDelta, r.TimestampDelta64 = 0, 0
		b.Records = appendRecord(b.Records, r)
	}
	if b.Attributes&codecBits != 0 { // or it might no longer fit the topic
		zstd, err := kgo.DefaultCompressor(kgo.ZstdCompression())
		if err != nil {
			return err
		}
		var codec kgo.CompressionCodecType
		b.Records, codec = zstd.Compress(new(bytes.Buffer), b.Records)
		b.Attributes = b.Attributes&^codecBits | int16(codec)
	}
	return nil
}

// readBatch reports whether raw is exactly one sound batch.
func readBatch(raw []byte, b *kmsg.RecordBatch) bool {
	return b.ReadFrom(raw) == nil && b.Magic == 2 && int(b.Length) == len(raw)-12 &&
		uint32(b.CRC) == crc32.Checksum(raw[crcEnd:], castagnoli)
}

// appendBatch encodes b into the empty dst, with its length and checksum.
func appendBatch(dst []byte, b *kmsg.RecordBatch) []byte {
	dst = b.AppendTo(dst)
	binary.BigEndian.PutUint32(dst[8:], uint32(len(dst)-12))
	binary.BigEndian.PutUint32(dst[crcEnd-4:], crc32.Checksum(dst[crcEnd:], castagnoli))
	return dst
}

// appendRecord encodes r with its length.
func appendRecord(dst []byte, r kmsg.Record) []byte {
	r.Length = 0
	r.Length = int32(len(r.AppendTo(nil)) - 1) // less the byte that says 0
	return r.AppendTo(dst)
}

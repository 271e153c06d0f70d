package schemas

// Writes is the schema of the store's input topic. A record holds many writes,
// since Kafka's cost for a record is several times that of a small row.
var Writes = Known.Newest("writes")

// Write puts or erases one row.
type Write struct {
	// Version is in Unix microseconds. Of a row's writes the highest stands,
	// and its TTL runs from then.
	Version int64
	Erase   bool
	// Row is a framed record, whose schema names its table.
	Row []byte
}

// Version returns the lowest version of a write accepted at t.
func (t Time) Version() int64 { return int64(t) * 1000 }

// AppendWrite adds a write to a framed Writes record, or starts one if record is empty.
func AppendWrite(record []byte, w Write) []byte {
	if len(record) == 0 {
		record = Writes.appendFrame(record)
	} else {
		record = record[:len(record)-1] // reopen the array
	}
	record = AppendLong(append(record, 2), w.Version) // in a block of one
	return append(AppendBytes(appendBoolean(record, w.Erase), w.Row), 0)
}

// DecodeWrites adds a record's writes to dst. Their rows point into record.
func DecodeWrites(dst []Write, record []byte) ([]Write, error) {
	datum, err := Known.Upgrade(record, Writes)
	if err != nil {
		return dst, err
	}
	writes := dst
	n, r := Reader(datum).block()
	for ; n > 0; n, r = r.block() {
		for ; n > 0 && r != nil; n-- {
			var w Write
			w.Version, r = r.Long()
			w.Erase, r = r.boolean()
			w.Row, r = r.Bytes()
			writes = append(writes, w)
		}
	}
	if err := r.end(); err != nil {
		return dst, err
	}
	return writes, nil
}

package ingest

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"net"
	"sync"
	"time"

	"milepost/schemas"
	"milepost/store"
)

func hashToken(token string) string {
	sum := sha256.Sum256([]byte(token))
	return hex.EncodeToString(sum[:])
}

const (
	lookupTimeout = 2 * time.Second
	maxRemembered = 1 << 20
)

// doorman knows which vehicle a credential belongs to.
type doorman struct {
	mu sync.Mutex
	// remembered is used only while the store is down, so a revocation takes effect at once.
	remembered map[string]string
	downUntil  time.Time
	// sighted are the unknown devices that have been listed since sightedAt.
	sighted   map[string]bool
	sightedAt time.Time
}

// vehicleOf returns "" for a credential that is not known.
func (g *Gateway) vehicleOf(ctx context.Context, credential string) (string, error) {
	d := &g.doorman
	d.mu.Lock()
	known, down := d.remembered[credential], time.Now().Before(d.downUntil)
	if d.mu.Unlock(); known != "" && down {
		return known, nil
	}
	lookup, cancel := context.WithTimeout(context.WithoutCancel(ctx), lookupTimeout)
	defer cancel()
	row, err := store.Credentials.Get(lookup, g.Store, credential)
	if err == nil && row != nil && row.Vehicle == known {
		return known, nil
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	switch {
	case err != nil:
		if d.downUntil = time.Now().Add(lookupTimeout); known != "" {
			return known, nil
		}
		return "", err
	case row == nil:
		delete(d.remembered, credential)
		return "", nil
	case d.remembered == nil || len(d.remembered) == maxRemembered:
		d.remembered = map[string]string{}
	}
	d.remembered[credential] = row.Vehicle
	return row.Vehicle, nil
}

// sightingsAMinute bounds what strangers can make an instance write.
const sightingsAMinute = 20

// sight lists a device that was refused, so that the operator can adopt it.
func (g *Gateway) sight(ctx context.Context, protocol, id, address string) {
	d, now := &g.doorman, time.Now()
	d.mu.Lock()
	if now.Sub(d.sightedAt) >= time.Minute {
		d.sighted, d.sightedAt = map[string]bool{}, now
	}
	news := !d.sighted[id] && len(d.sighted) < sightingsAMinute && schemas.CheckKey([]byte(id)) == nil
	if news {
		d.sighted[id] = true
	}
	if d.mu.Unlock(); !news {
		return
	}
	host, _, _ := net.SplitHostPort(address)
	row := schemas.UnknownDevices.Append(nil, &schemas.UnknownDevice{ID: id, Protocol: protocol, Address: host, SeenAt: schemas.At(now)})
	_ = g.write(ctx, schemas.Write{Row: row}) // if this fails, the device's next try is listed
}

// write sends rows that no step owns straight to the store's writer, as of now.
func (g *Gateway) write(ctx context.Context, writes ...schemas.Write) error {
	var record []byte
	now := time.Now().UnixMicro()
	for _, w := range writes {
		w.Version = now
		record = schemas.AppendWrite(record, w)
	}
	return g.send(ctx, g.Writes.Record(nil, record))
}

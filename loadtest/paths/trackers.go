package main

import (
	"bufio"
	"cmp"
	"context"
	"encoding/binary"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"milepost/ingest"
	"milepost/ingest/device"
	"milepost/internal/client"
	"milepost/loadtest/measure"
	"milepost/schemas"
)

// each runs a job for every vehicle, many at once.
func (b *bench) each(job func(i int) error) error {
	var workers errgroup.Group
	workers.SetLimit(connections)
	for i := range b.Vehicles {
		workers.Go(func() error { return job(i) })
	}
	return workers.Wait()
}

// counted waits until the store has all that was sent, and checks that against the vehicles' rows.
func (b *bench) counted(ctx context.Context, started time.Time, prefix string, points int) (took time.Duration, err error) {
	err = cmp.Or(measure.CatchUp(ctx, b.api, "fleet"), measure.CatchUp(ctx, b.api, "store"))
	took = time.Since(started)
	for v, listErr := range client.List[schemas.Vehicle](ctx, b.api, "/v1/vehicles", nil) {
		if err = cmp.Or(err, listErr); strings.HasPrefix(v.ID, prefix) {
			points -= int(v.Points)
		}
	}
	if err == nil && points != 0 {
		err = fmt.Errorf("%d points are missing", points)
	}
	return took, err
}

// osmAnd times one-fix requests, each with its vehicle's token, from the first until all are stored.
// The requests are written by hand, since a full client would take a third of the machine.
func (b *bench) osmAnd(ctx context.Context) (float64, error) {
	const fixes = 15
	b.seed++
	prefix, paths := fmt.Sprint("phone", b.seed, "-"), make([]string, b.Vehicles)
	err := b.each(func(i int) error {
		var token ingest.Token
		err := b.api.Command(ctx, http.MethodPost, client.VehiclePath(fmt.Sprint(prefix, i), "/token"), nil, &token)
		paths[i] = token.OsmAndPath
		return err
	})
	if err != nil {
		return 0, err
	}
	var senders errgroup.Group
	started := time.Now()
	for first := range connections {
		senders.Go(func() error {
			conn, err := net.Dial("tcp", strings.TrimPrefix(b.URL, "http://"))
			if err != nil {
				return err
			}
			defer conn.Close()
			replies := bufio.NewReader(conn)
			for fix := range fixes {
				for i := first; i < b.Vehicles; i += connections {
					fmt.Fprintf(conn, "GET %s?lat=%.6f&lon=8.1&timestamp=%d&speed=21.6&bearing=0&accuracy=5&batt=80 HTTP/1.1\r\nHost: b\r\n\r\n",
						paths[i], 50+float64(fix)*1e-4, start.Unix()+int64(fix))
					line, err := replies.ReadSlice('\n')
					if !strings.HasPrefix(string(line), "HTTP/1.1 200") {
						return fmt.Errorf("got %q: %w", line, err)
					}
					for len(line) > 2 { // the headers; there is no body
						line, _ = replies.ReadSlice('\n')
					}
				}
			}
			return nil
		})
	}
	if err := senders.Wait(); err != nil {
		return 0, err
	}
	took, err := b.counted(ctx, started, prefix, fixes*b.Vehicles)
	return float64(fixes*b.Vehicles) / took.Seconds(), err
}

// teltonika opens a connection for every vehicle, sends frames on all, and
// gives the frames a second and the server's peak memory.
func (b *bench) teltonika(ctx context.Context) error {
	const frames = 10
	imei := func(i int) string { return fmt.Sprintf("35%013d", i) }
	conns := make([]net.Conn, b.Vehicles)
	exchange := func(i int, message []byte, replyBytes int) error {
		reply := make([]byte, replyBytes)
		_, err := conns[i].Write(message)
		if _, readErr := io.ReadFull(conns[i], reply); cmp.Or(err, readErr) != nil || reply[replyBytes-1] != 1 {
			return fmt.Errorf("a tracker got %v: %w", reply, cmp.Or(err, readErr))
		}
		return nil
	}
	defer func() {
		for _, conn := range conns {
			if conn != nil {
				conn.Close()
			}
		}
	}()
	err := b.each(func(i int) error {
		err := b.api.Command(ctx, http.MethodPut, client.VehiclePath("box"+imei(i), ""), schemas.Profile{IMEI: new(imei(i))}, nil)
		if err == nil {
			conns[i], err = net.Dial("tcp", b.trackers)
		}
		if err != nil {
			return err
		}
		return exchange(i, append([]byte{0, 15}, imei(i)...), 1)
	})
	if err != nil {
		return err
	}
	sent := 0
	return measure.Rounds(b.Rounds, fmt.Sprintf("Teltonika to store, %d connections", b.Vehicles), "frames/s", func() (float64, error) {
		started := time.Now()
		for range frames {
			sent++
			record, _ := binary.Append(nil, binary.BigEndian, struct {
				Codec, Count            uint8
				Time                    int64
				Priority                uint8
				Lon, Lat                int32
				Altitude, Angle         uint16
				Satellites              uint8
				KPH                     uint16
				IgnitionOnAndCountAgain [9]byte
			}{8, 1, start.UnixMilli() + int64(sent)*1000, 0, 8e7, 50e7 + int32(sent)*1000, 100, 0, 9, 40, [9]byte{0, 1, 1, 239, 1, 0, 0, 0, 1}})
			if err := b.each(func(i int) error { return exchange(i, device.Frame(record).Append(nil), 4) }); err != nil {
				return 0, err
			}
		}
		took, err := b.counted(ctx, started, "box", 2*sent*b.Vehicles)
		return float64(frames*b.Vehicles) / took.Seconds(), err
	})
}

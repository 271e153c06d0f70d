package e2e

import (
	"bytes"
	"cmp"
	"encoding/base64"
	wire "encoding/binary"
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"net"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"milepost/ingest"
	"milepost/ingest/device"
	"milepost/internal/client"
	"milepost/internal/traces"
	"milepost/schemas"
	"milepost/store"
)

// answers checks a request's status and parts of its answer, and returns that.
func (u user) answers(status int, method, path, body string, wants ...string) string {
	u.Helper()
	got, reply, _ := u.call(method, path, body)
	if got != status {
		u.Fatalf("%s %s: got %d %s, want %d", method, path, got, reply, status)
	}
	u.contains(reply, wants...)
	return reply
}

func (u user) token(vehicle string) string {
	return parse[ingest.Token](u, u.answers(201, http.MethodPost, client.VehiclePath(vehicle, "/token"), "")).Token
}

// logged returns what a tracker sent, a message a line.
func logged(u user, name string) (messages [][]byte) {
	text, err := os.ReadFile(traces.Path(u.T, name))
	u.must(err)
	for line := range strings.Lines(string(text)) {
		raw, err := hex.DecodeString(strings.Fields(line)[1])
		u.must(err)
		messages = append(messages, raw)
	}
	return messages
}

// settled returns a vehicle's trips once it has all of its positions and no trip is open.
func (u user) settled(vehicle string, positions int) (trips []schemas.Trip, km float64) {
	u.Helper()
	u.eventually(func() error {
		v, err := u.api.Repaired(u.Context(), vehicle)
		if trips, km = u.trips(vehicle); err != nil || len(trips) == 0 || trips[len(trips)-1].EndTime == nil || time.Since(v.HeardAt.Go()) < expiry {
			return fmt.Errorf("%+v has the trips %+v: %w", v, trips, err)
		}
		return expect(len(list[schemas.FixJSON](u, vehicle, "positions")), positions)
	})
	return trips, km
}

type tracker struct {
	user
	net.Conn
}

func (u user) dial() tracker {
	conn, err := net.Dial("tcp", teltonika)
	u.must(err)
	u.must(conn.SetDeadline(time.Now().Add(time.Minute)))
	u.Cleanup(func() { conn.Close() })
	return tracker{u, conn}
}

func (t tracker) exchange(message, want []byte) {
	t.Helper()
	_, err := t.Write(message)
	t.must(err)
	got := make([]byte, len(want))
	_, err = io.ReadFull(t, got)
	t.must(cmp.Or(err, expect(got, want)))
}

func (t tracker) isClosed() {
	t.Helper()
	if n, err := t.Read(make([]byte, 1)); n > 0 || err == nil || os.IsTimeout(err) {
		t.Fatalf("the connection is still open: %v", err)
	}
}

func login(imei string) []byte { return append([]byte{0, 15}, imei...) }
func count(n byte) []byte      { return []byte{0, 0, 0, n} }

func TestTheTeltonikaLog(t *testing.T) {
	t.Parallel()
	u := at(t, shared)
	messages := logged(u, "teltonika-codec8e-drive.log")
	const imei = "865282040403964"

	stranger := u.dial()
	stranger.exchange(messages[0], []byte{0})
	stranger.isClosed()
	u.eventually(func() error {
		return expect(strings.Contains(u.answers(200, http.MethodGet, "/v1/unknown-devices", ""), `"id":"`+imei+`","protocol":"teltonika"`), true)
	})
	u.answers(200, http.MethodPut, "/v1/vehicles/galicia", `{"name":"Galicia","imei":"`+imei+`"}`)
	u.must(expect(strings.Contains(u.answers(200, http.MethodGet, "/v1/unknown-devices", ""), imei), false))

	var conn tracker
	for _, message := range messages {
		if bytes.Equal(message, login(imei)) {
			conn = u.dial()
			conn.exchange(message, []byte{1})
		} else {
			conn.exchange(append([]byte{device.KeepAlive}, message...), count(message[9]))
		}
	}
	trips, km := u.settled("galicia", 306)
	if len(trips) != 1 || math.Abs(km-11.7) > 0.2 || trips[0].TopSpeedKPH != 93 {
		t.Fatalf("want one trip of 11.7 km at up to 93 km/h, got %+v", trips)
	}
	u.answers(200, http.MethodGet, "/v1/vehicles/galicia/positions?from=2025-01-10T14:23:37Z&limit=1", "", `"lat":42.3177774,"lon":-7.8818448,"speed_kph":19,"heading":77`)

	// The same as a backlog: newest first, slower than a check-in waits, and again after a reconnect.
	const other = "865282040403965"
	u.answers(200, http.MethodPut, "/v1/vehicles/backlog", `{"imei":"`+other+`"}`)
	for range 2 {
		conn = u.dial()
		conn.exchange(login(other), []byte{1})
		for i, message := range slices.Backward(messages) {
			if message[1] == 0 {
				conn.exchange(message, count(message[9]))
			}
			if i == 150 {
				u.eventually(func() error { return expect(len(list[schemas.Trip](u, "backlog", "trips")), 1) })
			}
		}
	}
	again, _ := u.settled("backlog", 306)
	u.must(expect(fmt.Sprint(len(again), again[0].StartTime, again[0].EndTime, again[0].DistanceM), fmt.Sprint(1, trips[0].StartTime, trips[0].EndTime, trips[0].DistanceM)))
}

func TestTeltonikaConnectionsThatGoWrong(t *testing.T) {
	t.Parallel()
	u := at(t, shared)
	const imei = "356307042441013"
	u.answers(200, http.MethodPut, "/v1/vehicles/faulty", `{"imei":"`+imei+`"}`)
	connect := func() tracker {
		conn := u.dial()
		conn.exchange(login(imei), []byte{1})
		return conn
	}
	good := slices.Concat(device.Frame{8, 1}, wire.BigEndian.AppendUint64(nil, uint64(morning)), make([]byte, 22), []byte{1}).Append(nil)
	mute, slow, idle, conn := u.dial(), connect(), connect(), connect()
	slow.exchange(good[:20], nil)

	damaged := slices.Clone(good)
	damaged[12]++
	conn.exchange(damaged, count(0))
	conn.exchange(device.Frame{0x10, 3, 0, 3}.Append(nil), count(3))
	conn.exchange(good, count(1))
	u.eventually(func() error {
		return expect(strings.Contains(u.answers(200, http.MethodGet, "/v1/dlq?key=faulty", ""), "codec 0x10 is not supported"), true)
	})
	conn = connect()
	u.answers(200, http.MethodPut, "/v1/vehicles/faulty", `{}`)
	conn.exchange(good, nil)
	for _, c := range []tracker{conn, mute, slow, idle} {
		c.isClosed()
	}
}

func TestTheOsmAndLog(t *testing.T) {
	t.Parallel()
	u := at(t, shared)
	all, valid := u.token("osmand-all"), u.token("osmand-valid")
	for _, message := range logged(u, "osmand-parked-and-driving.log") {
		query := strings.Fields(string(message))[1]
		if u.answers(200, http.MethodGet, "/osmand/"+all+query, ""); strings.Contains(query, "valid=1") {
			u.answers(200, http.MethodPost, "/osmand/"+valid, query[2:])
		}
	}
	_, km := u.settled("osmand-all", 132)
	if _, validKM := u.settled("osmand-valid", 67); km != validKM || km < 1 {
		t.Fatalf("all fixes give %v km, and the valid ones %v", km, validKM)
	}
	u.must(expect(strings.Count(u.answers(200, http.MethodGet, "/v1/vehicles/osmand-all/positions", ""), `"valid":false`), 65))
}

func TestATokenWritesItsVehicleAndNothingElse(t *testing.T) {
	t.Parallel()
	u := at(t, shared)
	old, token := u.token("phone"), u.token("phone")
	as := func(credentials string, status int, method, path, body string) string {
		t.Helper()
		got, reply, _ := u.call(method, path, body, "Authorization", credentials)
		u.must(expect(fmt.Sprint(method, path, got), fmt.Sprint(method, path, status)))
		return reply
	}
	basic, chunk := "Basic "+base64.StdEncoding.EncodeToString([]byte("me:"+token)), string(asJSON(drive(3, 4)))
	as("", 200, "POST", "/osmand/"+token+"?id=other&lat=50&lon=8&timestamp=1777881600", "")
	as("", 200, "POST", "/osmand/"+token, `{"device_id":"other","location":{"timestamp":"2026-05-04T08:00:01Z","coords":{"latitude":50,"longitude":8}}}`)
	u.must(expect(as(basic, 200, "POST", "/owntracks", `{"_type":"location","topic":"owntracks/me/other","lat":50,"lon":8,"tst":1777881602}`), "[]"))
	as(basic, 200, "POST", "/owntracks", `{"_type":"lwt"}`)
	as("Bearer "+token, 200, "POST", "/v1/vehicles/phone/chunks?wait=true", chunk)
	u.must(expect(len(list[schemas.FixJSON](u, "phone", "positions")), 4))
	u.answers(404, http.MethodGet, "/v1/vehicles/other", "")
	as("Bearer "+token, 403, "POST", "/v1/vehicles/other/chunks", chunk)
	as("Bearer "+token, 401, "GET", "/v1/vehicles/phone/positions", "")
	as("Bearer "+token, 401, "POST", "/v1/vehicles/phone/token", "")
	as("", 401, "GET", "/osmand/"+old+"?id=lost-phone&lat=50&lon=8", "")

	u.eventually(func() error {
		return expect(strings.Contains(u.answers(200, http.MethodGet, "/v1/unknown-devices", ""), "lost-phone"), true)
	})
	u.answers(204, http.MethodDelete, "/v1/unknown-devices/lost-phone", "")
	u.must(expect(strings.Contains(u.answers(200, http.MethodGet, "/v1/unknown-devices", ""), "lost-phone"), false))

	// A message that can never be used must not block the app's queue.
	as("", 200, "POST", "/osmand/"+token, "lat=north&lon=8&notificationToken=hush-hush&id="+token)
	as("", 200, "POST", "/osmand/"+token, `{"notificationToken": "hush-hush"}`)
	u.eventually(func() error {
		letters, err := client.All[schemas.DeadLetter](t.Context(), u.api, "/v1/dlq", url.Values{"key": {"phone"}})
		if len(letters) != 2 {
			return fmt.Errorf("got %v: %w", letters, err)
		}
		return expect(strings.Contains(letters[0].Error+letters[1].Error, "osmand: lat and lon must both be numbers"), true)
	})
	for _, topic := range []string{"fleet.in", "dlq"} {
		for record, err := range u.api.Records(t.Context(), topic, url.Values{"key": {"phone"}}) {
			if text := string(record.Value) + string(record.ValueBase64); err != nil || strings.Contains(text, token) || strings.Contains(text, "hush-hush") {
				t.Fatalf("%s holds %s: %v", topic, text, err)
			}
		}
	}
	u.answers(204, http.MethodDelete, "/v1/vehicles/phone/token", "")
	as("", 401, "GET", "/osmand/"+token+"?lat=50&lon=8", "")
	u.must(expect(strings.Contains(shared.Log(), token), false))
}

func TestTheRegistry(t *testing.T) {
	t.Parallel()
	u := at(t, shared)
	const imei = `"imei":"490154203237518"`
	statuses := make(chan int, 10)
	for i := range cap(statuses) {
		go func() {
			status, _, _ := u.call(http.MethodPut, fmt.Sprint("/v1/vehicles/rival-", i), `{"groups":["rivals"],`+imei+`}`)
			statuses <- status
		}()
	}
	tally := map[int]int{}
	for range cap(statuses) {
		tally[<-statuses]++
	}
	u.must(expect(tally, "map[200:1 409:9]"))
	winners, err := client.All[store.Member](t.Context(), u.api, "/v1/vehicles", url.Values{"group": {"rivals"}})
	u.must(cmp.Or(err, expect(len(winners), 1)))
	winner := client.VehiclePath(winners[0].Vehicle.ID, "")

	u.answers(409, http.MethodPut, "/v1/vehicles/heir", "{"+imei+"}", winners[0].Vehicle.ID)
	u.answers(204, http.MethodDelete, winner, "")
	u.answers(404, http.MethodDelete, winner, "", "not registered")
	u.answers(404, http.MethodGet, winner, "")
	u.answers(200, http.MethodPut, "/v1/vehicles/heir", `{"name":"<상속>","plate":"12가 3456","speed_limit_kph":20,`+imei+"}", `"id":"heir"`)
	issue := func() string {
		_, reply, _ := u.call(http.MethodPost, "/v1/vehicles/heir/token", "", "Idempotency-Key", "once")
		return parse[ingest.Token](u, reply).Token
	}
	first, again, newer := issue(), issue(), u.token("heir")
	u.must(expect([]string{again, issue()}, []string{first, first}))
	u.answers(200, http.MethodGet, "/osmand/"+newer+"?batt=1&timestamp=1777881500", "")
	u.answers(200, http.MethodGet, "/v1/vehicles/heir", "", `"plate":"12가 3456"`, imei, `"registered":true,"has_token":true`)
	for body, want := range map[string]string{`{"imei":"12"}`: "body.imei", `{"groups":[""]}`: "body.groups[0]", `{"tank_l":0}`: "body.tank_l", `{"colour":"red"}`: "colour"} {
		u.answers(422, http.MethodPut, "/v1/vehicles/heir", body, want)
	}

	chunk := drive(0, 60)
	chunk.Complete = true
	u.must(u.api.SendChunk(t.Context(), "heir", chunk, client.Delivery{Wait: true}))
	u.answers(200, http.MethodGet, "/v1/vehicles/heir/events", "", `"type":"speeding_started"`, `"speed_limit_kph":20`)
	u.answers(200, http.MethodGet, "/v1/vehicles?bbox=7,49,9,51", "", `"id":"heir"`)
	u.must(expect(strings.Contains(u.answers(200, http.MethodGet, "/v1/vehicles?bbox=9,49,7,51", ""), "heir"), false))
	fleet, err := client.All[store.Member](t.Context(), u.api, "/v1/vehicles", url.Values{"limit": {"2"}})
	if err != nil || !slices.IsSortedFunc(fleet, func(a, b store.Member) int { return strings.Compare(a.Vehicle.ID, b.Vehicle.ID) }) {
		t.Fatalf("got %v, %v", fleet, err)
	}
}

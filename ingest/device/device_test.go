package device

import (
	"bytes"
	"encoding/hex"
	"encoding/json"
	"errors"
	"net/url"
	"strings"
	"testing"

	"milepost/schemas"
)

// show is a chunk as the HTTP API would have it, rounded as the store does, or else the error.
func show(c *schemas.Chunk, err error) string {
	if err != nil {
		return err.Error()
	} else if c == nil {
		return "nothing"
	}
	for i := range c.Movement {
		schemas.PackFixes(nil, c.Movement[i:i+1])
	}
	raw, _ := json.Marshal(c.JSON())
	return strings.ReplaceAll(string(raw), `"`, "")
}

func check(t *testing.T, cases map[string]string, read func(string) (*schemas.Chunk, error)) {
	t.Helper()
	for message, want := range cases {
		if got := show(read(message)); !strings.Contains(got, want) {
			t.Errorf("%s\n gave %s\n want %s", message, got, want)
		}
	}
}

var osmAndCases = map[string]string{
	"lat=1.5&lon=2&timestamp=1377177267&speed=10&bearing=90&accuracy=5":     "{movement:[{time:2013-08-22T13:14:27Z,lat:1.5,lon:2,speed_kph:18.52,heading:90,accuracy_m:5}],brief:true}",
	"location=1,2&timestamp=1442068686579&speed=-1&heading=x":               "[{time:2015-09-12T14:38:06.579Z,lat:1,lon:2}]",
	"lat=1&lon=2&timestamp=2016-01-27T18:55:47+01:00&valid=0":               "time:2016-01-27T17:55:47Z,lat:1,lon:2,valid:false",
	"lat=1&lon=2&timestamp=2014-06-04+09:10:11&valid=true":                  "time:2014-06-04T09:10:11Z,lat:1,lon:2}",
	"ignition=1&fuel=12.5&fuelLevel=20&odometer=9&driverUniqueId=k&alarm=a": "{status:[{time:1970-01-02T00:00:00Z,engine_on:true,fuel_l:12.5,fuel_pct:20,odometer_m:9,driver:k},{time:1970-01-02T00:00:00.002Z,alarm:a}]",
	"lat=null&lon=null&driverUniqueId=M%FCller":                             "{status:[{time:1970-01-02T00:00:00Z,driver:M\ufffdller}]",
	"latitude=1&longitude=2":                                                "none of OsmAnd's parameters",
	"batt=50":                                                               "{status:[{time:1970-01-02T00:00:00Z}]",
	"lat=1":                                                                 "must both be numbers",
	"timestamp=2016-01-27T18:55:47":                                         "ISO 8601 with a zone",
}

func osmAnd(query string) (*schemas.Chunk, error) {
	params, _ := url.ParseQuery(query)
	return OsmAnd(params, schemas.Day)
}

const when = `"timestamp":"2026-05-04T08:00:00.250Z"`

var osmAndJSONCases = map[string]string{
	`{"device_id":7,"location":{` + when + `,"coords":{"latitude":1,"longitude":2,"speed":10,"heading":-1,"accuracy":"?"},"odometer":0,"battery":{"level":0.5}}}`: "{movement:[{time:2026-05-04T08:00:00.25Z,lat:1,lon:2,speed_kph:36",
	`{"location":{` + when + `,"odometer":12,"extras":{"ignition":false,"alarm":"sos"}}}`:                                                                         "engine_on:false,odometer_m:12},{time:2026-05-04T08:00:00.2",
	`{"location":{` + when + `,"coords":{"latitude":1}}}`:                                                                                                         "needs a latitude and a longitude",
	`{"location":{` + when + `,"coords":{"latitude":"north","longitude":2}}}`:                                                                                     "needs a latitude and a longitude",
	`{"location":{}}`: "timestamp is required",
	`{"location":`:    "not a JSON object",
}

func osmAndJSON(body string) (*schemas.Chunk, error) {
	_, c, err := OsmAndJSON([]byte(body))
	return c, err
}

var ownTracksCases = map[string]string{
	`{"_type":"location","lat":1,"lon":2,"tst":1777881600,"vel":50,"cog":7,"acc":3}`:      "{movement:[{time:2026-05-04T08:00:00Z,lat:1,lon:2,speed_kph:50,heading:7,accuracy_m:3}],brief:true}",
	`{"_type":"location","lat":"1","lon":2,"tst":1,"t":"I","odometer":1.5,"flvl":40}`:     "engine_on:false,fuel_pct:40,odometer_m:1500",
	`{"_type":"location","lat":1,"lon":2,"tst":1,"t":"i","vel":"fast","ign":"sometimes"}`: "lat:1,lon:2}],status:[{time:1970-01-01T00:00:01Z,engine_on:true}",
	`{"_type":"location","lat":1,"lon":2}`:                                                "needs lat, lon and tst",
	`{"_type":"lwt","tst":1}`:                                                             "nothing",
	" ":                                                                                   "nothing",
	"[]":                                                                                  "not a JSON object",
}

func ownTracks(body string) (*schemas.Chunk, error) {
	_, c, err := OwnTracks([]byte(body))
	return c, err
}

// frame returns a frame, in hex, around a codec and its records.
func frame(data string) string {
	raw, _ := hex.DecodeString(strings.ReplaceAll(data, " ", ""))
	return hex.EncodeToString(Frame(raw).Append(nil))
}

// The time, priority, position, altitude, angle, satellites and speed of a record.
const moving, lost = "0000019DF2003000 00 FB4D5370 1939322E 0099 004D 17 0013", "0000019DF2003000 02 FB4D5370 1939322E 0000 0000 00 0000"

var teltonikaCases = map[string]string{
	frame("08 01" + moving + "FD 06  03 EF01 30FF FD02  01 54 0190  01 10 000003E8  01 4E 00000000000000AB  01"):  "lat:42.3178798,lon:-7.8818448,speed_kph:19,heading:77}],status:[{time:2026-05-04T07:59:51.808Z,engine_on:true,fuel_l:40,odometer_m:1000,driver:00000000000000AB},{time:2026-05-04T07:59:51.8",
	frame("8E 01" + moving + "0000 0003  0001 00FC01  0000  0001 0185 00000002  0000  0001 0100 0003 414243  01"): "status:[{time:2026-05-04T07:59:51.808Z,odometer_m:2000}]",
	frame("08 01" + lost + "00 00 00 00 00 00 01"):                                                                "lon:-7.8818448,valid:false}],status:[{time:2026-05-04T07:59:51.838Z,alarm:sos}]",
	frame("08 02" + moving + "00 00 00 00 00 00 02"):                                                              "do not fit",
	frame("08 01" + moving + "00 00 00 00 00 00 02"):                                                              "do not fit",
	frame("10 01 00 01"):             "codec 0x10 is not supported",
	"00000000000000030801010000FFFF": "CRC is wrong",
	"474554202F20485454502F312E31":   "not a Teltonika frame",
	"000000007FFFFFFF":               "not a Teltonika frame",
}

func teltonika(text string) (*schemas.Chunk, error) {
	raw, _ := hex.DecodeString(text)
	f, err := ReadFrame(bytes.NewReader(raw))
	if err != nil {
		return nil, err
	}
	return f.Chunk()
}

func TestOsmAnd(t *testing.T)     { check(t, osmAndCases, osmAnd) }
func TestOsmAndJSON(t *testing.T) { check(t, osmAndJSONCases, osmAndJSON) }
func TestOwnTracks(t *testing.T)  { check(t, ownTracksCases, ownTracks) }
func TestTeltonika(t *testing.T)  { check(t, teltonikaCases, teltonika) }

func TestTeltonikaChecksumAndLogin(t *testing.T) {
	if got := crc16([]byte("123456789")); got != 0xbb3d {
		t.Errorf("the check value of CRC-16/ARC is bb3d, not %x", got)
	}
	if imei, err := ReadIMEI(strings.NewReader("\x00\x0f356307042441013")); imei != "356307042441013" || err != nil {
		t.Errorf("got %q, %v", imei, err)
	}
	for _, login := range []string{"GET / HTTP/1.1", "\x00\x0f3563070<2441013"} {
		if _, err := ReadIMEI(strings.NewReader(login)); !errors.Is(err, errLogin) {
			t.Errorf("%q: got %v", login, err)
		}
	}
}

// fuzz holds that whatever is read has a point, and can be sent on.
func fuzz(f *testing.F, seeds map[string]string, read func(string) (*schemas.Chunk, error)) {
	for seed := range seeds {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, message string) {
		if c, err := read(message); err == nil && c != nil {
			if err := new(schemas.Chunk).Decode(c.Append(nil)); err != nil || len(c.Movement)+len(c.Status) == 0 {
				t.Fatalf("%+v: %v", c, err)
			}
		}
	})
}

func FuzzOsmAnd(f *testing.F)     { fuzz(f, osmAndCases, osmAnd) }
func FuzzOsmAndJSON(f *testing.F) { fuzz(f, osmAndJSONCases, osmAndJSON) }
func FuzzOwnTracks(f *testing.F)  { fuzz(f, ownTracksCases, ownTracks) }

// The CRC would stop every mutation, so the records are fuzzed apart from their frame.
func FuzzTeltonika(f *testing.F) {
	seeds := map[string]string{}
	for seed := range teltonikaCases {
		raw, _ := hex.DecodeString(seed)
		seeds[string(raw)], seeds[string(raw[8:max(len(raw)-4, 8)])] = "", ""
	}
	fuzz(f, seeds, func(raw string) (*schemas.Chunk, error) {
		_, _ = ReadIMEI(strings.NewReader(raw))
		_, _ = ReadFrame(strings.NewReader(raw))
		frame, err := ReadFrame(bytes.NewReader(Frame(raw).Append(nil)))
		if err != nil || frame.Count() == 0 {
			return nil, err
		}
		return frame.Chunk()
	})
}

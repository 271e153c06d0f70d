package fleet

import (
	"milepost/processors/fleet/checkin"
	"milepost/processors/fleet/watch"
	"milepost/schemas"
)

// vehicle is an entity's state.
type vehicle struct {
	HeardAt schemas.Time `avro:"heard_at"`
	// FreshAt is when it last sent a point that was of use, new and in time.
	FreshAt     schemas.Time  `avro:"fresh_at"`
	Sequence    int64         `avro:"sequence"`
	Latest      position      `avro:"latest"`
	Counts      counts        `avro:"counts"`
	MovementDay indexedDay    `avro:"movement_day"`
	StatusDay   indexedDay    `avro:"status_day"`
	Desk        checkin.State `avro:"desk"`
	Detector    watch.State   `avro:"detector"`
	// Floor is the earliest turn that the detector can take and still be right.
	Floor   turn    `avro:"floor"`
	Stretch stretch `avro:"stretch"`
	// Revision rises with each repair that changes an event.
	Revision int64    `avro:"revision"`
	Repair   *repairs `avro:"repair"`
}

var vehicleStates = schemas.Bind[vehicle]("vehicle-state")

// The sub-keys of a vehicle, besides the desk's.
var (
	profileKey = []byte("P")
	// outgoingKey holds the profile that applies until the next point.
	outgoingKey = []byte("O")
	// partsKey starts those of a repair's result, until all have come.
	partsKey = []byte("R")
)

type position struct {
	Time     schemas.Time `avro:"time"`
	Lat      float64      `avro:"lat"`
	Lon      float64      `avro:"lon"`
	SpeedKPH float64      `avro:"speed_kph"`
	Heading  float64      `avro:"heading"`
}

type counts struct {
	Points         int64 `avro:"points"`
	Duplicate      int64 `avro:"duplicate"`
	Late           int64 `avro:"late"`
	SetAside       int64 `avro:"set_aside"`
	RefusedRepairs int64 `avro:"refused_repairs"`
}

// turn orders points: by time, and a fix before a reading.
type turn int64

func fixTurn(t schemas.Time) turn     { return 2 * turn(t) }
func readingTurn(t schemas.Time) turn { return 2*turn(t) + 1 }
func (t turn) time() schemas.Time     { return schemas.Time(t / 2) }

// stretch is the points since the last checkpoint, as the next will describe them.
type stretch struct {
	Since      schemas.Time `avro:"since"`
	Expires    schemas.Time `avro:"expires"`
	Generation int64        `avro:"generation"`
	// Reprofiled says that the vehicle has an outgoing profile.
	Reprofiled bool `avro:"reprofiled"`
}

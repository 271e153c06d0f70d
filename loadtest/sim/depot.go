package sim

import (
	"math"

	"milepost/schemas"
)

// DepotM is the radius of a depot.
const DepotM = 150

// Depot is a geofence of one vehicle's, around where it first parks.
type Depot struct {
	ID       string
	Lat, Lon float64
	parkedAt schemas.Time
}

// Depot returns that of the fleet's i-th vehicle, or nil if it has none.
func (f Fleet) Depot(i int) *Depot {
	v := f.vehicle(i)
	for left := f.Seconds(); f.Incidents > 0 && left > 0; left-- {
		if v.step(); v.phase == arrived {
			return &Depot{f.ID(i) + "-depot", v.lat, v.lon, v.now}
		}
	}
	return nil
}

// visits notes a vehicle's first stay at its depot, and when else it is near.
type visits struct {
	*Depot
	enteredAt schemas.Time
	left      bool
}

func (s *visits) follow(v *vehicle) {
	const slack, dwell = 3 * schemas.Second, 5 * schemas.Minute
	meters := metersPerDegree * math.Hypot(v.lat-s.Lat, math.Remainder(v.lon-s.Lon, 360)*math.Cos(s.Lat*math.Pi/180))
	if math.Abs(meters-DepotM) < 100 || meters < DepotM && v.now > s.parkedAt && s.left {
		v.truth.NearDepot[v.now] = true
	}
	switch {
	case v.now < s.parkedAt && meters > DepotM:
		s.enteredAt = v.now
	case v.now == s.parkedAt && s.enteredAt != 0:
		v.note(Incident{Type: schemas.EventGeofenceEntered, At: s.enteredAt, Slack: slack, Subject: s.ID})
		v.note(Incident{Type: schemas.EventGeofenceDwell, At: s.enteredAt + dwell, Slack: clearAfter, Subject: s.ID})
	case v.now > s.parkedAt && meters > DepotM && !s.left:
		s.left = true
		v.note(Incident{Type: schemas.EventGeofenceExited, At: v.now, Slack: 2 * slack, Subject: s.ID})
		// A tow may take it away before it has dwelt.
		for i := range v.truth.Incidents {
			if dwelt := &v.truth.Incidents[i]; dwelt.Type == schemas.EventGeofenceDwell && dwelt.At+slack > v.now {
				dwelt.Optional = true
			}
		}
	}
}

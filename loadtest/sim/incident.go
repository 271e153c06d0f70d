package sim

import (
	"fmt"
	"math"

	"milepost/schemas"
)

// Incident is something besides a drive that must show as an event.
type Incident struct {
	Type string
	// At is when, give or take Slack.
	At, Slack schemas.Time
	// Subject is its fence, alarm or driver, and FuelL its litres, if it has any.
	Subject string
	FuelL   float64
	// Optional says that the simulation ended too soon after it to be sure.
	Optional bool
}

// plan is what is to happen in the present phase.
type plan uint8

const (
	nothing plan = iota
	refuel
	theft
	tow
	blackout
	alarm
	handover
	speeding
	slam
)

const (
	tankL, refillL, stolenL, reserveL = 80, 25, 12, 5
	// limitKPH, offlineAfter and idleAfter are the server's defaults.
	limitKPH, offlineAfter, idleAfter = 130, 90 * 60, 5 * 60
	// clearAfter is long enough after an incident for any of its events to be certain.
	clearAfter = 150 * schemas.Second
)

func (v *vehicle) note(i Incident) {
	if v.truth != nil {
		i.Optional = i.Optional || max(i.At, v.now)+clearAfter > v.end
		v.truth.Incidents = append(v.truth.Incidents, i)
	}
}

// choose plans the phase that has just begun.
func (v *vehicle) choose() {
	v.plan, v.spent = nothing, 0
	if v.phase == parked && v.fuelL < reserveL {
		v.plan = refuel
	}
	if v.plan != nothing || v.incidents == 0 || v.between(0, 1) >= v.incidents {
		return
	}
	switch v.phase {
	case parked:
		v.plan = refuel + plan(v.between(0, float64(handover-refuel+1)))
		long := v.left + offlineAfter + 300
		if v.plan == refuel && v.fuelL > tankL-refillL || v.plan == theft && v.fuelL < stolenL+reserveL || v.plan == tow && !v.hasEngine ||
			v.plan == blackout && v.now+schemas.Time(long)*schemas.Second >= v.end {
			v.plan = nothing
		} else if v.plan == blackout {
			v.left = long
		}
	case driving:
		if v.plan = slam; v.cruise < 70 {
			v.plan, v.cruise = speeding, v.between(145, 165)
		}
	case atLight:
		if v.hasEngine {
			v.left = idleAfter + 60
			v.note(Incident{Type: schemas.EventIdlingStarted, At: v.now, Slack: 3 * schemas.Second, Optional: v.now+idleAfter*schemas.Second+clearAfter > v.end})
			v.note(Incident{Type: schemas.EventIdlingEnded, At: min(v.now+schemas.Time(v.left)*schemas.Second, v.end), Slack: 3 * schemas.Second})
		}
	}
}

// happen plays a second of the plan, once the speed has been set. It returns any alarm.
func (v *vehicle) happen(wasKPH float64) (raised string) {
	v.spent++
	during := func(from, seconds int) bool { return v.spent >= from && v.spent < from+seconds }
	pour := func(event string, litres float64) {
		const from, seconds = 90, 25
		if v.spent == from {
			v.note(Incident{Type: event, At: v.now, Slack: clearAfter, FuelL: math.Abs(litres)})
		}
		if during(from, seconds) {
			v.fuelL += litres / seconds
		}
	}
	switch v.plan {
	case refuel:
		pour(schemas.EventRefuelled, refillL)
	case theft:
		pour(schemas.EventFuelDropped, -stolenL)
	case tow:
		const from, seconds = 120, 100
		if v.kph = 0; during(from, seconds) {
			v.kph = 40 + v.between(-1, 1)
		}
		if v.spent == from {
			v.note(Incident{Type: schemas.EventTowingStarted, At: v.now, Slack: clearAfter})
			v.note(Incident{Type: schemas.EventTowingEnded, At: min(v.now+seconds*schemas.Second, v.end), Slack: clearAfter})
		}
	case blackout:
		const from, seconds = 330, offlineAfter + 200
		if v.dark = during(from, seconds); v.spent == from {
			v.note(Incident{Type: schemas.EventOffline, At: v.now + (offlineAfter-1)*schemas.Second})
			v.note(Incident{Type: schemas.EventOnline, At: v.now + seconds*schemas.Second})
		}
	case alarm:
		if v.spent == 340 {
			raised = "sos"
			v.note(Incident{Type: schemas.EventAlarm, At: v.now, Subject: raised})
		}
	case handover:
		if v.spent == 340 {
			v.driver++
			v.note(Incident{Type: schemas.EventDriverChanged, At: v.now, Subject: v.driverName()})
		}
	case speeding:
		if wasKPH <= limitKPH && v.kph > limitKPH {
			v.note(Incident{Type: schemas.EventSpeedingStarted, At: v.now, Slack: 2 * schemas.Second})
		} else if wasKPH > limitKPH && (v.kph <= limitKPH || v.now == v.end) {
			v.note(Incident{Type: schemas.EventSpeedingEnded, At: v.now, Slack: 2 * schemas.Second})
		}
	case slam:
		if v.left == 20 {
			v.cruise, v.kph = v.cruise-25, wasKPH-22
			v.note(Incident{Type: schemas.EventHarshBraking, At: v.now, Slack: schemas.Second})
		}
	}
	return raised
}

func (v *vehicle) driverName() string { return fmt.Sprint("driver-", v.driver) }

// gauge notes when the tank has been low for a minute.
func (v *vehicle) gauge(pct float64) {
	if pct = math.Round(pct*100) / 100; pct < 10 {
		if v.lowFor++; v.lowFor == 61 && !v.warned {
			v.warned = true
			v.note(Incident{Type: schemas.EventLowFuel, At: v.now, Slack: clearAfter})
		}
	} else {
		v.lowFor, v.warned = 0, v.warned && pct < 15
	}
}

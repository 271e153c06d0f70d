package trip

import "milepost/schemas"

const (
	// ImpossibleKPH is the speed past which a jump is a fault of the receiver.
	ImpossibleKPH = 400
	// jitterM is the least change of position that means anything without a speed.
	jitterM = 15
	// A reported speed backs twice the distance that it implies, since it is a
	// sample and may be in the wrong unit. Unused backing carries over, up to a point.
	backingFactor = 2
	spareCreditM  = 50
)

// motion tells travel from drift. A change of position is travel if reported
// speed backs it, or if it leaves the drift radius and the next fix agrees.
type motion struct {
	// Anchor is where distance was last settled, at the last time that the
	// vehicle is known to have stood there. AnchoredAt is the first such time.
	Anchor     Place        `avro:"anchor"`
	AnchoredAt schemas.Time `avro:"anchored_at"`
	FixAt      schemas.Time `avro:"fix_at"`
	SpeedKPH   float64      `avro:"speed_kph"` // the last one reported
	CreditM    float64      `avro:"credit_m"`  // distance that speeds have backed since the anchor

	// Held is a fix beyond the drift radius, waiting for a second opinion.
	Held    Place   `avro:"held"`
	HeldKPH float64 `avro:"held_kph"`

	// Without speeds, travel is measured in legs of one drift radius.
	UnderWay  bool         `avro:"under_way"` // the anchor ends a leg
	Trail     Place        `avro:"trail"`     // the last point of the leg's path
	PathM     float64      `avro:"path_m"`
	ReachM    float64      `avro:"reach_m"` // the furthest yet from the anchor
	ReachedAt schemas.Time `avro:"reached_at"`
}

// Move is a stretch of travel.
type Move struct {
	From, To    Place
	Meters, KPH float64
	Backed      bool // by reported speed
}

// track feeds one fix to the motion, which reports to d.travel.
func (d *Detector) track(f *schemas.Fix) {
	m := &d.Motion
	here, hasSpeed := Place{f.Time, f.Lat, f.Lon}, schemas.Present(f.SpeedKPH)
	speed := 0.0
	if hasSpeed {
		speed = f.SpeedKPH
	}
	if m.FixAt == 0 {
		m.anchor(here)
		m.FixAt, m.SpeedKPH = f.Time, speed
		return
	}
	if m.Held.Time != 0 {
		if Meters(m.Held, here) < Meters(m.Anchor, here) {
			d.finishLeg()
		} else { // a spike, whose speed is no better than its position
			m.Held, m.SpeedKPH, m.CreditM = Place{}, speed, 0
		}
	}
	slower, faster := m.SpeedKPH, speed
	if slower > faster {
		slower, faster = faster, slower
	}
	// A parked receiver reports a walking pace now and then, but rarely twice running.
	moving := slower >= d.Rules.MovingKPH || faster >= 3*d.Rules.MovingKPH
	m.CreditM += backingFactor * MetersAt(faster, f.Time-m.FixAt)
	m.FixAt, m.SpeedKPH = f.Time, speed

	switch away := Meters(m.Anchor, here); {
	case away >= d.Rules.DriftM:
		m.Held, m.HeldKPH = here, speed
	case !hasSpeed:
		d.follow(here, away)
	case moving && away > 0:
		counted := min(away, m.CreditM)
		d.travel(&Move{m.Anchor, here, counted, faster, true})
		credit := min(m.CreditM-counted, spareCreditM)
		m.anchor(here)
		m.CreditM = credit
	default:
		if m.Anchor.Time = f.Time; !moving {
			m.CreditM = min(m.CreditM, spareCreditM)
		}
	}
}

func (m *motion) anchor(p Place) {
	m.Anchor, m.AnchoredAt, m.CreditM = p, p.Time, 0
	m.UnderWay, m.Trail, m.PathM, m.ReachM, m.ReachedAt = false, p, 0, 0, p.Time
}

// follow takes a fix with no speed inside the drift radius. Headway counts at
// once only straight after a leg, so that a trip gets its last metres and a
// parked vehicle gets none.
func (d *Detector) follow(here Place, away float64) {
	m := &d.Motion
	if hop := Meters(m.Trail, here); hop >= jitterM {
		m.Trail, m.PathM = here, m.PathM+hop
	}
	switch {
	case away >= m.ReachM+jitterM:
		if m.UnderWay {
			from := m.Anchor
			from.Time = m.ReachedAt
			d.travel(&Move{From: from, To: here, Meters: away - m.ReachM})
		}
		m.ReachM, m.ReachedAt = away, here.Time
	case here.Time-m.ReachedAt >= d.Rules.Rest:
		m.anchor(here)
	case away < jitterM && m.ReachM == 0:
		m.Anchor.Time = here.Time
	}
}

// finishLeg accepts the held fix.
func (d *Detector) finishLeg() {
	m := &d.Motion
	to, straight := m.Held, Meters(m.Anchor, m.Held)
	leg := Move{From: m.Anchor, To: to, KPH: m.HeldKPH, Backed: m.CreditM >= straight}
	// A path much longer than the leg is mostly wander, above all from rest.
	path := m.PathM + Meters(m.Trail, to)
	if leg.Meters = min(path, 1.2*straight); m.UnderWay {
		leg.Meters = max(min(path, 2*straight)-m.ReachM, 0)
		leg.From.Time = max(leg.From.Time, m.ReachedAt)
	}
	implied := kph(straight, to.Time-m.AnchoredAt)
	if !leg.Backed {
		leg.KPH = implied
	}
	m.Held = Place{}
	m.anchor(to)
	if implied <= ImpossibleKPH || leg.Backed {
		m.UnderWay = true
		d.travel(&leg)
	}
}

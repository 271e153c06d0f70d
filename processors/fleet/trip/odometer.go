package trip

import "milepost/schemas"

const (
	// blindAfter is how long the position must be missing or frozen before the odometer stands in.
	blindAfter = 2 * schemas.Minute
	// mostOdometerKPH keeps a jump of the odometer from counting.
	mostOdometerKPH = 250
)

// odometer measures travel while the receiver cannot. It never counts beside a
// position that is changing: a phone's odometer is only the sum of its drift.
type odometer struct {
	ReadAt schemas.Time `avro:"read_at"`
	Meters float64      `avro:"meters"`
	// Spot stands for the last position, which has been the same since ChangedAt.
	Spot      float64      `avro:"spot"`
	ChangedAt schemas.Time `avro:"changed_at"`
	// BlindM is what it has measured since BlindAt, and has yet to count.
	BlindAt schemas.Time `avro:"blind_at"`
	BlindM  float64      `avro:"blind_m"`
	// CountedM is what it has counted, which the receiver's next move will repeat.
	CountedM float64 `avro:"counted_m"`
}

func (o *odometer) see(f *schemas.Fix) {
	if spot := f.Lat + 1000*f.Lon; spot != o.Spot {
		o.Spot, o.ChangedAt, o.BlindAt, o.BlindM = spot, f.Time, 0, 0
	}
}

func (d *Detector) readOdometer(at schemas.Time, meters float64) {
	o := &d.Odometer
	gone, since := meters-o.Meters, o.ReadAt
	if o.ReadAt, o.Meters = at, meters; o.ChangedAt > since || at-since >= d.Rules.Silence {
		return
	}
	if gone >= MetersAt(3*d.Rules.MovingKPH, at-since) && gone <= MetersAt(mostOdometerKPH, at-since) {
		if o.BlindM += gone; o.BlindAt == 0 {
			o.BlindAt = since
		}
	}
	if rolling := o.CountedM > 0 && d.Run.Open(); o.BlindM == 0 || !rolling && (at-o.BlindAt < blindAfter || o.BlindM < d.Rules.DriftM) {
		return
	}
	m := Move{From: d.Motion.Anchor, To: d.Motion.Anchor, Meters: o.BlindM, KPH: kph(o.BlindM, at-o.BlindAt), Backed: true}
	m.From.Time, m.To.Time = o.BlindAt, at
	o.CountedM, o.BlindAt, o.BlindM = o.CountedM+o.BlindM, 0, 0
	if d.extend(&m); !d.Run.IsTrip && d.Run.BackedM >= 4*d.Rules.DriftM {
		d.confirm()
	}
}

// travel takes a move that the receiver saw, less what the odometer has counted of it.
func (d *Detector) travel(m *Move) {
	if o := &d.Odometer; o.CountedM > 0 {
		if m.Meters, m.KPH, o.CountedM = max(m.Meters-o.CountedM, 0), 0, 0; m.Meters == 0 && !d.Run.Open() {
			return
		}
	}
	d.extend(m)
}

package main

import (
	"sync"
	"time"

	"github.com/linkedin/goavro/v2"

	"milepost/schemas"
)

// record is how goavro gives a record, and a union's branch under its name.
type record = map[string]any

var inputCodec = sync.OnceValues(func() (*goavro.Codec, error) { return goavro.NewCodec(schemas.FleetInput.Text) })

// decode reads a framed FleetInput into chunk, reusing its slices.
func decode(value []byte, chunk *schemas.Chunk) error {
	codec, err := inputCodec()
	if err != nil {
		return err
	}
	datum, err := schemas.Known.Upgrade(value, schemas.FleetInput)
	if err != nil {
		return err
	}
	input, _, err := codec.NativeFromBinary(datum)
	if err != nil {
		return err
	}
	body, _ := branch[record](input.(record)["body"], "milepost.Chunk")
	previousEnd, linked := branch[time.Time](body["previous_end"], "long.timestamp-millis")
	*chunk = schemas.Chunk{
		Movement: chunk.Movement[:0], Status: chunk.Status[:0],
		PreviousEnd: schemas.At(previousEnd), Linked: linked, Complete: body["complete"].(bool), Final: body["final"].(bool),
	}
	for _, item := range body["movement"].([]any) {
		f := item.(record)
		chunk.Movement = append(chunk.Movement, schemas.Fix{
			Time: schemas.At(f["time"].(time.Time)), Lat: f["lat"].(float64), Lon: f["lon"].(float64),
			SpeedKPH: float(f["speed_kph"]), Heading: float(f["heading"]), AccuracyM: float(f["accuracy_m"]),
		})
	}
	for _, item := range body["status"].([]any) {
		chunk.Status = append(chunk.Status, reading(item.(record)))
	}
	return nil
}

func reading(r record) schemas.Reading {
	s := schemas.Reading{Time: schemas.At(r["time"].(time.Time)), FuelL: float(r["fuel_l"]), FuelPct: float(r["fuel_pct"]), OdometerM: schemas.Absent}
	s.Driver, _ = branch[string](r["driver"], "string")
	if on, ok := branch[bool](r["engine_on"], "boolean"); ok {
		s.Engine = schemas.EngineOf(&on)
	}
	if meters, ok := branch[float64](r["odometer_m"], "double"); ok {
		s.OdometerM = meters
	}
	return s
}

func branch[T any](union any, name string) (T, bool) {
	branches, _ := union.(record)
	v, ok := branches[name].(T)
	return v, ok
}

func float(union any) float64 {
	if v, ok := branch[float32](union, "float"); ok {
		return float64(v)
	}
	return schemas.Absent
}

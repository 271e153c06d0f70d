package ingest

import (
	"errors"
	"fmt"
	"net/http"
	"reflect"
	"strconv"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"milepost/internal/api"
	"milepost/schemas"
)

// A misspelt field is refused, since ignoring "speed" would quietly change the trips.
var strictJSON = json.JoinOptions(
	json.RejectUnknownMembers(true),
	json.WithUnmarshalers(json.JoinUnmarshalers(bounded[schemas.FixJSON](), bounded[schemas.ReadingJSON]())),
)

// bounded stops an array at the limit, before it has taken the memory.
func bounded[T any]() *json.Unmarshalers {
	return json.UnmarshalFromFunc(func(d *jsontext.Decoder, _ *T) error {
		if _, read := d.StackIndex(d.StackDepth()); read >= schemas.MaxChunkPoints {
			return schemas.ErrTooManyPoints
		}
		return errors.ErrUnsupported // decode it as usual
	})
}

func parseChunk(body []byte) (schemas.Chunk, error) {
	var j schemas.ChunkJSON
	if err := json.Unmarshal(body, &j, strictJSON); err != nil {
		return schemas.Chunk{}, explain(err)
	}
	chunk := schemas.Chunk{
		Movement: make([]schemas.Fix, len(j.Movement)), Status: make([]schemas.Reading, len(j.Status)),
		Complete: j.Complete, Final: j.Final, Brief: j.Brief, Linked: j.PreviousEnd != nil,
	}
	if chunk.Linked {
		chunk.PreviousEnd = *j.PreviousEnd
	}
	if len(j.Movement)+len(j.Status) > schemas.MaxChunkPoints {
		return chunk, schemas.ErrTooManyPoints
	}
	for i, f := range j.Movement {
		switch {
		case f.Time == nil:
			return chunk, required("movement", i, "time")
		case f.Lat == nil:
			return chunk, required("movement", i, "lat")
		case f.Lon == nil:
			return chunk, required("movement", i, "lon")
		}
		chunk.Movement[i] = schemas.Fix{
			Time: *f.Time, Lat: *f.Lat, Lon: *f.Lon,
			SpeedKPH: schemas.OrAbsent(f.SpeedKPH), Heading: schemas.OrAbsent(f.Heading), AccuracyM: schemas.OrAbsent(f.AccuracyM),
		}
		if f.Valid != nil && !*f.Valid {
			chunk.Movement[i].AccuracyM = schemas.NoFix
		}
	}
	for i, r := range j.Status {
		if r.Time == nil {
			return chunk, required("status", i, "time")
		}
		chunk.Status[i] = schemas.Reading{
			Time: *r.Time, Engine: schemas.EngineOf(r.EngineOn), Driver: r.Driver, Alarm: r.Alarm,
			FuelL: schemas.OrAbsent(r.FuelL), FuelPct: schemas.OrAbsent(r.FuelPct), OdometerM: schemas.OrAbsent(r.OdometerM),
		}
	}
	return chunk, nil
}

func required(stream string, i int, field string) error {
	return api.Invalid(http.StatusUnprocessableEntity, fmt.Sprintf("body.%s[%d].%s", stream, i, field), "is required")
}

var expected = map[reflect.Kind]string{
	reflect.Float64: "a number", reflect.Bool: "true or false", reflect.String: "a string",
	reflect.Slice: "an array", reflect.Struct: "an object", reflect.Int64: "an RFC 3339 time such as 2027-03-01T09:00:00Z",
}

// explain puts a decoding error in the API's terms rather than Go's.
func explain(err error) error {
	if errors.Is(err, schemas.ErrTooManyPoints) {
		return err
	}
	if syntax, ok := errors.AsType[*jsontext.SyntacticError](err); ok {
		return api.Invalid(http.StatusBadRequest, "body", fmt.Sprintf("not valid JSON at byte %d: %v", syntax.ByteOffset, syntax.Err))
	}
	wrong, ok := errors.AsType[*json.SemanticError](err)
	if !ok {
		return api.Invalid(http.StatusBadRequest, "body", "not valid JSON")
	}
	field := "body"
	for token := range wrong.JSONPointer.Tokens() {
		if _, err := strconv.Atoi(token); err == nil {
			field += "[" + token + "]"
		} else {
			field += fmt.Sprintf(".%.64s", token)
		}
	}
	if errors.Is(err, json.ErrUnknownName) {
		return api.Invalid(http.StatusUnprocessableEntity, field, "is not a known field")
	}
	return api.Invalid(http.StatusUnprocessableEntity, field, "must be "+expected[wrong.GoType.Kind()])
}

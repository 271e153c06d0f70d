package api

import (
	"encoding/json"

	"milepost/schemas"
)

// FenceSettings are all of a geofence but its id and geometry.
type FenceSettings struct {
	Name          string   `json:"name" required:"false" maxLength:"200"`
	RadiusM       *float64 `json:"radius_m,omitempty" doc:"Makes a point a circle, and a line a corridor."`
	SpeedLimitKPH *float64 `json:"speed_limit_kph,omitempty" minimum:"1" maximum:"1500"`
	DwellS        *float64 `json:"dwell_s,omitempty" minimum:"0" maximum:"31536000" doc:"The stay that is an event: 300 by default, and 0 for none."`
	Vehicles      []string `json:"vehicles,omitempty" maxItems:"1000" doc:"With no vehicles and no groups, it applies to all."`
	Groups        []string `json:"groups,omitempty" maxItems:"100"`
}

// Fence is a geofence as the API takes and shows it.
type Fence struct {
	ID string `json:"id" required:"false" readOnly:"true"`
	FenceSettings
	Geometry json.RawMessage `json:"geometry" doc:"GeoJSON: a Point, LineString or Polygon, or a Multi of one."`
}

// FenceOf shows a row.
func FenceOf(g *schemas.Geofence) Fence {
	return Fence{g.ID, FenceSettings{g.Name, g.RadiusM, g.SpeedLimitKPH, g.DwellS, g.Vehicles, g.Groups}, json.RawMessage(g.Geometry)}
}

// Feature is a geofence in GeoJSON. Other programs' members are let through.
type Feature struct {
	_          struct{}           `additionalProperties:"true"`
	Type       string             `json:"type" enum:"Feature"`
	ID         any                `json:"id,omitempty" doc:"By default the id or else the name in its properties."`
	Properties *FeatureProperties `json:"properties" required:"false"`
	Geometry   json.RawMessage    `json:"geometry"`
}

// FeatureProperties are a Feature's.
type FeatureProperties struct {
	_  struct{} `additionalProperties:"true" nullable:"true"`
	ID any      `json:"id,omitempty"`
	FenceSettings
}

// FeatureCollection is geofences in GeoJSON.
type FeatureCollection struct {
	_        struct{}  `additionalProperties:"true"`
	Type     string    `json:"type" enum:"FeatureCollection"`
	Features []Feature `json:"features" minItems:"1" maxItems:"20000" nullable:"false"`
}

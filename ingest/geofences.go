package ingest

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strconv"

	"github.com/twmb/franz-go/pkg/kgo"

	"milepost/internal/api"
	"milepost/processors/fleet"
	"milepost/processors/fleet/fence"
	"milepost/schemas"
)

const maxGeometryBytes = 1 << 20

type fenceInput struct {
	api.ByID
	Body api.Fence
}

// Imported lists the geofences that a GeoJSON file has made or replaced.
type Imported struct {
	IDs []string `json:"ids"`
}

func (g *Gateway) registerGeofences(a *api.API) {
	const one = "/v1/geofences/{id}"
	route(a, "put-geofence", http.MethodPut, one, "Make or replace a geofence", http.StatusOK,
		func(ctx context.Context, in *fenceInput) (*doneWith[api.Fence], error) {
			in.Body.ID = in.ID
			record, err := checkFence("body", "body", &in.Body)
			if err != nil {
				return nil, err
			}
			d, err := g.command(ctx, fleet.FencesKey, record, http.StatusOK)
			return with(in.Body, d, err)
		})
	route(a, "delete-geofence", http.MethodDelete, one, "Remove a geofence", http.StatusNoContent,
		func(ctx context.Context, in *api.ByID) (*done, error) {
			return g.command(ctx, fleet.FencesKey, schemas.Geofences.Append(nil, &schemas.Geofence{ID: in.ID}), http.StatusNoContent)
		})
	route(a, "import-geofences", http.MethodPost, "/v1/geofences", "Make or replace a geofence for each feature of a GeoJSON file", http.StatusOK, g.importFences)
}

// importFences sends nothing unless every feature is sound.
func (g *Gateway) importFences(ctx context.Context, in *api.Body[api.FeatureCollection]) (*doneWith[Imported], error) {
	var imported Imported
	var records []*kgo.Record
	taken := map[string]int{}
	for i, feature := range in.Body.Features {
		field, properties := fmt.Sprintf("body.features[%d]", i), cmp.Or(feature.Properties, new(api.FeatureProperties))
		f := api.Fence{ID: cmp.Or(idText(feature.ID), idText(properties.ID), properties.Name), FenceSettings: properties.FenceSettings, Geometry: feature.Geometry}
		if err := schemas.CheckKey([]byte(f.ID)); err != nil {
			return nil, api.Invalid(http.StatusUnprocessableEntity, field+".id", "a feature needs an id or a name, and "+err.Error())
		} else if first, ok := taken[f.ID]; ok {
			return nil, api.Invalid(http.StatusUnprocessableEntity, field+".id", fmt.Sprintf("%q is also that of feature %d", f.ID, first))
		}
		record, err := checkFence(field, field+".properties", &f)
		if err != nil {
			return nil, err
		}
		taken[f.ID], imported.IDs, records = i, append(imported.IDs, f.ID), append(records, g.Fleet.Input.Record([]byte(fleet.FencesKey), record))
	}
	// They have one key, so the last one's outcome comes after all.
	last := len(records) - 1
	for batch := range slices.Chunk(records[:last], 2000) {
		if err := g.send(ctx, batch...); err != nil {
			return nil, err
		}
	}
	d, err := g.command(ctx, fleet.FencesKey, records[last].Value, http.StatusOK)
	return with(imported, d, err)
}

func idText(id any) string {
	if number, ok := id.(float64); ok {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	text, _ := id.(string)
	return text
}

// checkFence returns a fence's record. The fields name where it and its settings are in the request.
func checkFence(field, settingsField string, f *api.Fence) ([]byte, error) {
	var geometry bytes.Buffer
	_ = json.Compact(&geometry, f.Geometry) // Parse refuses what this leaves empty
	_, err := fence.Parse(geometry.String(), f.RadiusM)
	if err == nil && geometry.Len() > maxGeometryBytes {
		err = fmt.Errorf("it may take at most %d MiB", maxGeometryBytes>>20)
	}
	if err != nil {
		return nil, api.Invalid(http.StatusUnprocessableEntity, field+".geometry", err.Error())
	}
	return schemas.Geofences.Append(nil, &schemas.Geofence{
		ID: f.ID, Name: f.Name, Geometry: geometry.String(), RadiusM: f.RadiusM, SpeedLimitKPH: f.SpeedLimitKPH, DwellS: f.DwellS,
		Vehicles: f.Vehicles, Groups: f.Groups,
	}), cmp.Or(checkNames(settingsField+".vehicles", f.Vehicles), checkNames(settingsField+".groups", f.Groups))
}

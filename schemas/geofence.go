package schemas

// Geofence is an area, and the vehicles that it applies to: all, unless it names some.
type Geofence struct {
	Shard int64  `avro:"shard"`
	ID    string `avro:"id"`
	Name  string `avro:"name"`
	// Geometry is GeoJSON. It is empty in a command that removes the fence.
	Geometry      string   `avro:"geometry"`
	RadiusM       *float64 `avro:"radius_m"`
	SpeedLimitKPH *float64 `avro:"speed_limit_kph"`
	DwellS        *float64 `avro:"dwell_s"`
	Vehicles      []string `avro:"vehicles"`
	Groups        []string `avro:"groups"`
}

// GeofenceChange is one change of the geofences. Generations only rise.
type GeofenceChange struct {
	Shard      int64  `avro:"shard"`
	Generation int64  `avro:"generation"`
	Fence      []byte `avro:"fence"`
}

// The geofences' codecs.
var (
	Geofences       = Bind[Geofence]("geofence")
	GeofenceChanges = Bind[GeofenceChange]("geofence-change")
)

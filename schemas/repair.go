package schemas

// Checkpoint is a vehicle's detector before the points from Time on. The other
// fields describe the stretch of points that leads up to it.
type Checkpoint struct {
	Vehicle string `avro:"vehicle"`
	Time    Time   `avro:"time"`
	// Previous is the Time of the checkpoint before, or 0.
	Previous Time `avro:"previous"`
	// Expires is when the stretch's points may start to leave the store.
	Expires Time `avro:"expires"`
	// Generation and Profile are the geofences and settings that applied to it.
	Generation int64  `avro:"generation"`
	Profile    []byte `avro:"profile"`
	State      []byte `avro:"state"`
}

// RecordingEnd is the last time of a chunk that was final.
type RecordingEnd struct {
	Vehicle string `avro:"vehicle"`
	Time    Time   `avro:"time"`
}

// RepairRequest asks for the history around late points to be worked out again.
type RepairRequest struct {
	// ID is also that of an Outcome, which is stored after the rows that it needs.
	ID   string `avro:"id"`
	From Time   `avro:"from"`
	To   Time   `avro:"to"`
	// Assumed is up to when timers have taken it that no point is coming.
	Assumed Time `avro:"assumed"`
	// PatienceMS is how long the vehicle waits for the result.
	PatienceMS int64 `avro:"patience_ms"`
	// Head is a Checkpoint, without state, for the end of what has checked out.
	Head []byte `avro:"head"`
}

// RepairResult is one part of an answer.
type RepairResult struct {
	ID string `avro:"id"`
	// Run tells apart two answers to one request.
	Run     string         `avro:"run"`
	Part    int64          `avro:"part"`
	Changes []RepairChange `avro:"changes"`
	Last    bool           `avro:"last"`
	// Refused says that some of the points needed are no longer stored.
	Refused bool `avro:"refused"`
	// Head is the request's, with its state, if the repair reached it.
	Head []byte `avro:"head"`
}

// RepairChange puts or erases a row. An event that is put is published too.
type RepairChange struct {
	Erase bool   `avro:"erase"`
	Row   []byte `avro:"row"`
}

// The codecs of repairs.
var (
	Checkpoints    = Bind[Checkpoint]("checkpoint")
	RecordingEnds  = Bind[RecordingEnd]("recording-end")
	RepairRequests = Bind[RepairRequest]("repair-request")
	RepairResults  = Bind[RepairResult]("repair-result")
)

package audit

import (
	"cmp"
	"maps"
	"slices"

	"milepost/schemas"
)

// Standing returns what one vehicle's records come to, as a consumer should
// work it out: each id's highest revision unless it is retracted, by time and rank.
func Standing(records []schemas.FleetEvent) []schemas.FleetEvent {
	byID := map[string]schemas.FleetEvent{}
	for _, e := range records {
		if old, ok := byID[e.ID]; !ok || e.Revision > old.Revision {
			byID[e.ID] = e
		}
	}
	maps.DeleteFunc(byID, func(_ string, e schemas.FleetEvent) bool { return e.Retracted })
	return slices.SortedFunc(maps.Values(byID), func(a, b schemas.FleetEvent) int {
		return cmp.Or(cmp.Compare(a.Time, b.Time), cmp.Compare(a.Rank, b.Rank), cmp.Compare(a.Sequence, b.Sequence))
	})
}

// checkRecords checks a vehicle's records as the topic has them.
func (s subject) checkRecords(records []schemas.FleetEvent) {
	revisions := map[string]int64{}
	var sequence int64
	for _, e := range records {
		if last, ok := revisions[e.ID]; ok && e.Revision <= last {
			s.fault(&s.Duplicated, 1, "%s at %s is there again", e.Type, e.Time)
			continue
		}
		if e.Sequence <= sequence {
			s.fault(&s.OutOfOrder, 1, "event %d comes after event %d", e.Sequence, sequence)
		}
		revisions[e.ID], sequence = e.Revision, e.Sequence
	}
}

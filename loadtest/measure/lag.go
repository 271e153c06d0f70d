package measure

import (
	"context"
	"slices"
	"time"

	"milepost/internal/client"
	"milepost/topology"
	"milepost/topology/kafka"
)

// CatchUp waits until a group has no lag.
func CatchUp(ctx context.Context, api *client.Client, group string) error {
	for lagging := true; lagging; kafka.Sleep(ctx, 20*time.Millisecond) {
		status, err := client.Get[topology.Status](ctx, api, "/v1/status", nil)
		if err != nil {
			return err
		}
		lagging = slices.ContainsFunc(status.Groups, func(g topology.GroupStatus) bool { return g.Name == group && g.Lag > 0 })
	}
	return nil
}

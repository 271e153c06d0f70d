// Package fence tells when a vehicle crosses the edge of a geofence.
//
// It works on the sphere, so poles and the antimeridian are nothing special.
// The package does no I/O and reads no clock.
package fence

import (
	"iter"
	"maps"
	"math"
	"slices"

	"github.com/golang/geo/s2"

	"milepost/schemas"
)

// DefaultDwell is how long a stay is before it is an event, unless its fence says.
const DefaultDwell = 5 * schemas.Minute

// Fence is one version of a geofence, ready for use. It never changes.
type Fence struct {
	*Shape
	ID         string
	Generation int64

	vehicles, groups []string // sorted
	limitKPH         float64  // 0 for none
	dwell            schemas.Time
}

// New compiles a geofence.
func New(g *schemas.Geofence, generation int64) (f *Fence, err error) {
	f = &Fence{
		ID: g.ID, Generation: generation, dwell: DefaultDwell,
		vehicles: slices.Sorted(slices.Values(g.Vehicles)), groups: slices.Sorted(slices.Values(g.Groups)),
	}
	if g.SpeedLimitKPH != nil {
		f.limitKPH = *g.SpeedLimitKPH
	}
	if g.DwellS != nil {
		f.dwell = schemas.Time(*g.DwellS * float64(schemas.Second))
	}
	f.Shape, err = Parse(g.Geometry, g.RadiusM)
	return f, err
}

func (f *Fence) appliesTo(vehicle string, groups []string) bool {
	has := func(sorted []string, name string) bool {
		_, found := slices.BinarySearch(sorted, name)
		return found
	}
	return len(f.vehicles)+len(f.groups) == 0 || has(f.vehicles, vehicle) ||
		slices.ContainsFunc(groups, func(group string) bool { return has(f.groups, group) })
}

// Index finds the fences near a point. Each is listed once, by its centre, in
// the finest of several grids of cubes whose side is four times its radius.
// The zero Index is empty.
type Index struct {
	byID  map[string]*Fence
	grids [9]map[cube][]listed
}

type cube [3]int32

type listed struct {
	ball
	fence *Fence
}

func sideM(grid int) float64 { return float64(int(2048) << (2 * grid)) }

func cubeAt(p s2.Point, shiftM float64, grid int) cube {
	along := func(v float64) int32 { return int32(math.Floor((v*earthM + shiftM) / sideM(grid))) }
	return cube{along(p.X), along(p.Y), along(p.Z)}
}

func (f *Fence) listing() (grid int, at cube) {
	for f.radiusM > sideM(grid)/4 {
		grid++
	}
	return grid, cubeAt(f.center, 0, grid)
}

// Len returns how many fences there are.
func (x *Index) Len() int { return len(x.byID) }

// Get returns a fence, or nil.
func (x *Index) Get(id string) *Fence { return x.byID[id] }

// Put adds a fence, in place of any with its id.
func (x *Index) Put(f *Fence) {
	x.Remove(f.ID)
	grid, at := f.listing()
	if x.byID == nil {
		x.byID = map[string]*Fence{}
	}
	if x.grids[grid] == nil {
		x.grids[grid] = map[cube][]listed{}
	}
	x.byID[f.ID], x.grids[grid][at] = f, append(x.grids[grid][at], listed{f.ball, f})
}

// Remove drops a fence, if it is there.
func (x *Index) Remove(id string) {
	f := x.byID[id]
	if f == nil {
		return
	}
	delete(x.byID, id)
	grid, at := f.listing()
	cubes := x.grids[grid]
	if cubes[at] = slices.DeleteFunc(cubes[at], func(l listed) bool { return l.fence == f }); len(cubes[at]) == 0 {
		delete(cubes, at)
	}
}

// IDs yields the fences' ids, in no order. The loop may remove them.
func (x *Index) IDs() iter.Seq[string] { return maps.Keys(x.byID) }

// near adds to found, in no order, every fence that may be within reach of p.
func (x *Index) near(found []*Fence, p s2.Point, reachM float64) []*Fence {
	check := func(all []listed) {
		for i := range all {
			if most := (reachM + all[i].radiusM) / earthM; all[i].center.Sub(p.Vector).Norm2() <= most*most {
				found = append(found, all[i].fence)
			}
		}
	}
	for grid, cubes := range &x.grids {
		if len(cubes) == 0 {
			continue
		}
		around := reachM + sideM(grid)/4
		if across := 2*around/sideM(grid) + 1; across*across*across > float64(len(cubes)) {
			for _, all := range cubes {
				check(all)
			}
			continue
		}
		low, high := cubeAt(p, -around, grid), cubeAt(p, around, grid)
		for i := low[0]; i <= high[0]; i++ {
			for j := low[1]; j <= high[1]; j++ {
				for k := low[2]; k <= high[2]; k++ {
					check(cubes[cube{i, j, k}])
				}
			}
		}
	}
	return found
}

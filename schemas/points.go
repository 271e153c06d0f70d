package schemas

import (
	"cmp"
	"slices"
	"sort"
	"unsafe"
)

// TimeOf returns a point's time, which is the first field of either kind. A
// method would be called through a dictionary, on a copy, for every point.
func TimeOf[P Point](p *P) Time { return *(*Time)(unsafe.Pointer(p)) }

// InOrder sorts points by time, in place. Of those with one time it keeps the first.
func InOrder[P Point](points []P) []P {
	for i := 1; i < len(points); i++ {
		if TimeOf(&points[i-1]) >= TimeOf(&points[i]) {
			slices.SortStableFunc(points, func(a, b P) int { return cmp.Compare(TimeOf(&a), TimeOf(&b)) })
			return slices.CompactFunc(points, func(a, b P) bool { return TimeOf(&a) == TimeOf(&b) })
		}
	}
	return points
}

// CountThrough returns how many of the ordered points are at or before t.
func CountThrough[P Point](points []P, t Time) int {
	if n := len(points); n == 0 || TimeOf(&points[0]) > t {
		return 0
	} else if TimeOf(&points[n-1]) <= t {
		return n
	}
	return sort.Search(len(points), func(i int) bool { return TimeOf(&points[i]) > t })
}

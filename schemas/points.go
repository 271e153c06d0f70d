package schemas

import (
	"cmp"
	"slices"
	"sort"
)

// InOrder sorts points by time, in place. Of those with one time it keeps the first.
func InOrder[P Point](points []P) []P {
	for i := 1; i < len(points); i++ {
		if points[i-1].At() >= points[i].At() {
			slices.SortStableFunc(points, func(a, b P) int { return cmp.Compare(a.At(), b.At()) })
			return slices.CompactFunc(points, func(a, b P) bool { return a.At() == b.At() })
		}
	}
	return points
}

// CountThrough returns how many of the ordered points are at or before t.
func CountThrough[P Point](points []P, t Time) int {
	return sort.Search(len(points), func(i int) bool { return points[i].At() > t })
}

package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"text/tabwriter"

	"milepost/loadtest/measure"
)

// metric is a kind of figure.
type metric struct{ name, unit string }

const pointsPerSecond = "points/s"

func points(workload string) metric { return metric{"points-" + workload, pointsPerSecond} }
func cpu(workload string) metric    { return metric{"cpu-" + workload, "ns/point"} }
func memory(workload string) metric { return metric{"memory-" + workload, "MiB"} }

var (
	latencyP50    = metric{"latency-p50", "ms"}
	latencyP99    = metric{"latency-p99", "ms"}
	recoveryTime  = metric{"recovery", "s"}
	recoveryOfAll = metric{"recovery-all-partitions", "s"}
)

// figures are what one run gave.
type figures map[metric]float64

func (f figures) measures() []metric {
	return slices.SortedFunc(maps.Keys(f), func(a, b metric) int { return cmp.Compare(a.name, b.name) })
}

func (f figures) String() string {
	var parts []string
	for _, m := range f.measures() {
		parts = append(parts, fmt.Sprintf("%s %s %s", m.name, measure.ThreeDigits(f[m]), m.unit))
	}
	return strings.Join(parts, ", ")
}

// results are all rounds' figures, in the order that they first came.
type results struct {
	measures    []metric
	contestants []string
	rounds      map[string][]figures
}

func (r *results) add(contestant string, got figures) {
	if r.rounds == nil {
		r.rounds = map[string][]figures{}
	}
	if r.rounds[contestant] == nil {
		r.contestants = append(r.contestants, contestant)
	}
	r.rounds[contestant] = append(r.rounds[contestant], got)
	for _, m := range got.measures() {
		if !slices.Contains(r.measures, m) {
			r.measures = append(r.measures, m)
		}
	}
}

func (r *results) of(contestant string, m metric) (values []float64) {
	for _, round := range r.rounds[contestant] {
		if v, ok := round[m]; ok {
			values = append(values, v)
		}
	}
	return values
}

// print writes a table, and then each ratio of Milepost's median to another's on a line of its own.
func (r *results) print(w io.Writer) {
	if len(r.measures) == 0 {
		return
	}
	var ratios strings.Builder
	table := tabwriter.NewWriter(w, 0, 0, 2, ' ', 0)
	fmt.Fprintln(table, "\nmeasure\tcontestant\tmedian\tleast\tmost\tspread\tours/theirs")
	for _, m := range r.measures {
		label, ours := m.name+" ("+m.unit+")", r.of(milepost, m)
		for _, name := range r.contestants {
			values, ratio := r.of(name, m), ""
			if len(values) == 0 {
				continue
			}
			median, least, most := measure.Quantile(values, 0.5), slices.Min(values), slices.Max(values)
			if name != milepost && len(ours) > 0 {
				ratio = measure.ThreeDigits(measure.Quantile(ours, 0.5) / median)
				fmt.Fprintf(&ratios, "ratio %s/%s %s\n", name, m.name, ratio)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%.0f%%\t%s\n",
				label, name, measure.ThreeDigits(median), measure.ThreeDigits(least), measure.ThreeDigits(most), 100*(most-least)/median, ratio)
			label = ""
		}
	}
	_ = table.Flush()
	fmt.Fprint(w, "\n", ratios.String())
}

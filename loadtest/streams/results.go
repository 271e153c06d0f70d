package main

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"text/tabwriter"
)

// measure is a kind of figure.
type measure struct{ name, unit string }

const pointsPerSecond = "points/s"

func points(workload string) measure { return measure{"points-" + workload, pointsPerSecond} }
func cpu(workload string) measure    { return measure{"cpu-" + workload, "ns/point"} }
func memory(workload string) measure { return measure{"memory-" + workload, "MiB"} }

var (
	latencyP50    = measure{"latency-p50", "ms"}
	latencyP99    = measure{"latency-p99", "ms"}
	recoveryTime  = measure{"recovery", "s"}
	recoveryOfAll = measure{"recovery-all-partitions", "s"}
)

// figures are what one run gave.
type figures map[measure]float64

func (f figures) measures() []measure {
	return slices.SortedFunc(maps.Keys(f), func(a, b measure) int { return cmp.Compare(a.name, b.name) })
}

func (f figures) String() string {
	var parts []string
	for _, m := range f.measures() {
		parts = append(parts, fmt.Sprintf("%s %s %s", m.name, threeDigits(f[m]), m.unit))
	}
	return strings.Join(parts, ", ")
}

// results are all rounds' figures, in the order that they first came.
type results struct {
	measures    []measure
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

func (r *results) of(contestant string, m measure) (values []float64) {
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
			median, least, most := quantile(values, 0.5), slices.Min(values), slices.Max(values)
			if name != milepost && len(ours) > 0 {
				ratio = threeDigits(quantile(ours, 0.5) / median)
				fmt.Fprintf(&ratios, "ratio %s/%s %s\n", name, m.name, ratio)
			}
			fmt.Fprintf(table, "%s\t%s\t%s\t%s\t%s\t%.0f%%\t%s\n",
				label, name, threeDigits(median), threeDigits(least), threeDigits(most), 100*(most-least)/median, ratio)
			label = ""
		}
	}
	_ = table.Flush()
	fmt.Fprint(w, "\n", ratios.String())
}

// threeDigits rounds to three significant digits, with no exponent.
func threeDigits(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

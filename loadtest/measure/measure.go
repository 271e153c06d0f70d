// Package measure is what the benchmarks share: a process's use of the machine,
// as Linux's /proc shows it, and summaries of rounds.
package measure

import (
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
)

// proc returns what follows a marker in one of a process's files.
func proc(pid int, file, marker string) (string, error) {
	text, err := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, file))
	_, after, _ := strings.Cut(string(text), marker)
	return after, err
}

// CPU returns the time that a process has spent, in user and kernel mode.
func CPU(pid int) (time.Duration, error) {
	stat, err := proc(pid, "stat", ") ")
	if err != nil {
		return 0, err
	}
	const ticksPerSecond, skipped = 100, 11
	var user, system int64
	_, err = fmt.Sscan(strings.SplitN(stat, " ", skipped+1)[skipped], &user, &system)
	return time.Duration(user+system) * time.Second / ticksPerSecond, err
}

// ResetPeak starts PeakMiB again from what is resident now.
func ResetPeak(pid int) error {
	return os.WriteFile(fmt.Sprintf("/proc/%d/clear_refs", pid), []byte("5"), 0)
}

// PeakMiB returns the most memory that a process has had resident.
func PeakMiB(pid int) (float64, error) {
	var kib float64
	status, err := proc(pid, "status", "VmHWM:")
	if err == nil {
		_, err = fmt.Sscan(status, &kib)
	}
	return kib / 1024, err
}

// Quantile interpolates between the nearest values.
func Quantile(values []float64, q float64) float64 {
	sorted, at := slices.Sorted(slices.Values(values)), q*float64(len(values)-1)
	below := int(at)
	return sorted[below] + (at-float64(below))*(sorted[min(below+1, len(sorted)-1)]-sorted[below])
}

// ThreeDigits rounds to three significant digits, with no exponent.
func ThreeDigits(v float64) string {
	rounded, _ := strconv.ParseFloat(strconv.FormatFloat(v, 'g', 3, 64), 64)
	return strconv.FormatFloat(rounded, 'f', -1, 64)
}

// Rounds takes a measure n times, and prints its median and range.
func Rounds(n int, name, unit string, take func() (float64, error)) error {
	values := make([]float64, n)
	for i := range values {
		var err error
		if values[i], err = take(); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		}
	}
	fmt.Printf("  %-52s %9s %-9s (%s to %s)\n", name, ThreeDigits(Quantile(values, 0.5)), unit,
		ThreeDigits(slices.Min(values)), ThreeDigits(slices.Max(values)))
	return nil
}

// Package chaos runs Milepost under the simulator through seeded faults, and
// has the auditor judge what came out. It runs on Linux, by make chaos.
package chaos

package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"milepost/internal/servers"
)

const (
	milepost     = "milepost"
	kafkaStreams = "kafka-streams"
	goka         = "goka"
	fetchOnly    = "fetch-only"
)

// build compiles the chosen contestants.
func (b *bench) build(ctx context.Context) error {
	root, err := exec.CommandContext(ctx, "go", "list", "-m", "-f", "{{.Dir}}", "milepost").Output()
	if err != nil {
		return fmt.Errorf("finding the checkout: %w", err)
	}
	b.peers = filepath.Join(strings.TrimSpace(string(root)), "loadtest", "peers")
	for _, name := range b.Contestants {
		var build *exec.Cmd
		switch {
		case name == kafkaStreams:
			build = exec.CommandContext(ctx, "mvn", "--batch-mode", "--quiet", "package")
		case name != milepost:
			build = exec.CommandContext(ctx, "go", "build", "-o", filepath.Join(b.dir, name))
		case b.Binary == "":
			if b.Binary, err = servers.BuildMilepost(ctx, b.dir); err != nil {
				return err
			}
		}
		if build == nil {
			continue
		}
		build.Dir, build.Env = filepath.Join(b.peers, name), append(os.Environ(), "CGO_ENABLED=0")
		if out, err := build.CombinedOutput(); err != nil {
			return fmt.Errorf("building %s: %w\n%s", name, err, out)
		}
	}
	return nil
}

// command returns the command line of a run.
func (b *bench) command(r *run) (program, flags []string, err error) {
	data, partitions := "--data="+r.dir, "--partitions="+strconv.Itoa(partitions)
	consumer := []string{"--kafka=" + b.broker, "--group=" + r.group, "--input=" + r.input.topic()}
	job := slices.Concat(consumer, []string{data, "--events=" + r.input.events(), "--compression=" + b.Compression})
	switch r.name {
	case kafkaStreams:
		return b.java(r.tuning), append(job, r.tuning.flags()...), nil
	case goka:
		return []string{filepath.Join(b.dir, goka)}, append(job, partitions), nil
	case fetchOnly:
		return []string{filepath.Join(b.dir, fetchOnly)}, consumer, nil
	}
	http, err := servers.FreeAddr()
	return []string{b.Binary, "serve"}, append([]string{
		data, partitions, "--http=" + http, "--kafka=" + b.broker, "--roles=processor", "--no-effects",
		"--topic-prefix=" + r.input.prefix, "--kafka-compression=" + b.Compression,
	}, b.MilepostFlag...), err
}

// java returns the command that starts Kafka Streams. The first run, which is
// the rehearsal, leaves an archive of its classes for the others to start from.
func (b *bench) java(t tuning) []string {
	target, classes := filepath.Join(b.peers, kafkaStreams, "target"), filepath.Join(b.dir, "classes.jsa")
	archive := "-XX:SharedArchiveFile=" + classes
	if _, err := os.Stat(classes); err != nil {
		archive = "-XX:ArchiveClassesAtExit=" + classes
	}
	return slices.Concat([]string{
		"java", archive, "-XX:+Use" + t["gc"] + "GC", "-Xms" + t["heap-mb"] + "m", "-Xmx" + t["heap-mb"] + "m",
		"-XX:NewRatio=" + t["old-to-young"], "-XX:+ExitOnOutOfMemoryError", "-XX:-UsePerfData", "-XX:+UseTransparentHugePages",
		"-XX:TrimNativeHeapInterval=2000", // gives back what the JIT and earlier runs have freed
		"-Djava.library.path=" + filepath.Join(target, "lib"), "-Djava.io.tmpdir=" + b.dir,
		"-Dorg.slf4j.simpleLogger.defaultLogLevel=warn",
	}, b.JavaFlag, []string{"-jar", filepath.Join(target, "peer.jar")})
}

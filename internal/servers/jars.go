package servers

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"time"
)

const copyDependencies = "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:copy-dependencies"

// jars returns a directory of the jars that pom depends on, and runs Maven if
// the cache does not have it yet.
func jars(ctx context.Context, server string, pom []byte) (string, error) {
	if _, err := exec.LookPath("java"); err != nil {
		return "", fmt.Errorf("install Java 17: %w", err)
	}
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	cache = filepath.Join(cache, "milepost")
	sum := sha256.Sum256(pom)
	lib := filepath.Join(cache, fmt.Sprintf("%s-%x", server, sum[:8]))
	if exists(lib) {
		return lib, nil
	}

	// One lock for all servers, since Maven's own repository has none.
	if err := os.MkdirAll(cache, 0o755); err != nil {
		return "", err
	}
	held, err := lock(ctx, filepath.Join(cache, "maven.lock"))
	if err != nil {
		return "", fmt.Errorf("wait for another run of Maven: %w", err)
	}
	defer held.Close()
	if exists(lib) {
		return lib, nil
	}
	return lib, resolve(ctx, pom, lib)
}

// resolve creates lib by renaming, so that an interrupted download cannot pass
// for a whole one.
func resolve(ctx context.Context, pom []byte, lib string) error {
	if _, err := exec.LookPath("mvn"); err != nil {
		return fmt.Errorf("install Maven: %w", err)
	}
	work := lib + ".partial"
	if err := errors.Join(os.RemoveAll(work), os.Mkdir(work, 0o755)); err != nil {
		return err
	}
	defer os.RemoveAll(work)
	if err := os.WriteFile(filepath.Join(work, "pom.xml"), pom, 0o644); err != nil {
		return err
	}
	err := run(ctx, work, "mvn", "--batch-mode", "--quiet", copyDependencies,
		"-DincludeScope=runtime", "-DoutputDirectory=lib")
	if err != nil {
		return fmt.Errorf("resolve jars: %w", err)
	}
	return os.Rename(filepath.Join(work, "lib"), lib)
}

// lock takes a lock on path that lasts until the returned file is closed.
func lock(ctx context.Context, path string) (*os.File, error) {
	f, err := os.Create(path)
	if err != nil {
		return nil, err
	}
	err = poll(ctx, time.Second, func() error {
		return syscall.Flock(int(f.Fd()), syscall.LOCK_EX|syscall.LOCK_NB)
	})
	if err != nil {
		f.Close()
		return nil, err
	}
	return f, nil
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

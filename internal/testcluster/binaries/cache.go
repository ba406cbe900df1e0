package binaries

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/gofrs/flock"
)

// An entry is a folder in the cache, and the way to fill it.
type entry struct {
	// key names the folder. It changes whenever the content would.
	key string
	// notice tells the user what the wait is for.
	notice string
	// fill creates prefix, with the programs in prefix/bin.
	fill func(ctx context.Context, prefix string) error
}

func (e entry) dir() (string, error) {
	cache, err := os.UserCacheDir()
	if err != nil {
		return "", err
	}
	return filepath.Join(cache, "fitout", e.key), nil
}

func (e entry) cached() bool {
	dir, err := e.dir()
	if err != nil {
		return false
	}
	_, err = os.Stat(dir)
	return err == nil
}

// ensure returns the folder of the entry's programs, and installs them if no
// one has. Test packages run side by side, so the first takes a lock and the
// rest wait for it.
func (e entry) ensure(ctx context.Context, log io.Writer) (_ string, err error) {
	dir, err := e.dir()
	if err != nil {
		return "", err
	}
	bin := filepath.Join(dir, "bin")
	if e.cached() {
		return bin, nil
	}

	logf(log, "%s", e.notice)
	start := time.Now()
	if err := os.MkdirAll(filepath.Dir(dir), 0o755); err != nil {
		return "", err
	}
	lock := flock.New(dir + ".lock")
	if _, err := lock.TryLockContext(ctx, 100*time.Millisecond); err != nil {
		return "", fmt.Errorf("lock %s: %w", lock.Path(), err)
	}
	defer func() { err = errors.Join(err, lock.Unlock()) }()
	if !e.cached() {
		if err := e.install(ctx, dir); err != nil {
			return "", fmt.Errorf("install %s: %w", e.key, err)
		}
	}
	logf(log, "That took %s. It is kept in %s.", time.Since(start).Round(time.Second), dir)
	return bin, nil
}

// install fills a folder beside dir and renames it, so that dir exists only
// when it is whole.
func (e entry) install(ctx context.Context, dir string) error {
	partial := dir + ".partial"
	if err := os.RemoveAll(partial); err != nil {
		return err
	}
	if err := e.fill(ctx, partial); err != nil {
		return errors.Join(err, os.RemoveAll(partial))
	}
	return os.Rename(partial, dir)
}

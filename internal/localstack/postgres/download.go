package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"time"

	embedded "github.com/fergusstrange/embedded-postgres"
)

const (
	newestMajor = 18

	// systemCache serves root, whose own cache a borrowed account cannot reach.
	// PostgreSQL finds its files by its real path, so account.hand is no help.
	systemCache = "/var/cache/heddle-postgres"

	downloadWithin = 15 * time.Minute
)

var releases = map[int]embedded.PostgresVersion{
	15: embedded.V15, 16: embedded.V16, 17: embedded.V17, 18: embedded.V18,
}

// downloaded gives programs from the cache, filling it first if need be.
func (s *Server) downloaded(ctx context.Context, major int) (programs, error) {
	cache, err := s.cacheDir(ctx)
	if err != nil {
		return programs{}, fmt.Errorf("there is nowhere to keep a download: %w", err)
	}
	home := func(major int) string {
		return filepath.Join(cache, fmt.Sprintf("%d-%s-%s", major, runtime.GOOS, runtime.GOARCH))
	}
	// Any release that is already here is better than a new download.
	for cached := newestMajor; cached >= oldestMajor; cached-- {
		if found, err := s.account.inspect(ctx, filepath.Join(home(cached), "bin")); err == nil && found.suit(major) {
			return found, nil
		}
	}

	wanted := cmp.Or(major, newestMajor)
	if _, err := os.Stat(home(wanted)); err != nil {
		release, ok := releases[wanted]
		switch {
		case !ok:
			return programs{}, fmt.Errorf("there is no download of version %d", wanted)
		case s.cfg.Offline:
			return programs{}, errors.New("downloads are turned off")
		}
		s.cfg.notify("downloading PostgreSQL %s to %s", release, cache)
		if err := download(ctx, s.cfg.Mirror, release, home(wanted)); err != nil {
			return programs{}, fmt.Errorf("the download failed: %w", err)
		}
	}
	found, err := s.account.inspect(ctx, filepath.Join(home(wanted), "bin"))
	if err == nil && !found.suit(major) {
		err = fmt.Errorf("the download in %s has version %d", home(wanted), found.major)
	}
	return found, err
}

func (s *Server) cacheDir(ctx context.Context) (string, error) {
	var err error
	dir := s.cfg.CacheDir
	if dir == "" {
		if dir, err = os.UserCacheDir(); err != nil {
			return "", err
		}
		dir = filepath.Join(dir, "heddle", "postgres")
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if s.account.reaches(ctx, dir) {
		return dir, nil
	}
	dir = cmp.Or(s.cfg.systemCache, systemCache)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755) // whatever the umask
}

// download puts a release in home, whole or not at all. The library cannot be
// interrupted, so when ctx ends it is left to finish by itself.
func download(ctx context.Context, mirror string, release embedded.PostgresVersion, home string) error {
	scratch, err := os.MkdirTemp(filepath.Dir(home), "download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	ctx, cancel := context.WithTimeoutCause(ctx, downloadWithin, fmt.Errorf("not done after %s", downloadWithin))
	defer cancel()
	done := make(chan error, 1)
	go func() {
		defer os.RemoveAll(scratch)
		done <- unpack(mirror, release, scratch, home)
	}()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// unpack has the library fetch, verify and unpack a release, and nothing more.
//
// Its only entry point goes on to wipe a data folder and run a server, which
// fails for root. So it is given a data path that ends in a dot, which
// os.RemoveAll refuses, and always stops there. It makes its runtime folder
// just before that step, which tells this stop from a failure.
func unpack(mirror string, release embedded.PostgresVersion, scratch, home string) error {
	unpacked, marker := filepath.Join(scratch, "unpacked"), filepath.Join(scratch, "runtime")
	cfg := embedded.DefaultConfig().Version(release).Port(0).Logger(io.Discard).
		CachePath(scratch).BinariesPath(unpacked).RuntimePath(marker).DataPath(marker + "/.")
	if mirror != "" {
		cfg = cfg.BinaryRepositoryURL(strings.TrimRight(mirror, "/"))
	}
	stopped := embedded.NewDatabase(cfg).Start()
	if _, err := os.Stat(marker); err != nil {
		return cmp.Or(stopped, err)
	}
	if len(serverFolders([]string{filepath.Join(unpacked, "bin")})) == 0 {
		return errors.New("the archive has no bin/postgres and bin/initdb")
	}
	if err := makeReadable(unpacked); err != nil {
		return err
	}
	if err := os.Rename(unpacked, home); !errors.Is(err, fs.ErrExist) { // another process was quicker
		return err
	}
	return nil
}

// makeReadable lets a borrowed account read and run a tree, whatever the umask.
func makeReadable(dir string) error {
	return filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
		switch {
		case err != nil || info.Mode().Type() == fs.ModeSymlink:
			return err
		case info.Mode()&0o100 != 0:
			return os.Chmod(path, 0o755)
		default:
			return os.Chmod(path, 0o644)
		}
	})
}

package postgres

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"time"
)

const (
	newestMajor = 18

	// systemCache is used by root, whose own cache an unprivileged account cannot reach.
	// PostgreSQL finds its files by its real path, so account.passDir does not help.
	systemCache = "/var/cache/heddle-postgres"

	downloadTimeout = 15 * time.Minute
)

// releases names the release that is downloaded for each major version.
var releases = map[int]string{15: "15.13.0", 16: "16.9.0", 17: "17.5.0", 18: "18.3.0"}

// cachedPrograms returns programs from the cache, and downloads them first if it has none that suit.
func (s *Server) cachedPrograms(ctx context.Context, major int) (programs, error) {
	cache, err := s.cacheDir(ctx)
	if err != nil {
		return programs{}, fmt.Errorf("there is nowhere to keep a download: %w", err)
	}
	home := func(major int) string {
		return filepath.Join(cache, fmt.Sprintf("%d-%s-%s", major, runtime.GOOS, runtime.GOARCH))
	}
	// Any release that is already here is better than a new download.
	for cached := newestMajor; cached >= oldestMajor; cached-- {
		if found, err := s.account.inspect(ctx, filepath.Join(home(cached), "bin")); err == nil && found.canServe(major) {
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
	if err == nil && !found.canServe(major) {
		err = fmt.Errorf("the download in %s has version %d", home(wanted), found.major)
	}
	return found, err
}

func (s *Server) cacheDir(ctx context.Context) (string, error) {
	var err error
	dir := s.cfg.CacheDir
	if dir == "" {
		dir, err = os.UserCacheDir()
		if err != nil {
			return "", err
		}
		dir = filepath.Join(dir, "heddle", "postgres")
	}
	dir, err = filepath.Abs(dir)
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	if s.account.canReach(ctx, dir) {
		return dir, nil
	}
	dir = cmp.Or(s.cfg.systemCache, systemCache)
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o755) // The umask may have made it private.
}

// download puts a release in home, whole or not at all.
func download(ctx context.Context, mirror, release, home string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, downloadTimeout, fmt.Errorf("not done after %s", downloadTimeout))
	defer cancel()
	scratch, err := os.MkdirTemp(filepath.Dir(home), "download-")
	if err != nil {
		return err
	}
	defer os.RemoveAll(scratch)

	jar, err := fetchJar(ctx, mirror, release)
	if err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	if err := unpackJar(ctx, jar, scratch); err != nil {
		return fmt.Errorf("unable to extract postgres archive: %w", err)
	}
	if len(serverFolders([]string{filepath.Join(scratch, "bin")})) == 0 {
		return errors.New("the archive has no bin/postgres and bin/initdb")
	}
	if err := makeReadable(scratch); err != nil {
		return err
	}
	err = os.Rename(scratch, home)
	if errors.Is(err, fs.ErrExist) {
		return nil // Another process finished the same download first.
	}
	return err
}

// makeReadable lets an unprivileged account read and run a tree, whatever the umask.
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

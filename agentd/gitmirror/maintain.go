package gitmirror

import (
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"time"
)

const (
	// maintenanceStamp is a file in a mirror, whose time is that of the last maintenance.
	maintenanceStamp    = "heddle-maintained"
	maintenanceInterval = 10 * time.Minute
	maintenanceTimeout  = time.Hour
	// retention is how long a host keeps work that it never published, and a mirror that it does not use.
	retention = 30 * 24 * time.Hour
)

// maintainIfDue starts a mirror's maintenance in the background, since repacking a large one takes minutes.
func (m *Mirrors) maintainIfDue(r *mirror) {
	stamp, now := filepath.Join(r.dir, maintenanceStamp), time.Now()
	info, err := os.Stat(stamp)
	if err != nil || now.Sub(info.ModTime()) < maintenanceInterval || !r.maintaining.CompareAndSwap(false, true) {
		return
	}
	go func() {
		defer r.maintaining.Store(false)
		ctx, cancel := context.WithTimeout(context.Background(), maintenanceTimeout)
		defer cancel()
		if err := errors.Join(os.Chtimes(stamp, now, now), r.maintain(ctx, now), m.removeUnused(now)); err != nil {
			slog.Warn("could not tidy a git mirror", "mirror", r.dir, "error", err)
		}
	}()
}

// maintain drops the work that has expired, and collects garbage. Other commands may run meanwhile: a checkout has
// its own objects, a ref holds what its Save will need, and git keeps all that is recent.
func (r *mirror) maintain(ctx context.Context, now time.Time) error {
	out, err := r.git.run(ctx, "", "for-each-ref", "--format=%(committerdate:unix) %(refname)", startRefs, savedRefs, refusedRefs)
	if err != nil {
		return err
	}
	expired := map[string]string{}
	for line := range strings.Lines(out) {
		date, ref, _ := strings.Cut(strings.TrimSpace(line), " ")
		if made, err := strconv.ParseInt(date, 10, 64); err == nil && now.Sub(time.Unix(made, 0)) > retention {
			expired[ref] = ""
		}
	}
	if err := r.setRefs(ctx, expired); err != nil {
		return err
	}
	// Only a full collection writes a bitmap, which spares each checkout a walk of the whole history.
	bitmaps, _ := fs.Glob(os.DirFS(r.dir), "objects/pack/*.bitmap") // The pattern is valid.
	args := []string{"gc", "--quiet"}
	if len(expired) == 0 && len(bitmaps) > 0 {
		args = append(args, "--auto")
	}
	_, err = r.git.run(ctx, "", args...)
	return err
}

// removeUnused removes the mirrors that this process has not used, and that no other had used for a long time.
func (m *Mirrors) removeUnused(now time.Time) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	entries, err := os.ReadDir(m.dir)
	for _, entry := range entries {
		dir := filepath.Join(m.dir, entry.Name())
		stamp, statErr := os.Stat(filepath.Join(dir, maintenanceStamp))
		if statErr != nil || m.byDir[dir] != nil || now.Sub(stamp.ModTime()) < retention {
			continue
		}
		// The rename keeps a kill from leaving half a mirror under a name that is used.
		trash := filepath.Join(m.dir, "removed")
		if dir != trash {
			err = errors.Join(err, os.RemoveAll(trash), os.Rename(dir, trash))
		}
		err = errors.Join(err, os.RemoveAll(trash))
	}
	return err
}

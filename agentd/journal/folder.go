// Package journal owns the state folder: its lock, the host's identity, and a
// record of each peer that outlives the process and a loss of power. It decides
// nothing, and knows nothing of how peers are run or reported.
package journal

import (
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"sync"

	"github.com/gofrs/flock"
	"github.com/google/renameio/v2"
)

// Version is the newest format of a state folder. Format 2 adds checkouts, coders and output files, which an agentd of
// format 1 would throw away. A folder stays at format 1 until its first of those, so that a host that has had none can
// be rolled back.
const (
	Version      = 2
	firstVersion = 1
)

const identityFile = "agent.json"

// ErrLocked means that another process has the folder open.
var ErrLocked = errors.New("another agentd is using the state folder")

// ErrDamaged means that a file does not hold what Write stores.
var ErrDamaged = errors.New("damaged")

// Folder is an open state folder.
type Folder struct {
	// HostID is random, and lasts as long as the folder.
	HostID string
	dir    string
	lock   *flock.Flock

	mu      sync.Mutex
	version int
}

type identity struct {
	Version int    `json:"version"`
	HostID  string `json:"hostId"`
}

// Open locks the folder, making it if need be.
func Open(dir string) (*Folder, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	f := &Folder{dir: dir, lock: flock.New(filepath.Join(dir, "lock"))}
	switch locked, err := f.lock.TryLock(); {
	case err != nil:
		return nil, err
	case !locked:
		return nil, ErrLocked
	}
	if err := f.identify(); err != nil {
		return nil, errors.Join(err, f.Close())
	}
	return f, nil
}

func (f *Folder) identify() error {
	path := filepath.Join(f.dir, identityFile)
	var id identity
	err := Read(path, &id)
	if errors.Is(err, fs.ErrNotExist) {
		id = identity{Version: firstVersion, HostID: rand.Text()}
		err = Write(path, id)
	}
	switch {
	case id.Version > Version:
		return fmt.Errorf("%s is of journal format %d, and this agentd reads only up to format %d: run a newer agentd", path, id.Version, Version)
	case err == nil && id.HostID == "":
		return fmt.Errorf("%s has no hostId", path)
	}
	f.HostID, f.version = id.HostID, id.Version
	return err
}

// upgrade marks the folder as being of the newest format.
func (f *Folder) upgrade() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	if f.version == Version {
		return nil
	}
	if err := Write(filepath.Join(f.dir, identityFile), identity{Version: Version, HostID: f.HostID}); err != nil {
		return err
	}
	f.version = Version
	return nil
}

// probeSize is about what a peer needs in order to start.
const probeSize = 32 << 10

// Check returns nil if the folder can be written now.
func (f *Folder) Check() error {
	path := filepath.Join(f.dir, "probe")
	defer os.Remove(path)
	err := makeDir(f.dir)
	if err == nil {
		err = os.WriteFile(path, make([]byte, probeSize), 0o600)
	}
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		return fmt.Errorf("the state folder %s cannot be written: %w", f.dir, failed.Err)
	}
	return err
}

// Close lets another process open the folder.
func (f *Folder) Close() error { return f.lock.Close() }

// Write stores a value as JSON, atomically and durably: a crash leaves either the old file or the new one, and after
// Write has returned, the new one.
func Write(path string, value any) error {
	text, err := json.Marshal(value)
	if err != nil {
		return err
	}
	dir := filepath.Dir(path)
	if err := renameio.WriteFile(path, text, 0o600, renameio.WithTempDir(dir)); err != nil {
		return err
	}
	return syncDir(dir)
}

// Read loads what Write stored.
func Read(path string, value any) error {
	text, err := os.ReadFile(path)
	if err != nil {
		return err
	}
	if err := json.Unmarshal(text, value); err != nil {
		return fmt.Errorf("%s is %w: %w", path, ErrDamaged, err)
	}
	return nil
}

func syncDir(path string) error {
	dir, err := os.Open(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

// makeDir is a durable os.MkdirAll.
func makeDir(path string) error {
	if _, err := os.Stat(path); err == nil {
		return nil
	}
	parent := filepath.Dir(path)
	if err := makeDir(parent); err != nil {
		return err
	}
	if err := os.MkdirAll(path, 0o700); err != nil {
		return err
	}
	return syncDir(parent)
}

// RemoveTree also removes folders that a worker made read-only, as Go's module cache is.
func RemoveTree(root string) error {
	if os.RemoveAll(root) == nil {
		return nil
	}
	_ = filepath.WalkDir(root, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.IsDir() {
			_ = os.Chmod(path, 0o700) // the removal below reports what matters
		}
		return nil
	})
	return os.RemoveAll(root)
}

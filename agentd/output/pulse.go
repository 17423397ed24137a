package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const pulseFile = "printed"

// Pulse notes, in one peer's folder, when the peer last printed anything, even what never reaches its spool.
type Pulse string

func (p Pulse) path() string { return filepath.Join(string(p), pulseFile) }

// Write notes that there was output, and discards it. It only sets the time of a file, which works on a full disk too.
func (p Pulse) Write(output []byte) (int, error) {
	if len(output) > 0 && errors.Is(os.Chtimes(p.path(), time.Time{}, time.Now()), fs.ErrNotExist) {
		_ = os.WriteFile(p.path(), nil, 0o600) // the next output tries again
	}
	return len(output), nil
}

// Mark returns a value that changes with each Write. It is empty before the first.
func (p Pulse) Mark() string {
	info, err := os.Stat(p.path())
	if err != nil {
		return ""
	}
	return info.ModTime().UTC().Format(time.RFC3339Nano)
}

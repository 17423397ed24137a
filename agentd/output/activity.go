package output

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"time"
)

const activityFile = "printed"

// Activity notes, in one peer's folder, when the peer last printed anything, even what never reaches its spool.
type Activity string

func (a Activity) path() string { return filepath.Join(string(a), activityFile) }

// Write notes that there was output, and discards it. It only sets the time of a file, which works on a full disk too.
func (a Activity) Write(output []byte) (int, error) {
	if len(output) > 0 && errors.Is(os.Chtimes(a.path(), time.Time{}, time.Now()), fs.ErrNotExist) {
		_ = os.WriteFile(a.path(), nil, 0o600) // the next output tries again
	}
	return len(output), nil
}

// Mark returns a value that changes with each Write. It is empty before the first.
func (a Activity) Mark() string {
	info, err := os.Stat(a.path())
	if err != nil {
		return ""
	}
	return info.ModTime().UTC().Format(time.RFC3339Nano)
}

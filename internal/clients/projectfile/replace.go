package projectfile

import (
	"fmt"
	"io"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"
)

// Replace atomically replaces the content of the file at path, keeping its mode and any symbolic link to it. lastCheck,
// if not nil, runs once the content is safely on disk and just before the rename, and an error from it cancels the
// replacement.
func Replace(path string, content io.Reader, lastCheck func() error) error {
	if _, err := os.Lstat(path); err == nil {
		path, err = filepath.EvalSymlinks(path)
		if err != nil {
			return err
		}
	} else if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return err
	}
	if info, err := os.Stat(path); err == nil && !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file, so it cannot be replaced", Display(path))
	}
	pending, err := renameio.NewPendingFile(path,
		renameio.WithTempDir(filepath.Dir(path)), renameio.WithPermissions(0o666), renameio.WithExistingPermissions())
	if err != nil {
		return err
	}
	defer pending.Cleanup() //nolint:errcheck // it fails only where the write already has
	if _, err := io.Copy(pending, content); err != nil {
		return err
	}
	if lastCheck != nil {
		if err := pending.Sync(); err != nil {
			return err
		}
		if err := lastCheck(); err != nil {
			return err
		}
	}
	return pending.CloseAtomicallyReplace()
}

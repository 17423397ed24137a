package testkit

import (
	"errors"
	"os"
	"path/filepath"
	"strings"

	"github.com/gofrs/flock"
)

// Common returns a folder that fill has filled, once for all packages of one `go test`.
// It lies in that command's work folder, and goes with it. A test binary that runs by
// itself gets one of its own, under alone.
func Common(name, alone string, fill func(dir string) error) (string, error) {
	binary, err := os.Executable()
	if err != nil {
		return "", err
	}
	parent := filepath.Dir(filepath.Dir(binary))
	if !strings.HasPrefix(filepath.Base(parent), "go-build") || filepath.Ext(binary) != ".test" {
		parent = alone
	}
	dir := filepath.Join(parent, "heddle-"+name)
	lock := flock.New(dir + ".lock")
	if err := lock.Lock(); err != nil {
		return "", err
	}
	defer lock.Close()
	if _, err := os.Stat(dir); err == nil {
		return dir, nil
	}
	stage := dir + ".new"
	if err := errors.Join(os.RemoveAll(stage), os.Mkdir(stage, 0o755)); err != nil {
		return "", err
	}
	if err := fill(stage); err != nil {
		return "", err
	}
	return dir, os.Rename(stage, dir)
}

package projectfile

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
)

// Nearest looks for a relative path from the working folder and then from each one above it.
func Nearest(name string) (path string, found bool) {
	dir, err := os.Getwd()
	for ; err == nil; dir = filepath.Dir(dir) {
		if path = filepath.Join(dir, name); exists(path) {
			return path, true
		}
		if dir == filepath.Dir(dir) {
			break
		}
	}
	return "", false
}

// FindIssues returns the bd file beside the nearest heddle.yaml, else the nearest one, else one here.
func FindIssues() string {
	if path, found := Nearest(Name); found {
		return filepath.Join(filepath.Dir(path), IssuesName)
	}
	if path, found := Nearest(IssuesName); found {
		return path
	}
	return IssuesName
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Display returns a path for a message: from the working folder, if that is shorter.
func Display(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && len(relative) < len(path) {
			return relative
		}
	}
	return path
}

// ResolvePaths returns the worker with its relative paths on the host taken
// from dir: a container's mount sources, and a host process's folder and program.
//
// A process without a workdir starts in an empty folder, where the script in
// [sh, ./work.sh] cannot be. So its arguments that start with ./ or ../, and
// name something in dir, are resolved too.
func ResolvePaths(w client.Worker, dir string) client.Worker {
	resolve := func(path string) string {
		if path == "" || filepath.IsAbs(path) {
			return path
		}
		return filepath.Join(dir, path)
	}
	w.Mounts, w.Command = slices.Clone(w.Mounts), slices.Clone(w.Command)
	for i := range w.Mounts {
		w.Mounts[i].Source = resolve(w.Mounts[i].Source)
	}
	if w.Image != "" {
		return w
	}
	w.Workdir = resolve(w.Workdir)
	for i, word := range w.Command {
		dotted := strings.HasPrefix(word, "./") || strings.HasPrefix(word, "../")
		if i == 0 && strings.Contains(word, "/") || dotted && w.Workdir == "" && exists(resolve(word)) {
			w.Command[i] = resolve(word)
		}
	}
	return w
}

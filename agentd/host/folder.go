package host

import (
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
)

// Folder is a folder that a peer is given before its start, and that can be taken out after its end.
type Folder struct {
	// Dir is where the agent keeps it. A host process works in it, and a container in a copy.
	Dir string
	// Path is where the worker finds it. For a host process, that is Dir.
	Path string
	// Merged adds the folder to what a container has at its path. Otherwise the container has nothing else there.
	Merged bool
}

// The names of a peer's input folder and output folder, in its runtime's FilesDir.
const (
	InputFolder  = "input"
	OutputFolder = "output"
)

// InFolder reports whether a path, as the worker sees it, is at or under one of its folders.
func (s Spec) InFolder(name string) bool {
	return slices.ContainsFunc(s.Folders, func(f Folder) bool { return strings.HasPrefix(name+"/", f.Path+"/") })
}

// IsFolderProgram reports whether a program is named by a path from a workdir that is in one of the worker's folders.
func (s Spec) IsFolderProgram(program string) bool {
	return strings.Contains(program, "/") && !filepath.IsAbs(program) && s.InFolder(s.Worker.Workdir)
}

// Selection says what a runtime takes out of a folder, if it has to copy.
type Selection struct {
	// Keep is asked about each entry, by its path in the folder. It is not asked about those below one that it refused.
	Keep func(name string, isDir bool) (bool, error)
	// Limit bounds the entries that are kept.
	Limit Size
	// Special, if it is set, is told of each device and pipe, since those are not copied.
	Special func(name string)
}

// ErrNotFolder means that the worker put a link or a file in a folder's place.
var ErrNotFolder = errors.New("it was replaced with a link or a file")

// ErrTooLarge means that a folder holds more than a Selection's limit.
var ErrTooLarge = errors.New("it is too large to take out")

// Size measures the content of a folder.
type Size struct {
	Entries int64 `json:"entries"`
	Bytes   int64 `json:"bytes"`
}

// Measure returns the size of the entries under dir that keep accepts.
func Measure(dir string, keep func(name string, isDir bool) (bool, error)) (Size, error) {
	var size Size
	err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err != nil || name == dir {
			return err
		}
		switch kept, err := keep(strings.TrimPrefix(name, dir+"/"), entry.IsDir()); {
		case err == nil && !kept && entry.IsDir():
			return fs.SkipDir
		case err != nil || !kept:
			return err
		}
		info, err := entry.Info()
		if err != nil {
			return err
		}
		size.Entries++
		if info.Mode().IsRegular() {
			size.Bytes += info.Size()
		}
		return nil
	})
	return size, err
}

// The exit codes that a shell gives for a program that it cannot run.
const (
	ExitCannotRun = 126
	ExitNotFound  = 127
)

// ExitError means that the content of a worker's folder keeps it from starting. That would be so on any host, so it
// counts as the worker's own exit.
type ExitError struct {
	Code    int
	Message string
}

func (e *ExitError) Error() string { return e.Message }

// CannotRun returns the error for a program in a worker's folder.
func CannotRun(program string, cause error) *ExitError {
	code := ExitCannotRun
	if errors.Is(cause, fs.ErrNotExist) {
		code = ExitNotFound
	}
	return &ExitError{Code: code, Message: fmt.Sprintf("cannot run %q: %s", program, cause)}
}

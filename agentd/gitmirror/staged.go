package gitmirror

import (
	"context"
	"errors"
	"os"
	"path/filepath"
)

// indexPath is the only file of a worker's repository that Save and Filter read.
const indexPath = ".git/index"

// maxIndexBytes is enough for about half a million paths.
const maxIndexBytes = 64 << 20

// staged holds the paths in a worker's index. They are saved even if they are ignored, as after `git add --force`.
type staged struct {
	files map[string]entry
	dirs  map[string]bool
}

func (s staged) has(name string, isDir bool) bool {
	if isDir {
		return s.dirs[name]
	}
	_, found := s.files[name]
	return found
}

// readStaged has the mirror's git read a copy, made in scratch, of the index under root. An index that is absent, too
// large or unreadable has no paths.
func (g git) readStaged(ctx context.Context, root *os.Root, scratch string) (staged, error) {
	index, found := findIndex(root)
	if !found {
		return staged{}, nil
	}
	copied, err := os.Create(filepath.Join(scratch, "staged"))
	if err != nil {
		return staged{}, err
	}
	switch err := errors.Join(index.content(root, copied), copied.Close()); {
	case errors.Is(err, errUnreadable):
		return staged{}, nil
	case err != nil:
		return staged{}, err
	}
	out, err := g.with("GIT_INDEX_FILE="+copied.Name()).run(ctx, "", "ls-files", "-z", "--sparse")
	if _, unreadable := errors.AsType[*commandError](err); unreadable {
		return staged{}, nil
	}
	files := map[string]entry{}
	for _, name := range splitZ(out) {
		// A damaged index may hold any name.
		if filepath.IsLocal(name) {
			files[name] = entry{}
		}
	}
	return staged{files: files, dirs: parentDirs(files)}, err
}

// findIndex returns the worker's index, if that is a regular file of a bounded size and behind no link.
func findIndex(root *os.Root) (workerFile, bool) {
	if folder, err := root.Lstat(filepath.Dir(indexPath)); err != nil || !folder.IsDir() {
		return workerFile{}, false
	}
	info, err := root.Lstat(indexPath)
	return workerFile{path: indexPath, info: info}, err == nil && info.Mode().IsRegular() && info.Size() <= maxIndexBytes
}

// ClassifyGitPath reports whether a path is a .git folder or is in one, and if so whether Save needs it. The caller skips
// what is below a folder that is not needed.
func ClassifyGitPath(name string, isDir bool) (inGitDir, needed bool) {
	switch top := filepath.Dir(indexPath); {
	case name == top:
		return true, isDir
	case filepath.Dir(name) == top:
		return true, name == indexPath && !isDir
	default:
		return filepath.Base(name) == top, false
	}
}

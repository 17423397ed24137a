package gitmirror

import (
	"context"
	"encoding/hex"
	"errors"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"slices"
)

// snapshot turns a worker's folder into a tree in the mirror. Git sees only copies of the files that changed.
type snapshot struct {
	// git has an index of its own, which starts as the files that the worker was given.
	git     git
	scratch string
	start   string
	walker  *walker
}

// newSnapshot lists the worker's files. The snapshot keeps its own under scratch.
func newSnapshot(ctx context.Context, g git, t Tree, root *os.Root, scratch string) (*snapshot, error) {
	s := &snapshot{git: g.with("GIT_INDEX_FILE=" + filepath.Join(scratch, "index")), scratch: scratch, start: t.Start}
	tracked, err := g.list(ctx, t.Start)
	if err != nil {
		return nil, err
	}
	staged, err := g.readStaged(ctx, root, scratch)
	if err != nil {
		return nil, err
	}
	ignores, err := s.folder("ignores")
	if err != nil {
		return nil, err
	}
	defer ignores.Close()
	s.walker = &walker{
		root: root, tracked: tracked, trackedDirs: parentDirs(tracked), staged: staged, uploaded: t.Uploaded,
		ignores: ignores, git: s.git.in(ignores.Name()), unreadable: map[string]bool{},
	}
	if err := s.walker.walk(ctx); err != nil {
		return nil, err
	}
	_, err = s.git.run(ctx, "", "read-tree", t.Start)
	return s, err
}

func (s *snapshot) folder(name string) (*os.Root, error) {
	dir := filepath.Join(s.scratch, name)
	if err := os.Mkdir(dir, 0o700); err != nil {
		return nil, err
	}
	return os.OpenRoot(dir)
}

// deleted returns the tracked files that are gone. A submodule's pointer stays, and so does what could not be read.
func (s *snapshot) deleted() []string {
	present := map[string]bool{}
	for _, file := range s.walker.files {
		present[file.path] = true
	}
	var deleted []string
	for name, was := range s.walker.tracked {
		if was.isBlob() && !present[name] && !s.walker.isUnreadable(name) {
			deleted = append(deleted, name)
		}
	}
	return deleted
}

// changed returns the files that are not as the worker was given them. It goes by their bytes, since a copy out of a
// container changes their times, and it reads no file whose size already shows a change.
func (s *snapshot) changed(ctx context.Context) ([]workerFile, error) {
	var changed []workerFile
	for _, file := range s.walker.files {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		if was := s.walker.tracked[file.path]; was.mode != file.mode() || !s.hasContent(file, was) {
			changed = append(changed, file)
		}
	}
	return s.withoutConverted(ctx, changed)
}

func (s *snapshot) hasContent(file workerFile, blob entry) bool {
	return file.info.Size() == blob.size && s.blobID(s.walker.root, file) == blob.id
}

// blobID returns the id that git gives a file's bytes as they are, or nothing if they cannot be read.
func (s *snapshot) blobID(root *os.Root, file workerFile) string {
	_, newHash := objectFormat(s.start)
	sum := newHash()
	fmt.Fprintf(sum, "blob %d\x00", file.info.Size())
	if file.content(root, sum) != nil {
		return ""
	}
	return hex.EncodeToString(sum.Sum(nil))
}

// withoutConverted leaves out the files that differ from their blobs only because the checkout converted them, as
// `eol=crlf` does. Converting them back does not always give the same blob, so they are checked out again and compared.
func (s *snapshot) withoutConverted(ctx context.Context, changed []workerFile) ([]workerFile, error) {
	var suspects []string
	for _, file := range changed {
		if file.mode() != modeLink && s.walker.tracked[file.path].mode == file.mode() {
			suspects = append(suspects, file.path)
		}
	}
	if len(suspects) == 0 || !s.hasAttributes() {
		return changed, nil
	}
	given, err := s.folder("given")
	if err != nil {
		return nil, err
	}
	defer given.Close()
	if _, err := s.git.in(given.Name()).run(ctx, terminated(suspects, "\x00"), "checkout-index", "--force", "-z", "--stdin"); err != nil {
		return nil, err
	}
	return slices.DeleteFunc(changed, func(file workerFile) bool {
		info, err := given.Lstat(file.path)
		if err != nil || info.Size() != file.info.Size() || s.walker.tracked[file.path].mode != file.mode() {
			return false
		}
		id := s.blobID(given, workerFile{path: file.path, info: info})
		return id != "" && id == s.blobID(s.walker.root, file)
	}), nil
}

func (s *snapshot) hasAttributes() bool {
	for name := range s.walker.tracked {
		if path.Base(name) == ".gitattributes" {
			return true
		}
	}
	return false
}

// write stores the changed files, with the line endings that the tree's attributes ask for, and returns the tree.
func (s *snapshot) write(ctx context.Context, changed []workerFile, deleted []string) (string, error) {
	copies, err := s.folder("changed")
	if err != nil {
		return "", err
	}
	defer copies.Close()
	var copied []string
	for _, file := range changed {
		switch err := copyFile(s.walker.root, copies, file); {
		case errors.Is(err, errUnreadable):
			s.walker.unreadable[file.path] = true
		case err != nil:
			return "", err
		default:
			copied = append(copied, file.path)
		}
	}
	g := s.git.in(copies.Name())
	if len(deleted) > 0 {
		if _, err := g.run(ctx, terminated(deleted, "\x00"), "update-index", "--force-remove", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	if len(copied) > 0 {
		if _, err := g.run(ctx, terminated(copied, "\x00"), "update-index", "--add", "--replace", "-z", "--stdin"); err != nil {
			return "", err
		}
	}
	return g.run(ctx, "", "write-tree")
}

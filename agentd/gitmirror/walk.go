package gitmirror

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"syscall"

	"golang.org/x/sys/unix"

	filerules "github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// workerFile is a file, a link or a folder that a worker left.
type workerFile struct {
	path string
	info fs.FileInfo
}

// mode returns the mode that git gives the file. It is empty for a folder, and for what git cannot store.
func (f workerFile) mode() string {
	switch mode := f.info.Mode(); {
	case mode&fs.ModeSymlink != 0:
		return modeLink
	case !mode.IsRegular():
		return ""
	case mode&0o100 != 0:
		return modeExecutable
	}
	return modeFile
}

// errUnreadable marks a failure to read a worker's file, as opposed to a failure of the host.
var errUnreadable = errors.New("cannot be read")

// content returns what git stores for the file, which for a link is its target. It fails if the file has changed
// since it was listed, so it never reads more than was counted, nor anything but a regular file.
func (f workerFile) content(root *os.Root, to io.Writer) error {
	if f.mode() == modeLink {
		target, err := root.Readlink(f.path)
		if err != nil {
			return errUnreadable
		}
		_, err = io.WriteString(to, target)
		return err
	}
	file, err := root.OpenFile(f.path, os.O_RDONLY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return errUnreadable
	}
	defer file.Close()
	if now, err := file.Stat(); err != nil || !now.Mode().IsRegular() || !os.SameFile(now, f.info) {
		return errUnreadable
	}
	_, err = io.CopyN(to, file, f.info.Size())
	if errors.Is(err, io.EOF) {
		return errUnreadable
	}
	return err
}

// gitFolder matches the names that git takes for its own folder on some file system, and never stores.
var gitFolder = lazyregexp.New(`(?i)^(\.git|git~1)[. ]*$`)

// walker lists the files in a worker's folder that belong in a commit. Git's own walk would read a nested
// repository's configuration, and wait for ever on a FIFO named .gitignore.
type walker struct {
	root *os.Root
	// tracked has the entries that the worker was given, and trackedDirs the folders that hold them.
	tracked     map[string]entry
	trackedDirs map[string]bool
	staged      staged
	uploaded    map[string]filerules.Digest
	// ignores holds copies of the worker's .gitignore files, and is git's work tree.
	ignores *os.Root
	git     git

	files      []workerFile
	untracked  int
	unreadable map[string]bool
}

// walk goes down a level at a time, so that one git command judges a whole level, and no ignored folder is entered.
// It stops early once there are more new files than a change may have.
func (w *walker) walk(ctx context.Context) error {
	for dirs := []string{"."}; len(dirs) > 0 && w.untracked <= maxPaths; {
		var level []workerFile
		for _, dir := range dirs {
			if ctx.Err() != nil {
				return context.Cause(ctx)
			}
			level = append(level, w.list(dir)...)
		}
		ignored, err := w.ignored(ctx, level)
		if err != nil {
			return err
		}
		dirs = nil
		for _, file := range level {
			switch {
			case ignored[file.path]:
			case len(file.path) >= unix.PathMax-1:
				w.unreadable[file.path] = true
			case file.info.IsDir():
				dirs = append(dirs, file.path)
			case w.uploaded[file.path] != "" && !w.isTracked(file):
			default:
				w.files = append(w.files, file)
				if !w.isTracked(file) {
					w.untracked++
				}
			}
		}
	}
	return nil
}

func (w *walker) isTracked(file workerFile) bool {
	if file.info.IsDir() {
		return w.trackedDirs[file.path]
	}
	return w.tracked[file.path].mode != ""
}

// list returns a folder's files, links and folders, except those of git and of submodules.
func (w *walker) list(dir string) []workerFile {
	infos, err := readDir(w.root, dir)
	if err != nil {
		w.unreadable[dir] = true
		return nil
	}
	var files []workerFile
	for _, info := range infos {
		file := workerFile{path: path.Join(dir, info.Name()), info: info}
		isFolder := info.IsDir() && w.tracked[file.path].mode != modeSubmodule
		if (isFolder || file.mode() != "") && !gitFolder().MatchString(info.Name()) {
			files = append(files, file)
		}
	}
	return files
}

func readDir(root *os.Root, dir string) ([]fs.FileInfo, error) {
	folder, err := root.OpenFile(dir, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, err
	}
	defer folder.Close()
	return folder.Readdir(-1)
}

// ignored returns the paths of one level that are neither tracked nor staged, and that the worker's .gitignore files
// exclude.
func (w *walker) ignored(ctx context.Context, level []workerFile) (map[string]bool, error) {
	var asked []string
	for _, file := range level {
		if err := w.copyForIgnoring(file); err != nil {
			return nil, err
		}
		if !w.isTracked(file) && !w.staged.has(file.path, file.info.IsDir()) {
			// The prefix keeps a leading colon from being read as a pathspec's magic.
			asked = append(asked, "./"+file.path)
		}
	}
	ignored := map[string]bool{}
	if len(asked) == 0 {
		return ignored, nil
	}
	out, err := w.git.run(ctx, terminated(asked, "\x00"), "check-ignore", "--no-index", "-z", "--stdin")
	if err != nil && !answeredNo(err) {
		return nil, err
	}
	for _, name := range splitZ(out) {
		ignored[path.Clean(name)] = true
	}
	return ignored, nil
}

// copyForIgnoring gives git what it needs to judge a level: the rules, and which of the names are folders.
func (w *walker) copyForIgnoring(file workerFile) error {
	const largestRules = 8 << 20
	if file.info.IsDir() && !w.isTracked(file) {
		return w.ignores.MkdirAll(file.path, 0o700)
	}
	if file.info.Name() != ".gitignore" || !file.info.Mode().IsRegular() || file.info.Size() > largestRules {
		return nil
	}
	// Rules that cannot be read are reported with the other files, when they are compared.
	if err := copyFile(w.root, w.ignores, file); !errors.Is(err, errUnreadable) {
		return err
	}
	return nil
}

// isUnreadable reports whether a path, or a folder above it, could not be read.
func (w *walker) isUnreadable(name string) bool {
	return w.unreadable["."] || isWithin(name, w.unreadable)
}

// copyFile copies a worker's file or link to the same path in another folder. After an error there is no copy.
func copyFile(from, to *os.Root, file workerFile) error {
	if err := to.MkdirAll(path.Dir(file.path), 0o700); err != nil {
		return err
	}
	if file.mode() == modeLink {
		target, err := from.Readlink(file.path)
		if err != nil {
			return errUnreadable
		}
		return to.Symlink(target, file.path)
	}
	copied, err := to.OpenFile(file.path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600|file.info.Mode()&0o100)
	if err != nil {
		return err
	}
	if err := errors.Join(file.content(from, copied), copied.Close()); err != nil {
		return errors.Join(err, to.Remove(file.path))
	}
	return nil
}

// parentDirs returns every folder that holds one of the entries.
func parentDirs(entries map[string]entry) map[string]bool {
	dirs := map[string]bool{}
	for name := range entries {
		for dir := path.Dir(name); dir != "." && !dirs[dir]; dir = path.Dir(dir) {
			dirs[dir] = true
		}
	}
	return dirs
}

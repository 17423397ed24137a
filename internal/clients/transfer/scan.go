package transfer

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"github.com/heddle-run/heddle/internal/rules/files"
)

const (
	// maxEntries bounds the work on a folder whose entries are mostly not files.
	maxEntries = 5 * files.MaxFiles
	maxNotes   = 20
	maxLinks   = 16
)

// ScanOptions says what to take from a folder.
type ScanOptions struct {
	// Paths are files and folders in it. With none, all of it is taken.
	Paths []string
	// Limits are files.OutputLimits if they are left out.
	Limits files.Limits
	// Alias is another absolute path of the folder, such as the one in a container. Links may use it.
	Alias string
	// Skip leaves out, with no note, what is found in a folder at such a path.
	Skip func(path string) bool
	// NewScreen, if it is set, makes the screens that every file's content must pass.
	NewScreen func() Screen
}

// Screen is written the content of one file after another, as each is hashed.
type Screen interface {
	io.Writer
	// End follows each file, and reports whether that is to be withheld.
	End() bool
}

// Folder is a scanned folder.
type Folder struct {
	Set files.Set
	// Notes names what was left out, or is kept under another name. Its text is safe to print.
	Notes []string
	// Withheld has the paths of the files that a Screen kept out of Set.
	Withheld []string

	dir string
	// sources has, by its path in the set, where each file is on the disk.
	sources map[string]source
}

type source struct {
	path string
	info fs.FileInfo
}

// Scan lists and hashes a folder's files, and reads nothing outside it. A link to a file inside
// the folder stands for that file. The limits are checked before any content is read.
func Scan(ctx context.Context, dir string, options ScanOptions) (*Folder, error) {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, refusalError{err}
	}
	defer root.Close()
	s := &scanner{
		root: root, skip: options.Skip, prefixes: absolutePaths(dir, options.Alias), seen: map[string]bool{},
		tally:  files.Tally{Limits: cmp.Or(options.Limits, files.OutputLimits)},
		folder: &Folder{Set: files.Set{}, dir: dir, sources: map[string]source{}},
	}
	if len(options.Paths) == 0 {
		options.Paths = []string{"."}
	}
	for _, listed := range options.Paths {
		if err := s.addListed(ctx, listed); err != nil {
			return nil, err
		}
	}
	f := s.folder
	f.Set.Sort()
	slices.Sort(f.Notes)
	if s.moreNotes > 0 {
		f.Notes = append(f.Notes, fmt.Sprintf("%d more were left out or renamed", s.moreNotes))
	}
	if err := f.hash(ctx, root, options.NewScreen); err != nil {
		return nil, err
	}
	if err := f.Set.Check(s.tally.Limits); err != nil { // An escaped name may have met another.
		return nil, refusalError{err}
	}
	return f, nil
}

// absolutePaths returns each spelling of a folder that an absolute link into it may begin with.
func absolutePaths(dir, alias string) (prefixes []string) {
	absolute, _ := filepath.Abs(dir) // A spelling that cannot be found is left out.
	resolved, _ := filepath.EvalSymlinks(absolute)
	for _, spelling := range []string{absolute, resolved, alias} {
		if spelling != "" {
			prefixes = append(prefixes, path.Clean(spelling)+"/")
		}
	}
	return prefixes
}

type scanner struct {
	root     *os.Root
	skip     func(string) bool
	prefixes []string
	tally    files.Tally
	folder   *Folder

	seen               map[string]bool
	entries, moreNotes int
}

func (s *scanner) note(format string, args ...any) {
	if len(s.folder.Notes) == maxNotes {
		s.moreNotes++
		return
	}
	s.folder.Notes = append(s.folder.Notes, fmt.Sprintf(format, args...))
}

// addListed adds a path that was asked for by name, which therefore may not be left out.
func (s *scanner) addListed(ctx context.Context, listed string) error {
	if !filepath.IsLocal(listed) {
		return refuse("%.200q is not a path inside %s", listed, s.root.Name())
	}
	name := path.Clean(listed)
	target, err := s.resolve(name)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return refuse("there is no %.200q in %s", listed, s.root.Name())
	case err != nil:
		return unreadable(listed, err)
	case target.info.IsDir():
		return s.addFolder(ctx, name, target.path)
	case !target.info.Mode().IsRegular():
		return refuse("%.200q is %s, and not a file or a folder", listed, kindOf(target.info))
	}
	return s.addFile(name, target)
}

// addFolder adds, under name, what is in the folder at a path.
func (s *scanner) addFolder(ctx context.Context, name, at string) error {
	names, err := s.readNames(at)
	if err != nil {
		return err
	}
	for _, entry := range names {
		if err := cmp.Or(ctx.Err(), s.addEntry(ctx, path.Join(name, entry), strings.TrimPrefix(at+"/"+entry, "./"))); err != nil {
			return err
		}
	}
	return nil
}

func (s *scanner) readNames(folder string) (names []string, err error) {
	dir, err := s.root.OpenFile(folder, os.O_RDONLY|syscall.O_DIRECTORY|syscall.O_NONBLOCK, 0)
	if err != nil {
		return nil, unreadable(folder, err)
	}
	defer dir.Close()
	for {
		batch, err := dir.Readdirnames(1000)
		names = append(names, batch...)
		s.entries += len(batch)
		switch {
		case s.entries > maxEntries:
			return nil, refuse("there are more than %d files, folders and links, and the limit is %d files: pack them into an archive", maxEntries, s.tally.Limits.Files)
		case errors.Is(err, io.EOF):
			return names, nil
		case err != nil:
			return nil, unreadable(folder, err)
		}
	}
}

func (s *scanner) addEntry(ctx context.Context, name, at string) error {
	if s.skip != nil && s.skip(name) {
		return nil
	}
	if err := files.CheckPath(files.EscapePath(name)); err != nil {
		return refusalError{err}
	}
	info, err := s.root.Lstat(at)
	switch {
	case err != nil:
		return unreadable(name, err)
	case info.IsDir():
		return s.addFolder(ctx, name, at)
	case info.Mode().IsRegular():
		return s.addFile(name, source{at, info})
	case info.Mode()&fs.ModeSymlink == 0:
		s.note("%.200q was left out: it is %s", name, kindOf(info))
		return nil
	}
	target, err := s.resolve(at)
	switch {
	case err != nil:
		s.note("%.200q was left out: it is a link that leads to no file inside the folder", name)
	case !target.info.Mode().IsRegular():
		s.note("%.200q was left out: it is a link to %s", name, kindOf(target.info))
	default:
		return s.addFile(name, target)
	}
	return nil
}

// resolve follows links at the end of a path. os.Root does so too, but refuses an absolute one even if it stays inside.
func (s *scanner) resolve(at string) (source, error) {
	for range maxLinks {
		info, err := s.root.Lstat(at)
		if err != nil || info.Mode()&fs.ModeSymlink == 0 {
			return source{at, info}, err
		}
		target, err := s.root.Readlink(at)
		if err != nil {
			return source{}, err
		}
		if !path.IsAbs(target) {
			folder, _ := path.Split(at)
			at = folder + target // It is not cleaned, because ".." after a link is not the folder that it seems to be.
			continue
		}
		i := slices.IndexFunc(s.prefixes, func(prefix string) bool { return strings.HasPrefix(target, prefix) })
		if i < 0 {
			return source{}, errors.New("it is a link that leaves the folder")
		}
		at = "./" + strings.TrimPrefix(target, s.prefixes[i])
	}
	return source{}, syscall.ELOOP
}

func (s *scanner) addFile(name string, from source) error {
	if s.seen[name] { // Listed paths may overlap.
		return nil
	}
	s.seen[name] = true
	kept := files.EscapePath(name)
	if _, taken := s.folder.sources[kept]; taken {
		return refuse("two files would both be kept as %.200q: rename one", kept)
	}
	if kept != name {
		s.note("%.200q is kept as %.200q", name, kept)
	}
	if err := s.tally.Add(kept, from.info.Size()); err != nil {
		return refusalError{err}
	}
	s.folder.sources[kept] = from
	s.folder.Set = append(s.folder.Set, files.File{Path: kept, Size: from.info.Size(), Executable: from.info.Mode()&0o100 != 0})
	return nil
}

func kindOf(info fs.FileInfo) string {
	switch mode := info.Mode(); {
	case mode.IsDir():
		return "a folder"
	case mode&fs.ModeNamedPipe != 0:
		return "a pipe"
	case mode&fs.ModeSocket != 0:
		return "a socket"
	}
	return "a device"
}

// unreadable quotes the path itself, since the one in a system's error may hold control characters.
func unreadable(name string, err error) error {
	if failed, ok := errors.AsType[*fs.PathError](err); ok {
		err = failed.Err
	}
	return refuse("%.200q cannot be read: %w", name, err)
}

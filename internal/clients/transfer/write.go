package transfer

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"golang.org/x/text/unicode/norm"

	"github.com/heddle-run/heddle/internal/rules/files"
)

// writeAll makes a set's files in dir, up to limit at a time. Each gets its name only once fill has succeeded.
func writeAll(ctx context.Context, set files.Set, dir string, limit int, fill func(ctx context.Context, f files.File, to *os.File) error) error {
	for _, f := range set {
		if err := files.CheckPath(f.Path); err != nil {
			return err
		}
	}
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return err
	}
	defer root.Close()
	made := map[string]bool{".": true}
	for _, f := range set {
		if err := makeFolder(root, path.Dir(f.Path), made); err != nil {
			return err
		}
	}
	if err := forEach(ctx, len(set), limit, func(ctx context.Context, i int) error {
		f := set[i]
		if err := writeFile(root, f, func(to *os.File) error { return fill(ctx, f, to) }); err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
		return nil
	}); err != nil {
		return err
	}
	return checkDistinct(root, set)
}

// makeFolder makes a folder and those above it. It refuses a link among them, which os.Root would follow if it stayed inside.
func makeFolder(root *os.Root, folder string, made map[string]bool) error {
	if made[folder] {
		return nil
	}
	if err := makeFolder(root, path.Dir(folder), made); err != nil {
		return err
	}
	if err := root.Mkdir(folder, 0o777); err != nil && !errors.Is(err, fs.ErrExist) {
		return err
	}
	info, err := root.Lstat(folder)
	if err != nil {
		return err
	}
	if !info.IsDir() {
		return refuse("%q in %s is a link or a file, where a folder is needed", folder, root.Name())
	}
	made[folder] = true
	return nil
}

// writeFile renames a new file into place, which replaces a link of that name and does not follow it.
func writeFile(root *os.Root, f files.File, fill func(to *os.File) error) error {
	mode := fs.FileMode(0o666)
	if f.Executable {
		mode = 0o777
	}
	partial := path.Join(path.Dir(f.Path), ".heddle-partial-"+rand.Text())
	to, err := root.OpenFile(partial, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode)
	if err != nil {
		return err
	}
	err = errors.Join(fill(to), to.Close())
	if err == nil {
		err = root.Rename(partial, f.Path)
	}
	if err != nil {
		_ = root.Remove(partial) // The first error is the one to report.
	}
	return err
}

// checkDistinct finds two files that have become one, on a file system that ignores case or how accents are encoded.
func checkDistinct(root *os.Root, set files.Set) error {
	byFolded := make(map[string]string, len(set))
	for _, f := range set {
		folded := strings.ToLower(norm.NFC.String(f.Path))
		if other, alike := byFolded[folded]; alike {
			a, errA := root.Lstat(other)
			b, errB := root.Lstat(f.Path)
			if errA == nil && errB == nil && os.SameFile(a, b) {
				return refuse("the file system of %s cannot hold both %q and %q", root.Name(), other, f.Path)
			}
		}
		byFolded[folded] = f.Path
	}
	return nil
}

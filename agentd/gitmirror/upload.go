package gitmirror

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	filerules "github.com/heddle-run/heddle/internal/rules/files"
)

// ErrUploadClash means that an uploaded file cannot be put in a checkout.
var ErrUploadClash = errors.New("its upload does not fit its checkout")

// AddUpload moves a set's files from one folder into a new checkout, and returns what the tree's Uploaded must be for
// Save to leave them out. A file that the checkout already has as it is stays the repository's own.
func AddUpload(checkout, from string, set filerules.Set) (map[string]filerules.Digest, error) {
	root, err := os.OpenRoot(checkout)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	uploaded := map[string]filerules.Digest{}
	for _, f := range set {
		if slices.ContainsFunc(strings.Split(f.Path, "/"), gitFolder().MatchString) {
			return nil, fmt.Errorf("%w: %q is in a .git folder", ErrUploadClash, f.Path)
		}
		if err := makeRealFolder(root, path.Dir(f.Path)); err != nil {
			return nil, err
		}
		switch info, err := root.Lstat(f.Path); {
		case errors.Is(err, fs.ErrNotExist):
		case err != nil:
			return nil, err
		case info.IsDir():
			return nil, fmt.Errorf("%w: %q is a folder in the repository", ErrUploadClash, f.Path)
		case isSame(root, workerFile{path: f.Path, info: info}, f):
			continue
		}
		if err := os.Rename(filepath.Join(from, f.Path), filepath.Join(checkout, f.Path)); err != nil {
			return nil, err
		}
		uploaded[f.Path] = f.SHA256
	}
	return uploaded, nil
}

// makeRealFolder makes a folder and its parents. It follows no link, since Save would then find a file under another path.
func makeRealFolder(root *os.Root, dir string) error {
	if dir == "." {
		return nil
	}
	if err := makeRealFolder(root, path.Dir(dir)); err != nil {
		return err
	}
	info, err := root.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) {
		return root.Mkdir(dir, 0o777)
	}
	if err == nil && !info.IsDir() {
		return fmt.Errorf("%w: %q is not a folder in the repository", ErrUploadClash, dir)
	}
	return err
}

func isSame(root *os.Root, file workerFile, f filerules.File) bool {
	mode := modeFile
	if f.Executable {
		mode = modeExecutable
	}
	return file.mode() == mode && file.info.Size() == f.Size && file.digest(root) == f.SHA256
}

// digest returns nothing if the file cannot be read.
func (f workerFile) digest(root *os.Root) filerules.Digest {
	sum := sha256.New()
	if f.content(root, sum) != nil {
		return ""
	}
	return filerules.FromSum(sum.Sum(nil))
}

// withoutUploaded leaves out the changed files that an upload replaced, and names those that the worker then edited.
// Such an edit cannot be saved without publishing the upload, and must not be lost unnoticed.
func withoutUploaded(root *os.Root, changed []workerFile, uploaded map[string]filerules.Digest) (own []workerFile, edited []string) {
	for _, file := range changed {
		given, replaced := uploaded[file.path]
		if !replaced {
			own = append(own, file)
		} else if file.digest(root) != given {
			edited = append(edited, file.path)
		}
	}
	return own, edited
}

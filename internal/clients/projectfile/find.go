package projectfile

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"github.com/heddle-run/heddle/internal/clients/gitrepo"
)

// ErrNoProject means that no heddle.yaml says which project the working folder belongs to.
var ErrNoProject = errors.New("there is no heddle.yaml here or in a folder above: run `heddle init`, or name a project with --project or HEDDLE_PROJECT")

// uninitialisedError is ErrNoProject for a folder that has a .beads, and no heddle.yaml.
type uninitialisedError struct{ dir string }

func (e uninitialisedError) Error() string {
	return fmt.Sprintf("there is no heddle.yaml beside %s, so its beads are in no project yet: run `heddle init` in %s, or name a project with --project or HEDDLE_PROJECT",
		Display(filepath.Join(e.dir, BeadsDir)), e.dir)
}

func (uninitialisedError) Is(target error) bool { return target == ErrNoProject }

// NearestFolder returns the working folder or the nearest above it that has a
// heddle.yaml or a .beads, and the working folder if none has. As in bd, BEADS_DIR outranks those.
func NearestFolder() (string, error) {
	if named := os.Getenv("BEADS_DIR"); named != "" {
		dir, err := filepath.Abs(named)
		if err == nil && (filepath.Base(dir) != BeadsDir || !exists(filepath.Dir(dir))) {
			err = fmt.Errorf("BEADS_DIR is %s, which is not the %s of a project's folder", named, BeadsDir)
		}
		return filepath.Dir(dir), err
	}
	here, err := os.Getwd()
	if err != nil {
		return "", err
	}
	for dir := here; ; dir = filepath.Dir(dir) {
		if exists(filepath.Join(dir, Name)) || hasOwnBeads(dir) {
			return dir, nil
		}
		if dir == filepath.Dir(dir) {
			return here, nil
		}
	}
}

// hasOwnBeads reports whether dir has a .beads folder. The one in the home folder, where bd keeps a user's settings and
// servers, counts only if it has a bd file.
func hasOwnBeads(dir string) bool {
	if info, err := os.Stat(filepath.Join(dir, BeadsDir)); err != nil || !info.IsDir() {
		return false
	}
	home, _ := os.UserHomeDir() // If the home folder is unknown, dir is not taken for it.
	return dir != filepath.Clean(home) || exists(ReadBdFolder(dir).IssuesPath())
}

// FindProject returns the path of the nearest heddle.yaml. It never looks above a
// folder with a .beads of its own, whose beads are no part of an outer project.
func FindProject() (string, error) {
	dir, err := NearestFolder()
	path := filepath.Join(dir, Name)
	switch {
	case err != nil:
		return "", err
	case exists(path):
		return path, nil
	case hasOwnBeads(dir):
		return "", uninitialisedError{dir}
	}
	return "", ErrNoProject
}

// LoadNearest loads the file that FindProject finds.
func LoadNearest() (*Project, error) {
	path, err := FindProject()
	if err != nil {
		return nil, err
	}
	return Load(path)
}

// LoadForBeads loads the file that says which project a command on beads is for. That is
// the nearest, or else the main checkout's for a git worktree whose branch lacks the file.
func LoadForBeads() (*Project, error) {
	file, err := LoadNearest()
	if !errors.Is(err, ErrNoProject) {
		return file, err
	}
	dir, _ := NearestFolder() // LoadNearest has found it.
	if main, found := InMainCheckout(dir); found {
		return Load(main)
	}
	return nil, err
}

// InMainCheckout returns the project's folder in the main checkout, for a folder of a git worktree.
// As in the worktree, the search goes up, and stops at a .beads.
func InMainCheckout(dir string) (main string, found bool) {
	top, subfolder, found := gitrepo.MainCheckout(dir)
	if !found {
		return "", false
	}
	for main = filepath.Join(top, subfolder); !exists(filepath.Join(main, Name)); main = filepath.Dir(main) {
		if main == top || hasOwnBeads(main) || hasOwnBeads(dir) {
			return "", false
		}
	}
	return main, true
}

// FindIssues returns where the bd file of NearestFolder is, or would be.
// A git worktree with neither a heddle.yaml nor a .beads has the main checkout's.
func FindIssues() string {
	dir, _ := NearestFolder() // If the working folder is gone, opening the file says so.
	if main, found := InMainCheckout(dir); found && !exists(filepath.Join(dir, Name)) && !hasOwnBeads(dir) {
		dir = main
	}
	return ReadBdFolder(dir).IssuesPath()
}

func exists(path string) bool {
	_, err := os.Stat(path)
	return err == nil
}

// Display returns a path for a message. It is relative to the working folder, if that is shorter.
func Display(path string) string {
	if here, err := os.Getwd(); err == nil {
		if relative, err := filepath.Rel(here, path); err == nil && len(relative) < len(path) {
			return relative
		}
	}
	return path
}

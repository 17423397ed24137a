package gitrepo

import (
	"os"
	"path/filepath"
	"strings"
)

// MainCheckout returns, for a folder in a linked worktree, the top of the repository's main
// checkout and the folder's path from its own top. It reads git's files, and so starts no process.
func MainCheckout(dir string) (top, subfolder string, found bool) {
	dir = Resolve("", dir)
	worktree, found := Top(dir)
	if !found {
		return "", "", false
	}
	link, _ := os.ReadFile(filepath.Join(worktree, ".git")) // In a main checkout it is a folder, and gives no text.
	gitDir, isLink := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: ")
	if !isLink {
		return "", "", false
	}
	gitDir = Resolve(worktree, gitDir)
	common, err := os.ReadFile(filepath.Join(gitDir, "commondir")) // A submodule has none.
	commonDir := Resolve(gitDir, strings.TrimSpace(string(common)))
	if err != nil || filepath.Base(commonDir) != ".git" {
		return "", "", false
	}
	subfolder, err = filepath.Rel(worktree, dir)
	return filepath.Dir(commonDir), subfolder, err == nil
}

// Top returns the nearest folder, at or above dir, that has a .git.
func Top(dir string) (top string, found bool) {
	for ; ; dir = filepath.Dir(dir) {
		if _, err := os.Lstat(filepath.Join(dir, ".git")); err == nil {
			return dir, true
		}
		if dir == filepath.Dir(dir) {
			return "", false
		}
	}
}

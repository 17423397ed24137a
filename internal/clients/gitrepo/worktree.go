package gitrepo

import (
	"os"
	"path/filepath"
	"strings"
	"time"
)

// MainCheckout returns, for a folder in a linked worktree, the top of the repository's main
// checkout and the folder's path from its own top. It reads git's files, and so starts no process.
func MainCheckout(dir string) (top, subfolder string, found bool) {
	dir = Resolve("", dir)
	worktree, found := Top(dir)
	if !found {
		return "", "", false
	}
	gitDir, commonDir := gitDirs(worktree)
	if gitDir == commonDir || filepath.Base(commonDir) != ".git" {
		return "", "", false
	}
	subfolder, err := filepath.Rel(worktree, dir)
	return filepath.Dir(commonDir), subfolder, err == nil
}

// gitDirs returns the folder of a work tree's own state, and the one that all its repository's worktrees share.
func gitDirs(worktree string) (own, common string) {
	own = filepath.Join(worktree, ".git")
	link, _ := os.ReadFile(own) // In a main checkout it is a folder, and gives no text.
	target, isLink := strings.CutPrefix(strings.TrimSpace(string(link)), "gitdir: ")
	if !isLink {
		return own, own
	}
	own = Resolve(worktree, target)
	relative, _ := os.ReadFile(filepath.Join(own, "commondir")) // A submodule has none.
	return own, Resolve(own, strings.TrimSpace(string(relative)))
}

// LastChange returns a time that moves whenever the HEAD or the settings of a folder's repository change: git
// makes a lock file beside each as it does so. It starts no process.
func LastChange(dir string) (last time.Time, found bool) {
	worktree, found := Top(dir)
	if !found {
		return last, false
	}
	own, common := gitDirs(worktree)
	for _, path := range []string{own, common, filepath.Join(common, "config")} {
		info, err := os.Stat(path)
		if err != nil {
			return last, false
		}
		if info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	return last, true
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

// Package gitrepo owns the questions that Heddle asks of git about a folder. It decides nothing.
package gitrepo

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"time"
)

// Repo is a folder in a git work tree.
type Repo struct {
	Dir       string
	Top       string // of the work tree
	CommonDir string // the .git that all its worktrees share
	Subfolder string // Dir's path from Top, which is empty at Top itself
	Shallow   bool
	HasCommit bool
}

// Open returns nil for a folder that is in no work tree, and where git is not installed.
// It fails if git will not read the repository, as when another user owns it.
func Open(ctx context.Context, dir string) (*Repo, error) {
	out, err := run(ctx, dir, "rev-parse", "--show-toplevel", "--git-common-dir", "--show-prefix", "--is-shallow-repository", "--verify", "--quiet", "HEAD")
	lines := strings.Split(out, "\n")
	if len(lines) < 5 { // With no commit yet, git fails only after it has answered the rest.
		if _, belowDotGit := Top(dir); errors.Is(err, exec.ErrNotFound) || ctx.Err() == nil && !belowDotGit {
			return nil, nil
		}
		return nil, err
	}
	return &Repo{
		Dir: dir, Top: lines[0], CommonDir: Resolve(dir, lines[1]), Subfolder: strings.TrimSuffix(lines[2], "/"),
		Shallow: lines[3] == "true", HasCommit: err == nil,
	}, nil
}

// Resolve makes a path absolute, relative to dir, and follows its symbolic links if it exists.
func Resolve(dir, path string) string {
	if !filepath.IsAbs(path) {
		path = filepath.Join(dir, path)
	}
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return path
}

// RemoteURLs returns where the repository fetches from. A URL may hold credentials.
func (r *Repo) RemoteURLs(ctx context.Context) (urls []string, err error) {
	out, err := run(ctx, r.Dir, "remote", "--verbose")
	for line := range strings.Lines(out) {
		_, rest, _ := strings.Cut(line, "\t")
		if end := strings.LastIndex(rest, " (fetch)"); end > 0 {
			urls = append(urls, rest[:end])
		}
	}
	return urls, err
}

// Origin returns the URL of the remote of that name as it is written, or "". It may hold credentials.
func (r *Repo) Origin(ctx context.Context) (string, error) {
	out, err := run(ctx, r.Dir, "config", "--default=", "--get", "remote.origin.url")
	return strings.TrimSuffix(out, "\n"), err
}

// Has returns those of the commits that the repository holds. It walks no history, and fetches nothing.
func (r *Repo) Has(ctx context.Context, commits []string) ([]string, error) {
	commits = slices.DeleteFunc(slices.Clone(commits), func(id string) bool { return id == "" || strings.Trim(id, "0123456789abcdef") != "" })
	if len(commits) == 0 {
		return nil, nil
	}
	out, err := run(ctx, r.Dir, slices.Concat([]string{"rev-list", "--no-walk", "--ignore-missing", "--missing=allow-any"}, commits, []string{"--"})...)
	return strings.Fields(out), err
}

// Roots returns the ancestors of HEAD that have no parent. It walks the whole history.
func (r *Repo) Roots(ctx context.Context) ([]string, error) {
	out, err := run(ctx, r.Dir, "rev-list", "--max-parents=0", "HEAD", "--")
	return strings.Fields(out), err
}

// RootsWithin returns those of the roots that are among the newest commits.
func (r *Repo) RootsWithin(ctx context.Context, commits int) (roots []string, err error) {
	out, err := run(ctx, r.Dir, "rev-list", "--parents", "--max-count="+strconv.Itoa(commits), "HEAD", "--")
	for line := range strings.Lines(out) {
		if ids := strings.Fields(line); len(ids) == 1 {
			roots = append(roots, ids[0])
		}
	}
	return roots, err
}

// Version returns the id that git would give the content of a file in Dir.
func (r *Repo) Version(ctx context.Context, name string) (string, error) {
	out, err := run(ctx, r.Dir, "hash-object", "--", name)
	return strings.TrimSpace(out), err
}

// Versions returns the ids of the contents that a file in Dir has had in the newest commits.
func (r *Repo) Versions(ctx context.Context, name string, commits int) (versions []string, err error) {
	if !r.HasCommit {
		return nil, nil
	}
	out, err := run(ctx, r.Dir, "rev-list", "--max-count="+strconv.Itoa(commits), "HEAD", "--")
	if err != nil {
		return nil, err
	}
	out, err = runWithInput(ctx, r.Dir, strings.ReplaceAll(out, "\n", ":./"+name+"\n"), "cat-file", "--batch-check=%(objectname)")
	for line := range strings.Lines(out) {
		if id := strings.TrimSpace(line); !strings.Contains(id, " ") { // A commit that lacks the file gives "NAME missing".
			versions = append(versions, id)
		}
	}
	return slices.Compact(slices.Sorted(slices.Values(versions))), err
}

// Ignores reports whether any ignore rule matches a path, tracked or not.
func (r *Repo) Ignores(ctx context.Context, path string) (bool, error) {
	_, err := run(ctx, r.Dir, "check-ignore", "--quiet", "--no-index", "--", path)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok && exit.ExitCode() == 1 {
		return false, nil
	}
	return err == nil, err
}

// Ignored returns, from the repository's Dir, what git ignores below that and does not track. A folder stands for all that is in it.
func (r *Repo) Ignored(ctx context.Context) ([]string, error) {
	out, err := run(ctx, r.Dir, "ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// Tracked returns the files at or below the paths that git tracks, from the repository's Dir.
func (r *Repo) Tracked(ctx context.Context, paths ...string) ([]string, error) {
	out, err := run(ctx, r.Dir, append([]string{"--literal-pathspecs", "ls-files", "-z", "--"}, paths...)...)
	return strings.FieldsFunc(out, func(r rune) bool { return r == 0 }), err
}

// Unhide clears a tracked file's skip-worktree and assume-unchanged flags, and reports whether either was set.
func (r *Repo) Unhide(ctx context.Context, path string) (wasHidden bool, err error) {
	out, err := run(ctx, r.Dir, "--literal-pathspecs", "ls-files", "-v", "--", path)
	if err != nil || out == "" || !strings.ContainsAny(out[:1], "Ssh") {
		return false, err
	}
	for _, flag := range []string{"--no-skip-worktree", "--no-assume-unchanged"} {
		if _, err := run(ctx, r.Dir, "update-index", flag, "--", path); err != nil {
			return false, err
		}
	}
	return true, nil
}

// MergeDriver returns the value of a path's attribute merge.
func (r *Repo) MergeDriver(ctx context.Context, path string) (string, error) {
	out, err := run(ctx, r.Dir, "check-attr", "-z", "merge", "--", path)
	out = strings.TrimSuffix(out, "\x00")
	return out[strings.LastIndex(out, "\x00")+1:], err
}

// RemoteHasRef asks the repository at a URL whether it has a ref. Its error does not repeat the URL.
func RemoteHasRef(ctx context.Context, url, ref string) (bool, error) {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()
	out, err := run(ctx, ".", "ls-remote", "--", url, ref)
	if err != nil {
		return false, errors.New("`git ls-remote` cannot read it")
	}
	return out != "", nil
}

// repoVariables are the variables by which git points a hook at its repository. They are removed from git's
// environment, since that repository need not be the folder's.
var repoVariables = []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_PREFIX"}

// run returns what git printed, even if it failed.
func run(ctx context.Context, dir string, args ...string) (string, error) {
	return runWithInput(ctx, dir, "", args...)
}

func runWithInput(ctx context.Context, dir, input string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir, cmd.WaitDelay, cmd.Stdin = dir, time.Second, strings.NewReader(input)
	cmd.Env = slices.DeleteFunc(cmd.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		return slices.Contains(repoVariables, name)
	})
	cmd.Env = append(cmd.Env, "GIT_NO_LAZY_FETCH=1", "GIT_NO_REPLACE_OBJECTS=1", "GIT_TERMINAL_PROMPT=0")
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	out, err := cmd.Output()
	if err != nil {
		cause, _, _ := strings.Cut(stderr.String(), "\n")
		err = fmt.Errorf("git %s: %s (%w)", args[0], cause, err)
	}
	return string(out), err
}

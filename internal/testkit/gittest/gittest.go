// Package gittest makes real git remotes for tests, and acts on them as a person would.
// Nothing in it reads the machine's own git configuration. It knows nothing of Heddle.
package gittest

import (
	"bytes"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit"
)

// Env returns the variables that hide the machine's git configuration from a program. Such a host has no login.
func Env() []string {
	return []string{"GIT_CONFIG_GLOBAL=" + os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_CONFIG_COUNT=0"}
}

// Setenv puts variables, such as those of Env or LoginEnv, in this process's environment. Call it from TestMain.
func Setenv(env []string) {
	for _, variable := range env {
		name, value, _ := strings.Cut(variable, "=")
		_ = os.Setenv(name, value) // It fails only for an invalid name.
	}
}

// Git runs git in dir as a person, and returns its output without the last newline. It fails the test if git fails.
func Git(tb testing.TB, dir string, args ...string) string {
	tb.Helper()
	return strings.TrimSuffix(run(tb, dir, "", args...), "\n")
}

func run(tb testing.TB, dir, stdin string, args ...string) string {
	tb.Helper()
	cmd := exec.Command("git", args...)
	inherited := slices.DeleteFunc(os.Environ(), func(v string) bool { return strings.HasPrefix(v, "GIT_") })
	cmd.Env = slices.Concat(inherited, Env(), []string{
		"XDG_CONFIG_HOME=" + os.DevNull, "GIT_TERMINAL_PROMPT=0",
		"GIT_AUTHOR_NAME=Pat", "GIT_AUTHOR_EMAIL=pat@example.com", "GIT_COMMITTER_NAME=Pat", "GIT_COMMITTER_EMAIL=pat@example.com",
	})
	var stderr bytes.Buffer
	cmd.Dir, cmd.Stdin, cmd.Stderr = dir, strings.NewReader(stdin), &stderr
	out, err := cmd.Output()
	if err != nil {
		tb.Fatalf("git %s: %v\n%s%s", strings.Join(args, " "), err, out, &stderr)
	}
	return string(out)
}

// Remote is a bare repository whose HEAD is the branch main.
type Remote struct {
	// Dir is the repository's folder, which git also takes as its URL.
	Dir string
	tb  testing.TB
}

// New returns a remote whose main has one commit, of README.md.
func New(tb testing.TB) *Remote {
	tb.Helper()
	r := Empty(tb)
	r.Commit("main", "Start", Files{"README.md": "# Shop\n"})
	return r
}

// Empty returns a remote with no commit. The options are those of `git init`.
func Empty(tb testing.TB, options ...string) *Remote {
	tb.Helper()
	if _, err := exec.LookPath("git"); err != nil {
		testkit.Lacks(tb, "git", err)
	}
	parent := tb.TempDir()
	Git(tb, parent, slices.Concat([]string{"init", "--quiet", "--bare", "--template=", "--initial-branch=main"}, options, []string{"remote.git"})...)
	r := &Remote{Dir: filepath.Join(parent, "remote.git"), tb: tb}
	// A collection in the background would outlive the test.
	r.Git("config", "receive.autoGC", "false")
	return r
}

// Git runs git in the remote, as the function Git does.
func (r *Remote) Git(args ...string) string {
	r.tb.Helper()
	return Git(r.tb, r.Dir, args...)
}

// Files maps paths to their contents.
type Files map[string]string

// Deleted is the content that makes Commit remove a file.
const Deleted = "\x00deleted"

// Commit adds a person's commit to a branch, and returns its id. A new branch starts from main. A file that begins
// with #! is executable. No hook runs.
func (r *Remote) Commit(branch, message string, files Files) string {
	r.tb.Helper()
	var script strings.Builder
	fmt.Fprintf(&script, "commit refs/heads/%s\nmark :1\ncommitter Pat <pat@example.com> %d +0000\n", branch, time.Now().Unix())
	fmt.Fprintf(&script, "data %d\n%s\n", len(message)+1, message)
	heads := r.Refs("refs/heads/")
	for _, from := range []string{branch, "main"} {
		if parent := heads["refs/heads/"+from]; parent != "" {
			fmt.Fprintf(&script, "from %s\n", parent)
			break
		}
	}
	quote := strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)
	for path, content := range files {
		mode := "100644"
		if strings.HasPrefix(content, "#!") {
			mode = "100755"
		}
		if content == Deleted {
			fmt.Fprintf(&script, "D \"%s\"\n", quote.Replace(path))
		} else {
			fmt.Fprintf(&script, "M %s inline \"%s\"\ndata %d\n%s\n", mode, quote.Replace(path), len(content), content)
		}
	}
	return strings.TrimSpace(run(r.tb, r.Dir, script.String()+"\nget-mark :1\n", "fast-import", "--quiet"))
}

// Clone returns the folder of a person's new clone, whose origin is the remote.
func (r *Remote) Clone() string {
	r.tb.Helper()
	dir := r.tb.TempDir()
	Git(r.tb, dir, "clone", "--quiet", r.Dir, ".")
	return dir
}

// Rev returns the id of a revision, such as main or heddle~2.
func (r *Remote) Rev(revision string) string {
	r.tb.Helper()
	return r.Git("rev-parse", "--verify", revision)
}

// Refs maps the full name of each ref under a prefix, such as refs/heddle/, to its commit.
func (r *Remote) Refs(prefix string) map[string]string {
	r.tb.Helper()
	refs := map[string]string{}
	for line := range strings.Lines(r.Git("for-each-ref", "--format=%(refname) %(objectname)", prefix)) {
		name, id, _ := strings.Cut(strings.TrimSpace(line), " ")
		refs[name] = id
	}
	return refs
}

// Commit is an entry of a log.
type Commit struct {
	ID      string
	Parents []string
	Author  string // as Name <address>
	Message string
}

// Log returns the commits of a revision or a range along their first parents, newest first.
func (r *Remote) Log(revision string) []Commit {
	r.tb.Helper()
	var log []Commit
	for entry := range strings.SplitSeq(r.Git("log", "-z", "--first-parent", "--format=%H%n%P%n%an <%ae>%n%B", revision, "--"), "\x00") {
		if fields := strings.SplitN(entry, "\n", 4); len(fields) == 4 {
			log = append(log, Commit{ID: fields[0], Parents: strings.Fields(fields[1]), Author: fields[2], Message: fields[3]})
		}
	}
	return log
}

// File returns the content of a file at a revision.
func (r *Remote) File(revision, path string) string {
	r.tb.Helper()
	return run(r.tb, r.Dir, "", "cat-file", "blob", revision+":"+path)
}

// Paths returns the paths of all files at a revision, in git's order.
func (r *Remote) Paths(revision string) []string {
	r.tb.Helper()
	return strings.FieldsFunc(r.Git("ls-tree", "-r", "-z", "--name-only", revision), func(c rune) bool { return c == 0 })
}

// Hook installs a shell script as a hook, such as pre-receive. An empty script takes the place of an earlier one, and does nothing.
func (r *Remote) Hook(name, script string) {
	r.tb.Helper()
	// A shell writes the file, because one that this process had open while another test forked could not be executed.
	const install = `mkdir -p hooks && printf '#!/bin/sh\n%s\n' "$2" >hooks/new && chmod +x hooks/new && mv hooks/new "hooks/$1"`
	cmd := exec.Command("sh", "-c", install, "sh", name, script)
	cmd.Dir = r.Dir
	if out, err := cmd.CombinedOutput(); err != nil {
		r.tb.Fatalf("installing the hook %s: %v\n%s", name, err, out)
	}
}

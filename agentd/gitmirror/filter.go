package gitmirror

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"golang.org/x/sys/unix"
)

// Filter says which of a worker's paths Save would look at, so that a copy out of a container can skip the rest.
// It is not safe for concurrent use.
type Filter struct {
	tracked     map[string]entry
	trackedDirs map[string]bool
	staged      staged
	rules       *os.Root
	start       func() (*ignoreChecker, error)
	// checker is nil until it is needed.
	checker *ignoreChecker
}

// Filter returns a filter for a checkout, which the caller must close. The folder rules is the caller's, and holds only
// copies of the worker's .gitignore files and its index, at their paths. The filter adds empty folders to it.
func (m *Mirrors) Filter(ctx context.Context, t Tree, rules string) (*Filter, error) {
	rules, err := filepath.Abs(rules)
	if err := cmp.Or(err, checkID(t.Start)); err != nil {
		return nil, err
	}
	r := m.use(t.URL)
	g := r.git
	tracked, err := g.list(ctx, t.Start)
	if err != nil {
		return nil, err
	}
	scratch, err := r.scratch()
	if err != nil {
		return nil, err
	}
	defer os.RemoveAll(scratch)
	root, err := os.OpenRoot(rules)
	if err != nil {
		return nil, err
	}
	staged, err := g.readStaged(ctx, root, scratch)
	if err != nil {
		return nil, errors.Join(err, root.Close())
	}
	start := func() (*ignoreChecker, error) { return startIgnoreChecker(ctx, g.in(rules)) }
	return &Filter{tracked: tracked, trackedDirs: parentDirs(tracked), staged: staged, rules: root, start: start}, nil
}

// Keeps reports whether Save needs a path, which is relative to the checkout. It needs nothing below a folder that it
// does not need.
func (f *Filter) Keeps(name string, isDir bool) (bool, error) {
	name = path.Clean(name)
	inGitDir, needed := ClassifyGitPath(name, isDir)
	switch base, was := path.Base(name), f.tracked[name]; {
	case !filepath.IsLocal(name) || strings.ContainsRune(name, 0):
		return false, fmt.Errorf("%q: %w", name, fs.ErrInvalid)
	case inGitDir:
		return needed, nil
	case gitFolder().MatchString(base), isDir && was.mode == modeSubmodule:
		return false, nil
	case base == ".gitignore" && !isDir:
		// Save needs the rules even if they ignore themselves.
		return true, nil
	case name == ".", isDir && f.trackedDirs[name], !isDir && was.mode != "", f.staged.has(name, isDir):
		return true, nil
	case len(name) >= unix.PathMax-1:
		// Git cannot judge it, and Save names it in its refusal.
		return true, nil
	}
	ignored, err := f.ignores(name, isDir)
	return err == nil && !ignored, err
}

func (f *Filter) ignores(name string, isDir bool) (ignored bool, err error) {
	if isDir {
		if err := f.rules.MkdirAll(name, 0o700); err != nil {
			return false, err
		}
	}
	if f.checker == nil {
		if f.checker, err = f.start(); err != nil {
			return false, err
		}
	}
	return f.checker.ignores(name)
}

// Close ends the filter's git process.
func (f *Filter) Close() error {
	if f.checker != nil {
		f.checker.stop()
	}
	return f.rules.Close()
}

// ignoreChecker is a running `git check-ignore`, which answers for one path at a time.
type ignoreChecker struct {
	questions *os.File
	answers   *bufio.Reader
}

func startIgnoreChecker(ctx context.Context, g git) (*ignoreChecker, error) {
	stdin, questions, err := os.Pipe()
	if err != nil {
		return nil, err
	}
	answers, stdout := io.Pipe()
	go func() {
		err := g.stream(ctx, stdin, stdout, "check-ignore", "--no-index", "-z", "--stdin", "--verbose", "--non-matching")
		stdout.CloseWithError(errors.Join(err, stdin.Close()))
	}()
	return &ignoreChecker{questions: questions, answers: bufio.NewReader(answers)}, nil
}

func (c *ignoreChecker) ignores(name string) (bool, error) {
	// If git has ended, the write fails, and the read says why.
	_, _ = c.questions.WriteString("./" + name + "\x00")
	// An answer is the rule's file, its line, its pattern, and the path.
	var answer [4]string
	for i := range answer {
		field, err := c.answers.ReadString(0)
		if err != nil {
			return false, err
		}
		answer[i] = strings.TrimSuffix(field, "\x00")
	}
	pattern := answer[2]
	return pattern != "" && !strings.HasPrefix(pattern, "!"), nil
}

// stop waits for git to end. Its exit code says only whether any path was ignored.
func (c *ignoreChecker) stop() {
	_ = c.questions.Close()
	_, _ = io.Copy(io.Discard, c.answers)
}

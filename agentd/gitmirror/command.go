package gitmirror

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"time"
)

// git runs local commands in one repository, where the host's configuration has no say.
type git struct {
	gitDir string
	// workTree is empty unless the command needs one.
	workTree string
	env      []string
}

// with returns a git that also has these variables.
func (g git) with(env ...string) git {
	g.env = slices.Concat(g.env, env)
	return g
}

// in returns a git that has this work tree.
func (g git) in(workTree string) git {
	g.workTree = workTree
	return g
}

// run returns the command's output without its last newline, even if it fails.
func (g git) run(ctx context.Context, stdin string, args ...string) (string, error) {
	var out strings.Builder
	err := g.stream(ctx, strings.NewReader(stdin), &out, args...)
	return strings.TrimSuffix(out.String(), "\n"), err
}

func (g git) stream(ctx context.Context, stdin io.Reader, stdout io.Writer, args ...string) error {
	// Git reads the user's ignore and attributes files even when it reads no configuration.
	options := []string{"--git-dir=" + g.gitDir, "-c", "core.excludesFile=" + os.DevNull, "-c", "core.attributesFile=" + os.DevNull}
	if g.workTree != "" {
		options = append(options, "--work-tree="+g.workTree)
	}
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, "git", append(options, args...)...)
	cmd.Dir, cmd.Env = g.workTree, append(localEnv(), g.env...)
	cmd.Stdin, cmd.Stdout, cmd.Stderr = stdin, stdout, &stderr
	err := runGroup(cmd)
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return context.Cause(ctx)
	}
	return fmt.Errorf("git %s: %w", args[0], &commandError{stderr: cleanStderr(stderr.String()), cause: err})
}

// commandError is the failure of a local command.
type commandError struct {
	stderr string
	cause  error
}

func (e *commandError) Error() string {
	if e.stderr == "" {
		return e.cause.Error()
	}
	return e.stderr
}

func (e *commandError) Unwrap() error { return e.cause }

// answeredNo reports whether git exited with 1, which is how several of its commands answer a question.
func answeredNo(err error) bool {
	exit, ok := errors.AsType[*exec.ExitError](err)
	return ok && exit.ExitCode() == 1
}

// runGroup runs a command in a session of its own. That leaves it no terminal to prompt on, and lets a cancellation
// reach ssh and every other helper that it started.
func runGroup(cmd *exec.Cmd) error {
	canceled := false
	cmd.SysProcAttr = &syscall.SysProcAttr{Setsid: true}
	cmd.WaitDelay = 2 * time.Second
	cmd.Cancel = func() error {
		canceled = true
		// SIGTERM lets git remove its lock files.
		return syscall.Kill(-cmd.Process.Pid, syscall.SIGTERM)
	}
	err := cmd.Run()
	if canceled {
		_ = syscall.Kill(-cmd.Process.Pid, syscall.SIGKILL) // The group is usually gone.
	}
	// A daemon that git started, such as ssh's connection master, may keep the pipes open after git has succeeded.
	if errors.Is(err, exec.ErrWaitDelay) {
		return nil
	}
	return err
}

func localEnv() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return strings.HasPrefix(variable, "GIT_") && !strings.HasPrefix(variable, "GIT_EXEC_PATH=")
	})
	return append(env, "GIT_CONFIG_GLOBAL="+os.DevNull, "GIT_CONFIG_NOSYSTEM=1", "GIT_ATTR_NOSYSTEM=1", "GIT_DEFAULT_REF_FORMAT=files", "LC_ALL=C")
}

// setting returns the variables that give one command a setting.
func setting(key, value string) []string {
	return []string{"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=" + key, "GIT_CONFIG_VALUE_0=" + value}
}

// terminated ends each item with the separator, as git wants its input.
func terminated(items []string, separator string) string {
	if len(items) == 0 {
		return ""
	}
	return strings.Join(items, separator) + separator
}

// splitZ returns the records of output that was asked for with -z.
func splitZ(out string) []string {
	return strings.FieldsFunc(out, func(c rune) bool { return c == 0 })
}

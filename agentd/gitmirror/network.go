package gitmirror

import (
	"cmp"
	"context"
	"errors"
	"os"
	"os/exec"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// hostSettings override the parts of the host's configuration that would run its hooks, or change what is stored.
var hostSettings = []string{
	"-c", "core.hooksPath=" + os.DevNull,
	"-c", "core.fsmonitor=false",
	"-c", "protocol.ext.allow=never",
	"-c", "protocol.fd.allow=never",
	"-c", "push.negotiate=false",
	"-c", "fetch.bundleURI=",
	// A pack appears whole or not at all, and git reports progress while it receives one.
	"-c", "fetch.unpackLimit=1",
}

// repositoryVariables would point git at another repository, as when agentd is started from a hook.
var repositoryVariables = []string{
	"GIT_DIR", "GIT_COMMON_DIR", "GIT_WORK_TREE", "GIT_IMPLICIT_WORK_TREE", "GIT_PREFIX", "GIT_INTERNAL_SUPER_PREFIX",
	"GIT_INDEX_FILE", "GIT_OBJECT_DIRECTORY", "GIT_ALTERNATE_OBJECT_DIRECTORIES", "GIT_QUARANTINE_PATH", "GIT_NAMESPACE",
	"GIT_GRAFT_FILE", "GIT_SHALLOW_FILE", "GIT_REPLACE_REF_BASE", "GIT_CONFIG", "GIT_CONFIG_PARAMETERS",
}

// hostEnv keeps every other variable, since a credential helper may read any of them.
func hostEnv() []string {
	env := slices.DeleteFunc(os.Environ(), func(variable string) bool {
		name, _, _ := strings.Cut(variable, "=")
		// A trace would put headers and URLs in the errors.
		return slices.Contains(repositoryVariables, name) || strings.HasPrefix(name, "GIT_TRACE") || name == "GIT_CURL_VERBOSE"
	})
	return append(env, "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "SSH_ASKPASS_REQUIRE=never", "GCM_INTERACTIVE=never", "LC_ALL=C")
}

// runAsHost runs git in the mirror with the host's configuration and login, and stops it if it stays silent for too
// long. If git fails, the error is a *RemoteError, and the output is returned all the same.
func (r *mirror) runAsHost(ctx context.Context, args ...string) (string, error) {
	watched, cancel := context.WithCancel(ctx)
	defer cancel()
	watchdog := time.AfterFunc(r.stallTimeout, cancel)
	defer watchdog.Stop()
	alive := func() { watchdog.Reset(r.stallTimeout) }
	stdout, stderr := &watchedOutput{alive: alive}, &watchedOutput{alive: alive}

	// Naming the mirror, even before it exists, keeps git from finding a repository around agentd's own folder.
	cmd := exec.CommandContext(watched, "git", slices.Concat([]string{"--git-dir=" + r.dir}, hostSettings, args)...)
	cmd.Env, cmd.Stdout, cmd.Stderr = hostEnv(), stdout, stderr
	err := runGroup(cmd)
	_, exited := errors.AsType[*exec.ExitError](err)
	switch {
	case err == nil:
	case ctx.Err() != nil:
		err = context.Cause(ctx)
	case watched.Err() != nil:
		err = remoteErrorf("git %s was stopped, because the remote sent nothing for %s", args[0], r.stallTimeout)
	case exited:
		err = &RemoteError{Message: cmp.Or(cleanStderr(stderr.text.String()), "git "+args[0]+": "+err.Error())}
	}
	return stdout.text.String(), err
}

// watchedOutput collects a command's output, and takes each write as a sign of life.
type watchedOutput struct {
	text  strings.Builder
	alive func()
}

func (w *watchedOutput) Write(p []byte) (int, error) {
	w.alive()
	return w.text.Write(p)
}

var (
	urlLogin = lazyregexp.New(`://[^/\s]*@`)
	urlQuery = lazyregexp.New(`(://[^\s?]*)\?[^\s']*`)
	// noise matches git's progress meters and its advice to a person at a terminal.
	noise = lazyregexp.New(`^(remote:$|hint:|(remote: )?([A-Z][a-z ]+: +\d+(% \(\d+/\d+\).*|, done\.)?$|Total \d+ \(delta |Delta compression using ))`)
)

// cleanStderr returns what git said, fit to be stored and shown: short, valid text with no progress meter and no credential.
// The host's insteadOf may have put one in a URL.
func cleanStderr(stderr string) string {
	const longest = 2000
	stderr = urlQuery().ReplaceAllString(urlLogin().ReplaceAllString(stderr, "://"), "$1")
	var lines []string
	for line := range strings.Lines(strings.ReplaceAll(stderr, "\r", "\n")) {
		line = strings.TrimSpace(strings.Map(blankControl, line))
		if line != "" && !noise().MatchString(line) {
			lines = append(lines, line)
		}
	}
	text := strings.Join(lines, "\n")
	if len(text) > longest {
		text = strings.ToValidUTF8(text[:longest/2]+"\n...\n"+text[len(text)-longest/2:], "")
	}
	return text
}

func blankControl(c rune) rune {
	if unicode.IsControl(c) {
		return ' '
	}
	return c
}

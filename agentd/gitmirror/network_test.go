package gitmirror

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// hostConfig replaces the host's git configuration, and with it the login.
func hostConfig(t *testing.T, config string) {
	t.Helper()
	dir := t.TempDir()
	check(t, writeFiles(dir, files{"config": config}))
	t.Setenv("GIT_CONFIG_GLOBAL", filepath.Join(dir, "config"))
	t.Setenv("GIT_CONFIG_COUNT", "0")
}

// script returns the path of a new program. A test that calls it must not be parallel, or the file may be busy.
func script(t *testing.T, name, body string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	check(t, os.WriteFile(path, []byte("#!/bin/sh\n"+body+"\n"), 0o755))
	return path
}

func TestCheckSaysWhatIsWrongWithGit(t *testing.T) {
	check(t, Check(t.Context()))
	t.Setenv("PATH", t.TempDir())
	contains(t, fmt.Sprint(Check(t.Context())), "needs git 2.38 or later", "not found")
	_, err := newHost(t, "/nowhere").try(client.Checkout{})
	if _, remote := errors.AsType[*RemoteError](err); remote || err == nil {
		t.Errorf("a checkout without git gave %#v, want an error of the host's", err)
	}
	t.Setenv("PATH", filepath.Dir(script(t, "git", "echo git version 2.37.1 '(Apple Git-137.1)'")))
	contains(t, fmt.Sprint(Check(t.Context())), `and has "git version 2.37.1`)
	t.Setenv("PATH", filepath.Dir(script(t, "git", "echo git version 3.0.0")))
	check(t, Check(t.Context()))
}

func TestARemoteThatCannotBeUsedGivesOneClearMessage(t *testing.T) {
	t.Parallel()
	dangling := gittest.New(t)
	dangling.Git("symbolic-ref", "HEAD", "refs/heads/absent")
	for url, want := range map[string]string{
		gittest.Empty(t).Dir:            "has no branch heddle, and its HEAD names no commit",
		dangling.Dir:                    "has no branch heddle, and its HEAD names no commit",
		dangling.Dir + "-typo":          "does not appear to be a git repository",
		dangling.Serve().URL + "-typo/": "not found",
	} {
		h := newHost(t, url)
		_, err := h.try(client.Checkout{})
		contains(t, remoteError(t, err), want)
		equal(t, "a task's result", h.run(client.GitTask{}), client.GitTaskResult{Error: err.Error()})
	}
}

func TestAMissingLoginFailsWithoutAPrompt(t *testing.T) {
	url := gittest.New(t).Serve().URL
	prompt := script(t, "prompt", `touch "$0.ran"`)
	hostConfig(t, "[core]\naskPass = "+prompt+"\n")
	t.Setenv("GIT_ASKPASS", prompt)
	t.Setenv("SSH_ASKPASS", prompt)
	_, err := newHost(t, url).try(client.Checkout{})
	contains(t, remoteError(t, err), "could not read Username")
	if _, err := os.Stat(prompt + ".ran"); err == nil {
		t.Error("git prompted")
	}
}

func TestALoginInARewrittenURLIsUsedAndNeverShown(t *testing.T) {
	remote := gittest.New(t)
	url := remote.Serve().URL
	withLogin := func(login string) string { return strings.Replace(url, "://", "://"+login+"@", 1) }
	hostConfig(t, fmt.Sprintf("[url %q]\ninsteadOf = shop:good\n[url %q]\ninsteadOf = shop:token\n", withLogin(gittest.User+":"+gittest.Password), withLogin("token-as-user")))
	t.Setenv("GIT_TRACE", "1")
	h := newHost(t, "shop:good")
	w := h.checkout().write(files{"a": "A\n"})
	lacks(t, w.read(".git/config"), gittest.Password)
	remote.Hook("pre-receive", "exit 1")
	message := remoteError(t, h.Publish(t.Context(), "shop:good", *w.save().Work))
	contains(t, message, "pre-receive hook declined")
	lacks(t, message, gittest.Password, "trace")

	_, err := newHost(t, "shop:token").try(client.Checkout{})
	contains(t, remoteError(t, err), "could not read Password")
	lacks(t, err.Error(), "token-as-user")
}

func TestGitsStderrIsCleaned(t *testing.T) {
	said := "Counting objects:  50% (1/2)\rCounting objects: 100% (2/2), done.\nremote: Enumerating objects: 5, done.        \nremote: \n" +
		"remote: \x1b[31mno\xff   \nhint: try harder\nfatal: unable to access 'https://me:p@ss@example.com/a.git?token=t0k/': 403\n"
	equal(t, "words", cleanStderr(said), "remote:  [31mno\uFFFD\nfatal: unable to access 'https://example.com/a.git': 403")
	if long := cleanStderr("first\n" + strings.Repeat("é\n", 5000) + "last\n"); len(long) > 2100 || !strings.HasPrefix(long, "first") || !strings.HasSuffix(long, "last") {
		t.Errorf("a long message became %q", long)
	}
}

func TestTheHostsOwnSSHCommandIsUsed(t *testing.T) {
	remote := gittest.New(t)
	hostConfig(t, "[ssh]\nvariant = simple\n[core]\nsshCommand = "+script(t, "tunnel", `exec sh -c "$2"`)+"\n")
	work := newHost(t, "git@git.invalid:"+remote.Dir).work(files{"a": "A\n"})
	equal(t, "the pushed file", remote.File(work.Ref, "a"), "A\n")
}

// silentSSH makes ssh hang, with a child. It returns a pipe that opens when they have started, and ends when both are gone.
func silentSSH(t *testing.T) string {
	t.Helper()
	pipe := filepath.Join(t.TempDir(), "pipe")
	check(t, syscall.Mkfifo(pipe, 0o600))
	t.Setenv("GIT_SSH_VARIANT", "simple")
	t.Setenv("GIT_SSH_COMMAND", script(t, "ssh", "trap '' TERM; exec 2>/dev/null 3>"+pipe+"; sleep 100 & wait"))
	return pipe
}

func TestCancellingEndsAllThatGitStarted(t *testing.T) {
	pipe, h := silentSSH(t), newHost(t, "git.invalid:shop.git")
	ctx, cancel := context.WithCancel(t.Context())
	ended := make(chan error)
	go func() {
		_, err := h.Checkout(ctx, client.Checkout{Remote: h.remote}, t.TempDir(), false)
		ended <- err
	}()
	held := testkit.Must(os.Open(pipe))
	defer held.Close()
	cancel()
	if err := <-ended; !errors.Is(err, context.Canceled) {
		t.Errorf("got %v, want a cancellation", err)
	}
	_ = held.SetReadDeadline(time.Now().Add(testkit.Timeout)) // macOS has no deadlines for a FIFO.
	_, err := io.ReadAll(held)
	check(t, err)
}

func TestASilentRemoteTimesOut(t *testing.T) {
	t.Setenv("GIT_SSH_COMMAND", script(t, "ssh", "exec sleep 100"))
	h := newHost(t, "git.invalid:shop.git")
	h.stallTimeout = 50 * time.Millisecond
	contains(t, h.run(client.GitTask{}).Error, "the remote sent nothing for 50ms")
}

func TestTheHostsConfigurationChangesNoFileAndRunsNoHook(t *testing.T) {
	remote, decoy := gittest.New(t), gittest.New(t)
	remote.Commit("main", "Attributes", files{".gitattributes": "* filter=x diff=x\n", "a": "1\n"})
	remote.Git("tag", "-a", "-m", "One", "v1", "main")
	hook := script(t, "reference-transaction", `case $GIT_DIR in *mir:*) touch "$(dirname "$0")/ran"; esac`)
	hooks := filepath.Dir(hook)
	check(t, os.Link(hook, filepath.Join(hooks, "pre-push")))
	check(t, writeFiles(hooks, files{"git/ignore": "*\n", "git/attributes": "* eol=crlf\n"}))
	hostConfig(t, "[core]\nautocrlf = true\nhooksPath = "+hooks+"\n[filter \"x\"]\nsmudge = false\nclean = false\nrequired = true\n"+
		"[diff]\nexternal = false\nnoprefix = true\n[push]\nfollowTags = true\ngpgSign = true\n[fetch]\nprune = true\npruneTags = true\n[safe]\nbareRepository = explicit\n")
	t.Setenv("XDG_CONFIG_HOME", hooks)
	for _, name := range []string{"GIT_DIR", "GIT_WORK_TREE", "GIT_COMMON_DIR", "GIT_OBJECT_DIRECTORY", "GIT_INDEX_FILE"} {
		t.Setenv(name, decoy.Dir)
	}
	t.Setenv("GIT_NAMESPACE", "elsewhere")

	h := newHost(t, remote.Dir)
	w := h.checkout()
	equal(t, "checked out", w.read("a"), "1\n")
	contains(t, string(w.write(files{"b": "B\r\n"}).save().Diff), "+++ b/b\n", "+B\r\n")
	h.succeed(h.landing(w.publish()))
	equal(t, "landed", remote.File("heddle", "b"), "B\r\n")
	equal(t, "tags in the mirror", h.git("tag"), "")
	if _, err := os.Stat(filepath.Join(hooks, "ran")); err == nil {
		t.Error("a hook of the host's ran")
	}
}

package gitmirror

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestMain(m *testing.M) {
	gittest.Setenv(gittest.LoginEnv())
	os.Exit(m.Run())
}

type files = gittest.Files

// host is one host's mirrors, used for the branch heddle of one remote.
type host struct {
	*Mirrors
	tb     testing.TB
	remote client.GitRemote
}

func newHost(tb testing.TB, url string) *host {
	tb.Helper()
	testkit.SkipIfShort(tb, "it runs git dozens of times")
	// The name has the characters that git's variables give a meaning to.
	return &host{Mirrors: Open(filepath.Join(tb.TempDir(), `mir:ro"rs`)), tb: tb, remote: client.GitRemote{URL: url, Branch: "heddle"}}
}

// setUp returns a remote whose main has the files, and a host that reaches it by its path.
func setUp(t *testing.T, content files) (*gittest.Remote, *host) {
	t.Helper()
	testkit.SkipIfShort(t, "it runs git dozens of times")
	t.Parallel()
	remote := gittest.Empty(t)
	remote.Commit("main", "Start", content)
	return remote, newHost(t, remote.Dir)
}

var refsMade atomic.Int64

func newRef(kind string) string { return fmt.Sprintf("refs/heddle/%s/%d", kind, refsMade.Add(1)) }

// worker is a checkout.
type worker struct {
	host *host
	dir  string
	tree Tree
}

func (h *host) try(c client.Checkout) (*worker, error) {
	c.Remote, c.SaveRef = h.remote, newRef("work")
	w := &worker{host: h, dir: filepath.Join(h.tb.TempDir(), "work")}
	var err error
	w.tree, err = h.Checkout(h.tb.Context(), c, w.dir, false)
	return w, err
}

func (h *host) start(c client.Checkout) *worker {
	h.tb.Helper()
	w, err := h.try(c)
	check(h.tb, err)
	return w
}

func (h *host) checkout() *worker {
	h.tb.Helper()
	return h.start(client.Checkout{})
}

func (h *host) resume(work client.GitWork) *worker {
	h.tb.Helper()
	return h.start(client.Checkout{Resume: &work})
}

// work makes a change on the tip, and publishes it.
func (h *host) work(content files) client.GitWork {
	h.tb.Helper()
	return h.checkout().write(content).publish()
}

func (h *host) run(task client.GitTask) client.GitTaskResult {
	task.Remote = h.remote
	return h.Run(h.tb.Context(), task)
}

// succeed runs a task that must not fail.
func (h *host) succeed(task client.GitTask) client.GitTaskResult {
	h.tb.Helper()
	result := h.run(task)
	if result.Error != "" {
		h.tb.Fatalf("the task failed: %s", result.Error)
	}
	return result
}

func (h *host) mirrorDir() string { return h.mirror(h.remote.URL).dir }

func (h *host) git(args ...string) string {
	h.tb.Helper()
	return gittest.Git(h.tb, h.mirrorDir(), args...)
}

func (w *worker) path(name string) string { return filepath.Join(w.dir, name) }

func (w *worker) git(args ...string) string {
	w.host.tb.Helper()
	return gittest.Git(w.host.tb, w.dir, args...)
}

func (w *worker) write(content files) *worker {
	w.host.tb.Helper()
	for name, text := range content {
		if text == gittest.Deleted {
			check(w.host.tb, os.RemoveAll(w.path(name)))
		} else {
			check(w.host.tb, writeFiles(w.dir, files{name: text}))
		}
	}
	return w
}

func (w *worker) read(name string) string {
	w.host.tb.Helper()
	content, err := os.ReadFile(w.path(name))
	check(w.host.tb, err)
	return string(content)
}

func (w *worker) save(secrets ...string) Saved {
	w.host.tb.Helper()
	saved, err := w.host.Save(w.host.tb.Context(), w.tree, w.dir, secrets)
	check(w.host.tb, err)
	return saved
}

func (w *worker) publish() client.GitWork {
	w.host.tb.Helper()
	saved := w.save()
	if saved.Work == nil {
		w.host.tb.Fatalf("nothing was saved: %s", saved.Refusal)
	}
	check(w.host.tb, w.host.Publish(w.host.tb.Context(), w.tree.URL, *saved.Work))
	return *saved.Work
}

func builds(works ...client.GitWork) []client.GitBuild {
	var all []client.GitBuild
	for i, work := range works {
		all = append(all, client.GitBuild{ChangeID: fmt.Sprint(i), Work: work, Message: fmt.Sprintf("Change %d\n", i), Ref: newRef("test")})
	}
	return all
}

// landing builds the work on the tip, and returns the task that lands it.
func (h *host) landing(work client.GitWork) client.GitTask {
	h.tb.Helper()
	build := builds(work)
	made := h.succeed(client.GitTask{Builds: build}).Builds[0]
	return client.GitTask{
		Advance: &client.GitAdvance{From: made.Parent, To: client.GitCommit{Commit: made.Commit, Ref: build[0].Ref}},
		Ask:     []string{made.Commit},
	}
}

func check(tb testing.TB, err error) {
	tb.Helper()
	if err != nil {
		tb.Fatal(err)
	}
}

func equal[T any](tb testing.TB, what string, got, want T) {
	tb.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		tb.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func contains(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			tb.Errorf("%q is not in %q", part, text)
		}
	}
}

func lacks(tb testing.TB, text string, parts ...string) {
	tb.Helper()
	for _, part := range parts {
		if strings.Contains(text, part) {
			tb.Errorf("%q is in %q", part, text)
		}
	}
}

// remoteError returns the message of an error that must be a *RemoteError.
func remoteError(tb testing.TB, err error) string {
	tb.Helper()
	failure, ok := errors.AsType[*RemoteError](err)
	if !ok {
		tb.Fatalf("got %v, want a RemoteError", err)
	}
	return failure.Message
}

// numbered returns a text of that many lines, with some of them replaced.
func numbered(count int, replaced map[int]string) string {
	var text strings.Builder
	for i := range count {
		line, ok := replaced[i]
		if !ok {
			line = fmt.Sprint("line ", i)
		}
		text.WriteString(line + "\n")
	}
	return text.String()
}

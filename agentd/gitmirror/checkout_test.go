package gitmirror

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestACheckoutIsARepositoryOfItsOwnWithOnlyItsHistory(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n", "run": "#!/bin/sh\n"})
	h.remote.Branch = "team/agents"
	tip := remote.Commit("team/agents", "Second", files{"a": "2\n"})
	remote.Commit("main", "Elsewhere", files{"b": "only on main\n"})
	h.checkout().write(files{"other": "another peer's\n"}).save()
	contains(t, h.checkout().write(files{"leak": "hunter2hunter2\n"}).save("hunter2hunter2").Refusal, "secrets")
	// A gc writes a bitmap, which changes how the pack is made.
	for _, isolated := range []bool{false, true} {
		w := &worker{host: h, dir: t.TempDir()}
		tree, err := h.Checkout(t.Context(), client.Checkout{Remote: h.remote}, w.dir, isolated)
		check(t, err)
		h.git("gc", "--quiet")
		equal(t, "the commit", tree.Commit, tip)
		equal(t, "status", w.git("status", "--porcelain", "--branch"), "## team/agents")
		equal(t, "history", w.git("log", "--format=%s"), "Second\nStart")
		equal(t, "damaged or unreachable objects", w.git("fsck", "--unreachable", "--no-progress"), "")
		equal(t, "remotes", w.git("remote"), "")
		equal(t, "the identity", w.git("config", "--local", "user.email"), defaultIdentity.email)
		lacks(t, w.read(".git/config"), remote.Dir, h.dir)
		check(t, filepath.Walk(w.dir, func(name string, info fs.FileInfo, err error) error {
			if err == nil && !info.IsDir() && (info.Sys().(*syscall.Stat_t).Nlink > 1 || info.Name() == "alternates") {
				t.Errorf("%s is shared with the mirror", name)
			}
			return err
		}))
	}
}

func TestTheUsersIgnoreFileHidesNothingFromAWorker(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	home := t.TempDir()
	check(t, writeFiles(home, files{"ignore": "*.gen\n", "config": "[core]\nexcludesFile = " + home + "/ignore\n"}))
	w := h.checkout().write(files{"x.gen": "X\n"})
	status := exec.Command("git", "-C", w.dir, "status", "--porcelain")
	status.Env = append(localEnv(), "GIT_CONFIG_GLOBAL="+home+"/config")
	equal(t, "status", string(testkit.Must(status.Output())), "?? x.gen\n")
	equal(t, "files", w.save().Files, []string{"x.gen"})
}

func TestACheckoutLeavesAFolderThatIsInUseAlone(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	w := h.checkout().write(files{"a": "mine\n"})
	_, err := h.Checkout(t.Context(), client.Checkout{Remote: h.remote}, w.dir, false)
	contains(t, fmt.Sprint(err), "not empty")
	equal(t, "the file", w.read("a"), "mine\n")
}

func TestTheTipIsHEADOnlyWhileThatContainsABranchThatFollowsIt(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	start := remote.Rev("main")
	remote.Git("update-ref", "refs/remotes/origin/refs/heads/heddle", start)
	head := remote.Commit("main", "Second", files{"a": "2\n"})
	equal(t, "with no branch", h.checkout().tree.Commit, head)
	remote.Git("branch", "heddle", start)
	equal(t, "with a branch", h.checkout().tree.Commit, start)
	h.remote.FollowsHead = true
	equal(t, "with one that follows", h.checkout().tree.Commit, head)
	ours := remote.Commit("heddle", "Ours", files{"b": "B\n"})
	equal(t, "with one that has diverged", h.checkout().tree.Commit, ours)
	remote.Git("symbolic-ref", "HEAD", "refs/heads/absent")
	equal(t, "with a dangling HEAD", h.checkout().tree.Commit, ours)
}

func TestResumedWorkIsUncommittedOnTheNewTip(t *testing.T) {
	remote, h := setUp(t, files{"a": numbered(20, nil), "gone": "G\n"})
	work := h.work(files{"a": numbered(20, map[int]string{1: "mine"}), "new": "N\n", "gone": gittest.Deleted})
	tip := remote.Commit("heddle", "Theirs", files{"a": numbered(20, map[int]string{18: "theirs"}), ".gitignore": "new\n"})
	w := newHost(t, remote.Dir).resume(work)
	equal(t, "resumed", w.tree.Resumed, true)
	equal(t, "HEAD", w.git("rev-parse", "HEAD"), tip)
	equal(t, "status", w.git("status", "--porcelain"), "M  a\nD  gone\nA  new")
	equal(t, "the merged file", w.read("a"), numbered(20, map[int]string{1: "mine", 18: "theirs"}))
	w.git("commit", "-m", "Go on")
	w.git("fsck", "--no-progress")

	// agentd restarts, and has only its journal.
	journaled := testkit.Must(json.Marshal(w.tree))
	w.tree, w.host.Mirrors = Tree{}, Open(w.host.dir)
	check(t, json.Unmarshal(journaled, &w.tree))
	saved := w.save()
	equal(t, "files", saved.Files, []string{"a", "gone", "new"})
	equal(t, "the base", saved.Work.Base, tip)
}

func TestAConflictIsListedUntilItsMarkersAreGone(t *testing.T) {
	const example = "<<<<<<< heddle-branch-0-g0123456789012345678901234567890123456789\n"
	remote, h := setUp(t, files{"a": "1\n", "docs": example})
	work := h.work(files{"a": "mine\n", "docs": example + "<<<<<<< HEAD\n"})
	remote.Commit("heddle", "Theirs", files{"a": "theirs\n"})
	w := h.resume(work)
	equal(t, "conflicts", w.tree.Conflicts, []string{"a"})
	contains(t, w.read("a"), "<<<<<<< heddle-branch", "theirs\n=======\nmine\n>>>>>>> heddle-work")
	equal(t, "the refusal", w.save().Refusal, `conflict markers are left in "a"`)

	w = newHost(t, remote.Dir).resume(w.publish())
	equal(t, "conflicts in the next attempt", w.tree.Conflicts, []string{"a"})
	equal(t, "the refusal once they are resolved", w.write(files{"a": "both\n"}).save().Refusal, "")
}

func TestWorkIsDroppedOnlyWhenTheRemoteSaysThatItHasNone(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	work := h.work(files{"b": "B\n"})
	other := newHost(t, remote.Dir)
	blob := remote.Rev(work.Ref + ":b")
	check(t, os.Remove(filepath.Join(remote.Dir, "objects", blob[:2], blob[2:])))
	_, err := other.try(client.Checkout{Resume: &work})
	remoteError(t, err)

	remote.Git("update-ref", "-d", work.Ref)
	w := other.resume(work)
	equal(t, "resumed", w.tree.Resumed, false)
	equal(t, "status", w.git("status", "--porcelain"), "")
	equal(t, "on the host that still has it", h.resume(work).read("b"), "B\n")
}

func TestACommitIsFoundInTheMirrorOrOnTheBranch(t *testing.T) {
	t.Parallel()
	remote := gittest.New(t)
	server := remote.Serve()
	h := newHost(t, server.URL)
	task := h.landing(h.work(files{"a": "A\n"}))
	at := client.Checkout{At: &task.Advance.To}
	server.SetUnreachable(true)
	equal(t, "with no network", h.start(at).read("a"), "A\n")

	remote.Git("update-ref", "-d", at.At.Ref)
	other := newHost(t, remote.Dir)
	_, err := other.try(at)
	contains(t, remoteError(t, err), "no longer has the commit "+at.At.Commit)
	remote.Git("branch", "heddle", at.At.Commit)
	equal(t, "once it has landed", other.start(at).read("a"), "A\n")
}

func TestASecondCheckoutDownloadsOnlyWhatIsNew(t *testing.T) {
	t.Parallel()
	noise := make([]byte, 256<<10)
	_, _ = rand.Read(noise)
	remote := gittest.New(t)
	remote.Commit("main", "Large", files{"large": string(noise)})
	server, coder := remote.Serve(), newHost(t, remote.Dir)
	for name, next := range map[string]func() client.Checkout{
		"of the tip": func() client.Checkout {
			remote.Commit("main", "Small", files{"small": rand.Text()})
			return client.Checkout{}
		},
		"of a commit": func() client.Checkout {
			work := coder.work(files{"small": rand.Text()})
			return client.Checkout{At: &client.GitCommit{Commit: work.Commit, Ref: work.Ref}}
		},
	} {
		h := newHost(t, server.URL)
		h.start(next())
		before := server.BytesSent()
		h.start(next())
		if sent := server.BytesSent() - before; sent > len(noise)/10 {
			t.Errorf("the second checkout %s downloaded %d bytes", name, sent)
		}
	}
}

func TestAShallowCloneCanBeTheRemote(t *testing.T) {
	origin, _ := setUp(t, files{"a": "1\n"})
	origin.Commit("main", "Second", files{"a": "2\n"})
	dir := t.TempDir()
	gittest.Git(t, dir, "clone", "--quiet", "--depth=1", "file://"+origin.Dir, ".")
	h := newHost(t, dir)
	w := h.checkout()
	equal(t, "history", w.git("log", "--format=%s"), "Second")
	task := h.landing(w.write(files{"a": "3\n"}).publish())
	equal(t, "contained", h.succeed(task).Seen.Contains, task.Ask)
}

func manyFiles(count int) files {
	content := files{}
	for i := range count {
		content[fmt.Sprintf("pkg%d/file%d.go", i%100, i)] = strings.ReplaceAll(numbered(100, nil), "line", fmt.Sprint("var in file ", i))
	}
	return content
}

// BenchmarkCheckout compares a checkout of 5,000 files on a warm host with a local clone, and times a save.
func BenchmarkCheckout(b *testing.B) {
	remote := gittest.Empty(b)
	remote.Commit("main", "Start", manyFiles(5000))
	h := newHost(b, remote.Dir)
	w := h.checkout()
	// The two take turns, so that a busy disk slows both alike.
	b.Run("against a clone", func(b *testing.B) {
		var clones, checkouts time.Duration
		for b.Loop() {
			began := time.Now()
			remote.Clone()
			cloned := time.Now()
			h.checkout()
			clones, checkouts = clones+cloned.Sub(began), checkouts+time.Since(cloned)
		}
		b.ReportMetric(float64(clones.Milliseconds())/float64(b.N), "ms/clone")
		b.ReportMetric(float64(checkouts.Milliseconds())/float64(b.N), "ms/checkout")
	})
	b.Run("save", func(b *testing.B) {
		for b.Loop() {
			w.write(files{"pkg1/file1.go": rand.Text()}).save()
		}
	})
}

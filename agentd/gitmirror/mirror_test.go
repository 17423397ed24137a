package gitmirror

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestThoseWhoWaitShareOneRefreshThatBeganAfterTheyAsked(t *testing.T) {
	testkit.SkipIfShort(t, "it makes 16 checkouts")
	t.Parallel()
	remote := gittest.New(t)
	server := remote.Serve()
	synctest.Test(t, func(t *testing.T) {
		h := newHost(t, server.URL)
		r := h.use(server.URL)
		// A refresh is under way, and has seen the remote as it was before the next commit.
		old := testkit.Must(r.refresh(t.Context(), h.remote))
		check(t, r.fetching.Acquire(t.Context(), 1))
		underWay := refreshResult{number: r.refreshesBegun.Add(1), state: old}
		tip, before := remote.Commit("heddle", "A blocker lands", files{"a": "A\n"}), server.Commands()

		var checkouts sync.WaitGroup
		for range 16 {
			checkouts.Go(func() {
				if w, err := h.try(client.Checkout{}); err != nil || w.tree.Commit != tip {
					t.Errorf("a checkout is of %q, not of %s: %v", w.tree.Commit, tip, err)
				}
			})
		}
		synctest.Wait()
		r.lastRefresh[branchKey{branch: h.remote.Branch}] = underWay
		r.fetching.Release(1)
		checkouts.Wait()
		equal(t, "commands, which are a listing and a fetch", server.Commands()-before, 2)
	})
}

func TestManyWorkersUseANewMirrorAtOnce(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	var workers sync.WaitGroup
	for i := range 8 {
		workers.Go(func() {
			w, err := h.try(client.Checkout{})
			var saved Saved
			if err = errors.Join(err, writeFiles(w.dir, files{"a": fmt.Sprint(i)})); err == nil {
				saved, err = h.Save(t.Context(), w.tree, w.dir, nil)
			}
			if err == nil {
				err = h.Publish(t.Context(), remote.Dir, *saved.Work)
			}
			if err != nil {
				t.Error(err)
			}
		})
	}
	workers.Wait()
	equal(t, "published refs", len(remote.Refs(heddleRefs)), 8)
}

func TestWhatAKillLeftIsNoObstacle(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	check(t, writeFiles(h.mirrorDir()+".new", files{"config.lock": "", "HEAD": "ref"}))
	w := h.checkout().write(files{"b": "B\n"})
	leftovers := files{"packed-refs.lock": "", "shallow.lock": "", "scratch-1/index.lock": "", "objects/pack/tmp_pack_1": ""}
	for _, ref := range []string{localRef(fetchedRefs, "HEAD"), localRef(savedRefs, w.tree.SaveRef), localRef(startRefs, w.tree.SaveRef)} {
		leftovers[ref+".lock"] = ""
	}
	check(t, writeFiles(h.mirrorDir(), leftovers))

	h.Mirrors = Open(h.dir)
	tip := remote.Commit("main", "Second", files{"a": "2\n"})
	equal(t, "the next checkout", h.checkout().tree.Commit, tip)
	equal(t, "saved", remote.File(w.publish().Ref, "b"), "B\n")
	for name := range leftovers {
		if _, err := os.Stat(filepath.Join(h.mirrorDir(), name)); err == nil {
			t.Errorf("%s is still there", name)
		}
	}
}

func TestAMirrorThatIsDeletedIsMadeAgain(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	h.checkout()
	check(t, os.RemoveAll(h.dir))
	equal(t, "the file", h.checkout().read("a"), "1\n")
}

func TestACommitThatIsOnlyPartlyThereIsFetchedAgain(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	work := h.work(files{"b": "B\n"})
	blob := h.git("rev-parse", work.Commit+":b")
	check(t, os.Remove(filepath.Join(h.mirrorDir(), "objects", blob[:2], blob[2:])))
	equal(t, "the file", h.start(client.Checkout{At: &client.GitCommit{Commit: work.Commit, Ref: work.Ref}}).read("b"), "B\n")
}

func TestALiveCheckoutOutlastsARewriteAndACollection(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	remote.Commit("heddle", "Soon gone", files{"b": "B\n"})
	w := h.checkout().write(files{"c": "C\n"})
	remote.Git("update-ref", "refs/heads/heddle", "main")
	h.succeed(client.GitTask{})
	h.git("gc", "--quiet", "--prune=now")
	equal(t, "files", w.save().Files, []string{"c"})
}

func TestWorkThatWasNeverPublishedIsKeptForThirtyDays(t *testing.T) {
	_, h := setUp(t, files{"a": "1\n"})
	h.checkout().write(files{"b": "B\n"}).save()
	h.checkout().write(files{"b": "hunter2"}).save("hunter2")
	refsAfter := func(age time.Duration) int {
		check(t, h.mirror(h.remote.URL).maintain(t.Context(), time.Now().Add(age)))
		return len(strings.Fields(h.git("for-each-ref", "--format=%(refname)", startRefs, savedRefs, refusedRefs)))
	}
	equal(t, "refs after 29 days", refsAfter(29*24*time.Hour), 4)
	equal(t, "bitmaps", len(testkit.Must(filepath.Glob(h.mirrorDir()+"/objects/pack/*.bitmap"))), 1)
	equal(t, "refs after 31 days", refsAfter(31*24*time.Hour), 0)
	equal(t, "a checkout afterwards", h.checkout().read("a"), "1\n")
}

func TestUsingOneMirrorRemovesAnotherThatIsLongUnused(t *testing.T) {
	remote, h := setUp(t, files{"a": "1\n"})
	dirs := map[string]string{}
	for url, age := range map[string]time.Duration{remote.Dir: 2 * retention, remote.Dir + "/": 2 * retention, remote.Dir + "/.": retention / 2} {
		other := &host{Mirrors: Open(h.dir), tb: t, remote: client.GitRemote{URL: url, Branch: "heddle"}}
		other.succeed(client.GitTask{})
		dirs[url] = other.mirrorDir()
		check(t, os.Chtimes(filepath.Join(dirs[url], maintenanceStamp), time.Time{}, time.Now().Add(-age)))
	}
	h.checkout()
	testkit.Eventually(t, func() error {
		if h.mirror(remote.Dir).maintaining.Load() {
			return errors.New("maintenance is running")
		}
		return nil
	})
	for url, dir := range dirs {
		_, err := os.Stat(dir)
		equal(t, "the mirror of "+url+" is gone", errors.Is(err, fs.ErrNotExist), url == remote.Dir+"/")
	}
}

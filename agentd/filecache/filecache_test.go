package filecache_test

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/heddle-run/heddle/agentd/filecache"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit"
)

// host has a cache, and counts its downloads.
type host struct {
	*testing.T
	dir       string
	view      filecache.View
	downloads atomic.Int64
}

func newHost(t *testing.T, limit int64) *host {
	t.Helper()
	h := &host{T: t, dir: filepath.Join(t.TempDir(), "cache")}
	h.restart(limit)
	return h
}

func (h *host) restart(limit int64) { h.view = testkit.Must(filecache.New(h.dir, limit).MakeRoom(0)) }

func fileOf(content string) files.File {
	return files.File{Size: int64(len(content)), Parts: []files.Digest{files.DigestOf([]byte(content))}}
}

func (h *host) path(content string) string {
	return filepath.Join(h.dir, string(fileOf(content).ContentKey()))
}

// use gets each content through the cache, and returns how many downloads that took.
func (h *host) use(contents ...string) int64 {
	before := h.downloads.Load()
	for _, content := range contents {
		file := testkit.Must(h.view.Open(h.Context(), fileOf(content), func(to io.WriterAt) error {
			h.downloads.Add(1)
			_, err := to.WriteAt([]byte(content), 0)
			return err
		}))
		if got := string(testkit.Must(io.ReadAll(file))); got != content {
			h.Errorf("got %.20q, want %.20q", got, content)
		}
		file.Close()
	}
	return h.downloads.Load() - before
}

func TestTheLeastRecentlyUsedFileLeavesFirstEvenAfterARestart(t *testing.T) {
	h := newHost(t, 12)
	if n := h.use("aaaa", "bbbb", "cccc", "aaaa", "dddd", "aaaa", "cccc"); n != 4 {
		t.Errorf("%d downloads, want 4", n)
	}
	if _, err := os.Stat(h.path("bbbb")); err == nil {
		t.Error("the cache holds more than its limit")
	}
	// A file system's clock is too coarse to tell the uses above apart.
	for i, content := range []string{"aaaa", "cccc", "dddd"} {
		_ = os.Chtimes(h.path(content), time.Time{}, time.Unix(int64(1000+i), 0))
	}
	h.use("aaaa")
	testkit.Must(os.Create(filepath.Join(h.dir, "download-1"))).Close()
	h.restart(8)
	if left := testkit.Must(os.ReadDir(h.dir)); len(left) != 2 || h.use("aaaa", "dddd") != 0 {
		t.Errorf("after a restart with a lower limit, it holds %v", left)
	}
}

func TestAFileLargerThanTheCacheIsPassedByAndEvictsNothing(t *testing.T) {
	h := newHost(t, 4)
	h.use("aaaa")
	if file, err := h.view.Open(t.Context(), fileOf("bbbbb"), nil); file != nil || err != nil || h.use("aaaa") != 0 {
		t.Errorf("got %v, %v", file, err)
	}
}

func TestADamagedOrMissingEntryIsFetchedAgain(t *testing.T) {
	h := newHost(t, 4)
	h.use("aaaa")
	for name, damage := range map[string]func(string) error{
		"altered":  func(path string) error { return os.WriteFile(path, []byte("aaab"), 0o600) },
		"extended": func(path string) error { return os.WriteFile(path, []byte("aaaaa"), 0o600) },
		"deleted":  func(string) error { return os.RemoveAll(h.dir) },
	} {
		if err := damage(h.path("aaaa")); err != nil {
			t.Fatal(err)
		}
		if n := h.use("aaaa", "aaaa"); n != 1 {
			t.Errorf("%s: %d downloads, want 1", name, n)
		}
	}
}

func TestConcurrentUsersShareOneDownloadAndOutliveAFailedOne(t *testing.T) {
	content := strings.Repeat("a", 1<<20)
	h, broken := newHost(t, 1<<20), errors.New("broken")
	var users sync.WaitGroup
	_, err := h.view.Open(t.Context(), fileOf(content), func(io.WriterAt) error {
		for range 20 {
			users.Go(func() { h.use(content) })
		}
		return broken
	})
	users.Wait()
	if left := testkit.Must(os.ReadDir(h.dir)); !errors.Is(err, broken) || h.downloads.Load() != 1 || len(left) != 1 {
		t.Errorf("got %v and %d downloads, and it holds %v", err, h.downloads.Load(), left)
	}
}

func TestFilesThatCouldNeverFitTheDiskAreRefusedAndEvictNothing(t *testing.T) {
	h := newHost(t, 4)
	h.use("aaaa")
	if _, err := filecache.New(h.dir, 4).MakeRoom(1 << 61); !errors.Is(err, syscall.ENOSPC) || h.use("aaaa") != 0 {
		t.Errorf("got %v", err)
	}
}

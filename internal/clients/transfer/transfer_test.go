package transfer_test

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"testing/iotest"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAFolderComesBackAsItWasThroughAnotherReplica(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{Replicas: 2})
	contents := map[string]string{
		"empty": "", "run.sh": "#!/bin/sh\n", "a b/é/<deep>.txt": "text", "a b-c": "text",
		"one-part": noise(files.PartBytes), "three-parts": noise(2*files.PartBytes + 300_001),
	}
	for i := range 1100 { // These fill more than a page of parts and of files.
		contents[fmt.Sprint("many/", i)] = fmt.Sprint(i)
	}
	dir := folderOf(t, contents)
	must(t, os.Chmod(filepath.Join(dir, "run.sh"), 0o755))
	stored, err := clientOf(c.Replicas[0].URL).Store(t.Context(), scan(t, dir, transfer.ScanOptions{}))
	must(t, err)

	other, target := clientOf(c.Replicas[1].URL), filepath.Join(t.TempDir(), "new")
	set, err := other.Set(t.Context(), stored.ID)
	must(t, err)
	must(t, other.Fetch(t.Context(), set, target, nil))
	expectFolder(t, target, contents)
	for _, f := range set {
		executable := testkit.Must(os.Stat(filepath.Join(target, f.Path))).Mode()&0o100 != 0
		if f.SHA256 != files.DigestOf([]byte(contents[f.Path])) || executable != (f.Path == "run.sh") {
			t.Errorf("%s has the sum %s, and executable is %t", f.Path, f.SHA256, executable)
		}
	}
}

// front stands before a cluster. It gives each request for a part to meddle, which may pass it on.
func front(t *testing.T, c *controllertest.Cluster, meddle func(w http.ResponseWriter, r *http.Request, replica http.Handler)) *httptest.Server {
	t.Helper()
	replica := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(c.URL())))
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.Method != http.MethodPost && strings.Contains(r.URL.Path, "/parts/") {
			meddle(w, r, replica)
		} else {
			replica.ServeHTTP(w, r)
		}
	}))
	t.Cleanup(server.Close)
	return server
}

// stored returns a cluster that has the files, and their set.
func stored(t *testing.T, contents map[string]string) (*controllertest.Cluster, files.Set) {
	t.Helper()
	t.Parallel()
	c, folder := controllertest.Start(t, controllertest.Options{}), scan(t, folderOf(t, contents), transfer.ScanOptions{})
	testkit.Must(clientOf(c.URL()).Store(t.Context(), folder))
	return c, folder.Set
}

func TestOnlyWhatTheStoreLacksIsSent(t *testing.T) {
	large := noise(files.PartBytes)
	c, _ := stored(t, map[string]string{"large": large + "end", "small": "small"})
	var sent atomic.Int64
	counted := front(t, c, func(w http.ResponseWriter, r *http.Request, replica http.Handler) {
		sent.Add(r.ContentLength)
		replica.ServeHTTP(w, r)
	})
	dir := folderOf(t, map[string]string{"large": large + "other end", "moved": "small", "new": "new", "twin": "new"})
	_, err := clientOf(counted.URL).Store(t.Context(), scan(t, dir, transfer.ScanOptions{}))
	if want := int64(len("other end" + "new")); err != nil || sent.Load() != want {
		t.Errorf("%d bytes were sent, not %d: %v", sent.Load(), want, err)
	}
}

func TestATransferGoesOnWhenItsReplicaDiesInTheMiddleOfAPart(t *testing.T) {
	t.Parallel()
	c, contents := controllertest.Start(t, controllertest.Options{}), map[string]string{"large": noise(2*files.PartBytes + 1)}
	dying := func() string {
		var server *httptest.Server
		server = front(t, c, func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			server.Listener.Close()
			_, _ = io.CopyN(io.Discard, r.Body, 100_000) // A GET has no body.
			if r.Method == http.MethodGet {
				w.Header().Set("Content-Type", "application/octet-stream")
				_, _ = w.Write(make([]byte, 100_000)) // The client may have gone.
			}
			panic(http.ErrAbortHandler)
		})
		return server.URL + "," + c.URL()
	}
	folder, target := scan(t, folderOf(t, contents), transfer.ScanOptions{}), t.TempDir()
	_, err := clientOf(dying()).Store(t.Context(), folder)
	must(t, err)
	must(t, clientOf(dying()).Fetch(t.Context(), folder.Set, target, nil))
	expectFolder(t, target, contents)
}

func TestPartsNeverShareAnHTTP2ConnectionWithOtherCalls(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	replica := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(c.URL())))
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if isOther := r.URL.Path == "/healthz"; isOther != (r.ProtoMajor == 2) {
			t.Errorf("%s came by %s", r.URL.Path, r.Proto)
		}
		replica.ServeHTTP(w, r)
	}))
	server.EnableHTTP2, server.TLS = true, &tls.Config{NextProtos: []string{"h2", "http/1.1"}}
	server.StartTLS()
	defer server.Close()
	must(t, testkit.Must(server.Client().Get(server.URL+"/healthz")).Body.Close()) //nolint:bodyclose // it is closed here
	sender := testkit.Must(transfer.New(client.Config{URL: server.URL, Token: c.Token, HTTP: server.Client()}))
	_, err := sender.Store(t.Context(), scan(t, folderOf(t, map[string]string{"f": "content"}), transfer.ScanOptions{}))
	must(t, err)
}

func TestPartsThatWereCollectedBeforeTheSetIsMadeAreSentAgain(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	var puts atomic.Int64
	forgetful := front(t, c, func(w http.ResponseWriter, r *http.Request, replica http.Handler) {
		if puts.Add(1) == 1 {
			w.WriteHeader(http.StatusNoContent)
			return
		}
		replica.ServeHTTP(w, r)
	})
	summary, err := clientOf(forgetful.URL).Store(t.Context(), scan(t, folderOf(t, map[string]string{"f": "content"}), transfer.ScanOptions{}))
	must(t, err)
	c.Get("/file-sets/"+string(summary.ID)).Has("items.#.path", []string{"f"})
}

func TestAFileThatChangedSinceTheScanIsRefusedEvenIfItsTimeDidNot(t *testing.T) {
	t.Parallel()
	c, dir := controllertest.Start(t, controllertest.Options{}), folderOf(t, map[string]string{"f": "before"})
	folder, path := scan(t, dir, transfer.ScanOptions{}), filepath.Join(dir, "f")
	modified := testkit.Must(os.Stat(path)).ModTime()
	must(t, os.WriteFile(path, []byte("after!"), 0o644))
	must(t, os.Chtimes(path, modified, modified))
	_, err := clientOf(c.URL()).Store(t.Context(), folder)
	expectRefusal(t, err, `"f" changed`)
}

func TestDamagedContentNeverGetsAFilesName(t *testing.T) {
	c, set := stored(t, map[string]string{"f": "content"})
	testkit.Must(c.Connect().Exec(t.Context(), "UPDATE blob_chunks SET data = 'corrupt'"))
	target := t.TempDir()
	if err := clientOf(c.URL()).Fetch(t.Context(), set, target, nil); err == nil || !strings.Contains(err.Error(), "damaged") {
		t.Errorf("got %v", err)
	}
	expectFolder(t, target, nil)

	testkit.Must(c.Connect().Exec(t.Context(), "UPDATE set_files SET path = 'g'"))
	if _, err := clientOf(c.URL()).Set(t.Context(), set.ID()); err == nil || !strings.Contains(err.Error(), "do not have that id") {
		t.Errorf("got %v", err)
	}
}

func TestAFetchWritesNothingOutsideItsFolderOrThroughALink(t *testing.T) {
	c, set := stored(t, map[string]string{"sub/f": "new"})
	for link, target := range map[string]string{"sub": "../outside", "./sub": "inside", "sub/f": "../../outside/f"} {
		parent := folderOf(t, map[string]string{"outside/f": "old", "target/inside/f": "old"})
		dir := filepath.Join(parent, "target")
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, link)), 0o755))
		must(t, os.Symlink(target, filepath.Join(dir, link)))
		if err := clientOf(c.URL()).Fetch(t.Context(), set, dir, nil); link == "sub/f" {
			must(t, err)
			expectFolder(t, filepath.Join(dir, "sub"), map[string]string{"f": "new"})
		} else {
			expectRefusal(t, err, "is a link")
		}
		expectFolder(t, filepath.Join(parent, "outside"), map[string]string{"f": "old"})
		expectFolder(t, filepath.Join(dir, "inside"), map[string]string{"f": "old"})
	}
	set[0].Path = "../f"
	parent := t.TempDir()
	if clientOf(c.URL()).Fetch(t.Context(), set, filepath.Join(parent, "target"), nil) == nil {
		t.Error("a path that leaves the folder was accepted")
	}
	expectFolder(t, parent, nil)
}

// folderCache keeps all but the file named "uncached".
type folderCache string

func (c folderCache) Open(_ context.Context, f files.File, download func(io.WriterAt) error) (*os.File, error) {
	if f.Path == "uncached" {
		return nil, nil
	}
	path := filepath.Join(string(c), string(f.ContentKey()))
	if kept, err := os.Open(path); err == nil {
		return kept, nil
	}
	fresh := testkit.Must(os.Create(path))
	return fresh, download(fresh)
}

func TestACacheSuppliesWhatItKept(t *testing.T) {
	contents := map[string]string{"a": "1", "b": "2", "uncached": "3"}
	c, set := stored(t, contents)
	var gets atomic.Int64
	counted := front(t, c, func(w http.ResponseWriter, r *http.Request, replica http.Handler) {
		gets.Add(1)
		replica.ServeHTTP(w, r)
	})
	cache := folderCache(t.TempDir())
	for _, want := range []int64{3, 1} {
		target := t.TempDir()
		must(t, clientOf(counted.URL).Fetch(t.Context(), set, target, cache))
		expectFolder(t, target, contents)
		if got := gets.Swap(0); got != want {
			t.Errorf("%d parts were fetched, not %d", got, want)
		}
	}
}

func TestADownloadResumesWhereItBrokeOffAndIsVerified(t *testing.T) {
	contents := map[string]string{"f": "0123456789", "empty": ""}
	set := scan(t, folderOf(t, contents), transfer.ScanOptions{}).Set
	breaking := func(content string) transfer.Opener {
		return func(_ context.Context, _ files.File, offset int64) (io.ReadCloser, error) {
			return io.NopCloser(io.MultiReader(io.LimitReader(strings.NewReader(content[offset:]), 3), iotest.ErrReader(errors.New("reset")))), nil
		}
	}
	target := t.TempDir()
	must(t, transfer.Download(t.Context(), set, target, breaking(contents["f"])))
	expectFolder(t, target, contents)
	if err := transfer.Download(t.Context(), set, target, breaking("9876543210")); !errors.Is(err, files.ErrMismatch) {
		t.Errorf("got %v", err)
	}
	expectFolder(t, target, contents)
}

func TestASuccessThatIsNotTheControllersIsAnError(t *testing.T) {
	t.Parallel()
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { fmt.Fprintln(w, "back soon") }))
	defer proxy.Close()
	folder := scan(t, folderOf(t, map[string]string{"a": "1"}), transfer.ScanOptions{})
	_, storeErr := clientOf(proxy.URL).Store(t.Context(), folder)
	_, listErr := clientOf(proxy.URL).Set(t.Context(), folder.Set.ID())
	if client.Code(storeErr) != "unexpected_reply" || client.Code(listErr) != "unexpected_reply" {
		t.Errorf("storing gave %v, and listing gave %v", storeErr, listErr)
	}
}

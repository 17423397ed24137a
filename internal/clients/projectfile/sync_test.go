package projectfile_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"
	"testing/iotest"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func line(id string) string { return fmt.Sprintf(`{"id":%q,"title":"T","status":"open"}`, id) }

func read(path string) string { return string(testkit.Must(os.ReadFile(path))) }

// holding gives a controller whose project p has the bead a, and the path of a file with the text.
func holding(t *testing.T, text string) (*controllertest.Cluster, string) {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", "{}").OK()
	c.Call(http.MethodPost, "/projects/p/import", line("a"), "Content-Type", "application/x-ndjson").OK()
	path := filepath.Join(t.TempDir(), "issues.jsonl")
	write(t, path, text)
	return c, path
}

func TestSyncKeepsAFilesLineEndingsModeAndLink(t *testing.T) {
	c, path := holding(t, "\uFEFF"+line("c")+"\r\n\r\n"+line("b"))
	link := path + ".link"
	if err := errors.Join(os.Chmod(path, 0o600), os.Symlink(path, link)); err != nil {
		t.Fatal(err)
	}
	if _, err := projectfile.Sync(t.Context(), c.API, "p", link); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(line("a")+"\r\n"+line("b")+"\r\n"+line("c")+"\r\n", read(path)); diff != "" {
		t.Error(diff)
	}
	if mode := testkit.Must(os.Stat(path)).Mode(); mode != 0o600 {
		t.Errorf("the mode is now %v", mode)
	}
}

// meddling calls onExport just before each export, which is between a sync's read and its write.
type meddling struct{ onExport func() }

func (m meddling) RoundTrip(req *http.Request) (*http.Response, error) {
	if strings.HasSuffix(req.URL.Path, "/export") {
		m.onExport()
	}
	return http.DefaultTransport.RoundTrip(req)
}

func syncWhile(t *testing.T, c *controllertest.Cluster, path string, onExport func()) (projectfile.Synced, error) {
	t.Helper()
	api := testkit.Must(client.New(client.Config{URL: c.URL(), Token: c.Token, HTTP: &http.Client{Transport: meddling{onExport}}}))
	return projectfile.Sync(t.Context(), api, "p", path)
}

func TestSyncTakesInALineThatIsAddedWhileItRuns(t *testing.T) {
	c, path := holding(t, line("b")+"\n")
	synced, err := syncWhile(t, c, path, sync.OnceFunc(func() { write(t, path, read(path)+line("c")+"\n") }))
	if err != nil || synced.Import.Created != 2 {
		t.Fatalf("got %+v, %v", synced, err)
	}
	if diff := cmp.Diff(line("a")+"\n"+line("b")+"\n"+line("c")+"\n", read(path)); diff != "" {
		t.Error(diff)
	}
}

func TestSyncLeavesAFileThatKeepsChanging(t *testing.T) {
	c, path := holding(t, "")
	var written string
	_, err := syncWhile(t, c, path, func() {
		written += line(fmt.Sprint("b", len(written))) + "\n"
		write(t, path, written)
	})
	if err == nil || !strings.Contains(err.Error(), "keeps changing") {
		t.Errorf("got %v", err)
	}
	if diff := cmp.Diff(written, read(path)); diff != "" {
		t.Error(diff)
	}
	if entries := testkit.Must(os.ReadDir(filepath.Dir(path))); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestAWriteThatIsCutShortLeavesTheOldFile(t *testing.T) {
	t.Parallel()
	path := filepath.Join(t.TempDir(), "issues.jsonl")
	write(t, path, "old")
	err := projectfile.Replace(path, io.MultiReader(strings.NewReader("new"), iotest.ErrReader(io.ErrUnexpectedEOF)), nil)
	if !errors.Is(err, io.ErrUnexpectedEOF) || read(path) != "old" {
		t.Errorf("got %v, and the file holds %q", err, read(path))
	}
}

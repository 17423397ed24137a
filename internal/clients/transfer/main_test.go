package transfer_test

import (
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// noise returns content in which no two parts are the same.
func noise(size int) string {
	content := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{byte(size)}).Read(content) // It never fails.
	return string(content)
}

func folderOf(t *testing.T, contents map[string]string) string {
	t.Helper()
	dir := t.TempDir()
	for name, content := range contents {
		must(t, os.MkdirAll(filepath.Dir(filepath.Join(dir, name)), 0o755))
		must(t, os.WriteFile(filepath.Join(dir, name), []byte(content), 0o644))
	}
	return dir
}

// expectFolder checks that a folder holds these files and no others.
func expectFolder(t *testing.T, dir string, contents map[string]string) {
	t.Helper()
	want, got := map[string]files.Digest{}, map[string]files.Digest{}
	for name, content := range contents {
		want[name] = files.DigestOf([]byte(content))
	}
	must(t, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			got[name] = files.DigestOf(testkit.Must(os.ReadFile(filepath.Join(dir, name))))
		}
		return err
	}))
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the folder differs (-want +got):\n%s", diff)
	}
}

func scan(t *testing.T, dir string, options transfer.ScanOptions) *transfer.Folder {
	t.Helper()
	folder, err := transfer.Scan(t.Context(), dir, options)
	must(t, err)
	return folder
}

func clientOf(url string) *transfer.Client {
	return testkit.Must(transfer.New(client.Config{URL: url, Token: controllertest.AdminToken, RetryFor: testkit.Timeout}))
}

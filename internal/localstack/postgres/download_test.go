package postgres

import (
	"archive/zip"
	"bytes"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

// withMirror makes the config of a machine that has no PostgreSQL, and whose
// downloads go to handler.
func withMirror(t *testing.T, handler http.HandlerFunc) Config {
	t.Helper()
	cfg := newConfig(t)
	t.Setenv("TMPDIR", publicDir(t)) // the library leaves an empty log there
	mirror := httptest.NewServer(handler)
	t.Cleanup(mirror.Close)
	cfg.Mirror, cfg.Offline = mirror.URL+"/", false
	cfg.searchPath = func(context.Context) []string { return nil }
	return cfg
}

// serve answers as a Maven repository whose every artifact is jar.
func serve(jar []byte) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, ".sha256") {
			fmt.Fprintf(w, "%x", sha256.Sum256(jar))
		} else {
			_, _ = w.Write(jar)
		}
	}
}

// jarOf packs files as releases are packed: a tar.xz in a zip.
func jarOf(t *testing.T, dir string, files ...string) []byte {
	t.Helper()
	if _, err := exec.LookPath("xz"); err != nil {
		testkit.Lacks(t, "xz", err)
	}
	pack := exec.Command("sh", append([]string{"-c", `tar -cf - --exclude bitcode --exclude pgxs "$@" | xz -0`, "sh"}, files...)...)
	pack.Dir = dir
	var jar bytes.Buffer
	archive := zip.NewWriter(&jar)
	pack.Stdout = testkit.Must(archive.CreateHeader(&zip.FileHeader{Name: "postgres.txz"}))
	must(t, pack.Run())
	must(t, archive.Close())
	return jar.Bytes()
}

func TestWithNoneInstalledItIsDownloadedOnce(t *testing.T) {
	prefix, files := filepath.Dir(installed(t).dir), []string{"bin/postgres", "bin/initdb"}
	for _, choices := range [][]string{{"lib/postgresql", "lib"}, {"share/postgresql", "share"}} {
		for _, dir := range choices {
			if _, err := os.Stat(filepath.Join(prefix, dir)); err == nil {
				files = append(files, dir)
				break
			}
		}
	}
	cfg := withMirror(t, serve(jarOf(t, prefix, files...)))
	var told []string
	cfg.Notify = func(step string) { told = append(told, step) }

	first := start(t, cfg)
	store(t, first.URL("postgres"))
	must(t, first.Stop())
	if len(told) == 0 || !strings.HasPrefix(told[0], "downloading PostgreSQL") {
		t.Errorf("the user was told %q", told)
	}

	cfg.Offline = true
	second := start(t, cfg)
	wantStored(t, second.URL("postgres"))
	cache := cfg.CacheDir
	if os.Geteuid() == 0 {
		cache = cfg.systemCache
	}
	if !strings.HasPrefix(second.programs.dir, cache) {
		t.Errorf("it runs from %s, not from %s", second.programs.dir, cache)
	}
}

func wantEmptyCaches(t *testing.T, cfg Config) {
	t.Helper()
	for _, cache := range []string{cfg.CacheDir, cfg.systemCache} {
		if left, _ := os.ReadDir(cache); len(left) > 0 {
			t.Errorf("%v is left in %s", left, cache)
		}
	}
}

func TestAFailedDownloadSaysWhatToInstall(t *testing.T) {
	for cause, handler := range map[string]http.HandlerFunc{
		"no version found":       http.NotFound,
		"checksums do not match": func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Log in</html>") },
		"not a valid zip":        serve([]byte("cut short")),
		"no bin/postgres":        serve(jarOf(t, filepath.Dir(installed(t).dir), "bin/initdb")),
	} {
		t.Run(cause, func(t *testing.T) {
			cfg := withMirror(t, handler)
			if err := refusal(t, cfg, cause, "apt install postgresql", "brew install postgresql"); !errors.Is(err, ErrNotInstalled) {
				t.Errorf("%v is not ErrNotInstalled", err)
			}
			wantEmptyCaches(t, cfg)
		})
	}
}

func TestAStalledDownloadCanBeInterrupted(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cfg := withMirror(t, func(w http.ResponseWriter, r *http.Request) {
		cancel()
		<-t.Context().Done()
		http.NotFound(w, r)
	})
	if _, err := Start(ctx, cfg); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
	wantEmptyCaches(t, cfg)
}

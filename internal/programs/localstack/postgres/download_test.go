package postgres

import (
	"archive/tar"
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
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

// withMirror makes the config of a machine that has no PostgreSQL, and whose
// downloads go to handler.
func withMirror(t *testing.T, handler http.HandlerFunc) Config {
	t.Helper()
	cfg := newConfig(t)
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
	pack := exec.Command("sh", append([]string{"-c", `tar -cf - --exclude bitcode --exclude pgxs "$@" | xz -0`, "sh"}, files...)...)
	pack.Dir = dir
	return jarFrom(t, pack)
}

// jarFrom zips the tar.xz that a command prints.
func jarFrom(t *testing.T, pack *exec.Cmd) []byte {
	t.Helper()
	if _, err := exec.LookPath("xz"); err != nil {
		testkit.Lacks(t, "xz", err)
	}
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

// entry is a file in a release or, if it has a target, a symbolic link.
type entry struct{ name, target string }

// jarWith packs entries that no folder could hold, such as those that lead out of it.
func jarWith(t *testing.T, entries ...entry) []byte {
	t.Helper()
	var tarball bytes.Buffer
	archive := tar.NewWriter(&tarball)
	for _, e := range entries {
		header := &tar.Header{Name: e.name, Mode: 0o700}
		if e.target != "" {
			header.Typeflag, header.Linkname = tar.TypeSymlink, e.target
		}
		must(t, archive.WriteHeader(header))
	}
	must(t, archive.Close())
	compress := exec.Command("xz", "-0")
	compress.Stdin = &tarball
	return jarFrom(t, compress)
}

// downloadFrom downloads the newest release from handler into home.
func downloadFrom(t *testing.T, handler http.HandlerFunc, home string) error {
	t.Helper()
	mirror := httptest.NewServer(handler)
	defer mirror.Close()
	return download(t.Context(), mirror.URL+"/maven/", releases[newestMajor], home)
}

func TestAReleaseComesFromItsMavenPathEvenWithNoChecksum(t *testing.T) {
	jar := jarWith(t, entry{name: "bin/postgres"}, entry{name: "./bin/initdb"}, entry{"lib/alias", "../bin/initdb"})
	artifact := `embedded-postgres-binaries-` + runtime.GOOS + `-(amd64|arm64v8)(-alpine)?`
	jarPath := regexp.MustCompile(`^/maven/io/zonky/test/postgres/` + artifact + `/18\.3\.0/` + artifact + `-18\.3\.0\.jar$`)
	home := filepath.Join(t.TempDir(), "home")
	must(t, downloadFrom(t, func(w http.ResponseWriter, r *http.Request) {
		if !jarPath.MatchString(r.URL.Path) {
			http.NotFound(w, r)
			return
		}
		_, _ = w.Write(jar)
	}, home))
	if info, err := os.Stat(filepath.Join(home, "lib", "alias")); err != nil || info.Mode() != 0o755 {
		t.Errorf("the link leads to %v, %v, want a program that anyone may run", info, err)
	}
}

func TestAnArchiveCannotWriteOutsideItsFolder(t *testing.T) {
	cache := t.TempDir()
	for name, entries := range map[string][]entry{
		"by dots":   {{name: "../../escaped"}},
		"by a link": {{"out", cache}, {name: "out/escaped"}},
	} {
		jar := jarWith(t, append(entries, entry{name: "bin/postgres"}, entry{name: "bin/initdb"})...)
		err := downloadFrom(t, serve(jar), filepath.Join(cache, "home"))
		if left := testkit.Must(os.ReadDir(cache)); err == nil || len(left) > 0 {
			t.Errorf("%s: got %v, and %v is left", name, err, left)
		}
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

package transfer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/clients/transfer"
	"github.com/heddle-run/heddle/internal/rules/files"
)

func expectSet(t *testing.T, set files.Set, contents map[string]string) {
	t.Helper()
	want, got := map[string]files.Digest{}, map[string]files.Digest{}
	for name, content := range contents {
		want[name] = files.DigestOf([]byte(content))
	}
	for _, f := range set {
		got[f.Path] = f.SHA256
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the set differs (-want +got):\n%s", diff)
	}
}

func expectRefusal(t *testing.T, err error, cause string) {
	t.Helper()
	if !transfer.Refused(err) || !strings.Contains(err.Error(), cause) {
		t.Errorf("want a refusal with %q, got %v", cause, err)
	}
}

func TestLinksInsideAreKeptAndAllElseIsNamedAndNeverFollowed(t *testing.T) {
	parent := folderOf(t, map[string]string{"secret": "secret", "out/data/real": "real", "out-too/secret": "secret"})
	dir := filepath.Join(parent, "out")
	inside := map[string]string{"near": "data/real", "data/up": "../near", "absolute": dir + "/data/real", "aliased": "/heddle/output/absolute"}
	leftOut := map[string]string{
		"relative-out": "../secret", "absolute-out": parent + "/secret", "out-and-on": dir + "/../secret", "neighbour": dir + "-too/secret",
		"parent": "..", "through": "parent/secret", "loop": "loop", "self": ".", "dangling": "absent", "to-pipe": "pipe", "to-folder": "data",
	}
	for _, links := range []map[string]string{inside, leftOut} {
		for name, target := range links {
			must(t, os.Symlink(target, filepath.Join(dir, name)))
		}
	}
	must(t, syscall.Mkfifo(filepath.Join(dir, "pipe"), 0o644))
	leftOut["pipe"] = ""

	folder := scan(t, dir, transfer.ScanOptions{Alias: "/heddle/output"})
	expectSet(t, folder.Set, map[string]string{"data/real": "real", "near": "real", "data/up": "real", "absolute": "real", "aliased": "real"})
	for name := range leftOut {
		if !slices.ContainsFunc(folder.Notes, func(note string) bool { return strings.HasPrefix(note, fmt.Sprintf("%q was left out", name)) }) {
			t.Errorf("no note names %s: %q", name, folder.Notes)
		}
	}
}

func TestAFileWithAnOddNameIsKeptUnderASafeOne(t *testing.T) {
	dir := folderOf(t, map[string]string{"two\nlines/f": "1", `..\..\up`: "2", "\x1b[2J": "3"})
	want := map[string]string{"two%0Alines/f": "1", "..%5C..%5Cup": "2", "%1B[2J": "3"}
	if os.WriteFile(filepath.Join(dir, "caf\xe9"), []byte("4"), 0o644) == nil { // macOS has no such names.
		want["caf%E9"] = "4"
	}
	folder := scan(t, dir, transfer.ScanOptions{})
	expectSet(t, folder.Set, want)
	if len(folder.Notes) != len(want) || strings.ContainsAny(strings.Join(folder.Notes, ""), "\n\x1b") {
		t.Errorf("the notes are %q", folder.Notes)
	}
	_, err := transfer.Scan(t.Context(), folderOf(t, map[string]string{"a\n": "1", "a%0A": "2"}), transfer.ScanOptions{})
	expectRefusal(t, err, "both be kept as")
}

func TestNotesAreFewAndCountTheRest(t *testing.T) {
	dir := t.TempDir()
	for i := range 50 {
		must(t, os.Symlink("absent", filepath.Join(dir, fmt.Sprint(i))))
	}
	if notes := scan(t, dir, transfer.ScanOptions{}).Notes; len(notes) != 21 || !strings.HasPrefix(notes[20], "30 more") {
		t.Errorf("the notes are %q", notes)
	}
}

func TestLimitsAreFoundBeforeAnythingIsRead(t *testing.T) {
	dir := folderOf(t, map[string]string{"a": "1", "b": "2", "sparse": ""})
	_, err := transfer.Scan(t.Context(), dir, transfer.ScanOptions{Limits: files.Limits{Files: 2, Bytes: 10}})
	expectRefusal(t, err, "more than 2 files")

	must(t, os.Truncate(filepath.Join(dir, "sparse"), 8<<40)) // Hashing it would take hours.
	_, err = transfer.Scan(t.Context(), dir, transfer.ScanOptions{})
	expectRefusal(t, err, "more than 64 GiB")

	root, err := os.OpenRoot(t.TempDir())
	must(t, err)
	defer root.Close()
	must(t, root.MkdirAll(strings.Repeat("folder/", 150), 0o755))
	_, err = transfer.Scan(t.Context(), root.Name(), transfer.ScanOptions{})
	expectRefusal(t, err, "longer than 1000 bytes")
}

func TestListedPathsAreTakenOnceAndMustBeInside(t *testing.T) {
	parent := folderOf(t, map[string]string{"secret": "s", "p/scripts/a": "a", "p/scripts/.git/x": "x", "p/v2/b": "b", "p/unlisted": "u"})
	dir := filepath.Join(parent, "p")
	must(t, os.Symlink("v2", filepath.Join(dir, "latest")))
	must(t, os.Symlink("../secret", filepath.Join(dir, "out")))
	options := transfer.ScanOptions{Paths: []string{"./scripts/", "scripts/a", "latest"}, Skip: func(path string) bool { return filepath.Base(path) == ".git" }}
	expectSet(t, scan(t, dir, options).Set, map[string]string{"scripts/a": "a", "latest/b": "b"})
	for path, cause := range map[string]string{"../secret": "not a path inside", parent: "not a path inside", "out": "cannot be read", "absent": `no "absent"`} {
		_, err := transfer.Scan(t.Context(), dir, transfer.ScanOptions{Paths: []string{path}})
		expectRefusal(t, err, cause)
	}
}

func TestAFileThatIsReplacedDuringTheScanIsRefused(t *testing.T) {
	for name, replace := range map[string]func(path string) error{
		"a pipe":      func(path string) error { return syscall.Mkfifo(path, 0o644) },
		"more of it":  func(path string) error { return os.WriteFile(path, []byte("longer"), 0o644) },
		"a link away": func(path string) error { return os.Symlink("../secret", path) },
	} {
		dir := filepath.Join(folderOf(t, map[string]string{"secret": "s", "out/f": "1", "out/later/g": "2"}), "out")
		_, err := transfer.Scan(t.Context(), dir, transfer.ScanOptions{Paths: []string{"f", "later"}, Skip: func(string) bool {
			must(t, os.Remove(filepath.Join(dir, "f")))
			must(t, replace(filepath.Join(dir, "f")))
			return false
		}})
		if !transfer.Refused(err) {
			t.Errorf("replaced by %s, it gives %v", name, err)
		}
	}
}

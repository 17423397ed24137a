package upload

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestMain(m *testing.M) {
	gittest.Setenv(gittest.Env())
	os.Exit(m.Run())
}

// folderOf makes a file at each path, or a link for "path -> target".
func folderOf(t *testing.T, entries ...string) string {
	t.Helper()
	dir := t.TempDir()
	for _, entry := range entries {
		name, target, isLink := strings.Cut(entry, " -> ")
		name = filepath.Join(dir, name)
		err := os.MkdirAll(filepath.Dir(name), 0o755)
		if err == nil && isLink {
			err = os.Symlink(target, name)
		} else if err == nil {
			err = os.WriteFile(name, []byte(entry), 0o644)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	return dir
}

func expect(t *testing.T, dir, paths, taken, leftOut string) {
	t.Helper()
	u, err := NewPacker(dir, "heddle.yaml").Pack(t.Context(), strings.Fields(paths))
	if err != nil {
		t.Errorf("%s: %v", paths, err)
		return
	}
	var got []string
	for _, f := range u.folder.Set {
		got = append(got, f.Path)
	}
	if diff := cmp.Diff([]string{taken, leftOut}, []string{strings.Join(got, " "), strings.Join(u.LeftOut, " ")}); diff != "" {
		t.Errorf("what %s takes and leaves out differs (-want +got):\n%s", paths, diff)
	}
}

func TestAFolderIsTakenWithoutStateOrSecretsUnlessThoseAreNamed(t *testing.T) {
	dir := folderOf(t, "heddle.yaml", "run.sh", "again.sh -> run.sh", ".beads/issues.jsonl", "home/admin-token", "home/postgres/data",
		".env", "conf/tls.key", "conf/app.toml", "conf/.ssh/config", "lib/__pycache__/a.pyc")
	expect(t, dir, ".", "again.sh conf/app.toml run.sh", ".env conf/.ssh conf/tls.key")
	expect(t, dir, "./conf/ conf/tls.key heddle.yaml", "conf/app.toml conf/tls.key heddle.yaml", "conf/.ssh")
}

func TestALinkToWhatIsLeftOutIsLeftOutToo(t *testing.T) {
	dir := folderOf(t, ".env", ".ssh/lab", ".beads/config", "cache/token", "my-service_account.json", "src/token/lex.go",
		"src/settings -> ../.env", "src/lab -> ../.ssh/lab", "src/remote -> ../.beads/config", "src/twice -> settings")
	expect(t, dir, ".", "src/token/lex.go", ".env .ssh cache/token my-service_account.json src/lab src/remote src/settings src/twice")
	expect(t, dir, "src src/settings", "src/settings src/token/lex.go", "src/lab src/remote src/twice")
}

func TestWhatGitIgnoresIsLeftOutOfAFolderUnlessItIgnoresAllOfThat(t *testing.T) {
	if _, err := exec.LookPath("git"); err != nil {
		testkit.Lacks(t, "git", err)
	}
	dir := folderOf(t, "src/a.py", "src/a.log", "src/kept.log", "venv/python -> /usr/bin/python3", "data/set/a.csv", "data/set/a.log",
		"raw/.keep", "raw/b.csv", "logs/x.log", "scratch/exp/run.sh", "latest -> logs/x.log")
	if err := os.WriteFile(filepath.Join(dir, ".gitignore"), []byte("*.log\nvenv\n/data/\nraw/*\n!raw/.keep\nscratch\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	gittest.Git(t, dir, "init", "--quiet")
	gittest.Git(t, dir, "add", "--force", "src/kept.log")

	expect(t, dir, ".", ".gitignore raw/.keep src/a.py src/kept.log", "data latest logs raw/b.csv scratch src/a.log venv")
	expect(t, dir, "src src/a.log", "src/a.log src/a.py src/kept.log", "")
	expect(t, dir, "data/set raw", "data/set/a.csv data/set/a.log raw/.keep raw/b.csv", "")
	expect(t, dir, ". data", ".gitignore data/set/a.csv data/set/a.log raw/.keep src/a.py src/kept.log", "latest logs raw/b.csv scratch src/a.log venv")
	expect(t, filepath.Join(dir, "scratch/exp"), ".", "run.sh", "")
	if _, err := NewPacker(dir, "heddle.yaml").Pack(t.Context(), []string{"logs"}); err == nil || !strings.Contains(err.Error(), "git ignores logs/x.log") {
		t.Errorf("a folder of ignored files gives %v", err)
	}
}

func TestAPathThatCannotBeCopiedIsRefusedWithItsPlaceInTheList(t *testing.T) {
	outside := folderOf(t, "secret")
	dir := folderOf(t, "ok", "out -> "+outside, "gone -> nowhere", "holds/out -> "+filepath.Join(outside, "secret"), "bare/.beads/issues.jsonl", "large/file")
	if err := os.Truncate(filepath.Join(dir, "large/file"), 5<<30); err != nil {
		t.Fatal(err)
	}
	for path, want := range map[string]string{
		"":           "upload.1: a path cannot be empty",
		"absent":     `upload.1: there is no "absent" in ` + dir,
		"*.sh":       `upload.1: there is no "*.sh" in ` + dir + ", and patterns are not expanded",
		outside:      fmt.Sprintf("upload.1: %q is not relative", outside),
		"../x":       `upload.1: "../x" has .. in it`,
		"out":        `upload.1: "out" is a link that leaves`,
		"out/secret": `upload.1: "out/secret" is a link that leaves`,
		"gone":       `upload.1: "gone" is a link that leads to nothing`,
		"holds":      `upload: the files cannot be copied as they are, since "holds/out"`,
		"large":      "upload: the files hold more than 4",
	} {
		if _, err := NewPacker(dir, "heddle.yaml").Pack(t.Context(), []string{"ok", path}); err == nil || !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%q gives %v, want %s", path, err, want)
		}
	}
	if _, err := NewPacker(dir, "heddle.yaml").Pack(t.Context(), []string{"bare"}); err == nil || err.Error() != "upload: there are no files in bare" {
		t.Errorf("an empty folder gives %v", err)
	}
}

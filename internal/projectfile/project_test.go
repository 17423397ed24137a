package projectfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/projectfile"
	"github.com/heddle-run/heddle/internal/testkit"
)

func write(t *testing.T, path, text string) {
	t.Helper()
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func load(t *testing.T, text string) (*projectfile.Project, error) {
	t.Helper()
	dir := t.TempDir()
	write(t, filepath.Join(dir, "work.sh"), "")
	write(t, filepath.Join(dir, projectfile.Name), text)
	return projectfile.Load(dir)
}

func TestPathsOnTheHostAreTakenFromTheFolder(t *testing.T) {
	t.Parallel()
	p := testkit.Must(load(t, `
workers:
  program: {command: [bin/work, ./work.sh], workdir: out}
  script: {command: [sh, ./work.sh, ./..., work.sh]}
  boxed: {image: i, command: [./work], workdir: w, mounts: [{source: ., target: /src}]}
`))
	want := map[string]client.Worker{
		"program": {Command: []string{p.Dir + "/bin/work", "./work.sh"}, Workdir: p.Dir + "/out"},
		"script":  {Command: []string{"sh", p.Dir + "/work.sh", "./...", "work.sh"}},
		"boxed":   {Image: "i", Command: []string{"./work"}, Workdir: "w", Mounts: []client.Mount{{Source: p.Dir, Target: "/src"}}},
	}
	if diff := cmp.Diff(want, p.Settings.Workers); diff != "" {
		t.Error(diff)
	}
}

func TestAPlanTakesTheSpellingsOfBd(t *testing.T) {
	t.Parallel()
	p := testkit.Must(load(t, "dispatch: {enabled: yes, width: 2, mode: Wave}\nbeads:\n- {title: A, priority: P0, deferUntil: 2026-03-01}\n- {title: B}\n"))
	want := client.Plan{
		Settings: &client.Settings{Dispatch: client.Dispatch{Enabled: true, Width: 2, Mode: "wave"}},
		Beads:    []client.NewBead{{Title: "A", Priority: new(0), DeferUntil: time.Date(2026, 3, 1, 0, 0, 0, 0, time.UTC)}, {Title: "B"}},
	}
	if diff := cmp.Diff(want, testkit.Must(p.Plan())); diff != "" {
		t.Error(diff)
	}
}

func TestAMistakeNamesItsLine(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"name: a\nworkerz: {}":                       `heddle.yaml:2: unknown key "workerz"`,
		"\nname: a b":                                `heddle.yaml:2: name: "a b" cannot name a project`,
		"dispatch:\n  width: 0":                      "heddle.yaml:2: dispatch.width: must be at least 1",
		"beads:\n- {title: A, priority: high}":       `heddle.yaml:2: beads.0.priority: "high" is no priority`,
		"beads:\n- {title: A, deferUntil: 1/2/2026}": `heddle.yaml:2: beads.0.deferUntil: "1/2/2026" is ambiguous`,
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestAFolderOfAnyNameGivesAValidOne(t *testing.T) {
	t.Parallel()
	for dir, want := range map[string]string{
		"/a/My App (2)": "My-App-2", "/.dotfiles": "dotfiles", "/": "project", "/日本": "project",
		"/" + strings.Repeat("x", 70): strings.Repeat("x", 63),
	} {
		if got := projectfile.DefaultName(dir); got != want || projectfile.CheckName(got) != nil {
			t.Errorf("%s: got %q", dir, got)
		}
	}
}

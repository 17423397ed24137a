package projectfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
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
		Beads:    []client.NewBead{{Title: "A", Priority: new(0), DeferUntil: time.Date(2026, 3, 1, 0, 0, 0, 0, time.Local)}, {Title: "B"}},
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
		"/a/My App (2)": "My-App-2", "/.dotfiles": "dotfiles", "/": "project", "/日本": "project-cf2abf", "/опыт": "project-a3309a",
		"/caf\u00e9": "caf-850f7d", "/cafe\u0301": "caf-850f7d",
		"/" + strings.Repeat("x", 70): strings.Repeat("x", 63), "/" + strings.Repeat("x", 70) + "я": strings.Repeat("x", 56) + "-5b8c35",
	} {
		if got := projectfile.DefaultName(dir); got != want || projectfile.CheckName(got) != nil {
			t.Errorf("%s: got %q", dir, got)
		}
	}
}

func TestANameIsAddedToAFileOfAnyForm(t *testing.T) {
	t.Parallel()
	for text, want := range map[string]string{
		"":                             "name: \"12\"\n",
		"# Notes":                      "# Notes\nname: \"12\"\n",
		"# Notes\n---\nprefix: p\n":    "# Notes\n---\nname: \"12\"\nprefix: p\n",
		"\ufeff  prefix: p\r\n":        "\ufeff  name: \"12\"\r\n  prefix: p\r\n",
		"# {a}\n{\"prefix\": \"p\"}\n": "# {a}\n{name: \"12\", \"prefix\": \"p\"}\n",
	} {
		p := testkit.Must(load(t, text))
		if err := p.WriteName("12"); err != nil {
			t.Fatalf("%q: %v", text, err)
		}
		if got := string(testkit.Must(os.ReadFile(p.Path))); got != want || testkit.Must(projectfile.Load(p.Path)).Name != "12" {
			t.Errorf("%q became %q", text, got)
		}
	}
}

func TestTheBdFileIsTheOneThatBdWouldUse(t *testing.T) {
	t.Parallel()
	const bead = `{"id":"a-1","title":"A"}`
	for name, c := range map[string]struct {
		files map[string]string
		want  string
	}{
		"none yet":            {nil, ".beads/issues.jsonl"},
		"the old name":        {map[string]string{"beads.jsonl": bead}, ".beads/beads.jsonl"},
		"both names":          {map[string]string{"beads.jsonl": bead, "issues.jsonl": bead}, ".beads/issues.jsonl"},
		"one of them empty":   {map[string]string{"beads.jsonl": bead, "issues.jsonl": ""}, ".beads/beads.jsonl"},
		"metadata.json":       {map[string]string{"metadata.json": `{"jsonl_export":"b.jsonl"}`, "b.jsonl": bead, "issues.jsonl": bead}, ".beads/b.jsonl"},
		"a stale name":        {map[string]string{"metadata.json": `{"jsonl_export":"beads.jsonl"}`, "issues.jsonl": bead}, ".beads/issues.jsonl"},
		"a log named wrongly": {map[string]string{"metadata.json": `{"jsonl_export":"interactions.jsonl"}`, "interactions.jsonl": "{}"}, ".beads/issues.jsonl"},
		"a nested setting":    {map[string]string{"config.yaml": "export: {path: b.jsonl}"}, ".beads/b.jsonl"},
		"a flat setting":      {map[string]string{"config.yaml": "import.path: ../b.jsonl", "../b.jsonl": bead}, "b.jsonl"},
		"a path outside":      {map[string]string{"config.yaml": "export.path: ../../b.jsonl"}, ".beads/issues.jsonl"},
		"another kind":        {map[string]string{"config.yaml": "export.path: ../work.sh"}, ".beads/issues.jsonl"},
		"broken settings":     {map[string]string{"config.yaml": "[", "metadata.json": "{", "beads.jsonl": bead}, ".beads/beads.jsonl"},
	} {
		p := testkit.Must(load(t, ""))
		for file, text := range c.files {
			write(t, filepath.Join(p.Dir, ".beads", file), text)
		}
		if got := p.IssuesPath(); got != filepath.Join(p.Dir, c.want) {
			t.Errorf("%s: got %s, want %s", name, got, c.want)
		}
	}
}

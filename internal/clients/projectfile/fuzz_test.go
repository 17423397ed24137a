package projectfile

import (
	"encoding/json"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/landing"
)

func writeFile(t *testing.T, path, text string) {
	t.Helper()
	if err := os.WriteFile(path, []byte(text), 0o644); err != nil {
		t.Fatal(err)
	}
}

func FuzzAProjectThatLoadsCanBeSentAndNamed(f *testing.F) {
	f.Add("workers: {a: {command: [./a], env: {A: 1}}}\nrepository: {url: ., gate: a}\n")
	f.Add("# A\n---\nbeads:\n- {title: A, priority: P1, dueAt: 2026-1-2, params: {a: 1}, matrix: {b: [x]}, metadata: {c: 1}}\n")
	f.Add(`{"dispatch": {"width": 2}, "budget": {"total": 1.5}}`)
	path := filepath.Join(f.TempDir(), Name)
	request := func(t *testing.T, p *Project) string {
		t.Helper()
		text, err := json.Marshal(client.Plan{Settings: &p.Settings, Beads: p.Beads})
		if err != nil {
			t.Fatal(err)
		}
		return string(text)
	}
	f.Fuzz(func(t *testing.T, text string) {
		writeFile(t, path, text)
		before, err := Load(path)
		if err != nil {
			return
		}
		want := request(t, before)
		if before.Named || before.WriteName("n") != nil {
			return
		}
		if after, err := Load(path); err != nil || after.Name != "n" || request(t, after) != want {
			t.Fatalf("adding a name gave %+v, %v", after, err)
		}
	})
}

func FuzzSettingAKeyOfBdsConfigKeepsTheOthers(f *testing.F) {
	for _, text := range []string{
		"", "# only a comment", "issue-prefix: a\nno-git-ops: false # why\n", "{sync: {remote: r}}",
		"# empty\nnull\n", "no-git-ops: &off false\nno-push: *off\n",
	} {
		f.Add(text)
	}
	dir := f.TempDir()
	f.Fuzz(func(t *testing.T, text string) {
		writeFile(t, filepath.Join(dir, "config.yaml"), text)
		config, err := LoadBdConfig(dir)
		if err != nil {
			return
		}
		others := func(c BdConfig) [2]string { return [2]string{c.Get("issue-prefix"), c.Get("sync.remote")} }
		want := others(config)
		if config.Set(NoGitOps, yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: "true"}) != nil {
			return
		}
		if after, err := LoadBdConfig(dir); err != nil || after.Get(NoGitOps) != "true" || others(after) != want {
			t.Fatalf("it became %q: %v", after.text, err)
		}
	})
}

func FuzzAProposedURLHasNoLogin(f *testing.F) {
	for _, remote := range []string{"https://me:secret@example.com/a.git?token=b", "ssh://git:secret@example.com/a", "git@example.com:a.git", "../a"} {
		f.Add(remote)
	}
	f.Fuzz(func(t *testing.T, remote string) {
		proposed := shareableURL(remote, ".")
		parsed, err := url.Parse(proposed)
		if err != nil || parsed.Host == "" || parsed.Scheme == "" || parsed.Scheme == "file" {
			return
		}
		_, hasPassword := parsed.User.Password()
		if hasPassword || parsed.RawQuery != "" || parsed.User != nil && !strings.Contains(parsed.Scheme, "ssh") || landing.CheckURL(proposed) != nil {
			t.Fatalf("proposed %q", proposed)
		}
	})
}

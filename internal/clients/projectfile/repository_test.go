package projectfile_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestAWorkerWithACheckoutKeepsItsRelativePaths(t *testing.T) {
	t.Parallel()
	p := testkit.Must(load(t, `
repository: {url: "git@example.com:shop.git", gate: script, land: Approve}
workers:
  program: {command: [bin/work], workdir: out}
  script: {command: [sh, ./work.sh], checkout: true}
  boxed: {image: i, mounts: [{source: cache, target: /cache}]}
  outside: {command: [sh, ./work.sh], checkout: false}
`))
	want := client.Settings{
		Repository: &client.Repository{URL: "git@example.com:shop.git", Gate: "script", Land: "approve"},
		Workers: map[string]client.Worker{
			"program": {Command: []string{"bin/work"}, Workdir: "out"},
			"script":  {Command: []string{"sh", "./work.sh"}, Checkout: new(true)},
			"boxed":   {Image: "i", Mounts: []client.Mount{{Source: p.Dir + "/cache", Target: "/cache"}}},
			"outside": {Command: []string{"sh", p.Dir + "/work.sh"}, Checkout: new(false)},
		},
	}
	if diff := cmp.Diff(want, p.Settings); diff != "" {
		t.Error(diff)
	}
}

func TestARepositorysPathIsMadeAbsoluteAndItsURLIsLeftAlone(t *testing.T) {
	t.Parallel()
	home := testkit.Must(os.UserHomeDir())
	for url, want := range map[string]string{
		".": "DIR", "shop.git": "DIR/shop.git", "./a:b": "DIR/a:b", "x/../-shop": "DIR/-shop", "~/shop": filepath.Join(home, "shop"),
		"/srv/shop.git": "", "file:///srv/shop.git": "", "host:shop.git": "", "git@host:~/shop.git": "", "ssh://git@host:22/shop": "",
	} {
		p := testkit.Must(load(t, "repository: {url: '"+url+"'}"))
		if want == "" {
			want = url
		}
		if got := p.Settings.Repository.URL; got != strings.Replace(want, "DIR", p.Dir, 1) {
			t.Errorf("%s became %s", url, got)
		}
	}
}

func TestAPasswordInAURLIsRefusedAndNeverRepeated(t *testing.T) {
	t.Parallel()
	const url = "https://ann:hunter2@example.com/shop.git"
	for text, want := range map[string]string{
		"repository:\n  url: " + url:                      "heddle.yaml:2: repository.url: it has a password",
		"repository:\n  url: ann:hunter2@host:shop.git":   "heddle.yaml:2: repository.url: it has a password",
		"repository: " + url:                              "heddle.yaml:1: repository: expected a mapping",
		"repository:\n  url:" + url:                       "heddle.yaml:2: repository: expected a mapping",
		"repository: {url:" + url + "}":                   "heddle.yaml:1: repository: unknown key",
		"repository:\n  url: .\n  protected: " + url:      "heddle.yaml:3: repository.protected: expected a list",
		"repository:\n  url: " + url + "\n   gate: tests": "heddle.yaml:",
	} {
		if _, err := load(t, text); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q: got %v, want %s", text, err, want)
		}
	}
}

func TestAProposalHasOriginWithoutItsCredentials(t *testing.T) {
	t.Parallel()
	top := gittest.New(t).Clone()
	dir := filepath.Join(top, "a", "b")
	write(t, filepath.Join(dir, "go.mod"), "")
	for origin, want := range map[string]string{
		"https://ann:hunter2@example.com/shop.git":   "https://example.com/shop.git",
		"https://hunter2@example.com/shop.git?k=v":   "https://example.com/shop.git",
		"ssh://git:hunter2@example.com:22/shop.git":  "ssh://git@example.com:22/shop.git",
		"git@example.com:shop.git":                   "git@example.com:shop.git",
		"/srv/shop.git":                              "/srv/shop.git",
		"../shop.git":                                "../../../shop.git",
		"https://ann:hunter/2@example.com/shop.git":  "../..",
		"https://ann:12/hunter@example.com/shop.git": "../..",
		"ann:hunter2@example.com:shop.git":           "../..",
		"ext::connect --key hunter2":                 "../..",
	} {
		gittest.Git(t, top, "config", "remote.origin.url", origin)
		got := testkit.Must(projectfile.Propose(t.Context(), dir))
		if diff := cmp.Diff(&projectfile.Proposal{URL: want, Gate: []string{"go", "test", "./..."}, Workdir: "a/b"}, got); diff != "" {
			t.Errorf("%s: %s", origin, diff)
		}
	}
}

func TestAGateIsGuessedOnlyFromAFileThatDefinesTests(t *testing.T) {
	t.Parallel()
	dir := gittest.New(t).Clone()
	for _, c := range []struct{ file, text, gate, protected string }{
		{"Makefile", "build:\n\tcc a.c\ntest := 1\n", "", ""},
		{"package.json", `{"scripts": {"test": "echo \"Error: no test specified\" && exit 1"}}`, "", ""},
		{"package.json", `{"scripts": {"test": "eslint . && jest"}}`, "sh -c npm install && npm test", "package.json .npmrc"},
		{"test.sh", "#!/usr/bin/env bash\n", "bash test.sh", ""},
		{"Makefile", "test: build\n\t./a\n", "make test", "Makefile GNUmakefile"},
	} {
		write(t, filepath.Join(dir, c.file), c.text)
		got := testkit.Must(projectfile.Propose(t.Context(), dir))
		if strings.Join(got.Gate, " ") != c.gate || strings.Join(got.Protected, " ") != c.protected {
			t.Errorf("with %s as %q: got %+v", c.file, c.text, got)
		}
	}
}

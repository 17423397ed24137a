package landing_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

func TestAURLWithACredentialIsRefusedAndNotQuoted(t *testing.T) {
	for _, url := range []string{
		"https://me:s3cret@example.com/r.git", "https://:s3cret@example.com/r.git", "ssh://me:s3cret@example.com/r", "https://me:s3cret/x@example.com/r.git",
		"https://me:1/s3cret@example.com/r.git", "https://me%3As3cret@example.com/r.git", "https://ghp_s3cret@example.com/r.git", "me:s3cret@example.com:r.git",
		"https://me@corp:s3cret@example.com/r.git", " https://me:s3cret@example.com/r.git", "https://example.com/r.git?private_token=s3cret",
		"https://s3cret0123456789abcdef0123456789abcdef@example.com/r.git", "HTTPS://me:s3cret@example.com/r.git",
	} {
		if err := landing.CheckURL(url); err == nil || strings.Contains(err.Error(), "s3cret") {
			t.Errorf("%s: %v", url, err)
		}
	}
}

func TestWhatGitTakesIsAURLUnlessItDependsOnAFolder(t *testing.T) {
	for url, good := range map[string]bool{
		"git@example.com:shop.git": true, "ssh://git@example.com:2222/shop.git": true, "https://me@example.com:8443/shop.git": true, "/srv/git/my shop@2.git": true,
		"file:///srv/a:b@c.git": true, "example.com:shop": true, "http://[::1]:8080/r.git": true, "https://example.com/@team/r.git": true, "ssh://git@[::1]:22/r": true,
		"": false, "shop.git": false, "../shop": false, "~/shop": false, "--upload-pack=x:y": false, "ext::sh -c x": false, "/srv/r\n": false,
	} {
		if err := landing.CheckURL(url); (err == nil) != good {
			t.Errorf("%q: %v", url, err)
		}
	}
}

func TestABranchMustHaveANameThatGitTakes(t *testing.T) {
	for name, good := range map[string]bool{
		"": true, "agents/night-1.2": true, "ветка": true,
		"a b": false, "-f": false, "a..b": false, "a.lock": false, "a/": false, "HEAD": false, "refs/heads/a": false, "a:b": false, "a/.b": false,
	} {
		if err := (&landing.Settings{URL: "/r", Gate: "none", Branch: name}).Check(); (err == nil) != good {
			t.Errorf("%q: %v", name, err)
		}
	}
}

func TestWhatJudgesAChangeIsProtectedFromIt(t *testing.T) {
	p := landing.NewProtection(&landing.Settings{Protected: []string{"ci/**", "*.lock", "/Makefile", "./docs/"}},
		peer.Worker{Command: []string{"sh", "-c", `./test.sh && pytest tests --config=conf/py.ini; cd web && sh "my check.sh"`}},
		peer.Worker{Image: "x", Workdir: "tools", Entrypoint: []string{"/workspace/bin/review"}, Command: []string{"prompt.md", "../rules.md"}})
	protected := []string{
		"test.sh", "TEST.SH", "conf/py.ini", "web/my check.sh", "bin/review", "tools/prompt.md", "rules.md",
		"ci", "ci/a/b.sh", "a/b/Cargo.lock", "Makefile", "docs/a.md",
		"heddle.yaml", "sub/heddle.yaml", ".beads/issues.jsonl", ".github/workflows/ci.yml", ".gitlab-ci.yml", ".circleci/config.yml", "Jenkinsfile",
	}
	free := []string{"main.go", "tests/test_a.py", "lib/test.sh", "lib/ci/a", "lib/Makefile", "web/app.js", "tools/other.go", "a/docs/a.md", ".gitignore"}
	if got := p.Touched(slices.Concat(protected, free)); !slices.Equal(got, protected) {
		t.Errorf("protected are %q, not %q", got, protected)
	}
}

func FuzzAReviewersAnswerIsReadOrRefused(f *testing.F) {
	for _, seed := range []string{`{"approve": true}`, "\xef\xbb\xbf" + `{"approve": false, "findings": ["a\u0000"]}`, `{"approve": false, "findings": null}`, `[]`, ``} {
		f.Add([]byte(seed))
	}
	f.Fuzz(func(t *testing.T, file []byte) {
		answer, err := landing.ReadAnswer(file)
		if err != nil && answer.Approve || strings.ContainsRune(answer.Findings, 0) {
			t.Errorf("%q gives %+v and %v", file, answer, err)
		}
	})
}

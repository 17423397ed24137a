package e2e

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit/codertest"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestInitLeadsToAFirstLandedBeadWithEachCoder(t *testing.T) {
	t.Parallel()
	home := gitHome(t)
	home.Env = append(home.Env, "PATH="+codertest.Bin(t)+":"+os.Getenv("PATH"), "ANTHROPIC_API_KEY=", "CLAUDE_CODE_OAUTH_TOKEN=", "ANTHROPIC_AUTH_TOKEN=",
		"CODEX_API_KEY=", "GEMINI_API_KEY=", "GOOGLE_API_KEY=")
	home.Heddle("up").Await("Dashboard")
	for name, flags := range map[string][]string{"claude": nil, "codex": {"--coder", "codex"}, "gemini": {"--coder", "gemini"}} {
		dir := rig.Folder(t, map[string]string{"greeting": "helo\n", "check": "grep hello greeting\n"})
		heddle := func(args ...string) *rig.Process { return home.Heddle(append([]string{"-C", dir}, args...)...) }
		gittest.Git(t, dir, "init", "--quiet", "--initial-branch=main")
		gittest.Git(t, dir, "add", ".")
		gittest.Git(t, dir, "commit", "--quiet", "--message=Start with "+name)

		heddle(append([]string{"init", "--project", name, "--gate", "sh check"}, flags...)...).Exits(0, name+" works on beads")
		heddle("doctor").Exits(0, name+" starts on this host, and takes its flags")
		heddle("create", "Fix the greeting", "--id", name+"-1", "--description", "@coder write greeting hello\n@coder run sh check\n@coder run bd prime").Exits(0)
		heddle("run").Exits(0, "1 commit ahead of main")

		if landed := gittest.Git(t, dir, "show", "heddle:greeting"); landed != "hello" {
			t.Errorf("%s landed %q", name, landed)
		}
		if log := heddle("logs", name+"-1").Exits(0, "$ sh check\n  hello\n$ bd prime").Stdout(); strings.Contains(log, "  failed") {
			t.Errorf("the log of %s is:\n%s", name, log)
		}
	}
}

func TestDoctorTriesEachCodersToolOnTheHostAndInItsImage(t *testing.T) {
	t.Parallel()
	image, bare, bin, ledger := codertest.Image(t), dockertest.Busybox(t), codertest.Bin(t), codertest.NewLedger(t)
	dir := rig.Folder(t, map[string]string{
		"old/claude": "#!/bin/sh\necho \"error: unknown option '$4'\" >&2; exit 1\n",
		"heddle.yaml": fmt.Sprintf(`
workers:
  host: {coder: codex, command: [%[3]q], env: {CODERTEST_LEDGER: %[4]q}}
  old: {coder: claude, command: [./old/claude]}
  absent: {coder: gemini, env: {PATH: /nowhere}}
  boxed: {coder: claude, image: %[1]q, secrets: [SHOP_KEY]}
  keyless: {coder: gemini, image: %[1]q}
  bare: {coder: codex, image: %[2]q, secrets: [OFFERED]}
  unbuilt: {coder: codex, image: "%[1]s-unbuilt", secrets: [OFFERED]}
  script: {coder: plain, command: [false]}
`, image, bare, filepath.Join(bin, "codex"), ledger.Dir),
	})
	home := rig.NewHome(t)
	home.Env = append(home.Env, "HEDDLE_AGENT_SECRETS=OFFERED", "OFFERED=a-key")
	home.Heddle("-C", dir, "init").Exits(0)

	got := map[string]string{}
	for _, f := range printed[[]struct{ Check, Worker, Verdict, Detail string }](t, home.Heddle("-C", dir, "doctor", "--json"), 1) {
		got[f.Check+" "+f.Worker] = f.Verdict + ": " + f.Detail
	}
	for check, want := range map[string][2]string{
		"coder host": {"ok", "takes its flags"}, "coder old": {"failed", "unknown option '--verbose'"}, "coder absent": {"failed", "gemini is not found"},
		"coder boxed": {"ok", image}, "coder keyless": {"ok", image}, "coder bare": {"failed", "codex is not found in " + bare},
		"coder unbuilt": {"warning", "does not have the image"}, "coder script": {"skipped", "no flags"},
		"login boxed": {"warning", "no agent offers the secret SHOP_KEY"}, "login keyless": {"warning", "has no key"}, "bd ": {"", "containers"},
	} {
		if !strings.HasPrefix(got[check], want[0]) || !strings.Contains(got[check], want[1]) {
			t.Errorf("%s is %q, and should be %q", check, got[check], want)
		}
	}
	if got["login bare"] != "" || len(ledger.Entries(t)) > 0 {
		t.Errorf("an offered secret gave %q, and the trials spent %v", got["login bare"], ledger.Entries(t))
	}
	for _, left := range dockertest.Containers(t) {
		if left.Image == image || left.Image == bare {
			t.Errorf("doctor left the container %s", left.ID)
		}
	}
}

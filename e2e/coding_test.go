package e2e

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// gitHome is a local stack without Docker, whose git has none of the machine's configuration.
func gitHome(t *testing.T) *rig.Home {
	t.Helper()
	gittest.Empty(t) // It skips the test on a host without git.
	home := rig.NewHome(t).WithoutDocker()
	home.Env = append(home.Env, gittest.Env()...)
	return home
}

func TestTheCodingExampleLandsAnEpicThroughARedGateAReviewAndAGap(t *testing.T) {
	t.Parallel()
	home, dir := gitHome(t), rig.Dir(t)
	for path, text := range contents(t, "../examples/coding") {
		if text != "" && !strings.Contains(path, "demo.git") { // A run of the example leaves that.
			rig.Write(t, filepath.Join(dir, strings.TrimPrefix(path, "../examples/coding")), text)
		}
	}

	run := home.Heddle("run", dir)
	for _, step := range []string{"landed", "round 1: not met", "round 2: passed"} { // On a busy machine, all together may outlast one wait.
		run.Await(step)
	}
	run.Exits(0, "subtract 12 4 gave -8, not 8", "ops/divide has no test", "7 of 7 beads done", "5 commits ahead of main")

	git := func(args ...string) string { return gittest.Git(t, filepath.Join(dir, "demo.git"), args...) }
	beads := strings.Fields(git("log", "--reverse", "--format=%(trailers:key=Bead,valueonly)", "main..heddle"))
	slices.Sort(beads[:3])
	if !slices.Equal(beads, []string{"calc.1", "calc.2", "calc.3", "calc.4", "calc.5"}) {
		t.Errorf("the commits are for %q", beads)
	}
	if readme := git("show", "heddle:README.md"); !strings.Contains(readme, "`sh ops/subtract 12 4` prints 8.") || !strings.Contains(readme, "prints 48.") {
		t.Errorf("the docs are %q", readme)
	}
	if left := git("for-each-ref", "refs/heddle"); left != "" {
		t.Errorf("the remote still has %s", left)
	}
}

// ownRepository is a project whose repository is its own folder. Its worker writes the file that its bead is named after.
const ownRepository = `
name: shop
repository: {url: ., gate: tests}
workers:
  default: {command: [sh, -c, 'echo "at work"; printf "true # \351\r\n" >>"$HEDDLE_BEAD_ID"']}
  tests: {command: [sh, test.sh]}
dispatch: {maxAttempts: 1}
beads:
  - {id: good, title: Pass the gate}
  - {id: bad, title: Fail the gate}
  - {id: test.sh, title: Touch the gate}
`

func TestChangesAreReadApprovedAndCaughtUpWithoutTouchingTheWorkingCopy(t *testing.T) {
	t.Parallel()
	home := gitHome(t)
	dir := rig.Folder(t, map[string]string{"heddle.yaml": ownRepository, "test.sh": "[ ! -e bad ] || { echo bad is there; exit 1; }\n"})
	git := func(args ...string) string { return gittest.Git(t, dir, args...) }
	heddle := func(args ...string) *rig.Process { return home.Heddle(append([]string{"-C", dir}, args...)...) }
	git("init", "--quiet", "--initial-branch=main")
	git("add", ".")
	git("commit", "--quiet", "--message=Start")
	rig.Write(t, filepath.Join(dir, "draft"), "not committed")

	heddle("run").Exits(1, "bad failed", "│ bad is there", "heddle approve test.sh", "1 commit ahead of main")

	up := heddle("up")
	up.Await("Dashboard")
	heddle("logs", "bad").Exits(0, "at work")
	heddle("logs", "bad", "--gate").Exits(0, "bad is there")
	heddle("logs", "bad", "--review").Exits(1, "bad has had no review")
	heddle("peers", "--all", "--bead", "bad").Exits(0, "bad attempt 1", "bad gate of attempt 1")
	heddle("show", "test.sh").Exits(0, "awaiting-approval", "Protected: test.sh")
	if diff := heddle("diff", "good").Exits(0).Stdout(); !strings.HasSuffix(diff, "+true # \xe9\r\n") {
		t.Errorf("the diff is %q", diff)
	}
	if listed := heddle("changes", "--state", "landed,rejected", "--json").Exits(0).Stdout(); gjson.Get(listed, "#").Int() != 2 {
		t.Errorf("the changes are %s", listed)
	}
	heddle("reject", "test.sh", "--reason", "not yet").Exits(0, "Rejected change", "back to a worker")
	heddle("retry", "test.sh", "--clean").Exits(0, "Starting afresh")
	heddle("close", "bad", "--force").Exits(0)
	heddle("run").Exits(2, "touches the protected test.sh")
	heddle("approve", "test.sh").Exits(0, "Approved change")
	heddle("approve", "test.sh").Exits(0, "nothing changed")

	git("commit", "--quiet", "--allow-empty", "--message=A person's")
	heddle("status").Exits(0, "ahead of main, and 1 behind", "heddle catch-up")
	heddle("catch-up").Exits(0, "Catching up")
	heddle("run").Exits(0, "3 commits ahead of main")

	up.Signal(syscall.SIGINT)
	up.Exits(0)
	git("commit", "--quiet", "--allow-empty", "--message=With no host to see it")
	heddle("status").Exits(0, "3 commits ahead of main, and 1 behind")

	if script := git("show", "heddle:test.sh"); strings.Count(script, "true #") != 1 {
		t.Errorf("the clean attempt landed %q", script)
	}
	if _, err := os.Stat(filepath.Join(dir, "good")); err == nil || git("status", "--short", "--branch") != "## main\n?? draft" {
		t.Errorf("the working copy has changed: %s", git("status", "--short", "--branch"))
	}
}

func TestARunThatCannotLandExits2AndBlamesNoBeadAndTheNextGoesOnOnceThatIsFixed(t *testing.T) {
	t.Parallel()
	home, remote := gitHome(t), gittest.New(t)
	dir := rig.Folder(t, map[string]string{"heddle.yaml": `
repository: {url: shop.git, gate: tests}
workers: {default: {command: [touch, a]}, tests: {command: [test, -e, fix]}}
dispatch: {maxAttempts: 1}
beads: [{id: a, title: Add a}]`})
	waitsOn := func(code string) {
		t.Helper()
		outcome := home.Heddle("run", dir, "--json").Exits(2).Stdout()
		if got := gjson.Get(outcome, "[failures.#,inbox.#,stuck.#.code]").Raw; got != `[0,1,["`+code+`"]]` {
			t.Fatalf("the failures, the inbox's items and the obstacles are %s, and it should wait on %s", got, code)
		}
	}

	waitsOn("repository_unreachable")
	if err := os.Symlink(remote.Dir, filepath.Join(dir, "shop.git")); err != nil {
		t.Fatal(err)
	}
	waitsOn("branch_red")
	remote.Commit("main", "Fix the tests", gittest.Files{"fix": "it"})
	home.Heddle("run", dir).Exits(0, "1 commit ahead of main")
}

package e2e

import (
	"errors"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/codertest"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

func TestTheMatrixExampleEndsInItsTable(t *testing.T) {
	t.Parallel()
	home, dir := rig.NewHome(t).WithoutDocker(), rig.Dir(t)
	home.Heddle("-C", dir, "init", "--example", "matrix").Exits(0)
	home.Heddle("-C", dir, "run").Exits(0, "7 of 7 beads done")
	home.Heddle("-C", dir, "results", "--sort", "loss", "--format", "csv").Exits(0, "slope,stale\ntrain.rate-0.5.steps-200,closed,0.5,200,0.0000,3.00,")

	script := filepath.Join(dir, "train.sh")
	rig.Write(t, script, string(testkit.Must(os.ReadFile(script)))+"# edited\n")
	home.Heddle("-C", dir, "rerun", "--stale").Exits(1, "run `heddle apply`")
	home.Heddle("-C", dir, "apply").Exits(0)
	home.Heddle("-C", dir, "rerun", "--stale").Exits(0, "Reopened 7 beads")
	home.Heddle("-C", dir, "run").Exits(0, "7 of 7 beads done")

	// A folder of the same path gets a project of its own.
	if err := errors.Join(os.RemoveAll(dir), os.Mkdir(dir, 0o755)); err != nil {
		t.Fatal(err)
	}
	home.Heddle("-C", dir, "init", "--example", "matrix").Exits(0, "exists, so this one is named")
	home.Heddle("-C", dir, "run").Exits(0, "with 7 new beads")
}

func TestTheLocalStackOffersACodersKeyAndNoOtherVariable(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	home.Env = append(home.Env, "ANTHROPIC_API_KEY=sk-ant-12345", "DEPLOY_KEY=d-12345")
	project := func(name, secrets, test string) string {
		return rig.Folder(t, map[string]string{"heddle.yaml": "{name: " + name + ", beads: [{title: Look}], workers: {default: {secrets: [" + secrets + "], command: [sh, -c, '" + test + "']}}}"})
	}
	home.Heddle("run", project("asks", "ANTHROPIC_API_KEY", `test "$ANTHROPIC_API_KEY" = sk-ant-12345`)).Exits(0)
	home.Heddle("run", project("silent", "", `test -z "$ANTHROPIC_API_KEY"`)).Exits(0)
	home.Heddle("run", project("other", "DEPLOY_KEY", "true")).Exits(2, "lacks the secret DEPLOY_KEY")

	home.Env = append(home.Env, "HEDDLE_AGENT_SECRETS=")
	home.Heddle("run", project("withheld", "ANTHROPIC_API_KEY", "true")).Exits(2, "lacks the secret ANTHROPIC_API_KEY")
}

func TestAHostThatJoinsAsUpSaysLandsABeadOfTheBacklog(t *testing.T) {
	t.Parallel()
	remote, dir := gittest.New(t), filepath.Join(rig.Dir(t), "shop")
	remote.Commit("main", "File the backlog", gittest.Files{".beads/issues.jsonl": `{"id": "shop-1", "title": "Round prices"}` + "\n"})
	gittest.Git(t, filepath.Dir(dir), "clone", "--quiet", remote.Dir, dir)
	coder := []string{"PATH=" + codertest.Bin(t) + string(os.PathListSeparator) + os.Getenv("PATH"), "ANTHROPIC_API_KEY=sk-ant-12345"}
	home := rig.NewHome(t).WithoutDocker()
	home.Env = append(home.Env, coder...)
	home.Heddle("-C", dir, "init", "--coder", "claude", "--gate", "true").Exits(0, "heddle run --only shop-1")

	up := home.Heddle("up", "--listen", rig.FreeAddress())
	up.Await("every other command")
	line := regexp.MustCompile(`(HEDDLE_URL=\S+) (HEDDLE_TOKEN=\S+) agentd (.*)`).FindStringSubmatch(up.Stdout())
	if line == nil {
		t.Fatalf("it printed no agentd command:\n%s", up.Stdout())
	}
	guest := rig.Start(t, "agentd", append(coder, line[1], line[2], "HEDDLE_AGENT_ID=guest", "HEDDLE_AGENT_STATE_DIR="+rig.Dir(t)), strings.Fields(line[3])...)
	guest.Await("registered")
	home.Heddle("agents", "disable", "local-1").Exits(0)
	home.Heddle("agents", "disable", "local-2").Exits(0)

	home.Heddle("-C", dir, "run", "--only", "1").Exits(0, "on guest", "1 commit ahead of main")
	for _, process := range []*rig.Process{guest, up} {
		process.Signal(syscall.SIGTERM)
		process.Exits(0)
	}
}

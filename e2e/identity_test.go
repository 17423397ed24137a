package e2e

import (
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
)

// newNameless is newScripted for a project that takes its name, exp, from its folder.
func newNameless(t *testing.T, rest string) scripted {
	t.Helper()
	p := scripted{t, filepath.Join(rig.Dir(t), "exp")}
	p.write("heddle.yaml", "workers: {default: {command: [sh, work.sh], workdir: .}}\n"+rest)
	p.write("work.sh", scriptedWorker)
	return p
}

func (p scripted) git(args ...string) {
	p.t.Helper()
	cmd := exec.Command("git", append([]string{"-C", p.dir, "-c", "user.name=Test", "-c", "user.email=test@example.com"}, args...)...)
	cmd.Env = append(cmd.Environ(), "GIT_CONFIG_GLOBAL=/dev/null", "GIT_CONFIG_NOSYSTEM=1")
	if out, err := cmd.CombinedOutput(); err != nil {
		p.t.Fatalf("git %v: %v\n%s", args, err, out)
	}
}

func TestARunOfAnUnrelatedNamesakeIsRefusedAndRunsUnderAnotherName(t *testing.T) {
	t.Parallel()
	home, alice, bob := rig.NewHome(t).WithoutDocker(), newNameless(t, chain), newNameless(t, chain)
	home.Heddle("run", alice.dir).Exits(0, "3 of 3 beads done")

	home.Heddle("run", bob.dir).Exits(1, "project exp belongs to", "--project NAME", "heddle projects adopt exp")
	home.Heddle("run", bob.dir, "--fresh", "--yes").Exits(1, "project exp belongs to")
	bob.started()

	home.Heddle("run", bob.dir, "--project", "bobs").Exits(0, "3 of 3 beads done")
	bob.started("first#1", "second#1", "third#1")
	home.Heddle("run", alice.dir).Exits(0, "Nothing to do")
}

func TestACloneSharesAProjectButCannotRepointItsRun(t *testing.T) {
	t.Parallel()
	cluster, origin := workingCluster(t), newNameless(t, chain)
	clone := scripted{t, filepath.Join(rig.Dir(t), "exp")}
	origin.git("init")
	origin.git("add", ".")
	origin.git("commit", "-m", "Start")
	origin.git("clone", ".", clone.dir)
	origin.write("first.holds", "")
	run := cluster.Heddle("run", origin.dir)
	origin.awaitStart(run, "first")

	for _, args := range [][]string{
		{"run", clone.dir},
		{"run", clone.dir, "--fresh", "--yes"},
		{"apply", clone.dir},
		{"projects", "adopt", "exp"},
		{"projects", "delete", "exp", "--yes"},
	} {
		refused(t, cluster.Heddle(args...), "is being run from", origin.dir)
	}

	origin.remove("first.holds")
	run.Exits(0, "3 of 3 beads done")
	origin.started("first#1", "second#1", "third#1")
	cluster.Heddle("run", clone.dir).Exits(0, "Nothing to do")
	clone.started()
}

func TestFreshOnTheLocalStackNamesWhatTheFolderLacksAndNeedsYes(t *testing.T) {
	t.Parallel()
	home, p := rig.NewHome(t).WithoutDocker(), newScripted(t, "house", chain)
	home.Heddle("run", p.dir, "--only", "first").Exits(0)
	home.Heddle("create", "Add a \x1b[2Jporch", "--id", "porch", "--project", "house").Exits(0)
	home.Heddle("comment", "second", "Use oak", "--project", "house", "--actor", "ann").Exits(0)
	lost := []string{`porch  Add a \x1b[2Jporch (the bead)`, "second  Raise the walls (a comment by ann)"}

	home.Heddle("run", p.dir, "--fresh", "--dry-run").Exits(0, append(lost, "needs --yes", "Nothing was changed")...)
	home.Heddle("run", p.dir, "--fresh").Exits(1, append(lost, "Add --yes")...)
	if status := statusOf(t, home, "house", "porch"); status != "open" {
		t.Errorf("the bead that only the database had is %s", status)
	}

	home.Heddle("run", p.dir, "--fresh", "--yes").Exits(0, append(lost, "3 of 3 beads done")...)
	if again := home.Heddle("run", p.dir, "--fresh").Exits(0, "3 of 3 beads done"); strings.Contains(again.Output(), "Deleted") {
		t.Errorf("with nothing to lose, %s", again)
	}
}

package e2e

import (
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
)

// oneLiner is a project whose worker is the given script, with the beads a and then b.
func oneLiner(t *testing.T, name, script, more string) string {
	t.Helper()
	return rig.Folder(t, map[string]string{
		"heddle.yaml": "name: " + name + "\nworkers: {default: {command: [sh, ./work.sh]}}\n" + more,
		"work.sh":     script,
	})
}

const aThenB = "beads: [{id: a, title: First}, {id: b, title: Second, dependsOn: [a]}]\n"

func noTick(t *testing.T, run *rig.Process) {
	t.Helper()
	if strings.Contains(run.Output(), "✓") {
		t.Errorf("it printed a tick:\n%s", run.Output())
	}
}

func TestARunGivesNoTickUnlessAllItsWorkIsDone(t *testing.T) {
	t.Parallel()
	cluster := workingCluster(t)

	garbled := oneLiner(t, "garbled", `echo '{"output":{"loss":NaN}}' >"$HEDDLE_RESULT_FILE"`, "dispatch: {maxAttempts: 1}\n"+aThenB)
	noTick(t, cluster.Heddle("run", garbled).Exits(1, "a failed", "not valid JSON", "0 of 2 beads done"))

	asks := oneLiner(t, "asks", `grep -q 8080 "$HEDDLE_BEAD_FILE" || [ "$HEDDLE_BEAD_ID" = b ] || { bd comment a "Which port?"; bd update a --status blocked; }`, aThenB)
	noTick(t, cluster.Heddle("run", asks).Exits(2, "Needs a person", "Which port?", "heddle answer a ANSWER --project asks"))
	cluster.Heddle("answer", "a", "8080", "--project", "asks").Exits(0)
	cluster.Heddle("run", asks).Exits(0, "✓ 2 of 2 beads done")

	const epic = "beads: [{id: e, title: Epic, type: epic}, {id: a, title: First, parent: e}, {id: b, title: Second, dependsOn: [e]}]"
	noTick(t, cluster.Heddle("run", oneLiner(t, "unjudged", "true", epic)).Exits(2, "heddle epic verdict e --met", "1 of 3 beads done"))

	const lone = "beads: [{id: e, title: Epic, type: epic}, {id: a, title: First, parent: e}]"
	noTick(t, cluster.Heddle("run", oneLiner(t, "lone", "true", lone)).Exits(0, "heddle epic verdict e --met", "1 of 2 beads done"))
	cluster.Heddle("cancel", "b", "--project", "unjudged").Exits(0)
	noTick(t, cluster.Heddle("run", oneLiner(t, "unjudged", "true", epic)).Exits(1, "b canceled", "1 canceled", "heddle retry ID"))

	breeds := oneLiner(t, "breeds", `bd create More`, "dispatch: {followUps: {depth: 1}}\nbeads: [{id: a, title: First}]")
	noTick(t, cluster.Heddle("run", breeds).Exits(2, "heddle approve ", "2 of 3 beads done"))

	expired := oneLiner(t, "expired", `echo "the login has expired"; exit 1`, "dispatch: {pauseAfterFailures: 2}\nbeads: [{title: A}, {title: B}]")
	noTick(t, cluster.Heddle("run", expired).Exits(2, "the login has expired", "heddle retry --failed"))

	aside := oneLiner(t, "aside", "true", "beads: [{id: a, title: A}, {id: b, title: B, assignee: ann}, {id: c, title: C, dependsOn: [b]}]")
	cluster.Heddle("run", aside).Exits(0, "✓ 1 of 3 beads done")
}

func TestARunOfOneFamilyWaitsForAPersonIfItsWorkWaitsOnAnItemOutsideIt(t *testing.T) {
	t.Parallel()
	cluster := workingCluster(t)
	dir := oneLiner(t, "part", `[ "$HEDDLE_BEAD_ID" != asks ] || bd update asks --status blocked`, `beads:
  - {id: asks, title: Asks}
  - {id: e, title: Epic, type: epic, labels: [no-validate]}
  - {id: free, title: Free, parent: e}
  - {id: held, title: Held, parent: e, dependsOn: [asks]}
  - {id: apart, title: Apart}
`)
	cluster.Heddle("run", dir, "--only", "held").Exits(0, "0 of 1 bead done")
	cluster.Heddle("run", dir, "--only", "asks").Exits(2)

	noTick(t, cluster.Heddle("run", dir, "--only", "e").Exits(2, "heddle answer asks", "1 of 3 beads done"))
	cluster.Heddle("run", dir, "--only", "apart").Exits(0, "✓ 1 of 1 bead done")

	cluster.Heddle("reject", "asks", "--reason", "not needed", "--project", "part").Exits(0)
	cluster.Heddle("run", dir, "--only", "e").Exits(0, "✓ 3 of 3 beads done")
}

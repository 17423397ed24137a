package e2e

import (
	"fmt"
	"io"
	"os"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

// workingCluster is a controller with one agent for host processes.
func workingCluster(t *testing.T) *rig.Cluster {
	t.Helper()
	cluster := rig.NewCluster(t, rig.Options{})
	cluster.StartAgent("host", 4)
	return cluster
}

func storedProject(t *testing.T, cluster *rig.Cluster, name string) *client.Project {
	t.Helper()
	reply, err := cluster.API.GetProjectWithResponse(t.Context(), name)
	if client.Code(err) == "project_not_found" {
		return nil
	}
	return testkit.Must(reply, err).JSON200
}

func TestARunLeavesTheDispatchSettingAsItFoundIt(t *testing.T) {
	t.Parallel()
	cluster := workingCluster(t)
	p := newScripted(t, "house", "dispatch: {enabled: true}"+chain)

	cluster.Heddle("run", p.dir).Exits(0, cluster.URL, "3 of 3 beads done")
	if project := storedProject(t, cluster, "house"); project.Dispatch.Enabled || project.Lease != nil {
		t.Errorf("a new project was left dispatching: %+v", project)
	}

	cluster.Heddle("apply", p.dir).Exits(0)
	p.write("heddle.yaml", strings.Replace(p.read("heddle.yaml"), "enabled: true", "enabled: false", 1))
	cluster.Heddle("run", p.dir).Exits(0)
	if !storedProject(t, cluster, "house").Dispatch.Enabled {
		t.Error("a run turned dispatch off")
	}
}

func TestFreshOnAConfiguredControllerNamesWhatItWouldDeleteAndNeedsYes(t *testing.T) {
	t.Parallel()
	cluster, p := workingCluster(t), newScripted(t, "house", chain)
	cluster.Heddle("run", p.dir, "--only", "first").Exits(0)

	refused(t, cluster.Heddle("run", p.dir, "--fresh"), "delete project house", "3 beads (1 done", "--yes")
	p.started("first#1")

	cluster.Heddle("run", p.dir, "--fresh", "--yes").Exits(0, "3 of 3 beads done")
	p.started("first#1", "first#1", "second#1", "third#1")
}

func TestADryRunShowsTheWavesAndWhatWouldBeLeftAndChangesNothing(t *testing.T) {
	t.Parallel()
	const issues = `{"id": "idea", "title": "Add a porch", "status": "open", "issue_type": "feature"}` + "\n"
	cluster, p := workingCluster(t), newScripted(t, "house", chain)
	p.write(".beads/issues.jsonl", issues)

	cluster.Heddle("run", p.dir, "--dry-run").Exits(0,
		"Wave 1\n  first ", "Wave 3\n  third ", "Add a porch: idea is of type feature", "3 beads would run in 3 waves, leaving 1")

	p.started()
	if storedProject(t, cluster, "house") != nil || p.read(".beads/issues.jsonl") != issues {
		t.Error("the project was stored, or its file written")
	}
}

func TestOnlyRunsOneEpicOrBeadAndAnswersForNoOther(t *testing.T) {
	t.Parallel()
	cluster := workingCluster(t)
	p := newScripted(t, "town", `
dispatch: {maxAttempts: 1}
beads:
  - {id: shed, title: A shed, type: epic, labels: [no-validate]}
  - {id: floor, title: Its floor, parent: shed}
  - {id: door, title: Its door, parent: shed, dependsOn: [floor]}
  - {id: well, title: A well}
  - {id: road, title: A road}
`, "well.fails")

	refused(t, cluster.Heddle("run", p.dir, "--only", "shde"), "--only", "shde")
	if storedProject(t, cluster, "town") != nil {
		t.Error("a misspelt id stored the project")
	}
	cluster.Heddle("run", p.dir, "--only", "well").Exits(1, "well failed")
	cluster.Heddle("run", p.dir, "--only", "shed").Exits(0, "3 of 3 beads done")
	p.started("door#1", "floor#1", "well#1")
}

func TestARunSyncsTheFoldersBdFileBeforeAndAfter(t *testing.T) {
	t.Parallel()
	const untouched = `{"title":"Add a porch", "id":"bd-3", "status":"open", "issue_type":"feature"}` + "\n"
	cluster := workingCluster(t)
	p := newScripted(t, "house", "beads: [{id: bd-2, title: From the plan, dependsOn: [bd-1]}]", "bd-1.holds")
	p.write(".beads/issues.jsonl", `{"id":"bd-1","title":"From the file","status":"open","issue_type":"task"}`+"\n"+untouched)

	run := cluster.Heddle("run", p.dir)
	p.awaitStart(run, "bd-1")
	if !strings.Contains(p.read(".beads/issues.jsonl"), "From the plan") {
		t.Error("the planned bead was not in the file when work began")
	}
	p.remove("bd-1.holds")
	run.Exits(0, "bd-3 is of type feature", "2 of 3 beads done, 1 left")

	if after := p.read(".beads/issues.jsonl"); strings.Count(after, `"status":"closed"`) != 2 || !strings.HasSuffix(after, untouched) {
		t.Errorf("want two beads closed and the third as it was written; the file holds:\n%s", after)
	}
}

func TestARunOfAProjectWithNoWorkerEndsAndSaysWhatToAdd(t *testing.T) {
	t.Parallel()
	tracker := rig.Folder(t, map[string]string{"heddle.yaml": "{name: notes, beads: [{title: Think}]}"})

	rig.NewCluster(t, rig.Options{}).Heddle("run", tracker).Exits(0, `there is no worker "default"`, "0 of 1 bead done", "define workers.default")
}

func TestAParkedOrDegradedEpicFailsTheRun(t *testing.T) {
	t.Parallel()
	cluster := workingCluster(t)
	const epic = `
dispatch: {maxAttempts: 1}
epicValidation: {worker: default}
beads: [{id: shed, title: A shed, type: epic}, {id: floor, title: Its floor, parent: shed}]`

	parks := newScripted(t, "parks", epic)
	parks.write("shed.result", `{"met": false, "summary": "it has no roof"}`)
	cluster.Heddle("run", parks.dir).Exits(1, "shed parked", "1 parked", "heddle epic validate shed")

	cluster.Heddle("run", newScripted(t, "degrades", epic, "shed.fails").dir).Exits(1, "shed degraded", "no such symbol: frobnicate")
}

func TestARunEndsWhenFailuresPauseItsProject(t *testing.T) {
	t.Parallel()
	p := newScripted(t, "house", `
dispatch: {width: 1, maxAttempts: 1, pauseAfterFailures: 2}
beads: [{id: a, title: A}, {id: b, title: B}, {id: c, title: C}]`, "a.fails", "b.fails")

	workingCluster(t).Heddle("run", p.dir).Exits(1, "Nothing more can start", "2 different beads failed in a row")

	p.started("a#1", "b#1")
}

func TestARunSaysWhyItWaitsAndRidesOutARestartOfTheController(t *testing.T) {
	t.Parallel()
	cluster, p := rig.NewCluster(t, rig.Options{}), newScripted(t, "house", chain, "second.holds")
	run := cluster.Heddle("run", p.dir)
	run.Await("no agent has registered")

	cluster.StartAgent("host", 1)
	p.awaitStart(run, "second")
	cluster.Replicas[0].Kill()
	run.Await("the controller does not answer")
	cluster.Replicas[0].Restart()
	p.remove("second.holds")

	run.Exits(0, "3 of 3 beads done")
	p.started("first#1", "second#1", "third#1")
}

func TestCtrlCStopsARunsWorkersOnAConfiguredController(t *testing.T) {
	t.Parallel()
	cluster, p := workingCluster(t), newScripted(t, "house", chain, "first.holds")
	run := cluster.Heddle("run", p.dir)
	worker := p.awaitStart(run, "first")

	run.Signal(syscall.SIGINT)

	run.Exits(1, "Interrupted after")
	if alive(worker) || storedProject(t, cluster, "house").Lease != nil {
		t.Error("the worker is still running, or the project is still dispatched")
	}
}

func TestATerminalShowsWhatRunsWhereAndClosingItStopsTheRun(t *testing.T) {
	t.Parallel()
	cluster, p := workingCluster(t), newScripted(t, "house", chain, "second.holds")
	run := rig.Command(t, "heddle", []string{"HEDDLE_URL=" + cluster.URL, "HEDDLE_TOKEN=" + cluster.Token, "TERM=xterm", "NO_COLOR=1"}, "run", p.dir)
	hangUps := make(chan os.Signal, 1)
	signal.Notify(hangUps, syscall.SIGHUP) // or, with the tests under nohup, the command would ignore it too
	terminal := testkit.Must(pty.StartWithSize(run, &pty.Winsize{Cols: 100, Rows: 24}))
	signal.Stop(hangUps)
	defer terminal.Close()
	defer run.Process.Kill() //nolint:errcheck // it has ended, unless the test failed
	screen := testkit.Must(os.Create(filepath.Join(p.dir, "screen")))
	defer screen.Close()
	go io.Copy(screen, terminal) //nolint:errcheck // it ends with the terminal

	testkit.Eventually(t, func() error {
		for _, want := range []string{"done     first", "running  second  on host, no output yet  Raise the walls", "1/3 done, 1 running, 1 waiting"} {
			if shown := p.read("screen"); !strings.Contains(shown, want) {
				return fmt.Errorf("the terminal has not shown %q:\n%q", want, shown)
			}
		}
		return nil
	})
	if err := run.Process.Signal(syscall.SIGHUP); err != nil {
		t.Fatal(err)
	}

	defer time.AfterFunc(testkit.Timeout, func() { _ = run.Process.Kill() }).Stop()
	_ = run.Wait()
	if run.ProcessState.ExitCode() != 1 {
		t.Errorf("it ended with %s, want exit code 1", run.ProcessState)
	}
	if occupied := testkit.Must(cluster.API.GetAgentWithResponse(t.Context(), "host")).JSON200.Occupied; occupied != 0 {
		t.Errorf("%d workers are left", occupied)
	}
}

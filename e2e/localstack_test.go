package e2e

import (
	"fmt"
	"net"
	"net/http"
	"net/http/cookiejar"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

// postmaster returns the pid of the home's PostgreSQL, which must be running.
func postmaster(home *rig.Home) int {
	pid, _, _ := strings.Cut(string(testkit.Must(os.ReadFile(filepath.Join(home.Dir, "postgres", "data", "postmaster.pid")))), "\n")
	return testkit.Must(strconv.Atoi(pid))
}

// trackedBead is a bead as bd's commands print it.
type trackedBead struct{ ID, Status string }

func statusOf(t *testing.T, home *rig.Home, project, id string) string {
	t.Helper()
	return printed[[]trackedBead](t, home.Heddle("show", id, "--json", "--project", project), 0)[0].Status
}

func TestAFailingBeadIsRetriedThenBlockedAndItsDependentsNeverStart(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	p := newScripted(t, "house", "dispatch: {maxAttempts: 3, retryDelay: 10ms}"+chain, "second.fails")

	home.Heddle("run", p.dir).Exits(1, "second failed", "exit code 3", "compiling, for attempt 3", "no such symbol: frobnicate",
		"third waits for second", "1 of 3 beads done, 1 failed, 1 left", "heddle retry --failed --project house")

	p.started("first#1", "second#1", "second#2", "second#3")
	if status := statusOf(t, home, "house", "second"); status != "blocked" {
		t.Errorf("the bead is %s, want blocked", status)
	}
	home.Heddle("logs", "second", "--project", "house").Exits(0, "no such symbol: frobnicate")
	again := printed[struct {
		Failures []struct{ Peer client.Peer }
	}](t, home.Heddle("run", p.dir, "--json"), 1)
	if len(again.Failures) != 1 || *again.Failures[0].Peer.ExitCode != 3 {
		t.Errorf("a second call reports %+v, want the one failure with exit code 3", again.Failures)
	}

	p.remove("second.fails")
	home.Heddle("retry", "--failed", "--project", "house").Exits(0)
	home.Heddle("run", p.dir).Exits(0, "3 of 3 beads done (2 in this run)")
}

func TestCtrlCStopsEverythingAndASecondCallResumes(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	p := newScripted(t, "house", "dispatch: {maxAttempts: 1}"+chain, "second.holds")
	run := home.Heddle("run", p.dir)
	worker := p.awaitStart(run, "second")
	database := postmaster(home)

	run.Signal(syscall.SIGINT)

	run.Exits(1, "Interrupted after", "1 of 3 beads done")
	if alive(worker) || alive(database) {
		t.Errorf("still running: the worker %t, PostgreSQL %t", alive(worker), alive(database))
	}
	if status := statusOf(t, home, "house", "second"); status != "open" {
		t.Errorf("the interrupted bead is %s, want open", status)
	}
	p.remove("second.holds")
	home.Heddle("run", p.dir).Exits(0, "3 of 3 beads done")
	p.started("first#1", "second#1", "second#2", "third#1")
}

func TestAKilledStackStartsAgainAndAdoptsItsWorkers(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	p := newScripted(t, "house", "dispatch: {maxAttempts: 1}"+chain, "second.holds")
	run := home.Heddle("run", p.dir)
	p.awaitStart(run, "second")

	run.Kill()

	run = home.Heddle("run", p.dir)
	run.Await("local-1")
	p.remove("second.holds") // its last act is a call to the address that it was given
	run.Exits(0, "3 of 3 beads done")
	p.started("first#1", "second#1", "third#1")
}

func TestAStackThatIsKilledWhileItStopsStartsAgain(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	p := newScripted(t, "house", "dispatch: {maxAttempts: 1}"+chain, "first.holds")
	p.write("work.sh", "trap '' TERM"+scriptedWorker)
	p.write("heddle.yaml", strings.Replace(p.read("heddle.yaml"), "workdir:", "stopGrace: 5m, workdir:", 1))
	run := home.Heddle("run", p.dir)
	p.awaitStart(run, "first")
	run.Signal(syscall.SIGINT)
	run.Await("waiting for workers to stop")

	run.Kill()

	p.remove("first.holds")
	home.Heddle("run", p.dir).Exits(0, "3 of 3 beads done")
}

func TestARunWhosePostgresDiesSaysSoAndFreshRemovesWhatItLeft(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	p := newScripted(t, "house", chain, "second.holds")
	run := home.Heddle("run", p.dir)
	worker := p.awaitStart(run, "second")

	if err := syscall.Kill(postmaster(home), syscall.SIGQUIT); err != nil {
		t.Fatal(err)
	}

	run.Exits(1, "PostgreSQL stopped unexpectedly")
	home.Heddle("run", p.dir, "--fresh", "--only", "first").Exits(0, "1 of 1 bead done")
	if alive(worker) {
		t.Error("the old project's worker is still running")
	}
}

func TestALocalAgentThatItsUserDisabledIsNotDrainedWithTheStack(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	up := home.Heddle("up", "--listen", rig.FreeAddress())
	up.Await("every other command")
	home.Heddle("agents", "disable", "local-1").Exits(0)
	up.Signal(syscall.SIGINT)
	up.Exits(0)

	agents := printed[[]client.Agent](t, home.Heddle("agents", "--json"), 0)
	if len(agents) != 2 || agents[0].Enabled || !agents[0].DrainAt.IsZero() || !agents[1].Enabled {
		t.Errorf("the agents are %+v", agents)
	}
}

func TestUpServesOtherCommandsAndHostsUntilCtrlC(t *testing.T) {
	t.Parallel()
	home, address := rig.NewHome(t).WithoutDocker(), rig.FreeAddress()
	up := home.Heddle("up", "--listen", address)
	up.Await("every other command")

	p := newScripted(t, "house", chain)
	home.Heddle("run", p.dir).Exits(0, "the local stack of `heddle up`", address, "3 of 3 beads done")
	home.Heddle("up").Exits(1, "already running at http://"+address)

	browser := &http.Client{Jar: testkit.Must(cookiejar.New(nil))}
	page, err := browser.Get(regexp.MustCompile(`http://\S+/login\S+`).FindString(up.Stdout()))
	if err != nil {
		t.Fatal(err)
	}
	page.Body.Close()
	if page.StatusCode != http.StatusOK || page.Request.URL.Path != "/" {
		t.Errorf("its link led to %s (%s), and not to the dashboard", page.Request.URL, page.Status)
	}

	join := regexp.MustCompile(`(HEDDLE_URL=\S+) (HEDDLE_TOKEN=\S+) agentd`).FindStringSubmatch(up.Stdout())
	if join == nil {
		t.Fatal("it printed no agentd command")
	}
	guest := rig.Start(t, "agentd", append(join[1:], "HEDDLE_AGENT_STATE_DIR="+rig.Dir(t)), "--id", "guest", "--runtimes", "process")
	pinned := rig.Folder(t, map[string]string{"heddle.yaml": "{name: away, workers: {default: {command: ['true'], agentId: guest}}, beads: [{title: Visit}]}"})
	home.Heddle("run", pinned).Exits(0, "on guest")
	guest.Signal(syscall.SIGTERM)
	guest.Exits(0)

	// This project would refill an agent that was only emptied.
	busy := newScripted(t, "busy", "dispatch: {enabled: true}"+chain, "first.holds")
	home.Heddle("apply", busy.dir).Exits(0)
	worker, database := busy.awaitStart(up, "first"), postmaster(home)
	up.Signal(syscall.SIGINT)
	up.Exits(0)
	if alive(worker) || alive(database) {
		t.Errorf("still running: the worker %t, PostgreSQL %t", alive(worker), alive(database))
	}

	busy.remove("first.holds")
	home.Heddle("list", "--project", "busy").Exits(0, "Lay the base")
	busy.started("first#1") // a stack that is started for a command does no work
	up = home.Heddle("up", "--listen", address)
	up.Await(join[0])
	busy.awaitStart(up, "third")
	up.Signal(syscall.SIGTERM)
	up.Exits(0)
}

func TestARunKeepsItsStackUntilAnotherRunOnItHasEnded(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	early, late := newScripted(t, "early", chain, "third.holds"), newScripted(t, "late", chain, "first.holds")
	owner := home.Heddle("run", early.dir)
	early.awaitStart(owner, "third")
	guest := home.Heddle("run", late.dir)
	late.awaitStart(guest, "first")

	early.remove("third.holds")
	owner.Await("waiting for another `heddle run`")
	late.remove("first.holds")

	guest.Exits(0, "the local stack of `heddle run`", "3 of 3 beads done")
	owner.Exits(0, "3 of 3 beads done")
}

func TestCommandsThatStartTogetherShareOneNewStack(t *testing.T) {
	t.Parallel()
	home := rig.EmptyHome(t)
	var commands []*rig.Process
	for i := range 4 {
		commands = append(commands, home.Heddle("apply", newScripted(t, fmt.Sprint("p", i), chain).dir))
	}
	for _, command := range commands {
		command.Exits(0, "3 beads created")
	}
	home.Heddle("events", "--all-projects").Exits(0, "p0/first", "p1/first", "p2/first", "p3/first")
}

func TestARunDoesWhatTheLocalAgentsCanAndThenSaysWhyItEnds(t *testing.T) {
	t.Parallel()
	dir := rig.Folder(t, map[string]string{"heddle.yaml": `
workers: {default: {command: ['true']}, boxed: {image: 'absent:1'}}
beads:
  - {id: held, title: Needs Docker, labels: ['worker:boxed']}
  - {id: a, title: Does not}
  - {id: b, title: Nor this, dependsOn: [a]}
  - {id: c, title: Nor the last, dependsOn: [b]}
`})

	rig.NewHome(t).WithoutDocker().Heddle("run", dir).Exits(2, "3 of 4 beads done", "Needs a person", "no agent can run it", "Containers need Docker")
}

func TestAScenarioRunsToItsEndAndItsPeersGoWithTheStack(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	dir := rig.Folder(t, map[string]string{
		"peer.sh":     `echo $$ >>pids; while [ -e "$PWD/peer.sh" ]; do sleep 0.1; done`,
		"stays.yaml":  "phases: [{action: join, count: 3, peer: {command: [sh, peer.sh], workdir: .}}, {action: wait-ready}]",
		"broken.yaml": "phases: [{action: join, peer: {command: [./absent]}}]",
	})

	home.Heddle("run", filepath.Join(dir, "stays.yaml")).Exits(0, "Completed", "Removing 3 peers")

	for pid := range strings.FieldsSeq(string(testkit.Must(os.ReadFile(filepath.Join(dir, "pids"))))) {
		if alive(testkit.Must(strconv.Atoi(pid))) {
			t.Errorf("the peer with pid %s is still running", pid)
		}
	}
	home.Heddle("run", filepath.Join(dir, "broken.yaml")).Exits(1, "failed", "absent")
}

func TestAScenarioFailsIfTheFilesOfThePeersThatGoWithTheStackAreRefused(t *testing.T) {
	t.Parallel()
	dir := rig.Folder(t, map[string]string{
		"peer.sh":    `echo "$HEDDLE_TOKEN" >"$HEDDLE_OUTPUT_DIR/leak"; exec sleep 600`,
		"stays.yaml": "phases: [{action: join, peer: {command: [sh, peer.sh], upload: [peer.sh]}}]",
	})
	rig.NewHome(t).WithoutDocker().Heddle("run", "--json", filepath.Join(dir, "stays.yaml")).Exits(1, `"state": "failed"`, `is in "leak"`)
}

func TestARunTellsOfAnOutputThatWasLeftOutAndOfEveryUploadThatIsMissing(t *testing.T) {
	t.Parallel()
	home := rig.NewHome(t).WithoutDocker()
	dir := rig.Folder(t, map[string]string{"heddle.yaml": `
workers: {default: {command: [sh, -c, 'ln -s / "$HEDDLE_OUTPUT_DIR/model"']}}
beads: [{id: train, title: Train}]
`})
	home.Heddle("run", dir).Exits(0, `train  in its output folder, "model" was left out`)

	dir = rig.Folder(t, map[string]string{
		"link.yaml": `phases: [{action: join, group: g, peer: {command: [sh, -c, 'ln -s / "$HEDDLE_OUTPUT_DIR/model"']}}, {action: wait-exit, group: g}]`,
	})
	home.Heddle("run", filepath.Join(dir, "link.yaml")).Exits(0, `in its output folder, "model" was left out`)

	dir = rig.Folder(t, map[string]string{"heddle.yaml": `workers:
  default: {command: ['true'], upload: [one, two]}
  other: {command: ['true'], upload: [three]}
`})
	home.Heddle("run", dir).Exits(1, `:2: workers.default.upload.0: there is no "one"`, `there is no "two"`, `:3: workers.other.upload.0: there is no "three"`)
}

func TestABusyPortIsNamedBeforeAnyDataIsMade(t *testing.T) {
	t.Parallel()
	taken := testkit.Must(net.Listen("tcp", "127.0.0.1:0"))
	defer taken.Close()
	home := rig.EmptyHome(t)

	refused(t, home.Heddle("up", "--listen", taken.Addr().String()), taken.Addr().String(), "HEDDLE_LISTEN")

	if _, err := os.Stat(filepath.Join(home.Dir, "postgres")); err == nil {
		t.Error("a database was made")
	}
}

package fleetcmd_test

import (
	"crypto/sha256"
	"encoding/csv"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/creack/pty"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

const pair = "name: pair\nseed: 7\nphases:\n- {action: join, group: g, count: 2, parallel: true, lifetime: 1h, peer: {image: x}}\n"

func TestAMistakeInAScenarioIsNamedByFileAndLineAndStartsNothing(t *testing.T) {
	s := newShell(t)
	s.ok("runs validate "+s.file(pair), "is valid: 1 phase, 2 peers")
	path := s.file(pair + "- action: leave\n  grup: g\n")
	for _, command := range []string{"runs validate ", "runs start ", "run "} {
		s.fails(command+path, regexp.QuoteMeta(path)+`:6: phases.1: unknown key "grup" \(did you mean "group"\?\)`)
	}
	s.ok("runs", "No runs")
}

func TestAllOfAScenariosMistakesArePrintedTogether(t *testing.T) {
	s := newShell(t)
	path := s.file(pair + "- {action: wait-exit, group: h}\n- {action: wait, duration: soon}\n")
	for _, command := range []string{"runs validate ", "runs start ", "run "} {
		s.fails(command+path, `^Error: 2 mistakes:\n \S+scenario.yaml:5: phases.1.group: nothing joins.*\n \S+scenario.yaml:6: phases.2.duration: "soon"`)
	}
}

const jobs = "name: jobs\nseed: 7\nphases:\n- {action: join, name: start, peer: {image: x}}\n- {action: wait-exit, name: finish}\n"

func TestTheSeedFlagTakesThePlaceOfTheFilesWhereverARunStarts(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 2).Work(controllertest.Succeed)
	path := s.file(jobs)
	s.ok("run --seed 0 "+path, `run 1 \(jobs\), seed 0$`)
	s.ok("runs start --seed 010 "+path, "with seed 10;")
	s.ok("runs rerun 1 --json --seed 9007199254740993", `"seed": 9007199254740993,`, `"state": "completed"`)
	s.fails("runs start --seed 1.5 "+path, "a seed is a whole number")
	s.fails("run --seed 1 "+s.project("[]"), "--seed is for a scenario")
}

func TestARunIsRunAgainAndItsScenarioPrintedOnceItsFileIsGone(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 2).Work(controllertest.Succeed)
	path := s.file(jobs)
	s.ok("run --seed -9007199254740993 " + path)
	if err := os.Remove(path); err != nil {
		t.Fatal(err)
	}
	s.ok("runs rerun 1", `^Following run 2 \(jobs\), seed -9007199254740993$`, `phase 2/2 done: finish \(wait until all of default have ended\)$`, "Completed run 2")
	s.ok("runs rerun 1 --wait=false --quiet", `\A3\n\z`)
	s.fails("runs rerun 9", `there is no run "9"`)

	s.ok("runs start " + s.file(s.ok("runs scenario 1", "^seed: -9007199254740993$")))
	if first, again := s.ok("runs scenario 1 --json"), s.ok("runs scenario 4 --json"); first != again || !gjson.Valid(first) {
		t.Errorf("the scenario was %s, and is %s", first, again)
	}
	s.ok("runs show 1", `✓ 1 start \(join 1 to default\) \[(at|\S+s to) \S+s\]$`)
	s.ok("runs export 1 --phases --format csv", `^1,2,finish,wait-exit,default,.*,done,\S+Z,\S+Z$`)
}

func TestARerunAndAPrintedScenarioGetTheUploadAsItWas(t *testing.T) {
	s := newShell(t)
	a := s.Agent("a", 3, func(r *client.Registration) { r.Features = []string{string(placement.Files)} })
	dir := contents{"s.yaml": "phases: [{action: join, peer: {command: [./peer.sh], upload: [peer.sh]}}]", "peer.sh": "first"}.Write(t)
	s.ok("runs start " + filepath.Join(dir, "s.yaml"))
	if err := os.RemoveAll(dir); err != nil {
		t.Fatal(err)
	}
	s.ok("runs rerun 1 --wait=false")
	changed := contents{"s.yaml": s.ok("runs scenario 1"), "peer.sh": "changed"}.Write(t)
	s.ok("runs start " + filepath.Join(changed, "s.yaml"))
	for _, p := range a.AwaitCount(3) {
		s.Get("/file-sets/"+p.Spec.Worker.UploadID).Has("items.#.sha256", []string{fmt.Sprintf("%x", sha256.Sum256([]byte("first")))})
	}
}

func TestWatchingInAPipeSaysWhyNothingStartsAndOutlastsTheController(t *testing.T) {
	s := newShell(t)
	watch := s.begin("runs start --wait " + s.file(pair))
	watch.prints(`^Following run 1 \(pair\), seed 7$`, "phase 1/1 waits for a slot: no agent has registered")
	s.Replicas[0].Stop()
	s.Replicas[0].Start()
	s.Agent("a", 2).Work(controllertest.Linger)
	watch.ends(0, "phase 1/1 done: join 2 to g$", "g: 2/2 joined, 2 ready$", "leaving 2 peers still running; `heddle runs stop 1` removes them")
	if out := watch.stdout.String(); out != ansi.Strip(out) {
		t.Errorf("a pipe got %q", out)
	}

	s.ok("runs", `^1 pair completed 1/1 2/2 2 `)
	s.ok("runs stop 1 --wait", "No peers are left of run 1")
	s.Get("/agents/a").Has("occupied", 0)
}

func TestStoppingSeveralRunsStopsAllBeforeItWaitsForAny(t *testing.T) {
	s := newShell(t)
	a := s.Agent("a", 2)
	for range 2 {
		s.Run("{action: join, group: g, count: 1, peer: {image: x}}", "{action: wait, duration: 1h}")
	}
	a.AwaitCount(2)
	stop := s.begin("runs stop 1 2 --wait")
	s.Await("/runs/2", "state", "stopping") // The agent has yet to remove the first run's peer.
	a.Work(controllertest.Linger)
	stop.ends(0, "No peers are left of run 1", "No peers are left of run 2")
}

func TestWatchingOnATerminalRedrawsOnePictureThatFits(t *testing.T) {
	s := newShell(t)
	screen, terminal, err := pty.Open()
	if err != nil {
		testkit.Lacks(t, "a pseudo-terminal", err)
	}
	defer screen.Close()
	defer terminal.Close()
	const rows, columns = 24, 50
	if err := pty.Setsize(terminal, &pty.Winsize{Rows: rows, Cols: columns}); err != nil {
		t.Fatal(err)
	}
	long := pair + strings.Repeat("- {action: wait, duration: 0s}\n", 60) + "- {action: stop-all}"
	watch := &command{t: t, line: "runs start --wait " + s.file(long)}
	go io.Copy(&watch.stdout, screen) //nolint:errcheck // it ends when the terminal is closed
	watch.start(s, console.New(terminal, terminal, terminal))
	watch.prints("no agent has registered")
	s.Agent("a", 2).Work(controllertest.Linger)
	watch.ends(0).prints("Completed run 1")

	frames := strings.Split(watch.stdout.String(), ansi.EraseScreenBelow)
	for _, frame := range frames[:len(frames)-1] {
		lines := strings.Split(frame, "\r\n")
		if up := ansi.CursorUp(len(lines) - 1); !strings.HasSuffix(frame, up) || len(lines) > rows {
			t.Fatalf("a frame of %d lines is not wholly erased: %q", len(lines)-1, frame)
		}
		for _, line := range lines {
			if ansi.StringWidth(line) > columns {
				t.Fatalf("this line would wrap: %q", line)
			}
		}
	}
	if last := ansi.Strip(frames[len(frames)-1]); len(frames) < 2 || !strings.Contains(last, "✓ 62 stop all peers") {
		t.Errorf("the last of %d frames:\n%s", len(frames), last)
	}
}

func TestARunThatFailsOrIsStoppedExits1(t *testing.T) {
	s := newShell(t)
	s.ok("runs start --quiet "+s.file(pair), `\A1\n\z`)
	s.ok("runs stop 1")
	s.fails("runs watch 1", `run 1 \(pair\) was stopped`)

	s.Agent("a", 1).Work(func(p controllertest.Peer) *client.PeerReport {
		return new(p.Fault(client.FaultStart, "no such image"))
	})
	// In parallel, a pass under way might give the freed slot to the second peer before it hears of the failure.
	oneByOne := strings.Replace(pair, "parallel: true", "parallel: false", 1)
	watch := s.begin("runs start --wait --json "+s.file(oneByOne)).ends(1, `run 2 \(pair\) failed in phase 1 \(join 2 to g\): peer 1 could not start on a: no such image`)
	if out := watch.stdout.String(); !gjson.Valid(out) || gjson.Get(out, "state").String() != "failed" {
		t.Errorf("a script got %s", out)
	}
	s.ok("runs show 2", "✗ 1 join 2 to g aborted", "1/2 joined, 0 ready, 1 start-failed", "no such image")
}

func TestAnInterruptStopsTheRunOfHeddleRunAndLeavesOneThatIsOnlyWatched(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 1).Work(controllertest.Linger)
	owner := s.begin("run " + s.file(pair))
	owner.prints("no free slot")
	watcher := s.begin("runs watch 1")
	watcher.prints("no free slot")
	watcher.interrupt()
	watcher.ends(1, "interrupted")
	s.Get("/runs/1").Has("state", "running")
	owner.interrupt()
	owner.ends(1, "Stopping run 1")
	s.Await("/runs/1", "state", "canceled")
}

func TestRelativePathsAreTakenFromTheScenariosFolder(t *testing.T) {
	s := newShell(t)
	a := s.Agent("a", 2, func(r *client.Registration) { r.BindMounts = true })
	path := s.file(`phases:
- {action: join, await: false, job: j, peer: {command: [./peer]}}
- {action: join, peer: {image: x, command: [./peer], mounts: [{source: data, target: /data}]}}`)
	s.ok("runs start " + path)
	peers, folder := a.AwaitCount(2), filepath.Dir(path)
	if process, container := peers[0].Spec.Worker, peers[1].Spec.Worker; process.Command[0] != filepath.Join(folder, "peer") ||
		container.Command[0] != "./peer" || container.Mounts[0].Source != filepath.Join(folder, "data") {
		t.Errorf("the agent is given %+v and %+v", process, container)
	}
}

func TestAnExportHasTheSamePeersAsJSONLinesAndAsCSV(t *testing.T) {
	s := newShell(t)
	a := s.Agent("a", 2)
	s.ok("runs start " + s.file(pair))
	peers := a.AwaitCount(2)
	a.Sync(peers[0].Running())
	a.Sync(peers[0].Exit(0), peers[1].Fault(client.FaultLost, `=HYPERLINK("x"), and more`))

	lines := strings.Split(strings.TrimSpace(s.ok("runs export 1")), "\n")
	table := testkit.Must(csv.NewReader(strings.NewReader(s.ok("runs export 1 --format csv"))).ReadAll())
	if len(lines) != 2 || len(table) != 3 {
		t.Fatalf("%d lines and %d rows", len(lines), len(table))
	}
	if got := gjson.Get(lines[0], "[agentId,index,lifetimeMs,outcome,exitCode]").Raw; got != `["a",0,3600000,"succeeded",0]` {
		t.Errorf("the first peer has %s", got)
	}
	for i, line := range lines {
		for column, name := range table[0] {
			got, field := table[i+1][column], gjson.Get(line, name)
			want := field.String()
			if at, err := time.Parse(time.RFC3339, got); err == nil && at.Equal(field.Time()) {
				continue
			} else if name == "error" && want != "" {
				want = "'" + want
			}
			if got != want {
				t.Errorf("%s of peer %d is %q in CSV, want %q", name, i, got, want)
			}
		}
	}
	s.fails("runs export 2", `there is no run "2"`)
	s.fails("runs export 1 --format xml", "choose one of csv, json, jsonl")
}

package fleetcmd_test

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/cli/fleetcmd"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// runImpatiently runs a scenario, and gives up as soon as it is stuck.
func (s shell) runImpatiently(text string) (string, error) {
	var out output
	con := console.New(strings.NewReader(""), &out, &out)
	con.Local = func(context.Context) (console.Controller, error) {
		return console.Controller{URL: s.URL(), Token: controllertest.AdminToken}, nil
	}
	_, err := fleetcmd.RunScenario(s.t.Context(), con, fleetcmd.Launch{Path: s.file(text)}, func([]client.Obstacle, time.Duration) bool { return true })
	return out.String(), err
}

func TestARunThatIsGivenUpOnGoesOnOnceThereIsRoom(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 2).Work(controllertest.Linger)
	out, err := s.runImpatiently(`phases: [{action: join, count: 3, parallel: true, peer: {command: [serve]}}, {action: stop-all}]`)
	if !errors.Is(err, fleetcmd.ErrStuck) || !strings.Contains(out, "2 of its own") || !strings.Contains(out, "$ heddle runs stop 1") {
		t.Fatalf("it ended with %v:\n%s", err, out)
	}
	s.Agent("b", 1).Work(controllertest.Linger)
	s.ok("runs watch 1", "Completed run 1")
}

func TestARunIsNotGivenUpOnWhileAPhaseGoesOnBesideItsStuckJoin(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 2).Work(controllertest.Linger)
	out, err := s.runImpatiently(`phases: [{action: join, count: 3, parallel: true, await: false, job: j, peer: {command: [serve]}},
  {action: wait, duration: 2s}, {action: stop-all}]`)
	if err != nil {
		t.Fatalf("it ended with %v:\n%s", err, out)
	}
}

func TestARunIsGivenUpOnWhenItAwaitsTheExitOfPeersThatCannotStart(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 2).Work(controllertest.Linger)
	out, err := s.runImpatiently(`phases: [{action: join, agentLabels: [gpu], await: false, job: j, peer: {command: [work]}}, {action: wait-exit}]`)
	if !errors.Is(err, fleetcmd.ErrStuck) || !strings.Contains(out, "lacks the label gpu") {
		t.Fatalf("it ended with %v:\n%s", err, out)
	}
}

// neverRemoves is a reaction for Work: a peer ends at once if it is a bead's, or else when it is told to, and cannot be removed.
func neverRemoves(p controllertest.Peer) *client.PeerReport {
	if p.State == client.PeerStateExited {
		return nil
	}
	if p.BeadID == "" && p.Desired != client.DesiredStop {
		return controllertest.Linger(p)
	}
	report := p.Exit(0)
	report.State, report.RemovalError = client.PeerStateExited, "device is busy"
	return &report
}

func TestARunIsGivenUpOnWhenItsStopWaitsOnAPeerThatCannotBeRemoved(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 1).Work(neverRemoves)
	out, err := s.runImpatiently(`phases: [{action: join, count: 1, peer: {command: [serve]}}, {action: stop-all}]`)
	if !errors.Is(err, fleetcmd.ErrStuck) || !strings.Contains(out, "device is busy") || strings.Contains(out, "agents disable") {
		t.Fatalf("it ended with %v:\n%s", err, out)
	}
	s.begin("doctor").prints("agents .*agent a cannot remove peer .*: device is busy")
}

func TestARunIsGivenUpOnWhenPeersThatCannotBeRemovedKeepItsSlots(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 1).Work(neverRemoves)
	s.ok("run "+s.project("[{id: a, title: A}]"), "device is busy")
	out, err := s.runImpatiently(`phases: [{action: join, count: 1, peer: {command: [serve]}}]`)
	if !errors.Is(err, fleetcmd.ErrStuck) || !strings.Contains(out, "1 that cannot be removed") {
		t.Fatalf("it ended with %v:\n%s", err, out)
	}
}

func TestARunIsGivenUpOnBehindOneThatIsStuck(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 2).Work(controllertest.Linger)
	for i, count := range []int{3, 2} {
		out, err := s.runImpatiently(fmt.Sprintf(`phases: [{action: join, count: %d, parallel: true, peer: {command: [serve]}}, {action: stop-all}]`, count))
		if !errors.Is(err, fleetcmd.ErrStuck) || !strings.Contains(out, "$ heddle runs stop 1") || strings.Contains(out, "holds up run 2") != (i == 1) {
			t.Fatalf("run %d ended with %v:\n%s", i+1, err, out)
		}
	}
	s.Post("/runs/1/stop", nil).OK()
	s.ok("runs watch 2", "Completed run 2")
}

func (s shell) project(beads string) string {
	folder := s.t.TempDir()
	text := "name: p\nworkers: {default: {command: [work]}}\nbeads: " + beads
	if err := os.WriteFile(filepath.Join(folder, "heddle.yaml"), []byte(text), 0o644); err != nil {
		s.t.Fatal(err)
	}
	return folder
}

func TestAProjectWhoseWorkIsDoneDoesNotWaitForARemovalThatKeepsFailing(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 1).Work(neverRemoves)
	s.ok("run "+s.project("[{id: a, title: A}]"), "device is busy", "this clears once", "✓ 1 of 1 bead done")
}

func TestAnInterruptedProjectDoesNotWaitForARemovalThatKeepsFailing(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 1).Work(neverRemoves)
	run := s.begin("run " + s.project("[{id: a, title: A}, {id: b, title: B, dependsOn: [a]}]"))
	s.Await("/inbox", "items.#.holdsWork", []bool{true})
	run.interrupt()
	run.ends(1, "Warning: agent a cannot remove peer .*: device is busy", "Interrupted after")
}

package stackcmd

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

var epoch = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)

func at(seconds float64) time.Time { return epoch.Add(time.Duration(seconds * float64(time.Second))) }

func testDisplay(beads ...client.Bead) (*display, *strings.Builder) {
	out := &strings.Builder{}
	return newDisplay(console.New(nil, out, out), beads, epoch), out
}

func running(id, title string) client.RunningAttempt {
	return client.RunningAttempt{BeadID: id, Title: title, AgentID: "lab", Attempt: 1, State: client.PeerStateRunning, Since: epoch, LastOutputAt: at(1)}
}

func TestAPipeIsToldOfAnObstacleOnceItLastsAndIsNeverLeftSilent(t *testing.T) {
	d, out := testDisplay()
	full := []client.Obstacle{{Code: "agents_full", Detail: "no free slot"}}
	held := client.Progress{Total: 2, Dispatchable: 2, Obstacles: full}
	working := client.Progress{Total: 2, Running: 1, Dispatchable: 1, Obstacles: full, Attempts: []client.RunningAttempt{running("a", "A")}}

	d.show(held, at(0.1))
	d.show(client.Progress{}, at(0.2)) // it passed by itself
	for _, seconds := range []float64{2, 3, 4} {
		d.show(held, at(seconds))
	}
	for _, seconds := range []float64{5, 20, 33, 40} {
		d.show(working, at(seconds))
	}

	want := `
  3.0s  waiting  no free slot
 33.0s  so far   0/2 done, 1 running, 1 ready; a running on lab for 33s, printed 32s ago; no free slot
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestThePanelFitsAnyTerminalAndIsErasedWhole(t *testing.T) {
	progress := client.Progress{Total: 900, Done: 300, Failed: 7, Running: 250, Waiting: 343, Obstacles: []client.Obstacle{
		{Code: "agents_unfit", Detail: strings.Repeat("the engine is down ", 20)},
	}}
	for i := range 100 {
		progress.Attempts = append(progress.Attempts, running(fmt.Sprint("bead-", i), strings.Repeat("広い\n", 50)))
	}
	for _, size := range [][2]int{{200, 60}, {80, 24}, {40, 8}, {10, 3}} {
		d, out := testDisplay()
		d.size = func() (int, int) { return size[0], size[1] }
		d.show(progress, at(0))
		out.Reset()
		d.show(progress, at(2))

		lines := strings.Split(ansi.Strip(out.String()), "\n")
		if len(lines) > size[1] {
			t.Errorf("%v: the panel takes %d rows", size, len(lines))
		}
		for _, line := range lines {
			if ansi.StringWidth(line) >= size[0] {
				t.Errorf("%v: this would wrap: %s", size, line)
			}
		}
		out.Reset()
		d.finish(at(3))
		if out.String() != "\r"+ansi.CursorUp(len(lines)-1)+ansi.EraseScreenBelow {
			t.Errorf("%v: %q does not erase %d rows", size, out.String(), len(lines)-1)
		}
	}
}

func TestWhatUsersAndWorkersWroteReachesATerminalAsText(t *testing.T) {
	const hostile = "\x1b]0;title\a\x1b[2J"
	d, out := testDisplay(client.Bead{ID: "a" + hostile, Title: hostile})
	d.size = func() (int, int) { return 300, 24 }

	d.addEvents([]client.Event{{Kind: "bead.closed", BeadID: "a" + hostile, Detail: hostile}})
	d.show(client.Progress{Attempts: []client.RunningAttempt{running(hostile, hostile)}}, at(1))
	(&projectRun{con: d.con}).printFailure(failure{ID: hostile, Title: hostile, Cause: hostile, Peer: &client.Peer{}, LogTail: hostile + "last"})

	if got := out.String(); strings.ContainsAny(got, "\x1b\a") || !strings.Contains(got, `\x1b[2J`) || !strings.Contains(got, "│ last") {
		t.Errorf("it printed %q", got)
	}
}

func TestAStalledRunWaitsOnlyForWhatMayPass(t *testing.T) {
	for _, c := range []struct {
		codes                    string
		stalledFor               time.Duration
		fixedFleet, shouldGiveUp bool
	}{
		{"no_matching_agent", 0, true, true},
		{"no_matching_agent", 29 * time.Second, false, false},
		{"no_matching_agent", 30 * time.Second, false, true},
		{"no_matching_agent agents_offline", 9 * time.Minute, false, false},
		{"no_agents", 10 * time.Minute, false, true},
		{"agents_unfit", time.Second, true, false},
		{"agents_unfit", time.Minute, true, true},
		{"width resource_lost", 0, true, true},
		{"paused agents_offline", 0, false, true},
	} {
		var obstacles []client.Obstacle
		for code := range strings.FieldsSeq(c.codes) {
			obstacles = append(obstacles, client.Obstacle{Code: code})
		}
		if got := shouldGiveUp(obstacles, c.stalledFor, c.fixedFleet); got != c.shouldGiveUp {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

func TestANudgeHasALineAndACodersSummaryHasOnlyOne(t *testing.T) {
	d, out := testDisplay(client.Bead{ID: "a"})
	d.addEvents([]client.Event{
		{Kind: "bead.nudged", BeadID: "a", Detail: "it runs again"},
		{Kind: "bead.closed", BeadID: "a", Detail: "\nAdded the cart.\r\n\r\n- one\r\n- two"},
	})
	d.finish(at(1))
	if diff := cmp.Diff("\n  1.0s  nudged   a  it runs again\n  1.0s  done     a  Added the cart. …\n", out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

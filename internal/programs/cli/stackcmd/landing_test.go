package stackcmd

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
)

func TestThePanelShowsAGateAsItsChangeAndNotAsAnAttempt(t *testing.T) {
	gate := running("b", "B")
	gate.Kind = "gate"
	d, out := testDisplay()
	d.size = func() (int, int) { return 60, 24 }
	d.queue = []client.Change{
		{BeadID: "b", Title: "B", State: "testing", Position: 1, UpdatedAt: epoch},
		{BeadID: "c", Title: "C", State: "queued", Position: 2, UpdatedAt: epoch},
	}

	d.show(client.Progress{Total: 3, Running: 3, Landing: 2, Attempts: []client.RunningAttempt{running("a", "A"), gate}}, at(2))

	want := `
    2s  running  a  on lab, printed 1s ago  A
    2s  testing  b  #1 on lab, printed 1s ago  B
    2s  queued   c  #2  C

    2s  0/3 done, 1 running, 2 landing
`
	if diff := cmp.Diff(want, out.String()); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
}

func TestManyAttemptsDoNotPushTheQueueOffThePanel(t *testing.T) {
	d, out := testDisplay()
	d.size = func() (int, int) { return 60, 24 }
	progress := client.Progress{Total: 60, Running: 60, Landing: 30}
	for i := range 30 {
		progress.Attempts = append(progress.Attempts, running(fmt.Sprint("a", i), ""))
		d.queue = append(d.queue, client.Change{BeadID: fmt.Sprint("c", i), State: "queued", Position: i + 1, UpdatedAt: epoch})
	}

	d.show(progress, at(2))

	if got := out.String(); strings.Count(got, "on lab") != 6 || strings.Count(got, "queued") != 6 || !strings.Contains(got, "and 48 more") {
		t.Errorf("it printed:%s", got)
	}
}

func TestARunWaitsForARemoteOnlyIfThatHasWorked(t *testing.T) {
	for _, reached := range []bool{false, true} {
		w := &watch{run: &projectRun{conn: &connection{}}, reachedRemote: reached, stalledSince: epoch}
		w.progress = client.Progress{Stalled: true, Dispatchable: 1, Obstacles: []client.Obstacle{{Code: obstacle.RepositoryUnreachable}}}
		if ends := w.endsStalled(epoch.Add(time.Minute)); ends == reached {
			t.Errorf("with the remote reached before (%t), the run's ending is %t", reached, ends)
		}
	}
}

func TestTheStepsNameADetachedHEADAndOfferNoSecondMerge(t *testing.T) {
	b := &client.Branch{URL: "git@git.invalid:shop.git", Name: "heddle", Exists: true, Ahead: 1, Behind: 2, Queue: []client.Change{{PeerID: "7"}}}
	want := []string{
		"The code is on the branch heddle of git@git.invalid:shop.git, 1 commit ahead of HEAD, and 2 behind",
		"To take it, merge heddle into a branch of yours",
		"To merge HEAD into it: heddle catch-up, then run again",
	}
	if diff := cmp.Diff(want, branchSteps(b, "")); diff != "" {
		t.Errorf("(-want +got):\n%s", diff)
	}
	b.Queue = append(b.Queue, client.Change{Title: "Merge HEAD into heddle"})
	if diff := cmp.Diff(want[:2], branchSteps(b, "")); diff != "" {
		t.Errorf("with a merge on its way (-want +got):\n%s", diff)
	}
}

package dispatch_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/duration"
	"github.com/heddle-run/heddle/internal/peer"
)

func TestWhatAnEndingDoesToItsBead(t *testing.T) {
	for name, c := range map[string]struct {
		was    bead.Status
		spent  int
		ending dispatch.Ending

		status   bead.Status
		attempts int
		wait     time.Duration
	}{
		"exit 0":                     {bead.InProgress, 0, dispatch.Ending{Outcome: peer.Succeeded}, bead.Closed, 1, 0},
		"a failure":                  {bead.InProgress, 0, dispatch.Ending{Outcome: peer.Failed}, bead.Open, 1, 5 * time.Second},
		"a time-out":                 {bead.InProgress, 1, dispatch.Ending{Outcome: peer.TimedOut}, bead.Open, 2, 10 * time.Second},
		"the last attempt, lost":     {bead.InProgress, 2, dispatch.Ending{Outcome: peer.Lost}, bead.Blocked, 3, 0},
		"exit 75":                    {bead.InProgress, 2, dispatch.Ending{Outcome: peer.Postponed}, bead.Open, 2, 5 * time.Second},
		"a stop":                     {bead.InProgress, 2, dispatch.Ending{Outcome: peer.Stopped}, bead.Open, 2, 0},
		"a host's fault":             {bead.InProgress, 2, dispatch.Ending{Outcome: peer.HostFault}, bead.Open, 2, 0},
		"no start on one agent":      {bead.InProgress, 2, dispatch.Ending{Outcome: peer.StartFailed}, bead.Open, 2, 0},
		"no start on any":            {bead.InProgress, 2, dispatch.Ending{Outcome: peer.StartFailed, StartsNowhere: true}, bead.Blocked, 3, 0},
		"exit 0 once set aside":      {bead.Deferred, 0, dispatch.Ending{Outcome: peer.Succeeded}, bead.Deferred, 0, 0},
		"a failure once set blocked": {bead.Blocked, 0, dispatch.Ending{Outcome: peer.Failed}, bead.Blocked, 1, 0},
	} {
		b := &bead.Tracked{Bead: bead.Bead{Status: c.was}, Progress: bead.Progress{Peer: 1, Attempts: c.spent}}
		c.ending.Cause = name
		withDefaults(dispatch.Policy{}).Settle(b, &c.ending, now)
		if wait := max(0, b.RetryAt.Sub(now)); b.Status != c.status || b.Attempts != c.attempts || wait != c.wait || b.Peer != 0 {
			t.Errorf("%s leaves it %s, with %d attempts spent, a wait of %s and peer %d", name, b.Status, b.Attempts, wait, b.Peer)
		}
		if b.Failed() != (c.status == bead.Blocked) {
			t.Errorf("%s leaves it %s with the failure %q", name, b.Status, b.Failure)
		}
	}
}

func TestTheDelayOfARetryDoublesUpToTenMinutes(t *testing.T) {
	policy := withDefaults(dispatch.Policy{MaxAttempts: 100, RetryDelay: new(duration.Duration(2 * time.Minute))})
	var progress bead.Progress
	var minutes []float64
	for range 5 {
		policy.Spend(&progress, &dispatch.Ending{Outcome: peer.Failed}, now)
		minutes = append(minutes, progress.RetryAt.Sub(now).Minutes())
	}
	if !slices.Equal(minutes, []float64{2, 4, 8, 10, 10}) {
		t.Errorf("the delays are %v minutes", minutes)
	}
}

func TestAWorkerThatAlwaysExits75CannotSpin(t *testing.T) {
	var progress bead.Progress
	withDefaults(dispatch.Policy{RetryDelay: new(duration.Duration(0))}).Spend(&progress, &dispatch.Ending{Outcome: peer.Postponed}, now)
	if wait := progress.RetryAt.Sub(now); wait != time.Second {
		t.Errorf("it waits %s", wait)
	}
}

func TestOnlyDifferentBeadsFailingInARowPauseAProject(t *testing.T) {
	for _, c := range []struct {
		limit   int
		endings string
		pauses  bool
	}{
		{3, "a:failed b:timed-out c:failed", true},
		{3, "a:failed a:failed b:failed a:failed", false},
		{3, "a:failed b:failed x:succeeded c:failed", false},
		{3, "a:failed b:failed c:lost d:postponed e:stopped f:host-fault", false},
		{3, "a:failed b:failed x:postponed c:failed", true},
		{1, "a:failed", true},
		{0, "a:failed b:failed c:failed d:failed e:failed f:failed", false},
	} {
		policy := withDefaults(dispatch.Policy{PauseAfterFailures: &c.limit})
		var streak dispatch.Streak
		endings := strings.Fields(c.endings)
		for i, ending := range endings {
			id, outcome, _ := strings.Cut(ending, ":")
			var pause bool
			if streak, pause = policy.After(streak, id, &dispatch.Ending{Outcome: peer.Outcome(outcome)}); pause != (c.pauses && i == len(endings)-1) {
				t.Errorf("with a limit of %d, after %q, pause is %t", c.limit, endings[:i+1], pause)
			}
		}
	}
}

func TestAResultFilesABoundedNumberOfBeads(t *testing.T) {
	file := func(n int) []byte {
		return []byte(`{"followUps": [` + strings.Repeat(`{"title": "x"},`, n-1) + `{"title": "x"}]}`)
	}
	if r, err := dispatch.ReadResult(file(dispatch.MaxFollowUps)); err != nil || len(r.FollowUps) != dispatch.MaxFollowUps {
		t.Errorf("at the limit: %d follow-ups, %v", len(r.FollowUps), err)
	}
	if _, err := dispatch.ReadResult(file(dispatch.MaxFollowUps + 1)); err == nil || !strings.Contains(err.Error(), "at most 100") {
		t.Errorf("past the limit: %v", err)
	}
}

package dispatch_test

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/duration"
)

func TestWhatAnEndingDoesToItsBead(t *testing.T) {
	type ending = dispatch.Ending
	success, failure := ending{Outcome: peer.Succeeded}, ending{Outcome: peer.Failed}
	refused := success
	refused.Refuse("its result file was refused")
	spent := func(n int) func(*bead.Tracked) { return func(b *bead.Tracked) { b.Attempts = n } }
	status := func(s bead.Status) func(*bead.Tracked) { return func(b *bead.Tracked) { b.Status = s } }
	link := func(edgeType bead.EdgeType, target bead.Status, blocked bool) func(*bead.Tracked) {
		return func(b *bead.Tracked) {
			b.Links = []bead.Link{{Edge: bead.Edge{Target: "other", Type: edgeType}, Exists: true, Status: target, Blocked: blocked}}
		}
	}
	outage := ending{Outcome: peer.Failed, Coder: &coder.Report{Failure: coder.Outage}}
	for name, c := range map[string]struct {
		was    func(*bead.Tracked)
		ending ending

		status   bead.Status
		attempts int
		wait     time.Duration
		hold     bead.HoldKind
	}{
		"exit 0":                 {spent(0), success, bead.Closed, 1, 0, ""},
		"a failure":              {spent(0), failure, bead.Open, 1, 5 * time.Second, ""},
		"a refused result":       {spent(0), refused, bead.Open, 1, 5 * time.Second, ""},
		"a time-out":             {spent(1), ending{Outcome: peer.TimedOut}, bead.Open, 2, 10 * time.Second, ""},
		"the last attempt, lost": {spent(2), ending{Outcome: peer.Lost}, bead.Blocked, 3, 0, bead.HoldFailed},
		"exit 75":                {spent(2), ending{Outcome: peer.Postponed}, bead.Open, 2, 5 * time.Second, ""},
		"exit 75 with a retryAt": {spent(2), ending{Outcome: peer.Postponed, RetryAt: now.Add(time.Hour)}, bead.Open, 2, time.Hour, ""},
		"a retryAt in the past":  {spent(2), ending{Outcome: peer.Postponed, RetryAt: now.Add(-time.Hour)}, bead.Open, 2, time.Second, ""},
		"an outage":              {spent(0), outage, bead.Open, 1, 5 * time.Second, ""},
		"a probe's outage":       {spent(2), ending{Outcome: peer.Failed, Coder: outage.Coder, Probe: true}, bead.Open, 2, 5 * time.Second, ""},
		"a probe's failure":      {spent(0), ending{Outcome: peer.Failed, Probe: true}, bead.Open, 1, 5 * time.Second, ""},
		"an outage again":        {spent(1), outage, bead.Open, 2, 10 * time.Minute, ""},
		"a stop":                 {spent(2), ending{Outcome: peer.Stopped}, bead.Open, 2, 0, ""},
		"a host's fault":         {spent(2), ending{Outcome: peer.HostFault}, bead.Open, 2, 0, ""},
		"no start on one agent":  {spent(2), ending{Outcome: peer.StartFailed}, bead.Open, 2, 0, ""},
		"no start on any":        {spent(2), ending{Outcome: peer.StartFailed, StartsNowhere: true}, bead.Blocked, 3, 0, bead.HoldFailed},

		"exit 0 once deferred":       {status(bead.Deferred), success, bead.Deferred, 0, 0, bead.HoldQuestion},
		"exit 0 once set blocked":    {status(bead.Blocked), success, bead.Blocked, 0, 0, bead.HoldQuestion},
		"a failure once set blocked": {status(bead.Blocked), failure, bead.Blocked, 0, 0, bead.HoldQuestion},
		"exit 0 once labelled human": {func(b *bead.Tracked) { b.Labels = []string{"Human"} }, success, bead.Blocked, 0, 0, bead.HoldQuestion},

		"exit 0 with an open blocker":      {link(bead.Blocks, bead.Open, false), success, bead.Open, 0, 0, ""},
		"exit 0 with a deleted blocker":    {link(bead.Blocks, bead.Tombstone, false), success, bead.Open, 0, 0, ""},
		"exit 0 under a blocked parent":    {link(bead.ParentChild, bead.Open, true), success, bead.Open, 0, 0, ""},
		"exit 0 with a live child":         {func(b *bead.Tracked) { b.LiveChild = "child" }, success, bead.Open, 0, 0, ""},
		"exit 0 once assigned":             {func(b *bead.Tracked) { b.Assignee = "ann" }, success, bead.Open, 0, 0, ""},
		"exit 0 once put off":              {func(b *bead.Tracked) { b.DeferUntil = now.Add(time.Hour) }, success, bead.Open, 0, 0, ""},
		"exit 0 with a closed blocker":     {link(bead.Blocks, bead.Closed, false), success, bead.Closed, 1, 0, ""},
		"exit 0 with an open related bead": {link("related", bead.Open, false), success, bead.Closed, 1, 0, ""},
		"a failure with an open blocker":   {link(bead.Blocks, bead.Open, false), failure, bead.Open, 1, 5 * time.Second, ""},
	} {
		b := &bead.Tracked{Bead: bead.Bead{Status: bead.InProgress}, Progress: bead.Progress{Peer: 1}}
		c.was(b)
		c.ending.Cause, c.ending.Result.Output = name, []byte("1")
		withDefaults(dispatch.Policy{}).Settle(b, &c.ending, now)
		if wait := max(0, b.RetryAt.Sub(now)); b.Status != c.status || b.Attempts != c.attempts || wait != c.wait || b.Peer != 0 {
			t.Errorf("%s leaves it %s, with %d attempts spent, a wait of %s and peer %d", name, b.Status, b.Attempts, wait, b.Peer)
		}
		if b.Hold.Kind != c.hold || (b.Output != nil) != (c.status == bead.Closed) {
			t.Errorf("%s leaves it with the hold %q and the output %q", name, b.Hold.Kind, b.Output)
		}
	}
}

func TestTheDelayOfARetryDoublesUpToTenMinutes(t *testing.T) {
	policy := withDefaults(dispatch.Policy{MaxAttempts: 100, RetryDelay: new(duration.Duration(2 * time.Minute))})
	var progress bead.Tracked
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
	var progress bead.Tracked
	withDefaults(dispatch.Policy{RetryDelay: new(duration.Duration(0))}).Spend(&progress, &dispatch.Ending{Outcome: peer.Postponed}, now)
	if wait := progress.RetryAt.Sub(now); wait != time.Second {
		t.Errorf("it waits %s", wait)
	}
}

func TestARetryAtThatCannotBeReadIsToldOf(t *testing.T) {
	_, words := withDefaults(dispatch.Policy{}).Spend(&bead.Tracked{}, &dispatch.Ending{Outcome: peer.Postponed, BadRetryAt: true}, now)
	if !strings.Contains(words, "a retryAt that is not a time") || !strings.HasSuffix(words, "again in 5s") {
		t.Errorf("it says %q", words)
	}
}

func TestARetryThatIsFarOffIsGivenAsADate(t *testing.T) {
	at := time.Date(2090, 1, 2, 3, 0, 0, 0, time.UTC)
	_, words := withDefaults(dispatch.Policy{}).Spend(&bead.Tracked{}, &dispatch.Ending{Outcome: peer.Postponed, RetryAt: at}, now)
	if !strings.HasSuffix(words, "again at 2090-01-02T03:00:00Z") {
		t.Errorf("it says %q", words)
	}
}

func TestAReviewWaitsForAnOutageToPass(t *testing.T) {
	outage := &dispatch.Ending{Outcome: peer.Failed, Coder: &coder.Report{Failure: coder.Outage}}
	if wait := withDefaults(dispatch.Policy{}).Delay(outage, now); wait != 5*time.Minute {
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
		{3, "a:failed excused:failed b:failed", false},
		{1, "a:failed", true},
		{0, "a:failed b:failed c:failed d:failed e:failed f:failed", false},
	} {
		policy := withDefaults(dispatch.Policy{PauseAfterFailures: &c.limit})
		var streak dispatch.Streak
		endings := strings.Fields(c.endings)
		for i, ending := range endings {
			id, outcome, _ := strings.Cut(ending, ":")
			var counted []string
			streak, counted = policy.After(streak, id, &dispatch.Ending{Outcome: peer.Outcome(outcome)}, func(id string) bool { return id == "excused" })
			if pause := counted != nil; pause != (c.pauses && i == len(endings)-1) {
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

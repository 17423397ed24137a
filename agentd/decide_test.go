package agentd

import (
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
)

var noon = time.Date(2026, 1, 1, 12, 0, 0, 0, time.UTC)

func anyFacts(t *rapid.T) facts {
	moment := rapid.SampledFrom([]time.Time{{}, noon, noon.Add(-time.Second), noon.Add(-time.Hour)})
	length := rapid.SampledFrom([]time.Duration{0, time.Second, time.Minute})
	f := facts{
		desired: desiredState(rapid.IntRange(int(desiredUnknown), int(desiredUnlisted)).Draw(t, "want")), hasSpec: rapid.Bool().Draw(t, "spec"), now: noon,
		record: journal.Record{StartedAt: moment.Draw(t, "started"), Timeout: length.Draw(t, "timeout"), Grace: length.Draw(t, "grace")},
	}
	if !f.record.StartedAt.IsZero() {
		f.record.StoppedAt, f.terminated = moment.Draw(t, "stopped"), rapid.Bool().Draw(t, "terminated")
		f.status.Phase = host.Phase(rapid.IntRange(int(host.Missing), int(host.Exited)).Draw(t, "phase"))
	}
	if rapid.IntRange(0, 3).Draw(t, "ended") == 0 {
		f.record.End, f.removed = &journal.End{}, rapid.Bool().Draw(t, "removed")
	}
	switch stage := rapid.IntRange(0, 2).Draw(t, "checkout"); {
	case stage == 1 && !f.removed:
		f.record.Checkout = &journal.Checkout{Tree: gitmirror.Tree{SaveRef: "refs/heddle/work/1"}}
	case stage == 2 && !f.removed && f.record.End != nil:
		f.record.Work = &client.SavedWork{}
	}
	if !f.removed && rapid.Bool().Draw(t, "output") {
		f.record.Output = &journal.Output{}
	}
	return f
}

func TestNoStepBreaksAnInvariant(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		for range 20 {
			f := anyFacts(t)
			record, stopped := f.record, !f.record.StoppedAt.IsZero()
			allowed := map[step]bool{
				stepWait:      maxWait(f) > 0 && (f.removed || !f.desired.shouldEnd() || stopped),
				stepLaunch:    f.desired == desiredRun && record.StartedAt.IsZero() && record.End == nil,
				stepEnd:       f.status.Phase != host.Running && record.End == nil,
				stepTerminate: f.desired.shouldEnd() || f.overdue() || stopped,
				stepKill:      f.terminated && stopped && noon.Sub(record.StoppedAt) >= record.Grace,
				stepCollect:   record.End != nil && record.Checkout != nil,
				stepDeliver:   record.Work != nil,
				stepStore:     record.End != nil && record.Output != nil,
				stepRemove:    record.End != nil && record.Work == nil && (record.Checkout == nil && record.Output == nil || record.StartedAt.IsZero()),
				stepForget:    f.removed && f.desired == desiredUnlisted,
			}
			if chosen := nextStep(f); !allowed[chosen] {
				t.Fatalf("step %d for %+v", chosen, f)
			}
		}
	})
}

func TestAnEndNamesItsCause(t *testing.T) {
	started := journal.Record{StartedAt: noon}
	timedOut := journal.Record{StartedAt: noon, Timeout: time.Minute, TimedOut: true}
	for name, c := range map[string]struct {
		facts
		fault   client.Fault
		says    string
		hasCode bool
	}{
		"its own exit":          {facts{record: started, status: host.Status{Phase: host.Exited}}, "", "", true},
		"any SIGKILL":           {facts{record: started, status: host.Status{Phase: host.Exited, ExitCode: 137}}, "", "", true},
		"out of memory":         {facts{record: started, status: host.Status{Phase: host.Exited, ExitCode: 137, OutOfMemory: true}}, "", "out of memory", true},
		"exit 0 after time-out": {facts{record: timedOut, status: host.Status{Phase: host.Exited}}, client.FaultTimeout, "1m0s", true},
		"a suspect exit 0":      {facts{record: started, status: host.Status{Phase: host.Exited, Suspect: "an outage"}}, client.FaultLost, "an outage", false},
		"a suspect failure":     {facts{record: started, status: host.Status{Phase: host.Exited, ExitCode: 2, Suspect: "an outage"}}, "", "", true},
		"exit 0 after a stop":   {facts{record: journal.Record{StartedAt: noon, StoppedAt: noon}, status: host.Status{Phase: host.Exited}}, client.FaultLost, "", true},
		"output that was lost":  {facts{record: started, status: host.Status{Phase: host.Exited, StorageError: "no space"}}, "", "no space", true},
		"removed by hand":       {facts{record: started}, client.FaultLost, "removed it", false},
		"a start that was lost": {facts{record: started, status: host.Status{Phase: host.Created}}, client.FaultHost, "interrupted", false},
		"stopped before start":  {facts{desired: desiredStop}, "", "", false},
		"no record of it":       {facts{desired: desiredRun}, client.FaultLost, "no record", false},
	} {
		end := classifyEnd(c.facts)
		if end.Fault != c.fault || (end.ExitCode != nil) != c.hasCode || !strings.Contains(end.Error, c.says) || (end.Error == "") != (c.says == "") {
			t.Errorf("%s: got %+v", name, end)
		}
	}
}

func TestAdmissionKeepsBothBoundsAndLeavesNoRoomUnused(t *testing.T) {
	kinds := []admission{{}, {queued: true}, {holdsSlot: true}, {holdsSlot: true, queued: true}, {holdsSlot: true, launching: true}}
	count := func(peers []admission) (held, launching int) {
		for _, c := range peers {
			if c.holdsSlot {
				held++
			}
			if c.launching {
				launching++
			}
		}
		return held, launching
	}
	rapid.Check(t, func(t *rapid.T) {
		peers := rapid.SliceOf(rapid.SampledFrom(kinds)).Draw(t, "claims")
		limit, parallelism := rapid.IntRange(1, 8).Draw(t, "limit"), rapid.IntRange(1, 4).Draw(t, "parallelism")
		heldBefore, launchingBefore := count(peers)
		for _, i := range admit(peers, limit, parallelism) {
			if !peers[i].queued {
				t.Fatalf("%d did not ask", i)
			}
			peers[i] = admission{holdsSlot: true, launching: true}
		}
		held, launching := count(peers)
		if held > max(limit, heldBefore) || launching > max(parallelism, launchingBefore) {
			t.Fatalf("%d held and %d launching", held, launching)
		}
		for i, c := range peers {
			if c.queued && launching < parallelism && (c.holdsSlot || held < limit) {
				t.Fatalf("%d waits for nothing", i)
			}
		}
	})
}

func TestSilenceCountsOnlyWhileTheAgentIsWatching(t *testing.T) {
	const timeout = 30 * time.Minute
	was := journal.Silence{Mark: "a", Length: 10 * time.Minute}
	for name, c := range map[string]struct {
		mark      string
		gap, want time.Duration
	}{
		"the usual gap":     {"a", 30 * time.Second, 10*time.Minute + 30*time.Second},
		"a suspended night": {"a", 8 * time.Hour, 11 * time.Minute},
		"new output":        {"b", 30 * time.Second, 0},
	} {
		if got := countSilence(was, c.mark, c.gap, timeout); got != (journal.Silence{Mark: c.mark, Length: c.want}) {
			t.Errorf("after %s: %+v, want %s", name, got, c.want)
		}
	}
}

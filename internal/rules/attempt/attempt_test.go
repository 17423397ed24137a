package attempt_test

import (
	"slices"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/task"
)

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// examples makes, for each kind, an open task into a bead that wants such an attempt.
var examples = map[attempt.Kind]func(*bead.Tracked){
	attempt.Work:     func(*bead.Tracked) {},
	attempt.Plan:     func(b *bead.Tracked) { b.Type = bead.PlanType },
	attempt.Validate: func(b *bead.Tracked) { b.Type, b.Phase = bead.Epic, bead.Awaiting },
	attempt.Review:   withCheck(landing.Review),
	attempt.Gate:     withCheck(landing.Gate),
}

func withCheck(check landing.CheckKind) func(*bead.Tracked) {
	return func(b *bead.Tracked) {
		b.Status, b.Landing.Underway = bead.InProgress, bead.Underway{Change: 1, Check: check}
	}
}

func forEachKind(t *testing.T, test func(t *testing.T, kind attempt.Kind, example func() *bead.Tracked)) {
	t.Helper()
	for _, kind := range attempt.Kinds() {
		t.Run(string(kind), func(t *testing.T) {
			if examples[kind] == nil {
				t.Fatal("it is new: add a bead that wants it to examples")
			}
			test(t, kind, func() *bead.Tracked {
				b := &bead.Tracked{Bead: bead.Bead{ID: "b", Type: bead.Task, Status: bead.Open}}
				examples[kind](b)
				return b
			})
		})
	}
}

// If two kinds wanted one bead, the order of the files would choose between them. And a
// bead that WantsWork is on the ready list only through its request for work.
func TestOnlyOneKindWantsABead(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind attempt.Kind, example func() *bead.Tracked) {
		t.Helper()
		b := example()
		if r := attempt.Next(b); r == nil || r.Kind != kind || r.BeadID != b.ID {
			t.Errorf("its example makes the request %+v", r)
		}
		for _, other := range attempt.Kinds() {
			if _, wanted := other.RequestFor(b); wanted && other != kind {
				t.Errorf("its example also wants an attempt of the kind %s", other)
			}
		}
	})
}

func TestEveryEndingFreesTheBeadAndEveryFailureIsBounded(t *testing.T) {
	policy := dispatch.Settings{}.WithDefaults().Dispatch
	outcomes := []peer.Outcome{peer.Succeeded, peer.Failed, peer.Postponed, peer.TimedOut, peer.Stopped, peer.Lost, peer.StartFailed, peer.HostFault}
	forEachKind(t, func(t *testing.T, kind attempt.Kind, example func() *bead.Tracked) {
		t.Helper()
		rules := kind.Rules()
		end := func(b *bead.Tracked, outcome peer.Outcome) attempt.Outcome {
			b.Peer = 1
			if rules.IsWork {
				b.Status = bead.InProgress
			}
			return rules.End(b, &dispatch.Ending{Outcome: outcome, AgentID: "host"}, &policy, now)
		}
		for _, outcome := range outcomes {
			b := example()
			result := end(b, outcome)
			if b.Peer != 0 || (result.Verdict != nil) != rules.Judges {
				t.Errorf("after the outcome %s, the bead has the peer %d and the queue gets the verdict %v", outcome, b.Peer, result.Verdict)
			}
		}
		b := example()
		for range policy.MaxAttempts {
			end(b, peer.Failed)
		}
		if !rules.Judges && attempt.Next(b) != nil { // The merge queue bounds the failures of a judge.
			t.Errorf("it is tried again after %d failures", policy.MaxAttempts)
		}
	})
}

func TestABeadAvoidsAHostThatLackedItsInputsAndFailsOnlyWhenItComesBack(t *testing.T) {
	policy := dispatch.Settings{}.WithDefaults().Dispatch
	forEachKind(t, func(t *testing.T, kind attempt.Kind, example func() *bead.Tracked) {
		t.Helper()
		b := example()
		lackInputs := func() (spends bool) {
			b.Peer = 1
			if kind.Rules().IsWork {
				b.Status = bead.InProgress
			}
			ending := &dispatch.Ending{Outcome: peer.StartFailed, AgentID: "small", LackedInputs: true}
			kind.Rules().End(b, ending, &policy, now)
			return ending.Spends()
		}
		if lackInputs() || !slices.Equal(attempt.Next(b).Failures.NoInputsOn, []string{"small"}) {
			t.Errorf("after one failure it has spent %d attempts, and asks for %+v", b.Attempts, attempt.Next(b))
		}
		if !lackInputs() {
			t.Error("it would be tried there for ever")
		}
	})
}

func TestEveryKindHasAllItsRules(t *testing.T) {
	forEachKind(t, func(t *testing.T, kind attempt.Kind, _ func() *bead.Tracked) {
		t.Helper()
		rules := kind.Rules()
		for mistake, made := range map[string]bool{
			"it has no Noun":                           rules.Noun == "",
			"it has no Worker":                         rules.Worker == nil,
			"it needs both Read and Refusal, or none":  (rules.Read == nil) != (rules.Refusal == ""),
			"IsWork is only for work, as in queries/":  rules.IsWork != (kind == attempt.Work),
			"its token could change beads":             !rules.IsWork && rules.ReadOnly == "",
			"a coder would get no task: see task.Kind": kind != attempt.Gate && task.Kind(kind).Check() != nil, // The settings refuse a coder as the gate.
		} {
			if made {
				t.Error(mistake)
			}
		}
	})
}

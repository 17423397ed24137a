package attempt

import (
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
)

// Validate is an attempt at a verdict on an epic whose children are closed.
var Validate = define("validate", Rules{
	Noun:     "validation attempt",
	IfBusy:   &Obstacle{obstacle.ValidatorBusy, "epics are validated one at a time, and the validator of %s is still there"},
	ReadOnly: "a validator changes nothing but by its verdict, which it writes to HEDDLE_RESULT_FILE",
	Request:  requestValidation,
	Worker:   func(s *dispatch.Settings, _ string) string { return s.EpicValidation.Worker },
	Read:     readVerdict,
	Refusal:  "no usable verdict: ",
	End:      endValidation,
})

// requestValidation ranks the epic that has waited longest first.
func requestValidation(t *bead.Tracked, r *Request) bool {
	r.Rank = Rank{Priority: validatePriority, SinceUs: t.UpdatedAt.UnixMicro(), BeadID: t.ID}
	return t.Phase == bead.Awaiting && epic.SetAside(t, r.DeferredUntil) == ""
}

func readVerdict(file []byte, _ *dispatch.Ending) (*Filing, error) {
	verdict, err := epic.ReadVerdict(file)
	if err != nil {
		return nil, err
	}
	return &Filing{Beads: len(verdict.Gaps) + len(verdict.Structural), Apply: func(g Graph, t *bead.Tracked) error { return g.ApplyVerdict(t, &verdict) }}, nil
}

// endValidation sees only the attempts that gave no verdict, because applying a verdict ends its attempt.
func endValidation(t *bead.Tracked, ending *dispatch.Ending, policy *dispatch.Policy, now time.Time) Outcome {
	fate, words := policy.Spend(t, ending, now)
	outcome := Outcome{Fate: fate, Events: []Event{{Kind: "attempt.ended", Detail: words}}}
	if fate == dispatch.GivenUp {
		epic.Degrade(t, "its validator failed: "+words)
		outcome.Events = append(outcome.Events, Event{Kind: "epic.degraded", Detail: t.Failure, BySystem: true})
	}
	return outcome
}

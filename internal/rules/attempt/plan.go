package attempt

import (
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/support/duration"
)

// minPlanTries leaves a planner room to correct its answer, even in a project that gives work one attempt.
const minPlanTries = 3

// Plan is an attempt at a plan's beads, or at the changes of a replan.
var Plan = define("plan", Rules{
	Noun:      "planning attempt",
	OnRequest: true,
	ReadOnly:  "a planner changes nothing but by its answer, which it writes to HEDDLE_RESULT_FILE",
	Request:   requestPlan,
	Worker:    func(s *dispatch.Settings, _ string) string { return s.Planner() },
	Read:      readPlan,
	Refusal:   "its answer was refused: ",
	End:       endPlan,
})

func requestPlan(t *bead.Tracked, r *Request) bool {
	r.Rank = Rank{Priority: planPriority, SinceUs: t.CreatedAt.UnixMicro(), BeadID: t.ID}
	return t.IsPlan() && t.Status == bead.Open && t.Hold.Kind == ""
}

func readPlan(file []byte, _ *dispatch.Ending) (*Filing, error) {
	answer, err := dispatch.ReadPlanAnswer(file)
	if err != nil {
		return nil, err
	}
	return &Filing{Beads: len(answer.Entries), Plan: answer}, nil
}

// endPlan sees only the attempts whose answer was not taken, because filing an answer ends its attempt.
func endPlan(t *bead.Tracked, ending *dispatch.Ending, policy *dispatch.Policy, now time.Time) Outcome {
	planning := *policy
	planning.MaxAttempts = max(policy.MaxAttempts, minPlanTries)
	if ending.Refused { // Waiting would not make the next answer better.
		planning.RetryDelay = new(duration.Duration(0))
	}
	fate, words := planning.Fail(t, ending, now)
	outcome := Outcome{Fate: fate, Events: []Event{{Kind: "attempt.ended", Detail: words}}}
	if fate == dispatch.GivenUp {
		outcome.Events[0].Kind = "plan.failed"
	}
	return outcome
}

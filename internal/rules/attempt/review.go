package attempt

import (
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// Review is a reading of a bead's change, before it joins the merge queue.
var Review = define("review", Rules{
	Noun:     "review of attempt",
	Judges:   true,
	ReadOnly: "a reviewer changes nothing but by its answer, which it writes to HEDDLE_RESULT_FILE",
	Request:  requestReview,
	Worker:   func(s *dispatch.Settings, _ string) string { return s.Repository.ReviewWorker() },
	Read:     readAnswer,
	Refusal:  "no usable answer: ",
	End:      endReview,
})

// requestReview ranks the oldest change first.
func requestReview(t *bead.Tracked, r *Request) bool {
	requestCheck(t, r, reviewPriority)
	r.SinceUs = t.Landing.Change
	return t.Landing.Check == landing.Review
}

func readAnswer(file []byte, ending *dispatch.Ending) (_ *Filing, err error) {
	ending.Answer, err = landing.ReadAnswer(file)
	return nil, err
}

func endReview(t *bead.Tracked, ending *dispatch.Ending, policy *dispatch.Policy, now time.Time) Outcome {
	ending.NoteLackedInputs(&t.Hosts)
	verdict := landing.Verdict{Result: landing.Fail, Cause: ending.Answer.Findings}
	switch {
	case ending.Outcome != peer.Succeeded:
		verdict = landing.Verdict{Result: landing.NoVerdict, Cause: ending.Cause, ReviewerFailed: ending.Spends() && ending.Outcome != peer.Lost}
	case ending.Answer.Approve:
		verdict.Result = landing.Pass
	}
	return endCheck(t, ending, policy, now, verdict)
}

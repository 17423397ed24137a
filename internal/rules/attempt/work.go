package attempt

import (
	"fmt"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

// Work is an attempt at the bead itself. Its success closes the bead, or sends its change on its way.
var Work = define("work", Rules{
	Noun:    "attempt",
	IsWork:  true,
	Request: requestWork,
	Worker:  func(_ *dispatch.Settings, requested string) string { return requested },
	Read:    readResult,
	Refusal: "its result file was refused: ",
	End:     endWork,
})

func requestWork(t *bead.Tracked, r *Request) bool {
	r.Rank, r.Worker, r.Labels = RankOf(t), t.NextWorker(), t.Labels
	return t.WantsWork()
}

func readResult(file []byte, ending *dispatch.Ending) (*Filing, error) {
	result, err := dispatch.ReadResult(file)
	ending.Result = result
	if len(result.FollowUps) == 0 && result.Question == "" {
		return nil, err
	}
	return &Filing{Beads: len(result.FollowUps), Apply: func(g Graph, t *bead.Tracked) error {
		if result.Question != "" {
			if err := g.Ask(t, result.Question); err != nil {
				return err
			}
		}
		return g.FileFollowUps(t, result.FollowUps)
	}}, nil
}

// QuestionFiling returns the filing that asks the question and does nothing else, or nil if the question is blank or too long.
func QuestionFiling(question string) *Filing {
	if bead.CheckMessage(question) != nil {
		return nil
	}
	return &Filing{Apply: func(g Graph, t *bead.Tracked) error { return g.Ask(t, question) }}
}

func endWork(t *bead.Tracked, ending *dispatch.Ending, policy *dispatch.Policy, now time.Time) Outcome {
	fate, words := policy.Settle(t, ending, now)
	outcome := Outcome{Fate: fate, Events: []Event{{Kind: "attempt.ended", Detail: words}}}
	switch fate {
	case dispatch.Done:
		outcome.Events[0].Kind = "bead.closed"
	case dispatch.GivenUp:
		outcome.Events[0].Kind = "bead.failed"
	case dispatch.Waits:
		// Whoever takes the bead up next reads its comments, a person as well as a worker.
		outcome.Comment = fmt.Sprintf("Attempt %d exited 0, and the bead was %s", t.LastAttempt, words)
	case dispatch.Submitted:
		outcome.Events[0].Kind = "change.submitted"
	case dispatch.Again, dispatch.Asked:
	}
	return outcome
}

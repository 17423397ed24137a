package bead

import (
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// MaxMessageBytes bounds a question, an answer and a nudge.
const MaxMessageBytes = 64 << 10

// QuestionPrefix begins the comment that records a worker's question.
const QuestionPrefix = "Question: "

// CheckMessage refuses the text of a question, an answer or a nudge that says nothing, or that a task could not hold.
func CheckMessage(text string) error {
	switch {
	case strings.TrimSpace(text) == "":
		return problem.Invalidf("it is blank").At("text")
	case len(text) > MaxMessageBytes:
		return problem.New(problem.TooLarge, "too_large", "it is over the limit of %d KiB: shorten it, or put the rest in the bead's notes", MaxMessageBytes>>10).At("text")
	}
	return nil
}

// Ask records a question of the bead's own worker, beside any that it has asked already. Its attempt goes on until it exits.
// The hold begins at once, so that however the worker then ends, its work is kept and does not land.
func (t *Tracked) Ask(question string, now time.Time) {
	question = strings.TrimSpace(question)
	if t.Hold.Kind == HoldQuestion {
		question, now = t.Hold.Reason+"\n\n"+question, t.Hold.Since
	}
	t.Status, t.Failure, t.Hold = Blocked, "", NewHold(HoldQuestion, question, now)
}

// Answer has a bead that asked a question run again. If the worker that asked has not exited yet, its attempt ends.
func (t *Tracked) Answer(now time.Time) error {
	switch {
	case t.Hold.Kind != HoldQuestion || !t.Status.Live():
		return conflict("not_held", "%s waits for no answer: heddle comment leaves a note for its next attempt, and heddle nudge steers one that runs", t.ID)
	case t.FiledForPerson():
		return t.Retry(now)
	}
	t.restart(now)
	return nil
}

// Nudge ends the bead's attempt, so that another starts from its work.
func (t *Tracked) Nudge(now time.Time) error {
	switch {
	case t.Landing.Change != 0:
		return conflict("not_running", "the worker of %s has finished, and its change is on its way: heddle reject sends that back with a reason", t.ID)
	case t.Peer == 0 && t.Hold.Kind == HoldQuestion:
		return conflict("not_running", "%s is not running, and waits for the answer to a question: use heddle answer", t.ID)
	case t.Peer == 0:
		return conflict("not_running", "%s is %s, with no attempt to nudge: heddle comment leaves a note for its next one", t.ID, t.Status)
	case t.Phase != Working: // A validator leaves its epic's status alone.
		t.Interrupt()
	default:
		t.restart(now)
	}
	return nil
}

// restart opens the bead, and undoes whatever its worker did to wait for a person. It neither spends an attempt nor gives one back.
func (t *Tracked) restart(now time.Time) {
	spent := t.Attempts
	t.SetStatus(Open, now)
	t.RemoveLabels(t.FindLabel(LabelHuman))
	t.Attempts, t.Peer, t.Hold = spent, 0, Hold{}
}

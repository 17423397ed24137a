package dispatch

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	// maxRetryDelay is where the doubling of a retry's delay stops.
	maxRetryDelay = 10 * time.Minute
	// outageFactor lengthens a delay if the provider was at fault. Otherwise an outage of seconds would use up all the tries.
	outageFactor = 60
	// failedHostsKept bounds a bead's memory of where it failed.
	failedHostsKept = 32
	// questionBytes is how much of a hold's reason a worker's earlier comments may fill.
	questionBytes = 3000
)

// extendForOutage returns a longer delay after an outage, unless the worker is held, which is a wait already.
func (e *Ending) extendForOutage(delay time.Duration) time.Duration {
	if !e.Outage() || e.Probe || delay >= maxRetryDelay {
		return delay
	}
	return min(outageFactor*delay, maxRetryDelay)
}

// Delay is how long a bead waits after an attempt that was postponed, or a review that failed. It is never zero, or a worker that always exits 75 would spin.
func (p *Policy) Delay(e *Ending, now time.Time) time.Duration {
	if e.RetryAt.IsZero() {
		return max(e.extendForOutage(p.RetryDelay.Std()), time.Second)
	}
	return max(e.RetryAt.Sub(now), time.Second)
}

// Fate is what an ending does to its bead.
type Fate int

// The fates.
const (
	Done      Fate = iota // closed
	Again                 // will be tried again
	GivenUp               // its attempts are spent
	Waits                 // its worker succeeded, but it is not done until something else is; it runs again then
	Asked                 // its worker set it aside for a person
	Submitted             // its worker succeeded, and it closes when its change lands
)

// Spend ends the attempt without success, and describes what follows.
func (p *Policy) Spend(t *bead.Tracked, e *Ending, now time.Time) (Fate, string) {
	progress := &t.Progress
	progress.Peer = 0
	if e.Postpones() {
		progress.RetryAt = now.Add(p.Delay(e, now))
		return Again, e.describePostponement(progress.RetryAt, now)
	}
	e.NoteLackedInputs(&progress.Hosts)
	if !e.Spends() {
		return Again, e.Cause + "; no attempt spent"
	}
	progress.Attempts++
	progress.Failure, progress.Record.Shelved = e.Cause, nil
	if e.Final {
		return GivenUp, e.Cause
	}
	if e.blamesWorker() && e.AgentID != "" {
		earlier := progress.Hosts.Failed
		progress.Hosts.Failed = slices.Concat(earlier[max(0, len(earlier)+1-failedHostsKept):], []string{e.AgentID})
	}
	tally := fmt.Sprintf("%s (attempt %d of %d)", e.Cause, progress.Attempts, p.MaxAttempts)
	if t.LastAttempt > progress.Attempts { // Some attempts were not spent, or were given back.
		tally = fmt.Sprintf("%s (attempt %d, failure %d of %d)", e.Cause, t.LastAttempt, progress.Attempts, p.MaxAttempts)
	}
	if progress.Attempts >= p.MaxAttempts {
		return GivenUp, tally
	}
	delay := duration.Backoff(p.RetryDelay.Std(), maxRetryDelay, progress.Attempts)
	if progress.Attempts > 1 { // A single error may be transient, so the first retry is prompt.
		delay = e.extendForOutage(delay)
	}
	progress.RetryAt = now.Add(delay)
	return Again, fmt.Sprintf("%s; again in %s", tally, duration.Duration(delay))
}

// NoteLackedInputs keeps a bead off an agent that could not give it its inputs. A bead comes back to such an agent only when
// no other could run it, so a second failure there sets StartsNowhere. The list then starts afresh, since room may have been made.
func (e *Ending) NoteLackedInputs(hosts *bead.Hosts) {
	if !e.LackedInputs {
		return
	}
	e.StartsNowhere = slices.Contains(hosts.NoInputs, e.AgentID) || len(hosts.NoInputs) >= failedHostsKept
	if e.StartsNowhere {
		hosts.NoInputs = nil
	} else {
		hosts.NoInputs = append(slices.Clip(hosts.NoInputs), e.AgentID)
	}
}

func (e *Ending) describePostponement(until, now time.Time) string {
	const asked = "asked to be tried later"
	delay := duration.Duration(until.Sub(now).Round(time.Millisecond))
	switch {
	case e.RateLimited() || e.Outage():
		return e.Cause + "; no attempt spent"
	case e.BadRetryAt:
		return fmt.Sprintf(`%s, with a retryAt that is not a time such as "2030-01-31T08:00:00Z"; again in %s`, asked, delay)
	case delay.Std() > 24*time.Hour:
		return asked + "; again at " + problem.Time(until)
	}
	return fmt.Sprintf("%s; again in %s", asked, delay)
}

// Asks reports whether the bead's worker has set it aside for a person.
func Asks(t *bead.Tracked) bool {
	return t.Status != bead.InProgress || t.FindLabel(bead.LabelHuman) != ""
}

// Settle applies the end of its current attempt to a bead, and describes what happened.
// The bead closes only on a success, and only if nothing that it waits for is open.
func (p *Policy) Settle(t *bead.Tracked, e *Ending, now time.Time) (Fate, string) {
	reason := cmp.Or(e.Result.Reason, t.CloseReason) // The latter is from the worker's own close.
	t.CloseReason = ""
	if e.Checkout != nil && e.Outcome == peer.Succeeded && Finished(t, now) && e.Change == 0 && !e.Result.NoChange {
		how := `write {"noChange": true} to HEDDLE_RESULT_FILE`
		if e.Coder != nil {
			how = "end its answer with " + task.NoChange
		}
		e.Refuse(withWorkersReason("it exited 0 and changed nothing in its checkout; if that is right, it must "+how, e.Result.Reason))
	}
	if e.Outcome == peer.Succeeded { // If it does not close the bead, a person may.
		t.Record.Shelved = &bead.Success{Peer: t.Peer, Output: e.Result.Output, Ran: e.Ran}
	} else if e.Outcome == peer.Failed && Asks(t) {
		t.Record.Shelved = nil
	}
	switch {
	case Asks(t):
		return Asked, ask(t, e, reason, now)
	case e.Outcome != peer.Succeeded:
		return p.Fail(t, e, now)
	case unfinished(t, now) != "":
		t.Status, t.Peer, t.Failure = bead.Open, 0, ""
		return Waits, withWorkersReason("not closed, since "+unfinished(t, now), reason)
	case e.Change != 0:
		t.Peer, t.Failure, t.Landing.Underway = 0, "", bead.Underway{Change: e.Change}
		e.Result.Reason = reason
		return Submitted, withWorkersReason("its change sets out for the branch", reason)
	default:
		closer := t.Peer
		t.SetStatus(bead.Closed, now)
		t.Attempts++
		t.CloseReason, t.Output, t.ClosedBy, t.Record.Ran = reason, e.Result.Output, closer, e.Ran
		if e.Checkout != nil { // If it is reopened, its saved work has landed or was not needed.
			t.Landing = bead.Landing{Floor: t.LastAttempt}
		}
		return Done, reason
	}
}

// Fail spends the attempt, and holds the bead if that was its last.
func (p *Policy) Fail(t *bead.Tracked, e *Ending, now time.Time) (Fate, string) {
	fate, description := p.Spend(t, e, now)
	t.Status = bead.Open
	if fate == GivenUp {
		t.Status, t.Hold = bead.Blocked, bead.NewHold(bead.HoldFailed, description, now)
	}
	return fate, description
}

// Finished reports whether nothing but its own work stands between the bead and its close.
func Finished(t *bead.Tracked, now time.Time) bool { return !Asks(t) && unfinished(t, now) == "" }

// ask holds the bead for a person. That spends no attempt, however the worker then ended.
func ask(t *bead.Tracked, e *Ending, reason string, now time.Time) string {
	if t.Hold.Kind == bead.HoldQuestion { // It asked with bd ask, so the question is known.
		t.Peer = 0
		return "its worker asked: " + t.Hold.Reason
	}
	question := cmp.Or(joinQuestion(e.Comments, reason), strings.TrimSpace(t.Notes), "no question or reason was given")
	if e.Outcome != peer.Succeeded {
		question += " (" + e.Cause + ")"
	}
	if t.Status == bead.InProgress {
		t.Status = bead.Blocked
	}
	t.Peer, t.Failure, t.Hold = 0, "", bead.NewHold(bead.HoldQuestion, question, now)
	return "its worker set it aside: " + question
}

// joinQuestion joins a worker's reason and as many of its last comments as fit in a hold, in the order that it wrote them.
func joinQuestion(comments []string, reason string) (question string) {
	for _, comment := range comments {
		if question != "" && len(comment)+len(question)+len(reason) > questionBytes {
			break
		}
		question = comment + "\n" + question
	}
	if !slices.Contains(comments, reason) {
		question += reason
	}
	return strings.TrimSpace(question)
}

// unfinished says why a bead whose worker succeeded is not done yet, or "".
func unfinished(t *bead.Tracked, now time.Time) string {
	switch open := t.Prerequisites(); {
	case t.Assignee != "":
		return "it is assigned to " + t.Assignee
	case len(open) > 0:
		return "it waits for " + problem.Few(open)
	case t.DeferUntil.After(now):
		return "it is deferred until " + problem.Time(t.DeferUntil)
	}
	return ""
}

func withWorkersReason(what, reason string) string {
	if reason == "" {
		return what
	}
	return what + "; its worker said: " + reason
}

// Streak lists the different beads whose attempts have failed since the last success.
type Streak []string

// After accounts for an ending. If the project should now pause, it also returns the beads
// that count towards that. A lost attempt says nothing about the worker, so it does not
// count, and nor does a bead for as long as its failure is blamed on its host. An outage
// holds the worker instead, since that ends by itself, and a pause would last until morning.
func (p *Policy) After(s Streak, id string, e *Ending, excused func(id string) bool) (_ Streak, pauseFor []string) {
	limit := *p.PauseAfterFailures
	switch {
	case e.Outcome == peer.Succeeded || limit == 0:
		return nil, nil
	case !e.Spends() || e.Outcome == peer.Lost || e.Outage():
		return s, nil
	case !slices.Contains(s, id):
		s = append(slices.Clip(s), id)
	}
	if counted := slices.DeleteFunc(slices.Clone(s), excused); len(counted) >= limit {
		return nil, counted
	}
	return s, nil
}

package webhook

import (
	"time"

	"github.com/heddle-run/heddle/internal/support/duration"
)

const (
	// CallTimeout is how long a receiver has to answer.
	CallTimeout = 10 * time.Second
	// Lease is how long a replica has to make a call and record it, before another may make it again.
	Lease = CallTimeout + 3*time.Second

	firstDelay    = time.Second
	maxDelay      = 5 * time.Minute
	maxRetryAfter = time.Hour

	// stuckAfter is how long calls must have failed for a person to be told. It is above CallTimeout, so one failure never is enough.
	stuckAfter = 14 * time.Second
	// outageFailures is how many failures in a row show that the receiver, and not one event, was at fault.
	outageFailures = 3

	// exitWait is how long a command whose exit stops its replica waits for a receiver's next success.
	exitWait = 10 * time.Second

	// dropAfter is how long an event waits for a receiver.
	dropAfter = 7 * 24 * time.Hour
	// dropFailures must also have been counted against the event or, in a row, against its receiver.
	// So a controller that was switched off for a week drops nothing at its first failure.
	dropFailures = 20
)

// Health is what the calls to a receiver have shown. It is stored as JSON.
//
// First tries and retries back off apart. A dead receiver fails both, and so gets few calls however many
// events wait. An event that a live receiver always refuses slows only the retries, and new events pass it.
type Health struct {
	// Failures counts the calls that have failed in a row, and FirstTryFailures those of them that were an event's first.
	Failures         int       `json:"failures,omitempty"`
	FirstTryFailures int       `json:"firstTryFailures,omitempty"`
	FailingSince     time.Time `json:"failingSince,omitzero"`
	// No first try is made before FirstTriesAt, and no retry before RetriesAt.
	FirstTriesAt time.Time `json:"firstTriesAt,omitzero"`
	RetriesAt    time.Time `json:"retriesAt,omitzero"`
	// Unresponsive says that the last call timed out with no answer.
	Unresponsive bool `json:"unresponsive,omitempty"`

	// LastError is the cause of the last failure. It stays until no event waits for a retry.
	LastError string `json:"lastError,omitempty"`
	// StuckSince is set while the inbox has an item about the failures.
	StuckSince  time.Time `json:"stuckSince,omitzero"`
	DeliveredAt time.Time `json:"deliveredAt,omitzero"`

	// Dropped counts the events that were never delivered, until a person dismisses that.
	Dropped      int       `json:"dropped,omitempty"`
	DroppedSince time.Time `json:"droppedSince,omitzero"`
}

// Tries are the failed calls for one event. The zero value is that of an event which has not been tried.
type Tries struct {
	Count           int
	FirstAt, NextAt time.Time
}

// Failure is a call that did not deliver its event.
type Failure struct {
	Began, Ended time.Time
	Cause        string
	Unanswered   bool
	RetryAfter   time.Duration // It is the wait that the receiver asked for, if any.
}

// delay doubles with each failure.
func delay(failures int) time.Duration { return duration.Backoff(firstDelay, maxDelay, failures) }

// Fail records a failure, and returns the event's tries with it.
func (h *Health) Fail(f Failure, tries Tries) Tries {
	if h.Failures == 0 {
		h.FailingSince = f.Began
	}
	h.Failures++
	h.LastError, h.Unresponsive = f.Cause, f.Unanswered
	// A burst of events raises the count quickly, so retries wait no longer than the outage has lasted.
	h.RetriesAt = f.Ended.Add(min(delay(h.Failures), max(firstDelay, f.Ended.Sub(h.FailingSince))))
	if tries.Count == 0 {
		tries.FirstAt = f.Began
		h.FirstTryFailures++
		h.FirstTriesAt = f.Ended.Add(delay(h.FirstTryFailures))
	}
	if f.RetryAfter > 0 {
		asked := f.Ended.Add(min(f.RetryAfter, maxRetryAfter))
		h.FirstTriesAt, h.RetriesAt = later(h.FirstTriesAt, asked), later(h.RetriesAt, asked)
	}
	if !h.Stuck() && max(f.Ended.Sub(h.FailingSince), f.Ended.Sub(tries.FirstAt)) >= stuckAfter {
		h.StuckSince = f.Ended
	}
	tries.Count++
	tries.NextAt = f.Ended.Add(delay(tries.Count))
	return tries
}

// InOutage reports whether a success would now end an outage, after which no event need wait out its own delay.
func (h *Health) InOutage() bool { return h.Failures >= outageFailures }

// Succeed records a call that the receiver took. The inbox keeps its item while any event waits for a retry.
// Otherwise one that is always refused would bring the item back after each success, and with it another event.
func (h *Health) Succeed(now time.Time, retriesWaiting bool) {
	next := Health{DeliveredAt: now, Dropped: h.Dropped, DroppedSince: h.DroppedSince}
	if retriesWaiting {
		next.LastError, next.StuckSince = h.LastError, h.StuckSince
	}
	*h = next
}

// Expiry says which events a failure drops: those that were queued before a time, and have had so many tries.
func (h *Health) Expiry(now time.Time) (queuedBefore time.Time, minTries int) {
	if h.Failures >= dropFailures {
		return now.Add(-dropAfter), 0
	}
	return now.Add(-dropAfter), dropFailures
}

// Stuck reports whether deliveries have failed for long enough to tell a person.
func (h *Health) Stuck() bool { return !h.StuckSince.IsZero() }

// State says in one word how deliveries are going.
type State string

// The states.
const (
	OK       State = "ok"
	Retrying State = "retrying"
	Failing  State = "failing"
)

// State is Failing for as long as the inbox says so.
func (h *Health) State() State {
	switch {
	case h.Stuck():
		return Failing
	case h.LastError != "":
		return Retrying
	}
	return OK
}

// Queue is what decides when a webhook's next call is due.
type Queue struct {
	Health      Health
	LeasedUntil time.Time
	HasUntried  bool
	// FirstRetryAt is the earliest of the waiting events' Tries.NextAt. It is zero if none has been tried.
	FirstRetryAt time.Time
}

// Call is the next call to make.
type Call struct {
	At time.Time
	// Retry says that it is for the event whose retry is due first, and not for the oldest that has not been tried.
	Retry bool
}

// Next returns the next call, which is not before now. It reports false if no event waits.
// A retry that is due goes first, since its event is the older.
func (q Queue) Next(now time.Time) (Call, bool) {
	free := later(now, q.LeasedUntil)
	first := Call{At: later(free, q.Health.FirstTriesAt)}
	if q.FirstRetryAt.IsZero() {
		return first, q.HasUntried
	}
	retry := Call{At: later(free, later(q.FirstRetryAt, q.Health.RetriesAt)), Retry: true}
	if q.HasUntried && first.At.Before(retry.At) {
		return first, true
	}
	return retry, true
}

// WorthWaiting reports whether a command that has waited for the queue since some time should go on waiting. It should while calls
// succeed, or one is made soon after the last success. It should not for a receiver that is in the inbox and refuses new events too.
func (q Queue) WorthWaiting(since, now time.Time) bool {
	q.LeasedUntil = time.Time{} // The call that is under way may end at any moment.
	next, waiting := q.Next(now)
	dead := q.Health.Stuck() && q.Health.FirstTryFailures > 0
	return waiting && !dead && next.At.Before(later(since, q.Health.DeliveredAt).Add(exitWait))
}

func later(a, b time.Time) time.Time {
	if a.After(b) {
		return a
	}
	return b
}

// Package peer owns what a peer is: the worker that it runs, the states that it
// moves through, and what an agent's report does to it. Values go in and
// decisions come out; it knows no SQL, HTTP or clock.
package peer

import (
	"fmt"
	"slices"
	"strconv"
	"time"
)

// ID identifies a peer within one database. 0 is no peer.
type ID int64

// ParseID returns 0 if the text is not an id.
func ParseID(text string) ID {
	n, err := strconv.ParseUint(text, 10, 63)
	if err != nil {
		return 0
	}
	return ID(n)
}

// String returns "" for no peer.
func (id ID) String() string {
	if id == 0 {
		return ""
	}
	return strconv.FormatInt(int64(id), 10)
}

// State is what the agent last said of a peer. It only moves forward.
type State string

// The states, in order. Every one but Removed holds a slot.
const (
	Reserved State = "reserved"
	Starting State = "starting"
	Running  State = "running"
	Stopping State = "stopping"
	Exited   State = "exited"
	Removed  State = "removed"
)

var states = []State{Reserved, Starting, Running, Stopping, Exited, Removed}

// Before reports whether s comes earlier than other. An unknown state comes before all.
func (s State) Before(other State) bool { return slices.Index(states, s) < slices.Index(states, other) }

// Outcome says how a peer ended. It is written once, except that a success becomes a failure if its result is refused.
type Outcome string

// The outcomes.
const (
	Succeeded   Outcome = "succeeded"
	Failed      Outcome = "failed"
	Postponed   Outcome = "postponed"
	TimedOut    Outcome = "timed-out"
	Stopped     Outcome = "stopped"
	Lost        Outcome = "lost"
	StartFailed Outcome = "start-failed"
	HostFault   Outcome = "host-fault"
)

// ExitPostpone is the exit code with which a worker asks to be tried later (EX_TEMPFAIL).
const ExitPostpone = 75

// Observed is the part of a peer that reports change.
type Observed struct {
	State        State
	Outcome      Outcome // "" until it ends
	ExitCode     *int
	Error        string
	LackedInputs bool // it could not start because of its bead's inputs, which says nothing of its worker or its host
	RemovalError string
	Address      string
	ImageID      string    // as the engine resolved its worker's image
	Health       string    // "" without a health check
	LogEnd       int64     // how much of its output has been seen
	OutputAt     time.Time // when the last of that came

	ReservedAt, StartingAt, RunningAt, StoppingAt, ExitedAt, RemovedAt time.Time
}

// Ready reports whether the peer runs, and is healthy if it has a health check.
func (o *Observed) Ready() bool {
	return o.State == Running && o.Outcome == "" && (o.Health == "" || o.Health == "healthy")
}

// Cause says in words how the peer ended.
func (o *Observed) Cause() string {
	cause := string(o.Outcome)
	switch o.Outcome {
	case Succeeded, Failed, Postponed:
		if o.ExitCode != nil && *o.ExitCode == 0 && o.Error != "" { // Its exit code was not the cause.
			return o.Error
		}
		if o.ExitCode != nil {
			cause = fmt.Sprintf("exit code %d", *o.ExitCode)
		}
	case TimedOut:
		if o.Error != "" {
			return o.Error
		}
		cause = "timed out"
	case StartFailed:
		cause = "could not start"
	case HostFault:
		cause = "its host could not start it"
	case Stopped, Lost:
	}
	if o.Error != "" {
		cause += ": " + o.Error
	}
	return cause
}

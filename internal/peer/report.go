package peer

import (
	"bytes"
	"time"

	"github.com/heddle-run/heddle/internal/problem"
)

// Limits on what is kept of a peer.
const (
	MaxLogBytes    = 1 << 20
	MaxResultBytes = 1 << 20
	maxErrorBytes  = 2000
)

// Fault is an agent's word on why a peer ended other than by its own exit.
type Fault string

// The faults.
const (
	FaultHost    Fault = "host"
	FaultStart   Fault = "start"
	FaultTimeout Fault = "timeout"
	FaultLost    Fault = "lost"
)

// Report is what an agent says of one peer.
type Report struct {
	ID          ID
	State       State
	ExitCode    *int
	Error       string
	Fault       Fault
	Result      []byte
	ResultError string
	Log         []byte
	LogOffset   int64
	Address     string
	Health      string
}

// Observe applies a report, and says whether it ended the peer. Repeating a
// report, or sending an older one, changes nothing.
func (o *Observed) Observe(r Report, toldToStop bool, now time.Time) (ended bool) {
	if r.State.Before(o.State) {
		return false
	}
	hasEvidence := r.ExitCode != nil || r.Error != "" || r.Fault != ""
	ended = o.Outcome == "" && (r.State == Removed || r.State == Exited && hasEvidence)
	if ended {
		o.Outcome, o.ExitCode, o.Error = o.outcome(r, toldToStop), r.ExitCode, problem.Clean(r.Error, maxErrorBytes)
		if o.ExitedAt.IsZero() {
			o.ExitedAt = now
		}
	}
	if o.State != r.State {
		o.State = r.State
		if at := o.timeOf(r.State); at.IsZero() {
			*at = now
		}
	}
	if r.Address != "" {
		o.Address = problem.Clean(r.Address, 100)
	}
	if r.Health != "" {
		o.Health = problem.Clean(r.Health, 100)
	}
	return ended
}

func (o *Observed) outcome(r Report, toldToStop bool) Outcome {
	switch {
	case toldToStop: // an exit 0 on SIGTERM is no success
		return Stopped
	case r.Fault == FaultHost:
		return HostFault
	case r.Fault == FaultStart:
		return StartFailed
	case r.Fault == FaultTimeout:
		return TimedOut
	case r.Fault == FaultLost:
		return Lost
	case r.ExitCode == nil && r.Error != "" && o.State.Before(Running):
		return StartFailed
	case r.ExitCode == nil:
		return Lost
	case *r.ExitCode == 0:
		return Succeeded
	case *r.ExitCode == ExitPostpone:
		return Postponed
	default:
		return Failed
	}
}

func (o *Observed) timeOf(s State) *time.Time {
	switch s {
	case Starting:
		return &o.StartingAt
	case Running:
		return &o.RunningAt
	case Stopping:
		return &o.StoppingAt
	case Exited:
		return &o.ExitedAt
	default:
		return &o.RemovedAt
	}
}

// TakeLog returns the part of the report's output that is new, which ends at LogEnd.
func (o *Observed) TakeLog(r Report) []byte {
	end := r.LogOffset + int64(len(r.Log))
	if r.LogOffset < 0 || len(r.Log) == 0 || end <= o.LogEnd {
		return nil
	}
	fresh := min(end-o.LogEnd, int64(len(r.Log)), MaxLogBytes)
	o.LogEnd = end
	return r.Log[int64(len(r.Log))-fresh:]
}

// Tail returns the last lines of some output. A line that is not yet ended counts as one.
func Tail(output []byte, lines int) []byte {
	start := len(bytes.TrimSuffix(output, []byte("\n")))
	for ; lines > 0 && start >= 0; lines-- {
		start = bytes.LastIndexByte(output[:start], '\n')
	}
	return output[start+1:]
}

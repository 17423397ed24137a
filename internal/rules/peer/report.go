package peer

import (
	"bytes"
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Limits on what is kept of a peer.
const (
	MaxLogBytes    = 128 << 20
	MaxResultBytes = 1 << 20
	MaxErrorBytes  = 2000
)

// Fault is the reason that an agent reports for a peer that did not end by its own exit.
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
	ID           ID
	Nonce        string // "" from an agentd that keeps none
	State        State
	ExitCode     *int
	Error        string
	RemovalError string
	Fault        Fault
	LackedInputs bool
	Ran          time.Duration // by its host's clock; 0 if that is unknown
	BeforeStop   bool          // it had ended before its agent heard of the stop
	Result       []byte
	ResultError  string
	Checkout     *CheckoutReport
	Coder        *coder.Report
	Files        *FilesReport
	Log          []byte
	LogOffset    int64
	Address      string
	ImageID      string
	Health       string
}

// CoderFailure is the failure that the peer's tool reported, or "".
func (r Report) CoderFailure() coder.Failure {
	if r.Coder == nil {
		return ""
	}
	return r.Coder.Failure
}

// coderError describes the failure that the peer's tool reported, or is "".
func (r Report) coderError() string {
	var what string
	switch r.CoderFailure() {
	case "":
		return ""
	case coder.RateLimit:
		what = "met a rate limit"
	case coder.Login:
		what = "had its login or its account refused"
	case coder.Cap:
		what = "stopped at its cost cap"
	default:
		what = "failed"
	}
	return strings.TrimRight("its coder "+what+": "+r.Coder.Message, ".: ")
}

// CheckoutReport is what became of an ended peer's checkout. It is stored in this form.
type CheckoutReport struct {
	Commit      string `json:"commit,omitempty"`      // what was checked out
	Saved       string `json:"saved,omitempty"`       // the commit of the worker's tree, if that differs
	Refusal     string `json:"refusal,omitempty"`     // why that tree cannot land
	RemoteError string `json:"remoteError,omitempty"` // why no checkout could be made
	Missing     bool   `json:"missing,omitempty"`     // the remote was read, and lacks the commit
}

// Cleaned returns the report with texts that can be stored.
func (r CheckoutReport) Cleaned() CheckoutReport {
	clean := func(text string) string { return problem.Clean(text, MaxErrorBytes) }
	return CheckoutReport{Commit: clean(r.Commit), Saved: clean(r.Saved), Refusal: clean(r.Refusal), RemoteError: clean(r.RemoteError), Missing: r.Missing}
}

// Observe applies a report, and says whether it ended the peer. Repeating a
// report, or sending an older one, changes nothing. Exited with no evidence of how
// does not end it: its agent has yet to send its files, its work or its log.
func (o *Observed) Observe(r Report, toldToStop bool, now time.Time) (ended bool) {
	if r.State.Before(o.State) {
		return false
	}
	unsettled, hasEvidence := o.Outcome == "", r.ExitCode != nil || r.Error != "" || r.Fault != ""
	ended = unsettled && (r.State == Removed || r.State == Exited && hasEvidence)
	if ended {
		o.Outcome = o.outcome(r, toldToStop)
		o.ExitCode, o.LackedInputs = r.ExitCode, r.LackedInputs && o.Outcome == StartFailed
		cause := r.Error
		if o.Outcome == Failed || o.Outcome == Postponed { // Otherwise it was interrupted, which a tool may report as an error of its own.
			cause = cmp.Or(r.coderError(), cause)
		}
		o.Error = problem.Clean(r.Files.withRefusal(cause), MaxErrorBytes)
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
	if unsettled && !o.ExitedAt.IsZero() {
		o.correctTimes(r.Ran)
	}
	switch {
	case o.State == Removed:
		o.RemovalError = ""
	case r.RemovalError != "":
		o.RemovalError = problem.Clean(r.RemovalError, MaxErrorBytes)
	}
	if r.Address != "" {
		o.Address = problem.Clean(r.Address, 100)
	}
	o.ImageID = cmp.Or(o.ImageID, problem.Clean(r.ImageID, 100))
	if r.Health != "" {
		o.Health = problem.Clean(r.Health, 100)
	}
	return ended
}

// correctTimes makes an exited peer's start and exit lie as far apart as its host measured. Each was set when its report
// arrived, which an outage can delay by hours, so they only ever move back.
func (o *Observed) correctTimes(ran time.Duration) {
	if ran <= 0 {
		return
	}
	noLaterThan := func(at *time.Time, limit time.Time) {
		if at.After(limit) {
			*at = limit
		}
	}
	ran = min(ran, o.ExitedAt.Sub(o.ReservedAt))
	if !o.RunningAt.IsZero() {
		noLaterThan(&o.ExitedAt, o.RunningAt.Add(ran))
	}
	o.RunningAt = o.ExitedAt.Add(-ran)
	noLaterThan(&o.StartingAt, o.RunningAt)
	noLaterThan(&o.StoppingAt, o.ExitedAt)
}

func (o *Observed) outcome(r Report, toldToStop bool) Outcome {
	switch {
	case toldToStop: // an exit 0 on SIGTERM is not a success
		return Stopped
	case r.Fault == FaultHost:
		return HostFault
	case r.Fault == FaultStart:
		return StartFailed
	case r.Fault == FaultTimeout && r.CoderFailure() == coder.RateLimit: // It was waiting for the limit to end.
		return Postponed
	case r.Fault == FaultTimeout:
		return TimedOut
	case r.Fault == FaultLost:
		return Lost
	case r.ExitCode == nil && r.Error != "" && o.State.Before(Running):
		return StartFailed
	case r.ExitCode == nil:
		return Lost
	case r.CoderFailure() == coder.RateLimit, r.CoderFailure() == coder.Login:
		return Postponed
	case r.CoderFailure() != "", r.FailsForFiles():
		return Failed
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
func (o *Observed) TakeLog(r Report, now time.Time) []byte {
	end := r.LogOffset + int64(len(r.Log))
	if r.LogOffset < 0 || len(r.Log) == 0 || end <= o.LogEnd {
		return nil
	}
	fresh := min(end-o.LogEnd, int64(len(r.Log)), MaxLogBytes)
	o.LogEnd, o.OutputAt = end, now
	return r.Log[int64(len(r.Log))-fresh:]
}

// WithLastLine adds to a failed peer's error the last line of its output that is not blank.
func WithLastLine(cause string, output []byte) string {
	const maxLineBytes = 300
	lines := strings.FieldsFunc(ansi.Strip(problem.Clean(string(output), len(output))), func(r rune) bool { return r == '\n' || r == '\r' })
	for _, line := range slices.Backward(lines) {
		line = problem.Clean(strings.TrimSpace(line), maxLineBytes)
		switch {
		case line == "":
		case cause == "":
			return line
		default:
			return cause + "; its last line: " + line
		}
	}
	return cause
}

// Tail returns the last lines of some output. A line that is not yet ended counts as one.
func Tail(output []byte, lines int) []byte {
	start := len(bytes.TrimSuffix(output, []byte("\n")))
	for ; lines > 0 && start >= 0; lines-- {
		start = bytes.LastIndexByte(output[:start], '\n')
	}
	return output[start+1:]
}

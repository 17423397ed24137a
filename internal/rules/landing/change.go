package landing

import (
	"cmp"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
)

// State is how far a change has come.
type State string

// The states of a change on its way, in order.
const (
	Saving           State = "saving" // only its host has it yet
	Reviewing        State = "reviewing"
	AwaitingApproval State = "awaiting-approval"
	Queued           State = "queued"
	Testing          State = "testing"
	Passed           State = "passed"
)

// The states of any other change.
const (
	Saved     State = "saved" // its attempt did not succeed, or is not settled yet
	Landed    State = "landed"
	Rejected  State = "rejected"  // it went back to a worker
	Withdrawn State = "withdrawn" // its bead moved on without it
)

// States lists them all.
var States = []State{Saving, Reviewing, AwaitingApproval, Queued, Testing, Passed, Landed, Rejected, Withdrawn, Saved}

// InQueue reports whether the change has a place in the queue.
func (s State) InQueue() bool { return s == Queued || s == Testing || s == Passed }

// Active reports whether the change is on its way to the branch.
func (s State) Active() bool {
	return s == Saving || s == Reviewing || s == AwaitingApproval || s.InQueue()
}

// Location says who has a change's commit.
type Location string

// The locations.
const (
	OnRemote   Location = "remote"
	OnHost     Location = "host"      // its host could not push it yet
	OnLostHost Location = "lost-host" // and that host has since been declared lost
	Expired    Location = "expired"   // the remote has it, and its refs are to be deleted
	Deleted    Location = "deleted"
)

// Work is what an attempt made: the difference from Base to Commit. With no Commit, it is the merging of Merges.
type Work struct {
	Commit string `json:"commit,omitempty"`
	Ref    string `json:"ref,omitempty"`
	Base   string `json:"base,omitempty"`
	Merges string `json:"merges,omitempty"` // a commit of the remote's HEAD
}

// Change is one attempt's work, and what has become of it.
type Change struct {
	ID      int64
	BeadID  string
	Peer    peer.ID // 0 for a merge of HEAD, which no worker made
	Attempt int
	// AgentID is the host that made it, in its mirror of URL.
	AgentID, URL string
	// Name makes its refs its own.
	Name     string
	Work     Work
	Location Location
	State    State
	Progress

	// Bead is not stored with the change. It is set while the change is active.
	Bead BeadFacts
}

// BeadFacts are what the queue needs to know of a change's bead.
type BeadFacts struct {
	Known              bool
	Title, Description string
	Manual             bool // it asks for approval, by its label
	OutOfScope         bool // the current run would start no gate for it
	Running            peer.ID
}

// Progress is the part of a change that only the queue reads. It is stored in this form.
type Progress struct {
	// Reason is what its worker said of it.
	Reason string `json:"reason,omitempty"`
	// AskedAt is when a merge of HEAD was asked for. What it merges is settled by the first look at the remote after that.
	AskedAt time.Time `json:"askedAt,omitzero"`

	Reviewed bool `json:"reviewed,omitempty"`
	// ReviewErrors counts the reviews that gave no answer, and ReviewError is the last one's cause.
	ReviewErrors int    `json:"reviewErrors,omitempty"`
	ReviewError  string `json:"reviewError,omitempty"`

	// Protected are the first of its protected paths. ProtectedBy identifies the Protection that they were found by.
	Protected   []string `json:"protected,omitempty"`
	ProtectedBy string   `json:"protectedBy,omitempty"`
	ApprovedBy  string   `json:"approvedBy,omitempty"`

	// Position orders the queue. It is the time of joining in microseconds, made unique.
	Position int64  `json:"position,omitempty"`
	Build    *Build `json:"build,omitempty"`
	Wants    Check  `json:"wants,omitzero"`
	Runs     []Run  `json:"runs,omitempty"`

	// Cause is why it awaits approval, or why it ended.
	Cause string `json:"cause,omitempty"`
	// Blame is set when it is rejected, and BlamedBy is the peer whose output says why, if any does.
	Blame    Blame   `json:"blame,omitempty"`
	BlamedBy peer.ID `json:"blamedBy,omitempty"`
}

// Blame says what a rejection costs the bead.
type Blame string

// The kinds of blame.
const (
	Fault    Blame = "fault"    // an attempt
	Conflict Blame = "conflict" // an attempt only after several
	NoFault  Blame = "none"
)

// Build is a change applied to the commit ahead of it in the queue, and what the gate made of that.
type Build struct {
	Parent    string   `json:"parent"`
	Commit    string   `json:"commit,omitempty"` // "" if it has conflicts
	Conflicts []string `json:"conflicts,omitempty"`
	// OnBranch is true once the branch has the parent, so that a failure cannot be the fault of a change ahead.
	OnBranch bool `json:"onBranch,omitempty"`
	Passed   bool `json:"passed,omitempty"`
	// Failures are the gate's on Commit, and BaselineFailures its on Parent.
	Failures         []Failure `json:"failures,omitempty"`
	BaselineFailures []Failure `json:"baselineFailures,omitempty"`
}

// Failure is one red run of the gate.
type Failure struct {
	Peer    peer.ID `json:"peer"`
	AgentID string  `json:"agentId"`
	Cause   string  `json:"cause"`
}

// failed reports whether changes behind this one should be tested without it.
func (b *Build) failed() bool { return !b.Passed && len(b.Failures)+len(b.Conflicts) > 0 }

// Check is a run of a worker that a change waits for. It is zero if the change waits for none.
type Check struct {
	Kind   CheckKind `json:"kind"`
	Commit string    `json:"commit"`
}

// CheckKind says what a check is to find out.
type CheckKind string

// The kinds of check.
const (
	Review   CheckKind = "review"
	Gate     CheckKind = "gate"
	Baseline CheckKind = "baseline" // the gate on the branch, without the change
)

// Run is a check that a peer made.
type Run struct {
	Check
	Peer   peer.ID `json:"peer"`
	Result Result  `json:"result"`
}

// Result is what came of a check.
type Result string

// The results.
const (
	Running   Result = "running"
	Pass      Result = "passed"
	Fail      Result = "failed"
	NoVerdict Result = "none"
)

// runsKept bounds a change's memory of its checks, which a red branch repeats for as long as it is red.
const runsKept = 20

func (c *Change) addRun(id peer.ID, result Result) {
	c.Runs = slices.Concat(c.Runs[max(0, len(c.Runs)+1-runsKept):], []Run{{Check: c.Wants, Peer: id, Result: result}})
}

// AllRuns lists its checks, with the one that is under way.
func (c *Change) AllRuns() []Run {
	if c.Bead.Running == 0 || !c.State.Active() {
		return c.Runs
	}
	return slices.Concat(c.Runs, []Run{{Check: c.Wants, Peer: c.Bead.Running, Result: Running}})
}

// want changes the check that it waits for. A peer that is making another check is abandoned.
func (c *Change) want(check Check) {
	if c.Wants != check && c.Bead.Running != 0 {
		c.addRun(c.Bead.Running, NoVerdict)
		c.Bead.Running = 0
	}
	c.Wants = check
}

// FailedOn names the agent on which the check that it waits for last failed, or "". A second opinion is better had from another.
func (c *Change) FailedOn() string {
	var failures []Failure
	switch c.Wants.Kind {
	case Gate:
		failures = c.Build.Failures
	case Baseline:
		failures = c.Build.BaselineFailures
	default:
	}
	if len(failures) == 0 {
		return ""
	}
	return failures[len(failures)-1].AgentID
}

// Commit is the commit that landed or is being tested, and otherwise its worker's.
func (c *Change) Commit() string {
	if c.Build != nil && c.Build.Commit != "" {
		return c.Build.Commit
	}
	return c.Work.Commit
}

// Checkout is the commit of the check that it waits for, with the ref by which a host can fetch it.
func (c *Change) Checkout() Commit {
	switch c.Wants.Kind {
	case Review:
		return Commit{Commit: c.Wants.Commit, Ref: c.Work.Ref}
	case Gate:
		return Commit{Commit: c.Wants.Commit, Ref: c.testRef()}
	default:
		return Commit{Commit: c.Wants.Commit}
	}
}

// CloseReason is what the bead of a change that has landed is closed with.
func (c *Change) CloseReason() string { return cmp.Or(c.Reason, c.Cause) }

// NameOf gives the name of a peer's change. The nonce keeps it from that of another database's peer.
func NameOf(id peer.ID, nonce string) string { return id.String() + "-" + nonce }

// WorkRef is where the work of the change with that name is pushed. It is outside refs/heads, so no clone or hosted CI sees it.
func WorkRef(name string) string { return "refs/heddle/work/" + name }

func (c *Change) testRef() string { return "refs/heddle/test/" + c.Name }

// Open reports whether the queue has anything left to do for the change.
func (c *Change) Open() bool {
	return c.State.Active() || c.Location != OnRemote && c.Location != Deleted
}

// Expire has the change's refs deleted. What only a host has is left to that host.
func (c *Change) Expire() {
	c.StopPublishing()
	if c.Location == OnRemote {
		c.Location = Expired
	}
}

// StopPublishing abandons work that only a host has.
func (c *Change) StopPublishing() {
	if c.Location == OnHost || c.Location == OnLostHost {
		c.Location = Deleted
	}
}

// ToResume chooses what a bead's next attempt starts from, or nil for the tip alone. changes are the bead's, by attempt.
// floor is its last attempt that does not count, and merges the commit that the bead is to merge, if any.
func ToResume(changes []*Change, floor int, merges string) *Work {
	for _, c := range slices.Backward(changes) {
		if c.Attempt > floor && c.Location == OnRemote {
			return &c.Work
		}
	}
	if merges != "" {
		return &Work{Merges: merges}
	}
	return nil
}

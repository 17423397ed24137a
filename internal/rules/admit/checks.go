package admit

import (
	"cmp"
	"math"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Holder is an attempt that holds something of its project's.
type Holder struct {
	BeadID, AgentID string
	Kind            attempt.Kind
	Footprint       dispatch.Footprint
	Worker          string
	Began           time.Time
	// Uncounted and Postponed are for one that has ended and is not settled: it may have a cost, or it may have met a rate limit.
	Uncounted, Postponed bool
	// Lost is true if its agent was declared lost. It then holds only its resources, which it may still be using.
	Lost bool
	// Landing is true if it has ended, and its change is on its way. It then holds only its tokens, and none while the branch is red.
	Landing bool
	// Unsaved is true if it has ended, and its agent has yet to push its work.
	Unsaved bool
	// MayHaveLanded is true if it has ended, and its change may be on the branch. Another attempt would then conflict with that change.
	MayHaveLanded bool
}

// Checks admits one project's attempts. Requests are offered in the order of their ranks.
type Checks struct {
	project Project
	scope   map[string]bool // nil for every bead
	locks   *locks
	awaited map[LockKey]bool // the tokens that a request which was offered waits for

	hasPeer map[string]bool         // by bead
	busy    map[attempt.Kind]string // by kind that runs one at a time: the bead that has the turn
	working int                     // attempts that count towards the width
	// waveEnded is true if no work was left when the checks were made, so that what they admit is the next wave.
	waveEnded bool
	unsaved   Holder // one whose work is only on its host, or zero
	// mayHaveLanded has the beads whose last push is undecided.
	mayHaveLanded map[string]bool

	began     map[string][]time.Time // of the attempts of each worker that has met a rate limit
	postponed map[string]bool        // by worker
	uncounted bool
}

// New makes the checks of a project whose dispatch is narrowed to scope, or not at all if that is nil.
func New(project Project, scope map[string]bool, holders []Holder) *Checks {
	c := &Checks{
		project: project, scope: scope, locks: newLocks(&project.Settings.Dispatch),
		hasPeer: make(map[string]bool, len(holders)), busy: map[attempt.Kind]string{}, awaited: map[LockKey]bool{},
		began: map[string][]time.Time{}, postponed: map[string]bool{}, mayHaveLanded: map[string]bool{},
	}
	for _, h := range holders {
		c.uncounted = c.uncounted || h.Uncounted && project.Settings.Budget.IsSet()
		if h.Postponed {
			c.postponed[h.Worker] = true
		}
		switch {
		case h.Unsaved:
			c.unsaved = h
		case h.MayHaveLanded:
			c.mayHaveLanded[h.BeadID] = true
		case h.Landing && project.Branch.IsRed(): // The fix may need those tokens.
		case h.Landing:
			c.locks.hold(h.BeadID, dispatch.Footprint{Reads: h.Footprint.Reads, Writes: h.Footprint.Writes})
		case h.Lost:
			c.locks.hold("the lost attempt at "+h.BeadID+" on agent "+h.AgentID, dispatch.Footprint{Resources: h.Footprint.Resources})
		case !c.hasPeer[h.BeadID]:
			c.hold(h)
		}
	}
	c.waveEnded = c.working == 0
	return c
}

func (c *Checks) hold(h Holder) {
	c.hasPeer[h.BeadID] = true
	c.locks.hold(h.BeadID, h.Footprint)
	rules := h.Kind.Rules()
	if rules.IsWork {
		c.working++
	}
	if _, limited := c.project.RateLimits[h.Worker]; limited && !rules.Exempt {
		c.began[h.Worker] = append(c.began[h.Worker], h.Began)
	}
	if rules.IfBusy != nil {
		c.busy[h.Kind] = h.BeadID
	}
}

// Room is how many more attempts of the kind may start.
func (c *Checks) Room(kind attempt.Kind) int {
	policy, rules := &c.project.Settings.Dispatch, kind.Rules()
	switch {
	case rules.IfBusy != nil && c.busy[kind] == "":
		return 1
	case rules.IfBusy != nil, rules.IsWork && policy.Mode == dispatch.Wave && !c.waveEnded:
		return 0
	case rules.IsWork:
		return max(0, cmp.Or(policy.Width, math.MaxInt32)-c.working)
	}
	return math.MaxInt32
}

// Full says why the kind has no Room.
func (c *Checks) Full(kind attempt.Kind) (found problem.Obstacles) {
	switch policy, ifBusy := &c.project.Settings.Dispatch, kind.Rules().IfBusy; {
	case c.Room(kind) > 0:
	case ifBusy != nil:
		found.Add(ifBusy.Code, ifBusy.Detail, c.busy[kind])
	case policy.Mode == dispatch.Wave:
		found.Add(obstacle.Wave, "the next wave starts when this one has ended; still there: %d", c.working)
	default:
		found.Add(obstacle.Width, "the project runs at most %d beads at once, and has %d", policy.Width, c.working)
	}
	return found
}

// unsavedWork says why no work may start that the worker would do in a checkout: more would pile up that cannot be pushed,
// and the bead whose work it is would start again without it.
func (c *Checks) unsavedWork(kind attempt.Kind, worker string) (found problem.Obstacles) {
	if c.unsaved.Unsaved && kind.Rules().IsWork && c.project.Settings.Checkouts(worker) {
		found.Add(obstacle.WorkUnsaved, "no checkout starts until agent %s has pushed the work of %s", c.unsaved.AgentID, c.unsaved.BeadID)
	}
	return found
}

// Footprint is what the request would hold.
func (c *Checks) Footprint(r *attempt.Request) dispatch.Footprint {
	return footprintOf(&c.project.Settings.Dispatch, r)
}

// Refusal is why a request may not start. It is zero if the request may.
type Refusal struct {
	Obstacles problem.Obstacles
	// Keys are the tokens and resources that it waits for, if it waits for nothing else.
	Keys []LockKey
}

// Refused reports whether there is any obstacle.
func (r Refusal) Refused() bool { return len(r.Obstacles) > 0 }

// Check lists all that keeps the request from starting, but for the lack of a slot.
func (c *Checks) Check(r *attempt.Request) Refusal {
	found := c.undispatched(r)
	if c.hasPeer[r.BeadID] {
		found.Add(obstacle.PeerLeaving, "the last peer of %s has yet to be removed", r.BeadID)
	}
	if c.mayHaveLanded[r.BeadID] && r.Kind.Rules().IsWork {
		found.Add(obstacle.PushUndecided, "the last change of %s was being pushed, and a host has yet to say whether it landed", r.BeadID)
	}
	found = slices.Concat(found, c.Full(r.Kind), c.Barred(r.Kind, r.RunBy(c.project.Settings)))
	if !r.Kind.Rules().Exempt {
		found = append(found, c.project.BeadOverBudget(r.BeadID)...)
	}
	conflicts := c.locks.conflicts(r.BeadID, c.Footprint(r))
	if len(found) > 0 {
		return Refusal{Obstacles: slices.Concat(found, conflicts.Obstacles)}
	}
	return conflicts
}

// undispatched says how the project's dispatch leaves the request out.
func (c *Checks) undispatched(r *attempt.Request) (found problem.Obstacles) {
	if r.Kind.Rules().OnRequest {
		return nil
	}
	if c.scope != nil && !c.scope[r.BeadID] {
		found.Add(obstacle.OutOfScope, "the current run dispatches only %s and its descendants", c.project.LeaseOnly)
	}
	return append(found, c.project.Halted()...)
}

// Offer is Check for a request whose turn has come. If it is the first to wait for a token, later requests may not read
// what it would write: a stream of readers would otherwise keep it out for ever. Those behind it get that right in their turn.
func (c *Checks) Offer(r *attempt.Request) Refusal {
	refusal := c.Check(r)
	for _, key := range refusal.Keys {
		if key.isToken() && !c.awaited[key] {
			c.awaited[key] = true
			c.locks.wait(r.BeadID, c.Footprint(r))
		}
	}
	return refusal
}

// Start accounts for a request that got a slot, and returns what it now holds.
func (c *Checks) Start(r *attempt.Request) dispatch.Footprint {
	footprint := c.Footprint(r)
	c.hold(Holder{BeadID: r.BeadID, Kind: r.Kind, Footprint: footprint, Worker: r.RunBy(c.project.Settings), Began: c.project.Now})
	return footprint
}

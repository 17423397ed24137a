package faults

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
)

// invariant is one of the promises in docs/guarantees.md, by its number there.
type invariant int

const (
	withinLimit invariant = iota + 1
	slotHeld
	onlyWhenReady
	startedOnce
	fenced
	nothingLost
	workGoesOn
	onEvidence
	inTheInbox
	isolated
	gated
	landsOnce
)

type violation struct {
	invariant invariant
	detail    string
}

func (v violation) String() string {
	return fmt.Sprintf("invariant %d is broken: %s", v.invariant, v.detail)
}

// checker replays a history. A line is a place in it, from 1; 0 is "never".
//
// An answer shows the database at some moment between its call's line and its own. Each rule assumes whichever end of
// that interval favours the controller, so that no delay can raise a false alarm.
type checker struct {
	line       int
	violations []violation

	calls  map[int64]call
	agents map[string]*agentFacts
	peers  map[int64]*peerFacts
	beads  map[string]*beadFacts
	// outages are the times at which a remote was unreachable.
	outages []interval
}

type call struct {
	entry
	line int
}

type agentFacts struct {
	instances  map[string]*instanceFacts
	capacities map[int64]int // by revision
	revision   int64         // the latest that an assignment has shown
	holding    map[int64]bool
	heard      []interval // the calls that were answered
	restarts   []interval
}

type interval struct{ from, to time.Time }

// instanceFacts are about one agentd process.
type instanceFacts struct {
	firstAsked, firstAnswered int
	accepted                  map[int64]bool // by seq
	highest                   []mark         // each seq that was higher than all accepted before it
}

type mark struct {
	seq  int64
	line int
}

type peerFacts struct {
	agent, bead string
	kind        kind
	// The first line on which it was listed, its worker started and ended, and its removal was sent and acknowledged.
	listed, started, ended, removalSent, removalTaken int
	code                                              int
	toldToStop, faulted                               bool
	ending                                            ending
	inputs, resumed                                   []int64
	left                                              string
	given                                             map[string]string
	// shown is known only once there is an outcome.
	shown client.Peer
}

type beadFacts struct {
	needs                       []string
	attempts                    []int64
	judges                      []int64 // its reviewers and gates
	claimed, closing, canceling int
	claimant                    string
	parent                      string // the epic under which a client made it

	// These are known only once there is an outcome.
	shown         client.Bead
	prerequisites []prerequisite
	done          int // remembers doneAt
}

func (b *beadFacts) lastAttempt() int64 { return slices.Max(append(slices.Clip(b.attempts), 0)) }

func (b *beadFacts) lastPeer() int64 {
	return slices.Max(append(slices.Clip(b.judges), b.lastAttempt()))
}

// possibleClosers are the attempts that may have closed the bead. That is only the last, unless the bead was canceled: a
// change that was being pushed then lands all the same.
func (b *beadFacts) possibleClosers() []int64 {
	if b.canceling != 0 {
		return b.attempts
	}
	return []int64{b.lastAttempt()}
}

// closer is the one of them that the bead's reason names, or else its last attempt.
func (b *beadFacts) closer() int64 {
	for _, id := range b.possibleClosers() {
		if b.shown.CloseReason == fmt.Sprint("done by ", id) {
			return id
		}
	}
	return b.lastAttempt()
}

func get[K comparable, V any](m map[K]*V, key K) *V {
	if m[key] == nil {
		m[key] = new(V)
	}
	return m[key]
}

func (c *checker) agent(id string) *agentFacts {
	a := get(c.agents, id)
	if a.instances == nil {
		a.instances, a.capacities, a.holding = map[string]*instanceFacts{}, map[int64]int{}, map[int64]bool{}
	}
	return a
}

func (c *checker) fail(i invariant, format string, args ...any) {
	detail := fmt.Sprintf(format, args...)
	if c.line > 0 {
		detail += fmt.Sprintf(" (line %d of the history)", c.line)
	}
	c.violations = append(c.violations, violation{i, detail})
}

// once records the present line, unless an earlier one is there.
func (c *checker) once(line *int) {
	if *line == 0 {
		*line = c.line
	}
}

func earlier(line, than int) bool { return line != 0 && line < than }

// replay checks what must hold at every moment, so it may be given a history that is still growing.
func replay(entries []entry) *checker {
	c := &checker{calls: map[int64]call{}, agents: map[string]*agentFacts{}, peers: map[int64]*peerFacts{}, beads: map[string]*beadFacts{}}
	for _, e := range entries { // a bead can start before its creator hears of it
		if e.What == created {
			b := get(c.beads, e.Bead)
			b.needs, b.parent = e.Needs, e.Parent
		}
	}
	for i, e := range entries {
		c.line = i + 1
		c.take(e)
	}
	c.line = 0
	return c
}

func (c *checker) take(e entry) {
	switch e.What {
	case asked:
		c.takeCall(e)
	case answered:
		c.takeAnswer(c.calls[e.Call], e)
	case started, ended:
		c.takeWorker(e)
	case claimed:
		b := get(c.beads, e.Bead)
		if b.claimed != 0 {
			c.fail(onlyWhenReady, "%s was claimed by %s and by %s", e.Bead, b.claimant, e.Text)
		}
		b.claimed, b.claimant = c.line, e.Text
		c.checkReady(e.Bead, "a claim")
	case closing:
		c.once(&get(c.beads, e.Bead).closing)
	case canceling:
		c.once(&get(c.beads, e.Bead).canceling)
	case haunted:
		if e.Code != http.StatusUnauthorized && e.Code != http.StatusConflict {
			c.fail(fenced, "the token of peer %d got %d after %s had a later attempt", e.Peer, e.Code, e.Bead)
		}
	case broke:
		c.fail(nothingLost, "%s got a 500", e.Text)
	case injected:
		if e.Text == killAgent || e.Text == restartAgent {
			a := c.agent(e.Agent)
			a.restarts = append(a.restarts, interval{e.At.Add(-e.Took), e.At})
		}
		if strings.HasPrefix(e.Text, cutRemote) {
			c.outages = append(c.outages, interval{e.At.Add(-e.Took), e.At})
		}
	default:
	}
}

func (c *checker) takeCall(e entry) {
	c.calls[e.Call] = call{e, c.line}
	c.once(&get(c.agent(e.Agent).instances, e.Instance).firstAsked)
	for _, id := range e.Removed {
		c.once(&get(c.peers, id).removalSent)
	}
	for _, id := range e.Faulted {
		get(c.peers, id).faulted = true
	}
}

func (c *checker) takeAnswer(q call, answer entry) {
	a := c.agent(q.Agent)
	c.checkFence(a, q)
	a.capacities[answer.Revision] = answer.Capacity
	if q.Seq == 0 {
		return // a registration lists no peers, so it is no evidence that a peer was not yet placed
	}
	a.heard = append(a.heard, interval{q.At, answer.At})
	c.checkLimit(a, q, answer)
	c.checkSlots(a, q, answer)
	a.revision = max(a.revision, answer.Revision)
}

func (c *checker) checkFence(a *agentFacts, q call) {
	own := a.instances[q.Instance]
	for name, other := range a.instances {
		if earlier(own.firstAnswered, other.firstAsked) && earlier(other.firstAnswered, q.line) {
			c.fail(fenced, "%s heard the process %s after %s had replaced it", q.Agent, q.Instance, name)
		}
	}
	c.once(&own.firstAnswered)
	if q.Seq == 0 {
		return
	}
	if own.accepted[q.Seq] {
		c.fail(fenced, "report %d of %s was accepted twice", q.Seq, q.Agent)
	}
	if own.accepted == nil {
		own.accepted = map[int64]bool{}
	}
	own.accepted[q.Seq] = true
	if newer := slices.IndexFunc(own.highest, func(m mark) bool { return m.seq > q.Seq }); newer < 0 {
		own.highest = append(own.highest, mark{q.Seq, c.line})
	} else if m := own.highest[newer]; m.line < q.line {
		c.fail(fenced, "report %d of %s was accepted after report %d", q.Seq, q.Agent, m.seq)
	}
}

// checkLimit checks the placement of an assignment's newest peer, at which time every other peer in it already held its
// slot. The placement came after each answer that lacked the peer, so the limit in force was that of one of the
// revisions since.
func (c *checker) checkLimit(a *agentFacts, q call, answer entry) {
	var newest int64
	for _, s := range answer.Slots {
		newest = max(newest, s.Peer)
	}
	if newest == 0 || get(c.peers, newest).listed != 0 {
		return
	}
	limit := 0
	for revision := min(a.revision, answer.Revision); revision <= answer.Revision; revision++ {
		capacity, shown := a.capacities[revision]
		if !shown {
			capacity = mostCapacity
		}
		limit = max(limit, capacity)
	}
	if len(answer.Slots) > limit {
		c.fail(withinLimit, "peer %d made %d on %s, whose limit was at most %d", newest, len(answer.Slots), q.Agent, limit)
	}
}

func (c *checker) checkSlots(a *agentFacts, q call, answer entry) {
	for _, id := range q.Removed {
		c.once(&c.peers[id].removalTaken)
		delete(a.holding, id)
	}
	for id := range a.holding {
		listed := slices.ContainsFunc(answer.Slots, func(s slot) bool { return s.Peer == id })
		if p := c.peers[id]; !listed && p.listed < q.line {
			delete(a.holding, id)
			if p.removalSent == 0 {
				c.fail(slotHeld, "peer %d lost its slot on %s, which had not reported it removed", id, q.Agent)
			}
		}
	}
	for _, s := range answer.Slots {
		p := get(c.peers, s.Peer)
		switch {
		case p.listed == 0:
			p.listed, p.agent, a.holding[s.Peer] = c.line, q.Agent, true
		case p.agent != q.Agent:
			c.fail(startedOnce, "peer %d was given to %s and to %s", s.Peer, p.agent, q.Agent)
		case earlier(p.removalTaken, q.line) || slices.Contains(q.Removed, s.Peer):
			c.fail(nothingLost, "peer %d holds a slot again after its removal was acknowledged", s.Peer)
		}
		if s.Bead != "" && p.bead == "" {
			c.takePeerOfBead(s, p)
		}
		p.toldToStop = p.toldToStop || s.Stop
		if p.bead != "" && !s.Stop {
			c.checkAlone(s.Peer, p, q)
		}
	}
}

func (c *checker) takePeerOfBead(s slot, p *peerFacts) {
	p.bead, p.kind = s.Bead, s.Kind
	if b := get(c.beads, s.Bead); s.Kind.judges() {
		b.judges = append(b.judges, s.Peer)
	} else {
		b.attempts = append(b.attempts, s.Peer)
	}
	c.checkReady(s.Bead, fmt.Sprint("peer ", s.Peer))
}

// checkReady checks that each bead that this one needs was finished, by a claimant or by its last attempt. What workers
// and verdicts add to the graph is known only at the end, when checkOrder checks it.
func (c *checker) checkReady(id, taker string) {
	for _, need := range get(c.beads, id).needs {
		b := get(c.beads, need)
		if b.closing == 0 && !slices.ContainsFunc(b.possibleClosers(), func(id int64) bool { return get(c.peers, id).succeeded() }) {
			c.fail(onlyWhenReady, "%s got %s before %s, which it needs, was done", id, taker, need)
		}
	}
}

// checkAlone checks that a peer that the controller still wants to run has no claimant or later peer of its bead beside it.
func (c *checker) checkAlone(id int64, p *peerFacts, q call) {
	b := c.beads[p.bead]
	if earlier(b.claimed, q.line) {
		c.fail(onlyWhenReady, "peer %d is to run %s, which %s has claimed", id, p.bead, b.claimant)
	}
	if last := b.lastPeer(); last > id && c.peers[last].listed < q.line {
		c.fail(onlyWhenReady, "peers %d and %d are both to run %s", id, last, p.bead)
	}
}

func (c *checker) takeWorker(e entry) {
	p := get(c.peers, e.Peer)
	switch {
	case p.agent != e.Agent:
		c.fail(slotHeld, "peer %d ran on %s without a slot there", e.Peer, e.Agent)
	case p.removalSent != 0:
		c.fail(slotHeld, "peer %d was alive after %s had reported it removed", e.Peer, e.Agent)
	}
	if e.What == started && p.started != 0 {
		c.fail(startedOnce, "peer %d was started twice", e.Peer)
	}
	if e.What == started {
		p.started, p.ending, p.inputs, p.resumed = c.line, e.Ending, e.Inputs, e.Resumed
		p.left, p.given = e.Left, e.Given
	} else if p.ended == 0 {
		p.ended, p.code = c.line, e.Code
	}
}

package faults

import (
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
)

// This file judges what attempts left behind: closes, outputs, verdicts and new beads.

// ending is what a worker intends to do before it exits. The scripts in testdata implement them. A bead that an
// ending creates has the title "ENDING by PEER".
type ending string

const (
	plain    ending = "plain"
	followUp ending = "follow-up"

	// The worker makes its own bead wait, through the API.
	blocker ending = "blocker"
	child   ending = "child"

	// The result file must be refused.
	cutShort    ending = "cut-short"
	unknownKey  ending = "unknown-key"
	badFollowUp ending = "bad-follow-up"

	// These are a validator's endings.
	met       ending = "met"
	gap       ending = "gap"
	noVerdict ending = "no-verdict" // must be refused too

	// These are for a worker in a checkout.
	conflict ending = "conflict" // it rewrites a file that others rewrite
	red      ending = "red"      // the gate fails on its change
	clash    ending = "clash"    // it takes the next free number, and the gate fails if another change took the same

	// These are a reviewer's.
	approve   ending = "approve"
	objection ending = "object"
)

func (e ending) refused() bool {
	return e == cutShort || e == unknownKey || e == badFollowUp || e == noVerdict
}

// waits reports whether the ending gives the worker's own bead something to wait for.
func (e ending) waits() bool { return e == blocker || e == child || e == gap }

// succeeded reports whether the worker exited 0 by itself, with a result that can be taken whole.
func (p *peerFacts) succeeded() bool { return p.ended != 0 && p.code == 0 && !p.ending.refused() }

func outputOf(peer int64) string { return fmt.Sprintf("peer-%d-made-this", peer) }

func isDocs(b client.Bead) bool { return slices.Contains(b.Labels, "validation:docs") }

// filerOf gives the peer that a bead's title names, or 0 if a client or Heddle itself made the bead.
func filerOf(b client.Bead) (peer int64) {
	var e ending
	if _, err := fmt.Sscanf(b.Title, "%s by %d", &e, &peer); err != nil {
		return 0
	}
	return peer
}

// prerequisite is a blocker or a child.
type prerequisite struct {
	id    string
	since int64 // the attempt that added it, or 0
	feeds bool  // its output is in the bead file
}

// learnPrerequisites takes the prerequisites from the history wherever it can, so that an edge that the controller lost
// cannot hide a violation.
func (c *checker) learnPrerequisites(o *outcome) {
	add := func(to string, p prerequisite) {
		b := get(c.beads, to)
		b.prerequisites = append(b.prerequisites, p)
	}
	for _, shown := range o.beads {
		b, filer := get(c.beads, shown.ID), filerOf(shown)
		b.shown = shown
		for _, need := range b.needs {
			add(shown.ID, prerequisite{id: need, feeds: true})
		}
		switch p := get(c.peers, filer); {
		case b.parent != "":
			add(b.parent, prerequisite{id: shown.ID, feeds: true})
		case isDocs(shown):
			add(shown.Parent, prerequisite{id: shown.ID, since: get(c.beads, shown.Parent).lastAttempt()})
		case p.ending.waits():
			add(p.bead, prerequisite{id: shown.ID, since: filer, feeds: p.ending != child})
		}
	}
}

// doneAt is the first line by which the bead may have closed: its last holder had finished, and so had all that it waits for.
func (c *checker) doneAt(id string) int {
	b := get(c.beads, id)
	if b.done != 0 {
		return b.done
	}
	b.done = max(b.closing, get(c.peers, b.closer()).ended)
	for _, p := range b.prerequisites {
		b.done = max(b.done, c.doneAt(p.id))
	}
	return b.done
}

// checkOrder checks that each attempt and claim came after everything that the bead waited for at the time.
func (c *checker) checkOrder(id string) {
	b := c.beads[id]
	for _, p := range b.prerequisites {
		done := c.doneAt(p.id)
		if earlier(b.claimed, done) {
			c.fail(onlyWhenReady, "%s was claimed before %s, which it waits for, was done", id, p.id)
		}
		for _, attempt := range b.attempts {
			if attempt > p.since && earlier(c.peers[attempt].listed, done) {
				c.fail(onlyWhenReady, "%s got peer %d before %s, which it waits for, was done", id, attempt, p.id)
			}
		}
	}
}

// checkInputs checks that a worker was given the output that closed each bead that feeds it, and no output of an
// attempt that closed nothing.
func (c *checker) checkInputs(attempt int64) {
	p := c.peers[attempt]
	if p.started == 0 || p.toldToStop { // A signal may have cut its reading short.
		return
	}
	for _, need := range c.beads[p.bead].prerequisites {
		if b := get(c.beads, need.id); need.feeds && attempt > need.since && b.hasOutput() && !slices.Contains(p.inputs, b.closer()) {
			c.fail(onEvidence, "peer %d ran %s without the output of %s", attempt, p.bead, need.id)
		}
	}
	for _, input := range p.inputs {
		from := get(c.peers, input)
		if b := get(c.beads, from.bead); from.bead != p.bead && (!b.hasOutput() || b.closer() != input || !from.succeeded()) {
			c.fail(onEvidence, "peer %d was given the output of peer %d, which had no right to close %s", attempt, input, from.bead)
		}
	}
}

// checkFiles checks that a worker was given exactly the files of the attempt that closed each bead that feeds it.
func (c *checker) checkFiles(attempt int64) {
	p := c.peers[attempt]
	if p.started == 0 || p.toldToStop || c.beads[p.bead].shown.Type == "epic" { // A validator is told of its children, and given no files.
		return
	}
	for _, need := range c.beads[p.bead].prerequisites {
		b := get(c.beads, need.id)
		if !need.feeds || attempt <= need.since || !b.hasOutput() {
			continue
		}
		if left := get(c.peers, b.closer()).left; p.given[need.id] != left {
			c.fail(onEvidence, "peer %d was given files of %s with the sum %q, and peer %d left %q", attempt, need.id, p.given[need.id], b.closer(), left)
		}
	}
}

func (b *beadFacts) hasOutput() bool { return b.claimed == 0 && b.shown.Type != "epic" }

// checkClose checks that a closed bead has its last attempt's whole result, and that nothing that it waits for is open.
func (c *checker) checkClose(id string) {
	b := c.beads[id]
	closer := b.closer()
	last := get(c.peers, closer)
	var output any
	if b.hasOutput() {
		output = outputOf(closer)
	}
	switch {
	case b.claimed == 0 && !last.succeeded():
		c.fail(onEvidence, "%s was closed by peer %d, which left no whole result (%s, code %d)", id, closer, last.ending, last.code)
	case b.shown.Type == "epic" && last.ending != met:
		c.fail(onEvidence, "%s was closed though its last verdict, of peer %d, was not a pass", id, closer)
	case b.shown.Output != output:
		c.fail(onEvidence, "%s has the output %v, want %v", id, b.shown.Output, output)
	}
	// A blocker may be done before the worker that filed it is, and only the controller knows which it settled first.
	for _, p := range b.prerequisites {
		if other := get(c.beads, p.id).shown; other.Status != "closed" || other.ClosedAt.After(b.shown.ClosedAt) {
			c.fail(onEvidence, "%s was closed while %s, which it waits for, was open", id, p.id)
		}
	}
}

// checkFiled checks that each attempt that filed a bead produced exactly one, correctly linked, and that a refused
// result produced none.
func (c *checker) checkFiled(o *outcome) {
	filed := map[int64]int{}
	for _, b := range o.beads {
		filer := filerOf(b)
		if filer == 0 {
			continue
		}
		filed[filer]++
		if p := get(c.peers, filer); !c.linked(b, p) {
			c.fail(nothingLost, "%s (%s) lacks its edge with %s", b.ID, b.Title, p.bead)
		}
	}
	for _, shown := range o.peers {
		id := number(shown.ID)
		p := get(c.peers, id)
		var least, most int
		switch p.ending {
		case blocker, child: // A call that failed may have been applied all the same.
			most = 1
			if p.succeeded() {
				least = 1
			}
		case followUp, gap:
			// What a worker in a checkout files waits for its change to land.
			if p.succeeded() && shown.Outcome == client.OutcomeSucceeded && (p.kind != coder || c.beads[p.bead].closer() == id) {
				least, most = 1, 1
			}
		default:
		}
		switch n := filed[id]; {
		case n > 0 && most == 0:
			c.fail(onEvidence, "a bead was filed from the result of peer %d (%s), which was not to be taken", id, p.ending)
		case n < least || n > most:
			c.fail(nothingLost, "peer %d filed one %s, and there are %d", id, p.ending, n)
		}
	}
}

func (c *checker) linked(b client.Bead, filer *peerFacts) bool {
	hasEdge := func(from client.Bead, to string) bool {
		return slices.ContainsFunc(from.Dependencies, func(d client.Dependency) bool { return d.ID == to })
	}
	switch filer.ending {
	case blocker:
		return hasEdge(get(c.beads, filer.bead).shown, b.ID)
	case child, gap:
		return b.Parent == filer.bead
	default:
		return hasEdge(b, filer.bead)
	}
}

// checkEpic checks that there is one round for each validator that succeeded, in their order, and one docs bead.
func (c *checker) checkEpic(shown client.Epic, o *outcome) {
	var want, got []string
	for _, id := range slices.Sorted(slices.Values(get(c.beads, shown.ID).attempts)) {
		taken := slices.ContainsFunc(o.peers, func(p client.Peer) bool { return number(p.ID) == id && p.Outcome == client.OutcomeSucceeded })
		if p := c.peers[id]; taken && p.succeeded() {
			want = append(want, fmt.Sprintf("judged by %d: %t", id, p.ending == met))
		}
	}
	for _, round := range shown.Rounds {
		got = append(got, fmt.Sprintf("%s: %t", round.Verdict.Summary, round.Verdict.Met))
	}
	if !slices.Equal(got, want) {
		c.fail(onEvidence, "%s has the verdicts %q, and its validators gave %q", shown.ID, got, want)
	}
	docs := 0
	for _, b := range o.beads {
		if b.Parent == shown.ID && isDocs(b) {
			docs++
		}
	}
	if shown.State == client.EpicStateClosed && docs != 1 {
		c.fail(nothingLost, "%s has %d docs beads", shown.ID, docs)
	}
}

package faults

import (
	"slices"

	"github.com/heddle-run/heddle/client"
)

// This file judges, by the history, the peers of a bead whose project has a repository. branch_test.go judges what landed.

// stoppedForCause reports whether the controller gave the peer up, and had a reason that is no trouble of its own: the
// bead was canceled, or the peer is a gate, whose commit is obsolete once the branch or a change ahead of it moves.
// A cancel counts until the peer's removal is acknowledged, since the earlier reports of its end may have been lost.
func (c *checker) stoppedForCause(p *peerFacts) bool {
	if !p.toldToStop && p.shown.StopReason == "" {
		return false
	}
	return kind(p.shown.Kind) == gate || earlier(get(c.beads, p.shown.BeadID).canceling, p.removalTaken)
}

// mayLackCheckout reports whether there is a reason why the peer's host could make no checkout for it.
func (c *checker) mayLackCheckout(p *peerFacts) bool {
	life := interval{p.shown.ReservedAt, p.shown.RemovedAt}
	return p.kind != "" && (c.stoppedForCause(p) || slices.ContainsFunc(c.outages, life.touches))
}

// checkChanges checks what became of the work of each of the bead's attempts.
func (c *checker) checkChanges(id string) {
	b := c.beads[id]
	attempts := slices.Sorted(slices.Values(b.attempts))
	for i, attempt := range attempts {
		p := c.peers[attempt]
		if p.kind != coder {
			return
		}
		judges := c.judgesOf(b, attempt)
		if len(judges) > 0 && !p.succeeded() {
			c.fail(onEvidence, "the change of peer %d was judged, though that left no whole result", attempt)
		}
		if b.shown.Status == "closed" && b.closer() == attempt && !slices.ContainsFunc(judges, answers(approve)) {
			c.fail(gated, "the change of peer %d closed %s, and no reviewer approved it", attempt, id)
		}
		if i+1 < len(attempts) {
			c.checkRetry(attempt, attempts[i+1], judges)
		}
	}
}

// judgesOf lists the reviewers and gates that came after the attempt, and before the next.
func (c *checker) judgesOf(b *beadFacts, attempt int64) (judges []*peerFacts) {
	for _, id := range b.judges {
		if id > attempt && !slices.ContainsFunc(b.attempts, func(other int64) bool { return attempt < other && other < id }) {
			judges = append(judges, c.peers[id])
		}
	}
	return judges
}

func answers(e ending) func(*peerFacts) bool {
	return func(p *peerFacts) bool { return p.ending == e && p.succeeded() }
}

// checkRetry checks that the next attempt was given this one's work, and that a success was sent back only for cause.
func (c *checker) checkRetry(id, nextID int64, judges []*peerFacts) {
	p, next := c.peers[id], c.peers[nextID]
	ranToItsEnd := p.shown.Outcome == client.OutcomeSucceeded || p.shown.Outcome == client.OutcomeFailed
	// Nobody waits for work that a lost host has yet to push.
	hostLost := c.agent(p.agent).longestSilence(interval{p.shown.ReservedAt, next.shown.ReservedAt}) >= lostAfter
	if !ranToItsEnd || hostLost {
		return
	}
	if next.started != 0 && !next.toldToStop && !slices.Contains(next.resumed, id) {
		c.fail(nothingLost, "peer %d began %s without the work of peer %d", nextID, p.bead, id)
	}
	if p.succeeded() && !earlier(c.beads[p.bead].canceling, next.listed) && !c.deservedRejection(id, judges) {
		c.fail(nothingLost, "%s was taken again, though nothing was wrong with the change of peer %d", p.bead, id)
	}
}

// deservedRejection reports whether the attempt's change could conflict, was objected to, or was at fault for two red
// gates. A flaky gate, a red branch and another's bad change are no reasons.
func (c *checker) deservedRejection(id int64, judges []*peerFacts) bool {
	p, failures := c.peers[id], 0
	for _, j := range judges {
		if j.kind == gate && j.code == 1 {
			failures++
		}
	}
	contests := func(attempt int64) bool { return attempt <= id && c.peers[attempt].ending == conflict }
	return slices.ContainsFunc(c.beads[p.bead].attempts, contests) || slices.ContainsFunc(judges, answers(objection)) ||
		(p.ending == red || p.ending == clash) && failures >= 2
}

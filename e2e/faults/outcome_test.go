package faults

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
)

// outcome is what the API shows once all is quiet.
type outcome struct {
	beads    []client.Bead
	comments []client.Comment
	peers    []client.Peer
	runs     []client.Run
	epics    []client.Epic
	inbox    []client.InboxItem
}

// judge replays a whole history, and checks the outcome against it.
func judge(entries []entry, o *outcome) []violation {
	c := replay(entries)
	for _, p := range o.peers {
		get(c.peers, number(p.ID)).shown = p
	}
	c.learnPrerequisites(o)
	c.checkStored(entries, o)
	c.checkFiled(o)
	c.checkRuns(entries, o)
	c.checkAttemptNumbers(o)
	for _, b := range o.beads {
		c.checkBead(b)
		c.checkOrder(b.ID)
		for _, attempt := range c.beads[b.ID].attempts {
			c.checkInputs(attempt)
			c.checkFiles(attempt)
		}
		c.checkChanges(b.ID)
	}
	for _, e := range o.epics {
		c.checkEpic(e, o)
	}
	for _, item := range o.inbox {
		if item.BeadID != "" && !slices.Contains(troubledProjects, item.Project) {
			c.fail(workGoesOn, "the inbox still has %s: %s", item.ID, item.Detail)
		}
	}
	shown := map[int64]bool{}
	for _, p := range o.peers {
		shown[number(p.ID)] = true
		c.checkPeer(p)
	}
	for id, p := range c.peers {
		if p.listed != 0 && !shown[id] {
			c.fail(nothingLost, "peer %d was given to %s, and is now unknown", id, p.agent)
		}
	}
	return c.violations
}

// checkStored checks that each acknowledged create by a client is stored exactly once, and that nothing else is.
func (c *checker) checkStored(entries []entry, o *outcome) {
	surplus := map[string]int{}
	describe := func(id, title, parent string, needs []string) string {
		return fmt.Sprintf("bead %s (%s, under %q, needing %v)", id, title, parent, slices.Sorted(slices.Values(needs)))
	}
	for _, e := range entries {
		switch e.What {
		case created:
			surplus[describe(e.Bead, e.Text, e.Parent, e.Needs)]--
		case commented:
			surplus["comment "+e.Text]--
		case ran:
			surplus["run "+e.Run]--
		default:
		}
	}
	for _, b := range o.beads {
		if filerOf(b) != 0 || isDocs(b) {
			continue // checkFiled and checkEpic count these.
		}
		var needs []string
		for _, d := range b.Dependencies {
			if d.ID != b.Parent && filerOf(get(c.beads, d.ID).shown) == 0 {
				needs = append(needs, d.ID)
			}
		}
		surplus[describe(b.ID, b.Title, b.Parent, needs)]++
	}
	for _, comment := range o.comments {
		if !strings.HasPrefix(comment.Text, "Attempt ") { // Heddle says so itself when an exit 0 leaves a bead open.
			surplus["comment "+comment.Text]++
		}
	}
	for _, run := range o.runs {
		surplus["run "+run.ID]++
	}
	for thing, n := range surplus {
		if n < 0 {
			c.fail(nothingLost, "%s was acknowledged, and is not there", thing)
		} else if n > 0 {
			c.fail(nothingLost, "%s is there more often than it was acknowledged", thing)
		}
	}
}

func (c *checker) checkRuns(entries []entry, o *outcome) {
	stopped, peers := map[string]bool{}, map[string]int{}
	for _, e := range entries {
		if e.What == stopping {
			stopped[e.Run] = true
		}
	}
	for _, p := range o.peers {
		peers[p.RunID]++
	}
	for _, run := range o.runs {
		completed := run.State == client.RunStateCompleted && peers[run.ID] == peersPerRun
		canceled := run.State == client.RunStateCanceled && peers[run.ID] <= peersPerRun && stopped[run.ID]
		if !completed && !canceled {
			c.fail(workGoesOn, "run %s is %s, with %d of its %d peers", run.ID, run.State, peers[run.ID], peersPerRun)
		}
	}
}

// checkAttemptNumbers checks that each attempt has a number of its own, and that a reviewer or a gate has that of the
// attempt before it.
func (c *checker) checkAttemptNumbers(o *outcome) {
	holders, latest := map[string]string{}, map[string]int{}
	byID := func(a, b client.Peer) int { return cmp.Compare(number(a.ID), number(b.ID)) }
	for _, p := range slices.SortedFunc(slices.Values(o.peers), byID) {
		if ran := c.peers[number(p.ID)].kind; ran != "" && ran != kind(p.Kind) {
			c.fail(nothingLost, "peer %s was given the %s worker, and is of the kind %q", p.ID, ran, p.Kind)
		}
		if kind(p.Kind).judges() {
			if p.Attempt != latest[p.BeadID] {
				c.fail(startedOnce, "peer %s judges attempt %d at %s, whose latest is %d", p.ID, p.Attempt, p.BeadID, latest[p.BeadID])
			}
			continue
		}
		attempt := fmt.Sprintf("attempt %d at %s", p.Attempt, p.BeadID)
		if other := holders[attempt]; other != "" && p.BeadID != "" {
			c.fail(startedOnce, "peers %s and %s are both %s", other, p.ID, attempt)
		}
		holders[attempt], latest[p.BeadID] = p.ID, p.Attempt
	}
}

// checkBead checks that the bead was closed by its claimant, or else by its last attempt.
func (c *checker) checkBead(shown client.Bead) {
	b := get(c.beads, shown.ID)
	closer, last := b.claimant, get(c.peers, b.closer())
	if b.claimed == 0 {
		closer = fmt.Sprint(b.closer())
	}
	switch {
	case shown.Status != "closed":
		c.fail(workGoesOn, "%s is %s", shown.ID, shown.Status)
		return
	case shown.Type != "epic" && shown.CloseReason != "done by "+closer:
		c.fail(fenced, "%s was last held by %s, and its reason is %q", shown.ID, closer, shown.CloseReason)
	case b.claimed == 0 && last.toldToStop:
		c.fail(fenced, "%s was closed by peer %s, which was told to stop", shown.ID, closer)
	}
	c.checkClose(shown.ID)
}

func (c *checker) checkPeer(shown client.Peer) {
	id := number(shown.ID)
	p, a := get(c.peers, id), c.agent(shown.AgentID)
	life := interval{shown.ReservedAt, shown.RemovedAt}
	// agentd also reports a fault for an exit 0 that follows its own SIGTERM, which does not count as giving the peer
	// up.
	obeyedStop := p.toldToStop && p.ended != 0
	switch {
	case shown.State != client.PeerStateRemoved || p.started != 0 && p.ended == 0:
		c.fail(nothingLost, "peer %d has leaked: it is %s", id, shown.State)
	case p.removalSent == 0:
		c.fail(slotHeld, "peer %d is removed, which %s never reported", id, shown.AgentID)
	case p.faulted && !obeyedStop:
		// A start is journalled before it is made, so an agentd that dies between the two must give the peer up.
		// Nor can it start one that was lost meanwhile, whose token is dead.
		lost := shown.Outcome == client.OutcomeLost && a.longestSilence(life) >= lostAfter
		if !slices.ContainsFunc(a.restarts, life.touches) && !p.toldToStop && !lost && !c.mayLackCheckout(p) || p.started != 0 {
			c.fail(workGoesOn, "%s gave peer %d up without cause: %s", shown.AgentID, id, shown.Error)
		}
	case shown.Outcome != client.OutcomeLost && c.stoppedForCause(p):
	case shown.Outcome == client.OutcomeLost || shown.BeadID != "" && p.toldToStop:
		if silence := a.longestSilence(life); silence < lostAfter {
			c.fail(workGoesOn, "peer %d is %s, though %s was never silent for more than %s", id, shown.Outcome, shown.AgentID, silence)
		}
	case shown.BeadID != "" && (p.ended == 0 || shown.ExitCode == nil || *shown.ExitCode != p.code):
		c.fail(nothingLost, "peer %d is %s, which is not how its worker ended", id, shown.Outcome)
	case shown.BeadID != "" && !p.succeeded() && shown.Outcome == client.OutcomeSucceeded:
		c.fail(onEvidence, "peer %d is a success, and left no whole result (%s, code %d)", id, p.ending, p.code)
	case shown.BeadID != "" && p.succeeded() && shown.Outcome != client.OutcomeSucceeded:
		c.fail(nothingLost, "peer %d is %s, though it left a whole result: %s", id, shown.Outcome, cmp.Or(shown.Error, shown.StopReason))
	case p.kind != "": // Its success closes nothing. checkChanges judges what followed.
	case shown.BeadID != "" && p.succeeded() && !p.ending.waits() && (c.beads[p.bead].lastAttempt() != id || c.beads[p.bead].claimed != 0):
		c.fail(nothingLost, "%s was taken again after peer %d had succeeded", p.bead, id)
	}
}

func (i interval) touches(other interval) bool {
	return i.from.Before(other.to) && other.from.Before(i.to)
}

// longestSilence returns the longest possible gap between two of the agent's reports that overlaps the interval.
func (a *agentFacts) longestSilence(during interval) (longest time.Duration) {
	var last time.Time // no report since this was sent had been acknowledged
	for _, call := range a.heard {
		if during.touches(interval{last, call.to}) {
			longest = max(longest, call.to.Sub(last))
		}
		if call.from.After(last) {
			last = call.from
		}
	}
	return longest
}

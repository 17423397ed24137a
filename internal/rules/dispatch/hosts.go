package dispatch

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/duration"
)

const (
	// suspectAfter is how many different beads must fail in a row on a host before the host is suspect.
	suspectAfter = 3
	// failedBeadsKept bounds the beads of one HostFailure.
	failedBeadsKept = 1000

	firstHostBackoff   = 30 * time.Second
	longestHostBackoff = 10 * time.Minute
)

// HostFailures tell a bad host from a bad bead. They are stored in this form, with the project.
//
// A host on which several beads fail in a row is suspect, and the worker is tried elsewhere.
// If it succeeds there, the host is faulty: it is backed off, and its failures are given back.
// A bead that has also failed on a host where the worker succeeds is no evidence against any other.
type HostFailures []HostFailure

// HostFailure is the beads that have failed in a row with one worker on one host.
type HostFailure struct {
	Worker  string    `json:"worker"`
	AgentID string    `json:"agentId"`
	Beads   []string  `json:"beads"`
	Cause   string    `json:"cause"` // of the last
	Since   time.Time `json:"since"`
	// Outage is true if the last could not use its provider. A success elsewhere may then only mean that the provider
	// is back, so it sets Retest: the host gets work again, and is faulty if it still cannot use the provider.
	Outage bool `json:"outage,omitempty"`
	Retest bool `json:"retest,omitempty"`
	// Backoffs is 0 until the host is found faulty.
	Backoffs int       `json:"backoffs,omitempty"`
	Until    time.Time `json:"until,omitzero"`
}

func (f HostFailure) suspect() bool { return len(f.Beads) >= suspectAfter }

// Faulty reports whether the worker has since succeeded elsewhere.
func (f HostFailure) Faulty() bool { return f.Backoffs > 0 }

// Describe says, of a faulty host, why it is backed off.
func (f HostFailure) Describe() string {
	return fmt.Sprintf("worker %s failed at %d different beads in a row on agent %s, and succeeds elsewhere, so it is backed off there. The last failure: %s",
		f.Worker, len(f.Beads), f.AgentID, f.Cause)
}

func (f *HostFailure) backOff(now time.Time) {
	f.Backoffs++
	f.Until = now.Add(duration.Backoff(firstHostBackoff, longestHostBackoff, f.Backoffs))
}

// Blame attributes the failures of some beads to a host.
type Blame struct {
	HostFailure
	First bool // the host was not known to be faulty
}

// After accounts for the ending of an attempt at a bead, which has failed on the given hosts. It changes nothing in h.
func (h HostFailures) After(worker, beadID string, failedOn []string, e *Ending, now time.Time) (HostFailures, []Blame) {
	isSound := func(agentID string) bool { return agentID != e.AgentID && h.index(worker, agentID) < 0 }
	switch {
	case e.Outcome == peer.Succeeded && len(h) > 0:
		return h.afterSuccess(worker, e.AgentID, now)
	case e.blamesWorker() && !slices.ContainsFunc(failedOn, isSound):
		return h.afterFailure(worker, beadID, e, now)
	}
	return h, nil
}

func (h HostFailures) index(worker, agentID string) int {
	return slices.IndexFunc(h, func(f HostFailure) bool { return f.Worker == worker && f.AgentID == agentID })
}

func (h HostFailures) afterSuccess(worker, agentID string, now time.Time) (_ HostFailures, blamed []Blame) {
	if i := h.index(worker, agentID); i >= 0 && !h[i].Faulty() { // On a faulty host that has been repaired, the beads were not to blame.
		h = h.withoutBeads(h[i].Beads...)
	}
	h = h.Without(func(f HostFailure) bool { return f.Worker == worker && f.AgentID == agentID })
	for i := range h {
		switch f := &h[i]; {
		case f.Worker != worker || !f.suspect() || f.Faulty():
		case f.Outage:
			f.Retest = true
		default:
			f.backOff(now)
			blamed = append(blamed, Blame{HostFailure: *f, First: true})
		}
	}
	return h, blamed
}

func (h HostFailures) afterFailure(worker, beadID string, e *Ending, now time.Time) (HostFailures, []Blame) {
	h = slices.Clone(h)
	i := h.index(worker, e.AgentID)
	if i < 0 {
		i = len(h)
		h = append(h, HostFailure{Worker: worker, AgentID: e.AgentID, Since: now})
	}
	f := &h[i]
	retest := f.Retest && f.suspect()
	if retest && !e.Outage() {
		*f = HostFailure{Worker: worker, AgentID: e.AgentID, Since: now}
	}
	f.Cause, f.Outage, f.Retest = e.Cause, e.Outage(), false
	if !slices.Contains(f.Beads, beadID) && len(f.Beads) < failedBeadsKept {
		f.Beads = append(slices.Clip(f.Beads), beadID)
	}
	if retest && e.Outage() {
		f.backOff(now)
		return h, []Blame{{HostFailure: *f, First: true}}
	}
	if !f.Faulty() {
		return h, nil
	}
	if !f.Until.After(now) { // Attempts that began together count once.
		f.backOff(now)
	}
	blame := Blame{HostFailure: *f}
	blame.Beads = []string{beadID}
	return h, []Blame{blame}
}

// Acquit takes a bead that has failed for good out of the evidence against hosts, if it failed on several.
func (h HostFailures) Acquit(t *bead.Tracked) HostFailures {
	if len(slices.Compact(slices.Clone(t.Hosts.Failed))) < 2 {
		return h
	}
	return h.withoutBeads(t.ID)
}

// withoutBeads also drops the hosts against which too little is left.
func (h HostFailures) withoutBeads(ids ...string) HostFailures {
	h = slices.Clone(h)
	for i := range h {
		h[i].Beads = slices.DeleteFunc(slices.Clone(h[i].Beads), func(id string) bool { return slices.Contains(ids, id) })
	}
	return h.Without(func(f HostFailure) bool { return len(f.Beads) == 0 || f.Faulty() && !f.suspect() })
}

// Without returns those that do not match.
func (h HostFailures) Without(match func(HostFailure) bool) HostFailures {
	return slices.DeleteFunc(slices.Clone(h), match)
}

// Avoid lists the hosts that get none of the worker's beads while another host could run them.
// Once a faulty host's back-off is over it is tried again, but not with a bead that failed there.
func (h HostFailures) Avoid(worker string, failedOn []string, now time.Time) (agents []string) {
	for _, f := range h {
		if f.Worker == worker && f.suspect() && !f.Retest && (!f.Faulty() || f.Until.After(now) || slices.Contains(failedOn, f.AgentID)) {
			agents = append(agents, f.AgentID)
		}
	}
	return agents
}

// Excuses returns a test of whether a bead has failed only on suspect hosts, while another
// host could run its worker. able lists the hosts that can run a worker now.
func (h HostFailures) Excuses(able func(worker string) []string) func(beadID string) bool {
	suspects := map[string][]string{} // by worker
	for _, f := range h {
		if f.suspect() {
			suspects[f.Worker] = append(suspects[f.Worker], f.AgentID)
		}
	}
	elsewhere := map[string]bool{} // by worker
	for worker, agents := range suspects {
		elsewhere[worker] = slices.ContainsFunc(able(worker), func(id string) bool { return !slices.Contains(agents, id) })
	}
	return func(beadID string) (excused bool) {
		for _, f := range h {
			if slices.Contains(f.Beads, beadID) {
				if !f.suspect() || !elsewhere[f.Worker] {
					return false
				}
				excused = true
			}
		}
		return excused
	}
}

// Refund gives a bead back the attempts that it spent on a faulty host, once, and says how many those were.
func Refund(t *bead.Tracked, agentID string) (attempts int) {
	if slices.Contains(t.Hosts.Refunded, agentID) {
		return 0
	}
	for _, failedOn := range t.Hosts.Failed {
		if failedOn == agentID {
			attempts++
		}
	}
	spent := t.Attempts
	if t.Status == bead.Closed {
		spent-- // The attempt that closed it stays.
	}
	attempts = min(attempts, spent)
	if attempts <= 0 {
		return 0
	}
	t.Attempts -= attempts
	t.Hosts.Refunded = append(slices.Clip(t.Hosts.Refunded), agentID)
	t.RetryAt = time.Time{}
	if t.Hold.Kind == bead.HoldFailed {
		t.Status, t.Hold = bead.Open, bead.Hold{}
	}
	return attempts
}

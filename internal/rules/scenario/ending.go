package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
)

// startupWatch is how long peers must have run before their run may complete and leave them running. A join is done as
// soon as its peers run, and a misconfigured peer exits just after that.
const startupWatch = 3 * time.Second

// Tally counts the peers of one join that have the same Outcome and Stopping.
type Tally struct {
	Phase   int
	Outcome peer.Outcome // "" for those that have not ended
	// Stopping means that they were told to stop, and that their agent acknowledged it.
	Stopping bool
	Peers    int
	First    peer.ID
}

// failed reports whether the peers ended without being asked to, and not with exit 0. A peer that was lost before its
// agent acknowledged the stop may have been dead for a long time, so it counts as failed.
func (t Tally) failed() bool {
	switch t.Outcome {
	case "", peer.Succeeded, peer.Stopped:
		return false
	case peer.Lost:
		return !t.Stopping
	default:
		return true
	}
}

// finish ends a run whose phases are done, unless it would leave peers that have only just started.
func (r *Run) finish(peers Peers, now time.Time) error {
	if now.Before(r.Progress.WatchUntil) {
		if live, err := peers.Live(); err != nil || live {
			return err
		}
	}
	r.State = Completed
	return r.FailIfPeersFailed(peers)
}

// FailIfPeersFailed fails a run whose phases are done if any of its peers has failed. It is called again when a peer
// that the run left running fails. It stops no peer, since the others may be doing useful work.
func (r *Run) FailIfPeersFailed(peers Peers) error {
	if r.State != Completed && !r.Progress.FailedByPeers {
		return nil
	}
	phase, failures, err := r.describeFailures(peers)
	if err != nil || failures == "" {
		return err
	}
	r.State = Failed
	r.Error = r.inPhase(phase, failures)
	r.Progress.FailedByPeers = true
	return nil
}

// describeFailures counts the failed peers by outcome, and returns the cause and the phase of the first. It ignores
// joins with onError: continue, and the text is empty if no other peer failed.
func (r *Run) describeFailures(peers Peers) (phase int, text string, err error) {
	tallies, err := peers.Tallies()
	if err != nil {
		return 0, "", err
	}
	var example Tally
	var all, failed int
	byOutcome := map[peer.Outcome]int{}
	for _, tally := range tallies {
		all += tally.Peers
		if !tally.failed() || r.Scenario.Phases[tally.Phase].OnError == Continue {
			continue
		}
		if failed == 0 || tally.First < example.First {
			example = tally
		}
		failed += tally.Peers
		byOutcome[tally.Outcome] += tally.Peers
	}
	if failed == 0 {
		return 0, "", nil
	}
	var counts []string
	for _, outcome := range slices.Sorted(maps.Keys(byOutcome)) {
		counts = append(counts, fmt.Sprintf("%d %s", byOutcome[outcome], outcome))
	}
	cause, err := peers.Cause(example.First)
	return example.Phase, fmt.Sprintf("%d of the run's %d peers ended badly (%s); %s", failed, all, strings.Join(counts, ", "), cause), err
}

package scenario

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/peer"
)

// startupWatch is how long peers must have run before their run completes and leaves them.
// A join is done once its peers run, and a peer that is set up wrongly exits just after that.
const startupWatch = 3 * time.Second

// Tally counts the peers of one join that stand alike.
type Tally struct {
	Phase   int
	Outcome peer.Outcome // "" for those that have not ended
	// Stopping means that they were told to stop, and their agent said that it had begun to.
	Stopping bool
	Peers    int
	First    peer.ID
}

// failed reports whether the peers ended unasked, and not with exit 0. A peer that was
// lost before its agent took up the stop may have been dead for a long time, so it counts.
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
	return r.Judge(peers)
}

// Judge fails a run whose phases are done if any of its peers has failed. It applies again
// when a peer fails that the run has left. It stops no peer: the others may be doing good work.
func (r *Run) Judge(peers Peers) error {
	if r.State != Completed && !r.Progress.FailedByPeers {
		return nil
	}
	phase, failures, err := r.failures(peers)
	if err != nil || failures == "" {
		return err
	}
	r.State, r.Error, r.Progress.FailedByPeers = Failed, r.inPhase(phase, failures), true
	return nil
}

// failures counts the failed peers by outcome, and gives the cause and the phase of one.
// The text is empty if there are none outside the joins that say to continue.
func (r *Run) failures(peers Peers) (phase int, text string, err error) {
	tallies, err := peers.Tallies()
	if err != nil {
		return 0, "", err
	}
	var example Tally
	all, failed, byOutcome := 0, 0, map[peer.Outcome]int{}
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

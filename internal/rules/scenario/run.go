package scenario

import (
	"time"

	"github.com/heddle-run/heddle/internal/rules/peer"
)

// State is where a run stands as a whole.
type State string

// The states. A run that is stopped, or fails before its phases are done, is Stopping until all its peers are removed.
const (
	Running   State = "running"
	Stopping  State = "stopping"
	Completed State = "completed"
	Failed    State = "failed"
	Canceled  State = "canceled"
)

// Ended reports whether the run is over. A Completed run may still become Failed: see FailIfPeersFailed.
func (s State) Ended() bool { return s != Running && s != Stopping }

// PhaseState is where one phase stands.
type PhaseState string

// The states of a phase.
const (
	Pending PhaseState = "pending"
	Active  PhaseState = "active"
	Done    PhaseState = "done"
	Aborted PhaseState = "aborted"
)

// Run is a scenario being carried out. Its scenario has a seed.
type Run struct {
	Scenario   Scenario
	Progress   Progress
	State      State
	Error      string // why it failed
	Generation int
}

// Progress is how far a run has come. It is stored in this form.
type Progress struct {
	Steps []Step `json:"steps,omitempty"` // one for each phase that has begun
	// NextJoin is the join that is offered the next slot, so that joins share scarce slots in round-robin order.
	NextJoin int `json:"nextJoin,omitempty"`
	// WantsSlot is what Run.WantsSlot said at the end of the last pass. Such a run takes part in every pass.
	WantsSlot bool `json:"hungry,omitempty"`
	// WatchUntil is the earliest that the run completes while any of its peers is live.
	WatchUntil time.Time `json:"watchUntil,omitzero"`
	// FailedByPeers means that every phase was done, and the run failed because peers did.
	FailedByPeers bool `json:"failedByPeers,omitempty"`
}

// Step is the progress of one phase.
type Step struct {
	State PhaseState `json:"state"`
	// StartedAt and EndedAt are zero in a run that was stored before they were kept.
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
	// Due is a wait's end, the deadline of a wait-ready or a wait-exit, or a join's next arrival.
	Due time.Time `json:"due,omitzero"`

	Queued   bool   `json:"queued,omitempty"`   // join: it waits to be admitted, and so do the phases after it
	Reserved int    `json:"reserved,omitempty"` // join: so far
	Starting int    `json:"starting,omitempty"` // join: peers still starting, counted only up to its parallelism
	Agent    string `json:"agent,omitempty"`    // join: the agent of the current repeat, under single-agent placement
	Missing  int    `json:"missing,omitempty"`  // wait-ready, wait-exit: peers yet to be ready, or to end
}

// end drops what only an active phase needs.
func (s *Step) end(state PhaseState, now time.Time) {
	*s = Step{State: state, StartedAt: s.StartedAt, EndedAt: now}
}

// Peers is how phases query and stop a run's peers. A run may have a million, so each query is narrow. Stops take
// effect only after Advance has returned.
type Peers interface {
	// Starting counts a join's peers that have neither run nor ended, up to a limit.
	Starting(phase, limit int) (int, error)
	// Readiness counts a group's peers of one generation.
	Readiness(group string, generation int) (Readiness, error)
	// Members lists a group's peers that have not ended.
	Members(group string) ([]Member, error)
	// Unended counts a group's peers that have not ended.
	Unended(group string) (int, error)
	// Lingering reports whether a peer that is not lost holds a slot. A reason narrows it to those stopped for that reason.
	Lingering(reason string) (bool, error)
	// KilledLingering is Lingering for the peers that were ordered killed.
	KilledLingering() (bool, error)
	// Holding reports whether any peer holds a slot.
	Holding() (bool, error)
	// Live reports whether any peer has neither ended nor been told to stop.
	Live() (bool, error)
	// Tallies counts all the peers. It is the only query that reads them all.
	Tallies() ([]Tally, error)
	// Cause names a peer and its agent, and says how it ended.
	Cause(id peer.ID) (string, error)

	Stop(id peer.ID, reason string)
	Kill(id peer.ID, reason string)
	StopAll(reason string) error
}

// Readiness is how a group's peers are doing.
type Readiness struct {
	Ready     int
	Dismissed int // were told to stop, and so are not expected
	Dead      int // ended in any other way
}

// Member is a peer in its group.
type Member struct {
	ID       peer.ID
	Index    int
	Stopping bool // It was told to stop.
	Exited   bool // It has no outcome only because its files or its log are still being stored.
}

// Start begins a run. The seed is for a scenario that has none.
func Start(s Scenario, seed int64) *Run {
	s.Seed = new(orElse(s.Seed, seed))
	return &Run{Scenario: s, State: Running, Generation: 1}
}

// Advance takes the run as far as its peers and the time allow.
func (r *Run) Advance(peers Peers, now time.Time) error {
	phases := r.Scenario.Phases
	for i := 0; i < len(phases) && r.State == Running; i++ {
		begins := i == len(r.Progress.Steps)
		if begins {
			if i > 0 && r.step(i-1).State == Active && !phases[i-1].background() {
				break
			}
			r.Progress.Steps = append(r.Progress.Steps, Step{State: Active, StartedAt: now})
			r.step(i).Queued = phases[i].Action == Join && !r.Scenario.joinedBefore(i) && r.need().whileWaiting > 0
		}
		if r.step(i).Queued {
			break
		}
		if r.step(i).State != Active {
			continue
		}
		done, err := r.advancePhase(i, begins, peers, now)
		if err != nil {
			return err
		}
		if done {
			r.step(i).end(Done, now)
		}
		if done && phases[i].Action == Join && phases[i].OnError != Continue {
			r.Progress.WatchUntil = now.Add(startupWatch)
		}
	}
	if r.State == Running && len(r.active()) == 0 {
		return r.finish(peers, now)
	}
	return r.settle(peers)
}

// settle ends a stopping run once the agents have confirmed that its peers are gone.
func (r *Run) settle(peers Peers) error {
	if r.State != Stopping {
		return nil
	}
	if holding, err := peers.Holding(); err != nil || holding {
		return err
	}
	r.State = Canceled
	if r.Error != "" {
		r.State = Failed
	}
	return nil
}

// Stop removes the run's peers, and cancels it unless it has ended or failed already.
// It reports whether there was anything to stop.
func (r *Run) Stop(peers Peers, now time.Time) (bool, error) {
	switch {
	case r.State == Running:
		r.State = Stopping
	case r.State == Completed || r.Progress.FailedByPeers:
		if holding, err := peers.Holding(); err != nil || !holding {
			return false, err
		}
	default:
		return false, nil
	}
	if err := r.newGeneration(peers, len(r.Progress.Steps), "its run was stopped", now); err != nil {
		return false, err
	}
	return true, r.settle(peers)
}

// CouldNotStart handles a join's peer that never ran. It fails the run, unless the join has onError: continue.
func (r *Run) CouldNotStart(peers Peers, phase int, cause string, now time.Time) error {
	if r.State != Running || r.step(phase).State != Active || r.Scenario.Phases[phase].OnError == Continue {
		return nil
	}
	return r.fail(peers, phase, cause, now)
}

func (r *Run) fail(peers Peers, phase int, cause string, now time.Time) error {
	r.State, r.Error = Stopping, r.inPhase(phase, cause)
	return r.newGeneration(peers, len(r.Progress.Steps), "its run failed", now)
}

func (r *Run) inPhase(phase int, text string) string {
	return r.Scenario.PhaseTitle(phase) + ": " + text
}

// newGeneration aborts the active phases before the given one, so that they reserve nothing more, and tells every
// existing peer to stop.
func (r *Run) newGeneration(peers Peers, before int, reason string, now time.Time) error {
	r.Generation++
	for _, i := range r.active() {
		if i < before {
			r.step(i).end(Aborted, now)
		}
	}
	return peers.StopAll(reason)
}

// Due is when the run must next be advanced, whatever its peers do; zero if never.
func (r *Run) Due(now time.Time) (due time.Time) {
	if r.State == Running && len(r.active()) == 0 && r.Progress.WatchUntil.After(now) {
		return r.Progress.WatchUntil
	}
	for _, step := range r.Progress.Steps {
		if step.Due.After(now) && (due.IsZero() || step.Due.Before(due)) {
			due = step.Due
		}
	}
	return due
}

// PhaseState says where a phase stands. One that a stopped run never reached stays Pending.
func (r *Run) PhaseState(i int) PhaseState {
	if i >= len(r.Progress.Steps) {
		return Pending
	}
	return r.step(i).State
}

// PhaseTimes says when a phase began and ended. Each is zero until then.
func (r *Run) PhaseTimes(i int) (started, ended time.Time) {
	if i >= len(r.Progress.Steps) {
		return time.Time{}, time.Time{}
	}
	return r.step(i).StartedAt, r.step(i).EndedAt
}

func (r *Run) step(i int) *Step { return &r.Progress.Steps[i] }

func (r *Run) active() (phases []int) {
	for i, step := range r.Progress.Steps {
		if step.State == Active {
			phases = append(phases, i)
		}
	}
	return phases
}

package agentd

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/gpu"
)

// desiredState is what the controller last asked the agent to do with a peer.
type desiredState int

const (
	desiredUnknown desiredState = iota // no sync has succeeded yet
	desiredRun
	desiredStop
	desiredUnlisted // the last successful sync did not list the peer
)

func (d desiredState) shouldEnd() bool { return d == desiredStop || d == desiredUnlisted }

// facts is the snapshot of a peer from which its next step is chosen.
type facts struct {
	desired desiredState
	hasSpec bool
	record  journal.Record
	// status is fresh whenever the record has a start and no end.
	status     host.Status
	silence    time.Duration // for how long it has been seen to print nothing
	terminated bool          // the stop signal has been sent, or the grace ran out before it could be
	removed    bool
	unreported bool // see peer.hasUnreportedUsage
	now        time.Time
}

type step int

const (
	stepWait      step = iota
	stepLaunch         // create and start it
	stepEnd            // record its end: see classifyEnd
	stepTerminate      // its stop signal
	stepKill           // SIGKILL
	stepCollect        // commit what it left in its checkout
	stepDeliver        // push that commit, and tell the controller of it
	stepStore          // store what it left in its output folder
	stepRemove
	stepForget // delete its record
)

const (
	// startConfirmTimeout is how long to wait for a start that an earlier agentd may have sent to take effect.
	startConfirmTimeout = 10 * time.Second
	// maxInspectInterval is the longest time between inspections of a peer, in case the watch misses its exit.
	maxInspectInterval = 30 * time.Second
)

// initialRecord returns the first record of a peer that is not in the journal. If the controller has seen the peer get
// past reserved, its record was lost, and its slot is not freed until every runtime has been searched.
func initialRecord(assigned client.AssignedPeer) journal.Record {
	if assigned.State == client.PeerStateReserved {
		return journal.Record{Nonce: assigned.Nonce}
	}
	return journal.Record{Nonce: assigned.Nonce, Runtime: journal.AnyRuntime}
}

// nextStep chooses what to do next with a peer.
func nextStep(f facts) step {
	switch record := f.record; {
	case f.removed && f.desired == desiredUnlisted && !f.unreported:
		return stepForget
	case f.removed:
		return stepWait
	case mustCollect(record):
		return stepCollect
	case record.Work != nil:
		return stepDeliver
	case mustStore(record):
		return stepStore
	case record.End != nil:
		return stepRemove
	case record.StartedAt.IsZero():
		return nextBeforeStart(f)
	case f.status.Phase == host.Running:
		return nextWhileRunning(f)
	case f.status.Phase == host.Created && !f.desired.shouldEnd() && f.now.Before(record.StartedAt.Add(startConfirmTimeout)):
		return stepWait
	default:
		return stepEnd
	}
}

// mustCollect reports whether a peer has ended, and may have left work in its checkout that is not yet saved.
func mustCollect(record journal.Record) bool {
	return endedAfterStart(record) && record.Checkout != nil && record.Checkout.Tree.SaveRef != ""
}

// mustStore reports whether a peer has ended, and may have left files in its output folder that are not yet stored.
func mustStore(record journal.Record) bool { return endedAfterStart(record) && record.Output != nil }

func endedAfterStart(record journal.Record) bool {
	return record.End != nil && !record.StartedAt.IsZero() && record.End.Fault != client.FaultStart
}

func nextBeforeStart(f facts) step {
	switch {
	case f.desired == desiredUnknown:
		return stepWait
	case f.desired == desiredRun && f.hasSpec:
		return stepLaunch
	default:
		return stepEnd
	}
}

func nextWhileRunning(f facts) step {
	switch stopped := !f.record.StoppedAt.IsZero(); {
	case !stopped && !f.desired.shouldEnd() && !f.overdue() && !f.idle() && !f.status.TaskCutShort:
		return stepWait
	case !stopped || !f.terminated:
		return stepTerminate
	case f.now.Before(f.record.StoppedAt.Add(f.record.Grace)):
		return stepWait
	default:
		return stepKill
	}
}

func (f facts) overdue() bool {
	return f.record.Timeout > 0 && !f.now.Before(f.record.StartedAt.Add(f.record.Timeout))
}

func (f facts) idle() bool { return f.record.IdleTimeout > 0 && f.silence >= f.record.IdleTimeout }

// endedBeforeStop reports whether an ended peer ran, and ended without the agent signalling it for a controller's stop.
func (f facts) endedBeforeStop() bool {
	ran := !f.record.StartedAt.IsZero() && f.status.Phase != host.Created
	return ran && (f.record.StoppedAt.IsZero() || f.record.TimedOut)
}

// maxWait returns how long stepWait may last if nothing wakes the reconciler.
func maxWait(f facts) time.Duration {
	wait := maxInspectInterval
	switch record := f.record; {
	case f.removed || record.StartedAt.IsZero():
		return wait
	case f.status.Phase == host.Created:
		return 100 * time.Millisecond
	case !record.StoppedAt.IsZero():
		wait = min(wait, record.StoppedAt.Add(record.Grace).Sub(f.now))
	case record.Timeout > 0:
		wait = min(wait, record.StartedAt.Add(record.Timeout).Sub(f.now))
	}
	if f.record.IdleTimeout > 0 {
		wait = min(wait, idleCheckEvery(f.record.IdleTimeout))
	}
	switch f.status.Health {
	case "":
		return wait
	case "starting":
		return min(wait, 250*time.Millisecond)
	default:
		return min(wait, 2*time.Second)
	}
}

// classifyEnd works out how a peer ended, once nextStep has chosen stepEnd.
func classifyEnd(f facts) journal.End {
	record, status := f.record, f.status
	var end journal.End
	if status.Phase == host.Exited {
		end.ExitCode = &status.ExitCode
	}
	switch started := !record.StartedAt.IsZero(); {
	case f.desired.shouldEnd() && (!started || status.Phase == host.Created):
	case !started:
		end.Fault, end.Error = client.FaultLost, "it is said to have started, but the agent has no record of that"
	case status.Phase == host.Created:
		end.Fault, end.Error = client.FaultHost, "its start was interrupted and did not take effect"
	case status.TaskCutShort:
		end.Fault, end.Error = client.FaultHost, "the sending of its task was interrupted, so it may have read only a part"
	case record.Idle:
		end.Fault, end.Error = client.FaultTimeout, fmt.Sprintf("it printed nothing for its idleTimeout of %s", record.IdleTimeout)
	case record.TimedOut:
		end.Fault, end.Error = client.FaultTimeout, fmt.Sprintf("it ran for longer than its time-out of %s", record.Timeout)
	case status.Phase == host.Missing:
		end.Fault, end.Error = client.FaultLost, "it was started and cannot be found: something else removed it, or its host restarted"
	case status.ExitCode == 0 && status.Suspect != "":
		return journal.End{Fault: client.FaultLost, Error: "its exit 0 cannot be trusted: " + status.Suspect}
	case status.ExitCode == 0 && !record.StoppedAt.IsZero():
		// The controller records this peer as stopped. The fault matters only if its database was restored to a point
		// before it asked for the stop.
		end.Fault = client.FaultLost
	case status.ExitCode != 0 && status.OutOfMemory:
		end.Error = "it ran out of memory"
	}
	if status.StorageError != "" {
		end.Error = strings.TrimPrefix(end.Error+"; "+status.StorageError, "; ")
	}
	return end
}

// giveUp returns the end to record for a peer whose steps keep failing. may is false if the peer should still be
// running, or already has an end.
func giveUp(f facts, cause string) (end journal.End, may bool) {
	stopped := !f.record.StoppedAt.IsZero()
	switch {
	case f.record.End != nil:
		return end, false
	case f.status.Phase == host.Exited:
		f.status.Suspect, f.status.StorageError = cause, cause
		return classifyEnd(f), true
	case f.record.TimedOut || (!stopped && !f.desired.shouldEnd() && f.overdue()):
		f.record.TimedOut, f.status = true, host.Status{StorageError: cause}
		return classifyEnd(f), true
	default:
		return journal.End{Fault: client.FaultLost, Error: cause}, stopped || f.desired.shouldEnd()
	}
}

// admission is a peer's state in admission control.
type admission struct {
	holdsSlot bool // its creation has begun, and it is not yet removed
	queued    bool // it is waiting for a turn to launch
	launching bool // it has a turn to launch

	gpus        []string // the devices that it wants, and has while it holds a slot
	unknownGPUs bool     // the agent has no record of it, so it may have any
}

// awaitsGPUs reports whether another peer may hold a device that the one at index i wants. The controller gives a device
// to a second peer only if it has lost track of the first, as after a restore. That one is then being removed.
func awaitsGPUs(peers []admission, i int, admitted []int) bool {
	if len(peers[i].gpus) == 0 {
		return false
	}
	for j, other := range peers {
		holds := other.holdsSlot || slices.Contains(admitted, j)
		if j != i && holds && (other.unknownGPUs || gpu.Overlap(other.gpus, peers[i].gpus)) {
			return true
		}
	}
	return false
}

// admit returns the indexes of the queued peers that may launch now, first come first served. At most parallelism peers
// launch at a time, and the number that hold a slot never rises above limit. No two of those have the same GPU.
func admit(peers []admission, limit, parallelism int) []int {
	freeSlots, freeTurns := limit, parallelism
	for _, p := range peers {
		if p.holdsSlot {
			freeSlots--
		}
		if p.launching {
			freeTurns--
		}
	}
	var admitted []int
	for i, p := range peers {
		if len(admitted) >= freeTurns {
			break
		}
		if !p.queued || (!p.holdsSlot && freeSlots <= 0) || awaitsGPUs(peers, i, admitted) {
			continue
		}
		if !p.holdsSlot {
			freeSlots--
		}
		admitted = append(admitted, i)
	}
	return admitted
}

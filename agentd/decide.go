package agentd

import (
	"fmt"
	"strings"
	"time"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
)

// want is the controller's last word on a peer.
type want int

const (
	wantUnknown want = iota // no sync has succeeded yet
	wantRun
	wantStop
	wantUnlisted // a sync that succeeded left it out
)

func (w want) ends() bool { return w == wantStop || w == wantUnlisted }

// facts are all that the choice of a peer's next step rests on.
type facts struct {
	want    want
	hasSpec bool
	record  journal.Record
	// status is fresh whenever the record has a start and no end.
	status     host.Status
	terminated bool // this process has sent it SIGTERM, or there is no grace left to do so in
	removed    bool
	now        time.Time
}

type step int

const (
	stepWait      step = iota
	stepLaunch         // create and start it
	stepEnd            // record its end: see conclude
	stepTerminate      // SIGTERM
	stepKill           // SIGKILL
	stepRemove
	stepForget // delete its record
)

const (
	// startSettles is how long a start that an earlier agentd may have sent is given to show.
	startSettles = 10 * time.Second
	// lookEvery is the longest time between looks at a peer, in case a hint of its exit is lost.
	lookEvery = 30 * time.Second
)

// unrecorded is the first record of a peer that the journal does not have. If the controller has heard of
// any progress, the record was lost: its slot is then not freed before every runtime has been searched.
func unrecorded(assigned client.AssignedPeer) journal.Record {
	if assigned.State == client.PeerStateReserved {
		return journal.Record{Nonce: assigned.Nonce}
	}
	return journal.Record{Nonce: assigned.Nonce, Runtime: journal.AnyRuntime}
}

// next chooses a peer's step.
func next(f facts) step {
	switch record := f.record; {
	case f.removed && f.want == wantUnlisted:
		return stepForget
	case f.removed:
		return stepWait
	case record.End != nil:
		return stepRemove
	case record.StartedAt.IsZero():
		return nextBeforeStart(f)
	case f.status.Phase == host.Running:
		return nextWhileRunning(f)
	case f.status.Phase == host.Created && !f.want.ends() && f.now.Before(record.StartedAt.Add(startSettles)):
		return stepWait
	default:
		return stepEnd
	}
}

func nextBeforeStart(f facts) step {
	switch {
	case f.want == wantUnknown:
		return stepWait
	case f.want == wantRun && f.hasSpec:
		return stepLaunch
	default:
		return stepEnd
	}
}

func nextWhileRunning(f facts) step {
	switch stopped := !f.record.StoppedAt.IsZero(); {
	case !stopped && !f.want.ends() && !f.overdue():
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

// endedBeforeStop reports, of a peer that has ended, whether it ran and the agent did not signal it for a stop.
func (f facts) endedBeforeStop() bool {
	ran := !f.record.StartedAt.IsZero() && f.status.Phase != host.Created
	return ran && (f.record.StoppedAt.IsZero() || f.record.TimedOut)
}

// patience is how long stepWait may last, unless something happens.
func patience(f facts) time.Duration {
	wait := lookEvery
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
	switch f.status.Health {
	case "":
		return wait
	case "starting":
		return min(wait, 250*time.Millisecond)
	default:
		return min(wait, 2*time.Second)
	}
}

// conclude says how a peer ended, once next has chosen stepEnd.
func conclude(f facts) journal.End {
	record, status := f.record, f.status
	var end journal.End
	if status.Phase == host.Exited {
		end.ExitCode = &status.ExitCode
	}
	switch started := !record.StartedAt.IsZero(); {
	case f.want.ends() && (!started || status.Phase == host.Created):
	case !started:
		end.Fault, end.Error = client.FaultLost, "it is said to have started, but the agent has no record of that"
	case status.Phase == host.Created:
		end.Fault, end.Error = client.FaultHost, "its start was interrupted and did not take effect"
	case record.TimedOut:
		end.Fault, end.Error = client.FaultTimeout, fmt.Sprintf("it ran for longer than its time-out of %s", record.Timeout)
	case status.Phase == host.Missing:
		end.Fault, end.Error = client.FaultLost, "it was started and cannot be found: something else removed it, or its host restarted"
	case status.ExitCode == 0 && status.Suspect != "":
		return journal.End{Fault: client.FaultLost, Error: "its exit 0 cannot be trusted: " + status.Suspect}
	case status.ExitCode == 0 && !record.StoppedAt.IsZero():
		// The controller calls it stopped, unless its database has been set back to before it asked for that.
		end.Fault = client.FaultLost
	case status.ExitCode != 0 && status.OutOfMemory:
		end.Error = "it ran out of memory"
	}
	if status.Trouble != "" {
		end.Error = strings.TrimPrefix(end.Error+"; "+status.Trouble, "; ")
	}
	return end
}

// giveUp says how a peer ends whose steps keep failing. One that should still be running is not given up.
func giveUp(f facts, cause string) (end journal.End, may bool) {
	stopped := !f.record.StoppedAt.IsZero()
	switch {
	case f.record.End != nil:
		return end, false
	case f.status.Phase == host.Exited:
		f.status.Suspect, f.status.Trouble = cause, cause
		return conclude(f), true
	case f.record.TimedOut || (!stopped && !f.want.ends() && f.overdue()):
		f.record.TimedOut, f.status = true, host.Status{Trouble: cause}
		return conclude(f), true
	default:
		return journal.End{Fault: client.FaultLost, Error: cause}, stopped || f.want.ends()
	}
}

// claim is a peer's part in admission.
type claim struct {
	holds     bool // its creation was begun, and it is not yet removed
	queued    bool // it waits for a turn at creating
	launching bool // it has that turn
}

// admit returns the indexes of the queued peers that get a turn now, first come first served.
// At most parallelism have one at a time, and none takes the peers held above the limit.
func admit(claims []claim, limit, parallelism int) []int {
	room, turns := limit, parallelism
	for _, c := range claims {
		if c.holds {
			room--
		}
		if c.launching {
			turns--
		}
	}
	var admitted []int
	for i, c := range claims {
		if len(admitted) >= turns {
			break
		}
		if !c.queued || (!c.holds && room <= 0) {
			continue
		}
		if !c.holds {
			room--
		}
		admitted = append(admitted, i)
	}
	return admitted
}

package view

import (
	"strconv"

	"github.com/heddle-run/heddle/client"
)

// tone is a colour with an icon of its own, so that nothing is told by colour alone. It names both in the markup.
type tone string

const (
	idle    tone = "idle"
	ready   tone = "ready"
	running tone = "running"
	done    tone = "done"
	failed  tone = "failed"
	halted  tone = "halted"
	warning tone = "warning"
)

func (t tone) class() string { return "tone-" + string(t) }

// status is a state in a word and a colour.
type status struct {
	tone tone
	text string
}

func stageTone(s client.Stage) tone {
	if s == client.StageBlocked {
		return idle
	}
	return tone(s)
}

func cardStatus(c client.Card) status {
	s := status{stageTone(c.Stage), plain(c.Stage)}
	switch {
	case c.Stage == client.StageDone:
	case c.Hold != nil:
		s = needStatus(c.Hold.Kind)
	case c.ChangeState != "":
		s = changeStatus(c.ChangeState)
	case c.Phase == "awaiting" && c.AgentID != "":
		s.text = "Validating"
	case c.Phase == "awaiting":
		s = status{warning, "Awaiting verdict"}
	case c.Phase != "":
		s.text = plain(c.Phase)
	case c.Stage == client.StageRunning && c.AgentID == "":
		s.text = "In progress"
	case c.Stage == client.StageBlocked && c.Status != "open":
		s.text = plain(c.Status)
	case c.Stage == client.StageBlocked && (c.Type == "epic" || c.IsMatrix):
		s.text = "Open"
	}
	return s
}

func epicStatus(e client.Epic) status {
	return status{map[client.EpicState]tone{
		client.EpicStateWorking: idle, client.EpicStateComplete: ready, client.EpicStateAwaitingVerdict: warning, client.EpicStateValidating: running,
		client.EpicStatePassed: done, client.EpicStateParked: failed, client.EpicStateDegraded: failed, client.EpicStateClosed: done,
	}[e.State], plain(e.State)}
}

func dispatchStatus(p client.Project) status {
	switch {
	case p.Pause != nil:
		return status{warning, "Paused"}
	case p.Dispatch.Enabled || p.Lease != nil:
		return status{running, "Dispatching"}
	default:
		return status{halted, "Dispatch off"}
	}
}

func agentStatus(a client.Agent) status {
	switch {
	case a.State == client.AgentStateOffline:
		return status{failed, "Offline"}
	case !a.Enabled && !a.DrainAt.IsZero() && a.Occupied > 0:
		return status{warning, "Draining"}
	case !a.Enabled:
		return status{halted, "Disabled"}
	case a.Trouble != "":
		return status{warning, "In trouble"}
	default:
		return status{done, "Online"}
	}
}

func outcomeTone(o client.Outcome) tone {
	switch o {
	case client.OutcomeSucceeded:
		return done
	case client.OutcomeStopped, client.OutcomePostponed:
		return halted
	default:
		return failed
	}
}

func peerStatus(p client.Peer) status {
	switch {
	case p.Outcome == client.OutcomeFailed && p.ExitCode != nil && p.StopReason == "": // After a stop, its files may be the cause.
		return status{failed, "Exit " + strconv.Itoa(*p.ExitCode)}
	case p.Outcome == client.OutcomeStopped && p.Kill:
		return status{warning, "Killed"}
	case p.Outcome != "":
		return status{outcomeTone(p.Outcome), plain(p.Outcome)}
	case p.Desired == client.DesiredStop && p.State != client.PeerStateExited:
		return status{warning, "Stopping"}
	case p.State == client.PeerStateRunning:
		return status{running, "Running"}
	default:
		return status{ready, plain(p.State)}
	}
}

func runStatus(r client.Run) status {
	return status{map[client.RunState]tone{
		client.RunStateRunning: running, client.RunStateStopping: warning, client.RunStateCompleted: done, client.RunStateFailed: failed, client.RunStateCanceled: halted,
	}[r.State], plain(r.State)}
}

func phaseStatus(p client.PhaseProgress) status {
	return status{map[client.PhaseProgressState]tone{
		client.PhaseProgressStatePending: idle, client.PhaseProgressStateActive: running, client.PhaseProgressStateDone: done, client.PhaseProgressStateAborted: halted,
	}[p.State], plain(p.State)}
}

package agentd

import (
	"context"
	"slices"
	"time"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
)

// peer is what the sync loop and a peer's reconciler share, under the session's mutex. Each field has one writer.
type peer struct {
	identity host.Peer
	wake     notifier // notified when desired or knownNonce changes, or an unlisted peer has been reported
	admitted notifier // notified when the peer is admitted to launch
	// launchCtx is cancelled when the peer should end, which interrupts the steps of its launch that can be cancelled.
	launchCtx    context.Context
	cancelLaunch context.CancelFunc
	admission    admission
	// recordLost means that its folder was found without a record that can be read.
	recordLost bool

	// Written by the sync loop.
	desired desiredState
	// kill means that it gets no stop signal, and no more of its grace.
	kill bool
	// knownNonce is the nonce in the peer's record, or else the first nonce that the controller sent for it.
	knownNonce string
	spec       *client.PeerSpec
	acked      observed // the last observation that the controller acknowledged
	logSent    int64
	endDelay   time.Duration // spent in syncs since its end
	resendAt   time.Time

	// Written by the reconciler.
	seen    observed
	endedAt time.Time
}

func (p *peer) id() string { return p.identity.ID }

// observed is the state of a peer that the agent reports to the controller.
type observed struct {
	// progress is the last state that it reached before its end. It is exited only while the report of that end is delayed.
	progress        client.PeerState
	address, health string
	imageID         string
	// ran is its end's, while the report of that end is delayed.
	ran time.Duration
	// end is set once removal has been tried.
	end     *journal.End
	removed bool
	// removalError is set once its removal has kept failing.
	removalError string
}

var stateOrder = []client.PeerState{
	client.PeerStateReserved, client.PeerStateStarting, client.PeerStateRunning,
	client.PeerStateStopping, client.PeerStateExited, client.PeerStateRemoved,
}

func stateBefore(a, b client.PeerState) bool {
	return slices.Index(stateOrder, a) < slices.Index(stateOrder, b)
}

func (o *observed) advance(state client.PeerState) {
	if stateBefore(o.progress, state) {
		o.progress = state
	}
}

// exit notes that the peer has exited, ahead of the report of how it ended.
func (o *observed) exit(end *journal.End) {
	o.advance(client.PeerStateExited)
	o.ran = end.Ran
}

// state is empty until something has been seen.
func (o observed) state() client.PeerState {
	switch {
	case o.removed:
		return client.PeerStateRemoved
	case o.end != nil:
		return client.PeerStateExited
	default:
		return o.progress
	}
}

// ranMs is how long it ran. It is rounded up, since 0 means unknown.
func (o observed) ranMs() int64 {
	ran := o.ran
	if o.end != nil {
		ran = o.end.Ran
	}
	return (ran + time.Millisecond - 1).Milliseconds()
}

// hasUnreportedUsage reports whether the peer has an end that may include a cost, and that the controller has not
// acknowledged. Such an end is reported even for an unlisted peer, provided that a nonce identifies it.
func (p *peer) hasUnreportedUsage() bool {
	end := p.seen.end
	return end != nil && p.acked.end == nil && p.identity.Nonce != "" && (end.Result.Coder != nil || len(end.Result.Content) > 0)
}

// resendAfter is the delay before resending a report that the controller acknowledged but did not apply.
const resendAfter = time.Second

// isDifferentPeer reports whether an assignment with this peer's id is for another peer. The controller reuses ids
// after its database is restored to an earlier point.
func (p *peer) isDifferentPeer(assigned client.AssignedPeer) bool {
	if p.knownNonce != "" {
		return assigned.Nonce != "" && assigned.Nonce != p.knownNonce
	}
	// With no nonce to compare, the evidence is that the controller lists as reserved a peer that is known to have
	// begun.
	ackedWithoutNonce := p.acked.state() != "" && assigned.Nonce != ""
	return assigned.State == client.PeerStateReserved && (p.recordLost || ackedWithoutNonce)
}

// assign applies the peer's entry in an assignment, and reports whether that changed its desired state.
func (p *peer) assign(assigned client.AssignedPeer) bool {
	if p.knownNonce == "" && assigned.Nonce != "" {
		p.knownNonce = assigned.Nonce
		p.wake.notify()
	}
	if stateBefore(assigned.State, p.acked.state()) {
		p.acked = observed{}
		p.resendAt = time.Now().Add(resendAfter)
	}
	p.spec = assigned.Spec
	if assigned.Desired == client.DesiredStop {
		newKill := assigned.Kill && !p.kill
		if newKill {
			p.kill = true
			p.wake.notify()
		}
		return p.setDesired(desiredStop) || newKill
	}
	return p.setDesired(desiredRun)
}

func (p *peer) setDesired(desired desiredState) bool {
	if desired == p.desired || (p.desired.shouldEnd() && !desired.shouldEnd()) {
		return false
	}
	p.desired = desired
	if desired.shouldEnd() {
		p.cancelLaunch()
	}
	p.wake.notify()
	return true
}

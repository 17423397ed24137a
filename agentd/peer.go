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
	host.Peer
	wake bell // its want has changed
	turn bell // it has been admitted
	// wanted ends when the peer is to end, and with it any step of its launch that can be cancelled.
	wanted context.Context
	unwant context.CancelFunc
	claim  claim

	// Written by the sync loop.
	want     want
	spec     *client.PeerSpec
	told     observed // the last that the controller acknowledged
	logSent  int64
	resendAt time.Time

	// Written by the reconciler.
	seen    observed
	endedAt time.Time
}

// observed is what the agent has to say of a peer.
type observed struct {
	// progress is the last state reached, short of its end.
	progress        client.PeerState
	address, health string
	// end is set once removal has been tried.
	end     *journal.End
	removed bool
}

var stateOrder = []client.PeerState{
	client.PeerStateReserved, client.PeerStateStarting, client.PeerStateRunning,
	client.PeerStateStopping, client.PeerStateExited, client.PeerStateRemoved,
}

func before(a, b client.PeerState) bool {
	return slices.Index(stateOrder, a) < slices.Index(stateOrder, b)
}

func (o *observed) advance(state client.PeerState) {
	if before(o.progress, state) {
		o.progress = state
	}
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

// resendAfter paces a report that the controller acknowledged and yet did not apply.
const resendAfter = time.Second

// assign takes in the peer's entry of an assignment, and reports whether that changed its want.
func (p *peer) assign(assigned client.AssignedPeer) bool {
	if before(assigned.State, p.told.state()) {
		p.told, p.resendAt = observed{}, time.Now().Add(resendAfter)
	}
	p.spec = assigned.Spec
	if assigned.Desired == client.DesiredStop {
		return p.setWant(wantStop)
	}
	return p.setWant(wantRun)
}

func (p *peer) setWant(w want) bool {
	if w == p.want || (p.want.ends() && !w.ends()) {
		return false
	}
	if p.want = w; w.ends() {
		p.unwant()
	}
	p.wake.ring()
	return true
}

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
	wake bell // its want or its nonce has changed
	turn bell // it has been admitted
	// wanted ends when the peer is to end, and with it any step of its launch that can be cancelled.
	wanted context.Context
	unwant context.CancelFunc
	claim  claim
	// recordLost means that its folder was found without a record that can be read.
	recordLost bool

	// Written by the sync loop.
	want want
	// knownNonce is the one in its record, or else the first that it was assigned with.
	knownNonce string
	spec       *client.PeerSpec
	told       observed // the last that the controller acknowledged
	logSent    int64
	resendAt   time.Time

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
	// removalError is set once its removal has kept failing.
	removalError string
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

// isNot reports whether an entry with the peer's id is of another peer. Ids are given again after the database is set back.
func (p *peer) isNot(assigned client.AssignedPeer) bool {
	if p.knownNonce != "" {
		return assigned.Nonce != "" && assigned.Nonce != p.knownNonce
	}
	// With no nonce to compare, the sign is that the controller calls new what is known to have begun.
	toldWithoutNonce := p.told.state() != "" && assigned.Nonce != ""
	return assigned.State == client.PeerStateReserved && (p.recordLost || toldWithoutNonce)
}

// assign takes in the peer's entry of an assignment, and reports whether that changed its want.
func (p *peer) assign(assigned client.AssignedPeer) bool {
	if p.knownNonce == "" && assigned.Nonce != "" {
		p.knownNonce = assigned.Nonce
		p.wake.ring()
	}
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

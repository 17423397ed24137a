package localstack

import (
	"context"
	"fmt"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/attempt"
)

// FindLeaving returns the first of the given peers that holds a slot and is worth waiting for.
// If there is none, unremovable lists those that keep their slots because their removal keeps failing.
func FindLeaving(ctx context.Context, api *client.Client, peers client.ListPeersParams) (leaving *client.Peer, unremovable []client.Peer, _ error) {
	peers.Holding = new(true)
	for peer, err := range api.Peers(ctx, peers) {
		if err != nil {
			return nil, nil, err
		}
		if attempt.Kind(peer.Kind).Rules().OnRequest && peer.Desired == client.DesiredRun { // A planner outlasts a run.
			continue
		}
		if peer.RemovalError == "" {
			return &peer, nil, nil
		}
		unremovable = append(unremovable, peer)
	}
	return nil, unremovable, nil
}

// DescribeUnremovable gives the cause for the first of the peers, and counts the rest.
func DescribeUnremovable(peers []client.Peer) string {
	first, more := peers[0], ""
	if len(peers) > 1 {
		more = fmt.Sprintf(" (and %d more)", len(peers)-1)
	}
	return fmt.Sprintf("agent %s cannot remove peer %s%s: %s", first.AgentID, first.ID, more, first.RemovalError)
}

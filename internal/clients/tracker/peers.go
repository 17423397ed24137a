package tracker

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/landing"
)

// JudgesChange reports whether a peer of this kind judges an attempt's change, and so is no attempt itself.
func JudgesChange(kind string) bool {
	return attempt.Kind(kind).Rules().Judges
}

// LastRun returns a change's latest review or gate, or nil. A gate on the branch without the change is not one.
func LastRun(c client.Change, kind landing.CheckKind) *client.ChangeRun {
	for _, run := range slices.Backward(c.Runs) {
		if run.Kind == string(kind) {
			return &run
		}
	}
	return nil
}

// PeerQuery says which of a bead's peers is meant.
type PeerQuery struct {
	// Attempt counts from 1, and 0 stands for the last.
	Attempt int
	// Judge is the kind of check on the attempt's change, or "" for the attempt itself.
	Judge landing.CheckKind
}

func (q PeerQuery) matches(attempt int) bool { return q.Attempt == 0 || attempt == q.Attempt }

// FindPeer returns the id of the bead's last peer that is as wanted.
func (p Project) FindPeer(ctx context.Context, bead string, want PeerQuery) (string, error) {
	find := p.lastAttempt
	if want.Judge != "" {
		find = p.lastJudge
	}
	id, err := find(ctx, bead, want)
	if id != "" || err != nil {
		return id, err
	}
	reply, err := p.API.GetBeadWithResponse(ctx, p.Name, bead)
	if err != nil {
		return "", err
	}
	switch {
	case reply.JSON200.IsMatrix:
		return "", fmt.Errorf("%s is a matrix, whose combinations run in its place; `heddle results %[1]s` lists them", bead)
	case want.Attempt > 0 && want.Judge != "":
		return "", fmt.Errorf("attempt %d at %s has had no %s; `heddle changes %[2]s` lists its changes", want.Attempt, bead, want.Judge)
	case want.Attempt > 0:
		return "", fmt.Errorf("%s has had no attempt %d; `heddle peers --all --bead %[1]s` lists its attempts", bead, want.Attempt)
	}
	return "", fmt.Errorf("%s has had no %s yet; `heddle why %[1]s` says why", bead, cmp.Or(want.Judge, "attempt"))
}

func (p Project) lastAttempt(ctx context.Context, bead string, want PeerQuery) (id string, _ error) {
	for peer, err := range p.API.Peers(ctx, client.ListPeersParams{Project: &p.Name, Bead: &bead, Limit: new(client.MaxLimit)}) {
		if err != nil {
			return "", err
		}
		if want.matches(peer.Attempt) && !JudgesChange(peer.Kind) {
			id = peer.ID
		}
	}
	return id, nil
}

// lastJudge reads the changes, since the peers do not tell a change's gate from the one on the branch without it.
func (p Project) lastJudge(ctx context.Context, bead string, want PeerQuery) (string, error) {
	for change, err := range p.API.Changes(ctx, p.Name, client.ListChangesParams{Bead: &bead, NewestFirst: new(true)}) {
		if err != nil {
			return "", err
		}
		if run := LastRun(change, want.Judge); run != nil && want.matches(change.Attempt) {
			return run.PeerID, nil
		}
	}
	return "", nil
}

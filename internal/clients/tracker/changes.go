package tracker

import (
	"cmp"
	"context"
	"fmt"

	"github.com/heddle-run/heddle/client"
)

// Change returns the change with the id.
func (p Project) Change(ctx context.Context, id string) (*client.Change, error) {
	if err := CheckPathSegment("change id", id); err != nil {
		return nil, err
	}
	reply, err := p.API.GetChangeWithResponse(ctx, p.Name, id)
	if err != nil {
		return nil, err
	}
	return reply.JSON200, nil
}

// LatestChange returns nil for a bead that has none.
func (p Project) LatestChange(ctx context.Context, bead string) (*client.Change, error) {
	reply, err := p.API.ListChangesWithResponse(ctx, p.Name, &client.ListChangesParams{Bead: &bead, NewestFirst: new(true), Limit: new(1)})
	if err != nil || len(reply.JSON200.Items) == 0 {
		return nil, err
	}
	return &reply.JSON200.Items[0], nil
}

// ChangeOf returns a bead's change with the id, or its latest for an empty id. It refuses a change that is another bead's.
func (p Project) ChangeOf(ctx context.Context, bead, id string) (*client.Change, error) {
	if id == "" {
		latest, err := p.LatestChange(ctx, bead)
		if err == nil && latest == nil {
			err = fmt.Errorf("%s has no change; one is made when a worker leaves its checkout changed", bead)
		}
		return latest, err
	}
	change, err := p.Change(ctx, id)
	if err == nil && change.BeadID != bead {
		err = fmt.Errorf("change %s is of %s, not of %s", id, change.BeadID, bead)
	}
	return change, err
}

// Decision is a bead before and after it was approved, rejected or closed, with the change that was on its way, if one was.
// The routes also succeed when they have nothing to do, which only the state before them tells.
type Decision struct {
	Before, After        client.Bead
	ChangeBefore, Change *client.Change
	// Released are the beads that waited for one that this closed, and now wait for no other bead and no person.
	Released []client.Bead
}

// ApprovedChange reports whether it was this decision that approved the change.
func (d Decision) ApprovedChange() bool {
	return d.Change != nil && d.Change.ApprovedBy != d.ChangeBefore.ApprovedBy
}

// Approve lets a held bead go, or its change. With a change's id, it applies to that change and to no later one.
func (p Project) Approve(ctx context.Context, b client.Bead, change string) (Decision, error) {
	return p.decide(ctx, b, change, func() (beadReply, error) {
		if change == "" {
			return p.API.ApproveBeadWithResponse(ctx, p.Name, b.ID)
		}
		if _, err := p.API.ApproveChangeWithResponse(ctx, p.Name, change); err != nil {
			return nil, err
		}
		return p.API.GetBeadWithResponse(ctx, p.Name, b.ID)
	})
}

// Reject closes a held bead, or sends its change back to a worker. It takes a change's id as Approve does.
func (p Project) Reject(ctx context.Context, b client.Bead, change, reason string) (Decision, error) {
	return p.decideClosing(ctx, b, change, func() (beadReply, error) {
		request := client.Rejection{Reason: reason}
		if change == "" {
			return p.API.RejectBeadWithResponse(ctx, p.Name, b.ID, request)
		}
		if _, err := p.API.RejectChangeWithResponse(ctx, p.Name, change, request); err != nil {
			return nil, err
		}
		return p.API.GetBeadWithResponse(ctx, p.Name, b.ID)
	})
}

// Close closes a bead, which withdraws its change.
func (p Project) Close(ctx context.Context, b client.Bead, request client.CloseRequest) (Decision, error) {
	return p.decideClosing(ctx, b, "", func() (beadReply, error) { return p.API.CloseBeadWithResponse(ctx, p.Name, b.ID, request) })
}

type beadReply interface{ GetJSON200() *client.Bead }

func (p Project) decide(ctx context.Context, b client.Bead, change string, send func() (beadReply, error)) (d Decision, err error) {
	d.Before = b
	if id := cmp.Or(change, b.ChangeID); id != "" {
		d.ChangeBefore, err = p.ChangeOf(ctx, b.ID, id)
		if err != nil {
			return d, err
		}
	}
	reply, err := send()
	if err != nil {
		return d, err
	}
	d.After = *reply.GetJSON200()
	if d.ChangeBefore != nil {
		d.Change, err = p.Change(ctx, d.ChangeBefore.ID)
	}
	return d, err
}

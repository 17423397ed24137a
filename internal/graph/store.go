package graph

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/events"
)

// newEdge is an edge that a change adds, which has yet to be checked.
type newEdge struct {
	bead.Arc
	where func(target string) []any
}

// store writes the beads that changed, and returns the edges that they gained.
func (e *Edit) store(ctx context.Context, changes []*change) (added []newEdge, err error) {
	var created, advanced, relinked []*bead.Tracked
	for _, c := range changes {
		diff := bead.Compare(c.before, c.after)
		if diff.None() && !c.touched {
			continue
		}
		t := c.after
		if err := t.CheckTimes(); err != nil {
			return nil, err
		}
		t.Stamp(c.before, diff.InFile() || c.touched, e.Now)
		e.describe(c, diff)
		if t.Hold.NeedsApproval() && (c.before == nil || !c.before.Hold.NeedsApproval()) {
			e.log.Add(events.Event{Kind: "bead.held", Actor: events.System, BeadID: t.ID, Detail: t.Hold.Reason})
		}
		e.stopAbandoned(c)
		e.ripple.add(c.before, t, diff)
		e.stirred = true
		for _, edge := range diff.Added {
			added = append(added, newEdge{bead.Arc{From: t.ID, Edge: edge}, c.where})
		}
		switch {
		case c.before == nil:
			created = append(created, t)
			continue
		case diff.OnlyProgress:
			advanced = append(advanced, t)
		default:
			if err := e.Tx.BeadUpdate(ctx, updateRow(e.Project.ID, t)); err != nil {
				return nil, err
			}
		}
		if len(diff.Added)+len(diff.Removed) > 0 {
			relinked = append(relinked, t)
		}
	}
	statuses := make(map[string]bead.Status, len(created))
	for _, t := range created {
		statuses[t.ID] = t.Status
	}
	for _, t := range created {
		t.GuessStanding(statuses)
	}
	return added, e.storeInBulk(ctx, created, advanced, relinked)
}

func (e *Edit) storeInBulk(ctx context.Context, created, advanced, relinked []*bead.Tracked) error {
	for chunk := range slices.Chunk(created, chunkSize) {
		if err := e.insert(ctx, chunk); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(advanced, chunkSize) {
		if err := e.Tx.BeadSetProgress(ctx, progressColumns(e.Project.ID, chunk)); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(relinked, chunkSize) {
		if err := e.Tx.EdgeDeleteOfBeads(ctx, e.Project.ID, idsOf(chunk)); err != nil {
			return err
		}
		if err := e.insertEdges(ctx, chunk); err != nil {
			return err
		}
	}
	return nil
}

func (e *Edit) insert(ctx context.Context, beads []*bead.Tracked) error {
	if _, err := e.Tx.BeadInsert(ctx, db.Map(beads, func(t *bead.Tracked) db.BeadInsertParams { return insertRow(e.Project.ID, t) })); err != nil {
		return err
	}
	return e.insertEdges(ctx, beads)
}

func (e *Edit) insertEdges(ctx context.Context, beads []*bead.Tracked) (err error) {
	if rows := edgeRows(e.Project.ID, beads); len(rows) > 0 {
		_, err = e.Tx.EdgeInsert(ctx, rows)
	}
	return err
}

// describe writes the events of a change, as far as its maker has not.
func (e *Edit) describe(c *change, diff bead.Diff) {
	t := c.after
	var replaced map[string]string
	if c.before != nil && !diff.OnlyProgress {
		replaced = bead.Replaced(c.before.Fields(), t.Fields())
	}
	record := func(kind events.Kind, detail string) {
		e.log.Add(events.Event{Kind: kind, Actor: e.actor, BeadID: t.ID, Detail: detail, Replaced: replaced})
		replaced = nil // The first event has it.
	}
	switch {
	case c.before == nil:
		record("bead.created", t.Title)
		return
	case c.noted && len(replaced) == 0 || len(diff.Fields) == 0:
	case t.Status == bead.Closed && c.before.Status != bead.Closed:
		record("bead.closed", t.CloseReason)
	case t.Status.Live() && !c.before.Status.Live():
		record("bead.reopened", strings.Join(diff.Fields, "; "))
	default:
		record("bead.updated", strings.Join(diff.Fields, "; "))
	}
	if t.Status == bead.Tombstone {
		return
	}
	for _, edge := range diff.Removed {
		record("dependency.removed", fmt.Sprintf("%s (%s)", edge.Target, edge.Type))
	}
	for _, edge := range diff.Added {
		record("dependency.added", fmt.Sprintf("%s (%s)", edge.Target, edge.Type))
	}
}

// stopAbandoned stops the peer of an attempt that the change has ended.
func (e *Edit) stopAbandoned(c *change) {
	if c.before != nil && c.before.Peer != 0 && c.before.Peer != c.after.Peer && !c.dismissed {
		e.stops = append(e.stops, stop{c.before.Peer, fmt.Sprintf("%s changed %s, which is now %s", e.actor, c.after.ID, c.after.Status)})
	}
}

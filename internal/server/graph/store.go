package graph

import (
	"context"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// newEdge is an edge that a change adds, which has yet to be checked.
type newEdge struct {
	bead.Arc
	where func(target string) []any
}

// store writes the beads that changed, with their events, and returns the edges that they gained.
func store(ctx context.Context, e *Edit, changes []*change) (added []newEdge, err error) {
	var created, updated, relinked []*bead.Tracked
	for _, c := range changes {
		diff := bead.Compare(c.before, c.after)
		diff.UncomparedChange = c.uncomparedChange
		if diff.None() {
			continue
		}
		t, wanted := c.after, attempt.Next(c.before)
		edgesChanged := len(diff.Added)+len(diff.Removed) > 0
		if t.StateOnly && (edgesChanged || !diff.OnlyProgress) {
			return nil, fmt.Errorf("%s was read without its details, which storing this change would erase", t.ID)
		}
		if err := t.CheckTimes(); err != nil {
			return nil, err
		}
		t.Stamp(c.before, diff, e.Now)
		c.describe(diff, e.actor, &e.Project.Log)
		if c.abandonsPeer() {
			e.stops = append(e.stops, stop{c.before.Peer, c.stopReason(e.actor)})
		}
		e.dirty.add(c.before, t, diff)
		e.Project.MarkChanged()
		for _, edge := range diff.Added {
			added = append(added, newEdge{bead.Arc{From: t.ID, Edge: edge}, c.where})
		}
		if c.before == nil {
			created = append(created, t)
			continue
		}
		e.queue.Replace(wanted, attempt.Next(t))
		updated = append(updated, t)
		if edgesChanged {
			relinked = append(relinked, t)
		}
		if diff.OnlyProgress {
			continue
		}
		if err := e.Tx.BeadUpdate(ctx, editedFields(e.Project.ID, t)); err != nil {
			return nil, err
		}
	}
	guessStandings(created)
	return added, storeInBulk(ctx, e, created, updated, relinked)
}

func guessStandings(created []*bead.Tracked) {
	statuses := make(map[string]bead.Status, len(created))
	for _, t := range created {
		statuses[t.ID] = t.Status
	}
	for _, t := range created {
		t.GuessStanding(statuses)
	}
}

func storeInBulk(ctx context.Context, e *Edit, created, updated, relinked []*bead.Tracked) error {
	for chunk := range slices.Chunk(created, chunkSize) {
		if err := insertBeads(ctx, e, chunk); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(updated, chunkSize) {
		if err := e.Tx.BeadStateUpdate(ctx, stateColumns(e.Project.ID, chunk)); err != nil {
			return err
		}
	}
	for chunk := range slices.Chunk(relinked, chunkSize) {
		if err := e.Tx.EdgeDeleteOfBeads(ctx, e.Project.ID, bead.IDs(chunk)); err != nil {
			return err
		}
		if err := insertEdges(ctx, e.View, chunk); err != nil {
			return err
		}
		if err := e.Tx.BeadSetHasParent(ctx, e.Project.ID, bead.IDs(chunk), lists.Map(chunk, hasParent)); err != nil {
			return err
		}
	}
	return nil
}

// insertBeads writes new beads whole, with their edges and their entries in the queue.
func insertBeads(ctx context.Context, e *Edit, beads []*bead.Tracked) error {
	details, states := make([]db.BeadDetailsInsertParams, len(beads)), make([]db.BeadStateInsertParams, len(beads))
	for i, t := range beads {
		details[i], states[i] = detailsRow(e.Project.ID, t), stateRow(e.Project.ID, t)
		e.queue.Replace(nil, attempt.Next(t))
	}
	if _, err := e.Tx.BeadDetailsInsert(ctx, details); err != nil {
		return err
	}
	if _, err := e.Tx.BeadStateInsert(ctx, states); err != nil {
		return err
	}
	return insertEdges(ctx, e.View, beads)
}

func insertEdges(ctx context.Context, v *View, beads []*bead.Tracked) (err error) {
	if rows := edgeRows(v.Project.ID, beads); len(rows) > 0 {
		_, err = v.Tx.EdgeInsert(ctx, rows)
	}
	return err
}

// describe writes the events of a change, as far as its maker has not.
func (c *change) describe(diff bead.Diff, actor string, log *events.Log) {
	if c.after.IsPlan() && (c.before == nil || c.peerEnded) { // The plan's own events tell of its start and of its planner's answer.
		return
	}
	c.describeFields(diff, actor, log)
	if t := c.after; t.Hold.NeedsApproval() && (c.before == nil || !c.before.Hold.NeedsApproval()) {
		log.Add(events.Event{Kind: "bead.held", Actor: events.System, BeadID: t.ID, Detail: t.Hold.Reason, Facts: &event.Facts{Hold: string(t.Hold.Kind)}})
	}
}

func (c *change) describeFields(diff bead.Diff, actor string, log *events.Log) {
	t := c.after
	var replaced map[string]string
	if c.before != nil && !diff.OnlyProgress {
		replaced = bead.Replaced(c.before.Fields(), t.Fields())
	}
	record := func(kind events.Kind, detail string, facts *event.Facts) {
		log.Add(events.Event{Kind: kind, Actor: actor, BeadID: t.ID, Detail: detail, Replaced: replaced, Facts: facts})
		replaced = nil // The first event has it.
	}
	recordEdge := func(kind events.Kind, edge bead.Edge) {
		record(kind, fmt.Sprintf("%s (%s)", edge.Target, edge.Type), &event.Facts{Dependency: &event.Dependency{ID: edge.Target, Type: string(edge.Type)}})
	}
	var status *event.Facts
	if c.before != nil && c.before.Status != t.Status {
		status = &event.Facts{Status: string(t.Status)}
	}
	switch {
	case c.before == nil:
		record("bead.created", t.Title, nil)
		return
	case c.noted && len(replaced) == 0 || len(diff.Fields) == 0:
	case t.Status == bead.Closed && c.before.Status != bead.Closed:
		record("bead.closed", t.CloseReason, status)
	case t.Status.Live() && !c.before.Status.Live():
		record("bead.reopened", strings.Join(diff.Fields, "; "), status)
	default:
		record("bead.updated", strings.Join(diff.Fields, "; "), status)
	}
	if t.Status == bead.Tombstone {
		return
	}
	for _, edge := range diff.Removed {
		recordEdge("dependency.removed", edge)
	}
	for _, edge := range diff.Added {
		recordEdge("dependency.added", edge)
	}
}

// abandonsPeer reports whether the change has ended an attempt whose peer may still run.
func (c *change) abandonsPeer() bool {
	return c.before != nil && c.before.Peer != 0 && c.before.Peer != c.after.Peer && !c.peerEnded
}

func (c *change) stopReason(actor string) string {
	if c.whyStopped != "" {
		return c.whyStopped
	}
	if c.before.Landing.Change != 0 && c.after.Landing.Change != 0 {
		return "the merge queue no longer needs its verdict"
	}
	return fmt.Sprintf("%s changed %s, which is now %s", actor, c.after.ID, c.after.Status)
}

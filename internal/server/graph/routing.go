package graph

import (
	"context"
	"reflect"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// track is Track with the project's routing, which the rules of dispatch need.
func (v *View) track(row *db.Bead) *bead.Tracked { return v.route(Track(row)) }

// route gives a bead the routing by which the project's stored beads were queued.
func (v *View) route(t *bead.Tracked) *bead.Tracked {
	t.Routing = v.routing
	return t
}

// reroute brings the queue and the stored answers of the rules up to date, if the edit has changed the project's routing.
// No bead may be taken. Only a request changes settings, so the queue is locked.
func (e *Edit) reroute(ctx context.Context) error {
	routing := e.Project.Settings.Routing()
	if reflect.DeepEqual(routing, e.routing) {
		return nil
	}
	e.Project.MarkChanged()
	err := e.Walk(ctx, db.BeadListParams{Live: true}, func(beads []*bead.Tracked) error {
		var changed []*bead.Tracked
		for _, t := range beads {
			wanted, wasWorkable := attempt.Next(t), t.Workable()
			t.Routing = routing
			e.queue.Replace(wanted, attempt.Next(t))
			if t.Workable() != wasWorkable {
				changed = append(changed, t)
			}
		}
		return storeInBulk(ctx, e, nil, changed, nil)
	})
	e.routing = routing
	return err
}

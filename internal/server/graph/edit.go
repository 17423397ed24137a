package graph

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/server/queue"
	"github.com/heddle-run/heddle/internal/server/wake"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Edit is a change to a project whose row is locked. Beads are taken, changed in memory
// by the rules, and flushed. Flush works out what follows from the changes.
type Edit struct {
	*View
	// Orders are carried out when the edit is saved.
	Orders *fleet.Orders

	actor string
	queue *queue.Writer
	stops []stop

	taken   map[string]*change
	changes []*change // These are the values of taken, in the order of taking.
	dirty   dirty
	ids     idSource
}

// change is a bead as it was taken, and as it is now.
type change struct {
	before, after *bead.Tracked // before is nil for a new bead
	noted         bool          // The change's event is written already.
	peerEnded     bool          // The peer has ended, so ending its attempt need not stop it.
	whyStopped    string        // This is the reason for stopping its peer, if the change has one of its own.
	// uncomparedChange says that the bead's line differs in something that bead.Compare does not see, such as a comment or a stamp.
	uncomparedChange bool
	// where returns the place in the request that asked for the bead's edge to a target, for a refusal to name.
	where func(target string) []any
}

// Revision is a taken bead that a draft is being applied to.
type Revision struct {
	Before *bead.Tracked // This is the bead as it was taken. It must not be changed.
	Bead   *bead.Tracked

	change *change
}

// MarkStampsChanged has the bead stored even if none of its fields has changed.
func (r Revision) MarkStampsChanged() { r.change.uncomparedChange = true }

type stop struct {
	peer   peer.ID
	reason string
}

// NewEdit begins a change that Heddle itself makes to a project that project.TryLock has locked. The caller ends it with Save.
// Passes go on starting the project's attempts meanwhile, unless the edit meets a bead that is in the queue.
func NewEdit(tx *db.Tx, p *project.Project, hub *wake.Hub) *Edit { return newEdit(tx, p, hub, false) }

func newEdit(tx *db.Tx, p *project.Project, hub *wake.Hub, queueLocked bool) *Edit {
	e := &Edit{
		View: NewView(tx, p), Orders: fleet.NewOrders(p.Now, hub), actor: p.Actor,
		queue: queue.NewWriter(tx, &p.Project, queueLocked), dirty: newDirty(),
	}
	e.forgetTaken()
	return e
}

func (e *Edit) forgetTaken() {
	e.taken, e.changes, e.ids = map[string]*change{}, nil, idSource{edit: e}
}

// readToChange reads beads that are about to be changed. A pass may be starting one that is in the queue,
// so if there is any such, it locks the queue and reads them again.
func readToChange(ctx context.Context, q *queue.Writer, read func() ([]*bead.Tracked, error)) ([]*bead.Tracked, error) {
	beads, err := read()
	if err != nil || q.Locked() || !slices.ContainsFunc(beads, func(t *bead.Tracked) bool { return attempt.Next(t) != nil }) {
		return beads, err
	}
	if err := q.Lock(ctx); err != nil {
		return nil, err
	}
	return read()
}

// take loads a bead to change it. It is the edit's until the next Flush, which stores it.
func (e *Edit) take(ctx context.Context, id string) (*bead.Tracked, error) {
	if err := e.TakeMany(ctx, []string{id}); err != nil {
		return nil, err
	}
	if t := e.Taken(id); t != nil {
		return t, nil
	}
	return nil, problem.Missing("bead", id)
}

// TakeMany takes those of the beads that exist. Taken then gives each.
func (e *Edit) TakeMany(ctx context.Context, ids []string) error {
	return e.takeWith(ctx, ids, e.GetMany)
}

func (e *Edit) takeWith(ctx context.Context, ids []string, read func(context.Context, []string) ([]*bead.Tracked, error)) error {
	ids = slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return id == "" || e.taken[id] != nil })
	slices.Sort(ids)
	for chunk := range slices.Chunk(slices.Compact(ids), chunkSize) {
		beads, err := readToChange(ctx, e.queue, func() ([]*bead.Tracked, error) { return read(ctx, chunk) })
		if err != nil {
			return err
		}
		for _, t := range beads {
			e.adopt(t)
		}
	}
	return nil
}

// Taken returns a bead that was taken since the last Flush, or nil.
func (e *Edit) Taken(id string) *bead.Tracked {
	if c := e.taken[id]; c != nil {
		return c.after
	}
	return nil
}

// Add takes a new bead, whose id the caller knows to be free. at says where in the request its draft is.
func (e *Edit) Add(b bead.Bead, d *bead.Draft, at ...any) *bead.Tracked {
	t := e.route(&bead.Tracked{Bead: b})
	e.addChange(&change{after: t, where: edgeLocator(d, at)})
	return t
}

// Revise begins to apply a draft to the taken bead that has its id. at says where in the request the draft is.
func (e *Edit) Revise(d *bead.Draft, at ...any) Revision {
	c := e.taken[d.ID]
	c.where = edgeLocator(d, at)
	return Revision{Before: c.before, Bead: c.after, change: c}
}

func edgeLocator(d *bead.Draft, at []any) func(target string) []any {
	return func(target string) []any { return slices.Concat(at, d.Where(target)) }
}

// adopt takes a bead that was read while no pass could start it: the queue is locked, or the bead is not in it.
func (e *Edit) adopt(t *bead.Tracked) { e.addChange(&change{before: t.Clone(), after: t}) }

func (e *Edit) addChange(c *change) {
	e.taken[c.after.ID] = c
	e.changes = append(e.changes, c)
}

// note says in the bead's history what is being done to it. For a change with no note, Flush writes an event from the difference.
func (e *Edit) note(t *bead.Tracked, kind events.Kind, detail string) {
	e.NoteEvent(events.Event{Kind: kind, BeadID: t.ID, Detail: detail})
}

// NoteEvent adds an event to the history. One with no actor is the edit's.
func (e *Edit) NoteEvent(event events.Event) {
	if event.Actor == "" {
		event.Actor = e.actor
	}
	if c := e.taken[event.BeadID]; c != nil {
		c.noted = true
	}
	e.Project.Log.Add(event)
}

// Flush stores the beads that changed, refuses edges that could never be satisfied, and brings readiness and the
// queue up to date. Epics whose children changed then move on, which is a change like any other, so it repeats until nothing moves.
func (e *Edit) Flush(ctx context.Context) error {
	actor := e.actor
	defer func() { e.actor = actor }() // What follows from the first round is Heddle's own doing.
	for len(e.changes) > 0 || !e.dirty.empty() {
		changes := e.changes
		e.forgetTaken()
		added, err := store(ctx, e, changes)
		if err != nil {
			return err
		}
		if err := checkEdges(ctx, e.View, added); err != nil {
			return err
		}
		d := e.dirty
		e.dirty = newDirty()
		if err := (readiness{e.View, e.queue, &d}).propagate(ctx); err != nil {
			return err
		}
		e.actor = events.System
		if err := (epics{e}).review(ctx, &d); err != nil {
			return err
		}
	}
	if err := e.reroute(ctx); err != nil {
		return err
	}
	return e.queue.Write(ctx, &e.Project.Settings.Dispatch)
}

// Actor returns the name that the edit acts under.
func (e *Edit) Actor() string { return e.actor }

// ActAs has the edit act in another's name, until restore is called.
func (e *Edit) ActAs(actor string) (restore func()) {
	previous := e.actor
	e.actor = actor
	return func() { e.actor = previous }
}

// Save ends the edit: it flushes, stores the project's row and the history, and carries out the orders.
func (e *Edit) Save(ctx context.Context) error {
	if err := e.Flush(ctx); err != nil {
		return err
	}
	if e.Project.Edited() { // A pass must not go on using the old row, which may lack a pause.
		if err := e.queue.Lock(ctx); err != nil {
			return err
		}
	}
	if err := e.Project.Save(ctx, e.Tx); err != nil {
		return err
	}
	for _, s := range e.stops {
		e.Orders.Stop(s.peer, s.reason)
	}
	if e.Orders.Empty() {
		return nil
	}
	if err := e.Tx.ShortenIdleLimit(ctx); err != nil {
		return err
	}
	return e.Orders.Apply(ctx, e.Tx)
}

// errTrial has try undo a change that the graph would accept.
var errTrial = problem.Invalidf("a trial is rolled back")

// Rehearse makes a change, calls check on the result, and undoes the change. It returns the graph's refusal or check's error. It flushes first.
func (e *Edit) Rehearse(ctx context.Context, change, check func() error) error {
	refusal, err := e.try(ctx, func() error {
		if err := change(); err != nil {
			return err
		}
		if err := e.Flush(ctx); err != nil {
			return err
		}
		return cmp.Or(check(), error(errTrial))
	})
	if errors.Is(refusal, errTrial) {
		return nil
	}
	return cmp.Or(err, refusal)
}

// try makes a change that the graph may refuse. If it does, all of that change is undone and the edit goes on.
func (e *Edit) try(ctx context.Context, fn func() error) (refusal, err error) {
	if err := e.Flush(ctx); err != nil {
		return nil, err
	}
	logged, stopped, restoreQueue := len(e.Project.Log), len(e.stops), e.queue.Checkpoint()
	err = e.Tx.Savepoint(ctx, func() error {
		if err := fn(); err != nil {
			return err
		}
		return e.Flush(ctx)
	})
	if problem.Code(err) == "" || db.IsTrouble(err) {
		return nil, err
	}
	e.forgetTaken()
	e.dirty = newDirty()
	e.Project.Log = e.Project.Log[:logged]
	e.stops = e.stops[:stopped]
	restoreQueue()
	return err, nil
}

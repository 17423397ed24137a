package scheduler

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/graph"
)

// line is a project's dispatchable beads in order, and what its peers hold
// against them. The pass walks it to dispatch, and an explanation to say why not.
type line struct {
	*graph.View
	policy *dispatch.Policy
	scope  []string // the beads that a narrowed run dispatches; nil for all

	peers     []db.PeerListOfProjectRow
	holding   map[string]bool // by bead: it has a peer that is neither removed nor lost
	validator string          // the epic whose validator is there
	working   int             // the other peers
	locks     *dispatch.Locks
	room      int

	query     db.BeadListQueuedParams
	fetched   []db.Bead
	exhausted bool
	until     *bead.Tracked // if set, the walk stops before it
}

func newLine(ctx context.Context, v *graph.View) (l *line, err error) {
	policy := &v.Project.Settings.Dispatch
	l = &line{View: v, policy: policy, holding: map[string]bool{}, locks: dispatch.NewLocks(policy)}
	if only := v.Project.LeaseOnly; v.Leased() && only != "" {
		if l.scope, err = v.Tx.EdgeListFamily(ctx, only, v.Project.ID); err != nil {
			return nil, err
		}
	}
	if l.peers, err = v.Tx.PeerListOfProject(ctx, v.Project.ID); err != nil {
		return nil, err
	}
	for _, p := range l.peers {
		if l.holding[p.BeadID] = true; p.Validator {
			l.validator = p.BeadID
			continue
		}
		if l.working++; p.Footprint != nil {
			l.locks.Hold(p.BeadID, *p.Footprint)
		}
	}
	l.room = policy.Room(l.working)
	l.query = db.BeadListQueuedParams{ProjectID: v.Project.ID, Now: v.Now, AfterPriority: -1, IDs: l.scope}
	return l, nil
}

// next returns the next bead of the given workers that nothing in the project
// holds back, or nil. It reads about as many at once as the caller expects to want.
func (l *line) next(ctx context.Context, workers []string, want int) (*bead.Tracked, dispatch.Footprint, error) {
	for l.room > 0 && len(workers) > 0 {
		if len(l.fetched) == 0 {
			if err := l.fetch(ctx, workers, want); err != nil || len(l.fetched) == 0 {
				return nil, dispatch.Footprint{}, err
			}
		}
		row := &l.fetched[0]
		if l.until != nil && dispatch.Order(graph.Track(*row), l.until) >= 0 {
			break
		}
		if l.fetched = l.fetched[1:]; l.holding[row.ID] || !slices.Contains(workers, row.Worker) {
			continue
		}
		if footprint := l.policy.Footprint(row.Labels); l.locks.Offer(row.ID, footprint) {
			return graph.Track(*row), footprint, nil
		}
	}
	return nil, dispatch.Footprint{}, nil
}

func (l *line) fetch(ctx context.Context, workers []string, want int) (err error) {
	if l.exhausted {
		return nil
	}
	// Pages grow, so that a long stretch of beads that must wait costs few statements.
	l.query.Workers, l.query.PageSize = workers, min(max(min(want, l.room)+1, 4*l.query.PageSize), reservationsPerPass)
	l.fetched, err = l.Tx.BeadListQueued(ctx, l.query)
	if l.exhausted = len(l.fetched) < l.query.PageSize; !l.exhausted {
		last := &l.fetched[len(l.fetched)-1]
		l.query.AfterPriority, l.query.AfterCreatedUs, l.query.AfterID = last.Priority, last.CreatedUs, last.ID
	}
	return err
}

// admit accounts for a bead that got a slot.
func (l *line) admit(id string, footprint dispatch.Footprint) {
	l.locks.Hold(id, footprint)
	l.room--
}

func (l *line) inScope(id string) bool { return l.scope == nil || slices.Contains(l.scope, id) }

// awaiting lists the epics that wait for the project's validator, longest first.
func (l *line) awaiting(ctx context.Context) ([]*bead.Tracked, error) {
	if l.Project.Settings.EpicValidation.Worker == "" {
		return nil, nil
	}
	rows, err := l.Tx.BeadListAwaiting(ctx, l.Project.ID)
	return slices.DeleteFunc(db.Map(rows, graph.Track), func(t *bead.Tracked) bool { return t.Peer != 0 || !l.inScope(t.ID) }), err
}

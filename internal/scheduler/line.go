package scheduler

import (
	"context"
	"math/rand/v2"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/epic"
	"github.com/heddle-run/heddle/internal/graph"
	"github.com/heddle-run/heddle/internal/peer"
	"github.com/heddle-run/heddle/internal/placement"
)

// line is a project's dispatchable beads in order, and what its peers hold
// against them. The pass walks it to dispatch, and an explanation to say why not.
type line struct {
	*graph.View
	policy *dispatch.Policy
	scope  []string // the beads that a narrowed run dispatches; nil for all

	holding   map[string]bool // by bead: it has a peer that is neither removed nor lost
	validator string          // the epic whose validator is there
	working   int             // the other peers
	locks     *dispatch.Locks
	lost      []*db.PeerListLostFootprintsRow // the peers that were declared lost, and still hold resources
	room      int

	pool    *placement.Pool
	workers map[string]*worker
	starved bool // a bead was passed over because no agent had room for its worker

	query     db.BeadListQueuedParams // its Workers are those not yet found to lack room
	fetched   []*graph.Queued
	released  []*graph.Queued // by this pass, so the query does not find them
	exhausted bool
	until     *bead.Tracked // if set, the walk stops before it
}

// worker is one of the project's workers, ready to be placed.
type worker struct {
	spec   peer.Spec
	placer *placement.Placer
	random *rand.Rand // nil for balanced placement
}

// needs says which agents can run one of the project's workers, for a bead that has failed on the given ones.
func needs(v *graph.View, name string, failedOn []string) placement.Needs {
	w := v.Project.Settings.Workers[name]
	n := w.Needs()
	n.Avoid = v.Project.HostFailures.Avoid(name, failedOn, v.Now)
	return n
}

// place takes a slot for a worker. A retry prefers an agent on which its bead has not failed.
func (l *line) place(name string, failedOn []string) (agentID string, ok bool) {
	w := l.workers[name]
	placer := w.placer
	if len(failedOn) > 0 {
		placer = l.pool.For(needs(l.View, name, failedOn)).Preferring(failedOn)
	}
	if w.random != nil {
		return placer.Random(w.random)
	}
	return placer.Balanced()
}

func newLine(ctx context.Context, v *graph.View, pool *placement.Pool) (l *line, err error) {
	settings := &v.Project.Settings
	policy := &settings.Dispatch
	l = &line{View: v, policy: policy, locks: dispatch.NewLocks(policy), pool: pool, workers: map[string]*worker{}}
	for name, w := range settings.Workers {
		l.workers[name] = &worker{spec: w.Spec(), placer: pool.For(needs(v, name, nil))}
		if w.Placement == placement.Random {
			l.workers[name].random = rand.New(rand.NewPCG(uint64(v.Project.ID), uint64(v.Now.UnixMicro())))
		}
	}
	if only := v.Project.LeaseOnly; v.Leased() && only != "" {
		if l.scope, err = v.Tx.EdgeListFamily(ctx, only, v.Project.ID); err != nil {
			return nil, err
		}
	}
	peers, err := v.Tx.PeerListHeld(ctx, v.Project.ID)
	if err != nil {
		return nil, err
	}
	l.holding = make(map[string]bool, len(peers))
	for _, p := range peers {
		if l.holding[p.BeadID] = true; p.Validator {
			l.validator = p.BeadID
			continue
		}
		if l.working++; p.Footprint != nil {
			l.locks.Hold(p.BeadID, *p.Footprint)
		}
	}
	if err := l.holdLostResources(ctx); err != nil {
		return nil, err
	}
	if policy.Mode == dispatch.Wave && l.working == 0 {
		// A peer may have gone since this pass settled. The next wave must wait for what it releases.
		if l.working, err = v.Tx.PeerNewsCountUnsettled(ctx, v.Project.ID); err != nil {
			return nil, err
		}
	}
	l.room = policy.Room(l.working)
	l.query = db.BeadListQueuedParams{ProjectID: v.Project.ID, Now: v.Now, AfterPriority: -1, IDs: l.scope, Workers: settings.WorkerNames()}
	return l, nil
}

// holdLostResources counts the resources of lost peers, which may still be using them.
func (l *line) holdLostResources(ctx context.Context) error {
	peers, err := l.Tx.PeerListLostFootprints(ctx, l.Project.ID)
	for _, p := range peers {
		if resources := p.Footprint.Resources; len(resources) > 0 {
			l.lost = append(l.lost, p)
			l.locks.Hold("the lost attempt at "+p.BeadID+" on agent "+p.AgentID, dispatch.Footprint{Resources: resources})
		}
	}
	return err
}

// next returns the next bead that nothing holds back and that an agent has room
// for, or nil. It reads about as many at once as the caller expects to want.
func (l *line) next(ctx context.Context, want int) (*graph.Queued, dispatch.Footprint, error) {
	for l.room > 0 && len(l.query.Workers) > 0 {
		row, err := l.pop(ctx, want)
		if err != nil || row == nil || l.until != nil && graph.RankOf(row).Compare(dispatch.RankOf(l.until)) >= 0 {
			return nil, dispatch.Footprint{}, err
		}
		if l.holding[row.ID] || !slices.Contains(l.query.Workers, row.Worker) {
			continue
		}
		// Before the locks hear of it: a writer that cannot be placed must keep no reader out.
		if !l.workers[row.Worker].placer.HasRoom() {
			l.starved = true
			l.query.Workers = slices.DeleteFunc(l.query.Workers, func(name string) bool { return name == row.Worker })
			continue
		}
		if footprint := l.policy.Footprint(row.Labels); l.locks.Offer(row.ID, footprint) {
			return row, footprint, nil
		}
	}
	return nil, dispatch.Footprint{}, nil
}

// include adds beads, in dispatch order, that the stored queue lacks.
func (l *line) include(released []*graph.Queued) {
	scope := db.Set(l.scope)
	l.released = slices.DeleteFunc(released, func(q *graph.Queued) bool { return l.scope != nil && !scope[q.ID] })
}

// pop takes the first of the queued and the released beads, or nil.
func (l *line) pop(ctx context.Context, want int) (first *graph.Queued, err error) {
	if len(l.fetched) == 0 && !l.exhausted {
		err = l.fetch(ctx, want)
	}
	switch {
	case len(l.released) > 0 && (len(l.fetched) == 0 || graph.RankOf(l.released[0]).Compare(graph.RankOf(l.fetched[0])) < 0):
		first, l.released = l.released[0], l.released[1:]
	case len(l.fetched) > 0:
		first, l.fetched = l.fetched[0], l.fetched[1:]
	}
	return first, err
}

func (l *line) fetch(ctx context.Context, want int) (err error) {
	// Pages grow, so that a long stretch of beads that must wait costs few statements.
	l.query.PageSize = min(max(min(want, l.room)+1, 4*l.query.PageSize), beadsPerPass)
	l.fetched, err = l.Tx.BeadListQueued(ctx, l.query)
	if l.exhausted = len(l.fetched) < l.query.PageSize; !l.exhausted {
		last := l.fetched[len(l.fetched)-1]
		l.query.AfterPriority, l.query.AfterCreatedUs, l.query.AfterID = last.Priority, last.CreatedUs, last.ID
	}
	return err
}

// admit accounts for a bead that got a slot.
func (l *line) admit(id string, footprint dispatch.Footprint) {
	l.locks.Hold(id, footprint)
	l.room--
}

func (l *line) inScope(id string) bool { return graph.InScope(l.scope, id) }

// awaiting lists the epics that wait for the project's validator, longest first. One that is set aside does not.
func (l *line) awaiting(ctx context.Context) ([]*bead.Tracked, error) {
	if l.Project.Settings.EpicValidation.Worker == "" {
		return nil, nil
	}
	rows, err := l.Tx.BeadListAwaiting(ctx, l.Project.ID)
	return slices.DeleteFunc(db.Map(rows, graph.Track), func(t *bead.Tracked) bool {
		return t.Peer != 0 || !l.inScope(t.ID) || epic.SetAside(t, l.Now) != ""
	}), err
}

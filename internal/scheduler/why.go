package scheduler

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/epic"
	"github.com/heddle-run/heddle/internal/graph"
	"github.com/heddle-run/heddle/internal/placement"
	"github.com/heddle-run/heddle/internal/problem"
)

// Bounds on the walk down a bead's blockers.
const (
	blockersTold    = 20
	blockersVisited = 20_000
)

// Why lists every reason that a bead is not starting, down to the root blockers.
// It is empty exactly when the bead could start now.
func (s *Scheduler) Why(ctx context.Context, ref graph.Ref) (found problem.Obstacles, err error) {
	err = s.graph.Read(ctx, ref.Project, func(v *graph.View) error {
		t, err := v.Get(ctx, ref.ID)
		if err != nil {
			return err
		}
		x, err := s.newExplainer(ctx, v)
		if err != nil {
			return err
		}
		if found, err = x.own(ctx, t); err != nil {
			return err
		}
		below, err := x.blockers(ctx, t)
		for _, o := range below {
			if !slices.Contains(found, o) {
				found = append(found, o)
			}
		}
		return err
	})
	return found, err
}

// explainer answers for one project, at one instant.
type explainer struct {
	*line
	keepersOf func(worker string) (keepers, error)
}

func (s *Scheduler) newExplainer(ctx context.Context, v *graph.View) (*explainer, error) {
	pool, err := s.fleet.Pool(ctx, v.Tx, v.Now)
	if err != nil {
		return nil, err
	}
	l, err := newLine(ctx, v, pool)
	return &explainer{l, keepersOfEverySlot(ctx, v, pool)}, err
}

// own lists what holds the bead itself: in the graph, in its project and in the fleet.
func (x *explainer) own(ctx context.Context, t *bead.Tracked) (problem.Obstacles, error) {
	if t.Phase != bead.Working {
		return x.validation(t), nil
	}
	found := problem.Obstacles(t.Obstacles(x.Now))
	if t.Type == bead.Epic && t.Status.Live() && t.LiveChild == "" {
		children, err := x.Tx.EdgeCountChildren(ctx, t.ID, x.Project.ID)
		if children.Closed > 0 {
			found.Add("not_validated", "the children of epic %s are closed, and no validation has started: use heddle epic validate, or close it", t.ID)
		}
		return found, err
	}
	if !t.Status.Live() || t.Peer != 0 || !t.Workable() {
		return found, nil
	}
	found = append(found, x.halted(t.ID)...)
	if x.holding[t.ID] {
		found.Add("peer_leaving", "the last peer of %s has yet to be removed", t.ID)
	}
	found = append(found, x.crowded()...)
	footprint, locks := x.policy.Footprint(t.Labels), x.locks
	if len(footprint.Reads) > 0 && t.Dispatchable(x.Now) {
		var err error
		if locks, err = x.locksBefore(ctx, t); err != nil {
			return nil, err
		}
	}
	found = slices.Concat(found, locks.Explain(t.ID, footprint), x.unplaced(t.Worker(), t.Hosts.Failed))
	if hasCode(found, "agents_full") {
		k, err := x.keepersOf(t.Worker())
		if err != nil {
			return nil, err
		}
		found = append(found, k.obstacles()...)
	}
	return x.explainUnremovable(ctx, t, found)
}

// locksBefore walks a line of its own up to t, as a pass would, so that its locks know which beads wait to write.
func (x *explainer) locksBefore(ctx context.Context, t *bead.Tracked) (*dispatch.Locks, error) {
	l, err := newLine(ctx, x.View, x.pool)
	if err != nil {
		return nil, err
	}
	for l.until = t; ; {
		if ahead, _, err := l.next(ctx, 100); err != nil || ahead == nil {
			return l.locks, err
		}
	}
}

// halted says why the project starts nothing, or at least not this bead.
func (x *explainer) halted(id string) (found problem.Obstacles) {
	switch p := x.Project; {
	case !x.Dispatching():
		found.Add("dispatch_disabled", "dispatch is off for project %s: enable it, or use heddle run", p.Name)
	case id != "" && !x.inScope(id):
		found.Add("out_of_scope", "the current run dispatches only %s and its descendants", p.LeaseOnly)
	}
	switch p := x.Project; {
	case !x.Paused():
	case p.PauseUntil.IsZero():
		found.Add("paused", "project %s is paused: %s", p.Name, p.PauseReason)
	default:
		found.Add("paused", "project %s is paused until %s: %s", p.Name, problem.Time(p.PauseUntil), p.PauseReason)
	}
	return found
}

// crowded says why the project has no room for another bead.
func (x *explainer) crowded() (found problem.Obstacles) {
	switch {
	case x.room > 0:
	case x.policy.Mode == dispatch.Wave:
		found.Add("wave", "the next wave starts when this one has ended; still there: %d", x.working)
	default:
		found.Add("width", "the project runs at most %d beads at once, and has %d", x.policy.Width, x.working)
	}
	return found
}

// unplaced says why no agent would take the worker now, for a bead that has failed on the given ones.
func (x *explainer) unplaced(name string, failedOn []string) problem.Obstacles {
	return unplaced(x.View, x.pool, name, failedOn)
}

func unplaced(v *graph.View, pool *placement.Pool, name string, failedOn []string) problem.Obstacles {
	if err := v.Project.Settings.CheckWorker(name); err != nil {
		return problem.Obstacles{{Code: problem.Code(err), Detail: err.Error()}}
	}
	return pool.Explain(needs(v, name, failedOn))
}

// validation says what an epic whose children are done waits for.
func (x *explainer) validation(t *bead.Tracked) (found problem.Obstacles) {
	validator := x.Project.Settings.EpicValidation.Worker
	switch {
	case t.Blocked && t.LiveChild == "" && (t.Phase == bead.Passed || t.Phase == bead.Awaiting):
		found.Add("blocked", "the children of epic %s are closed, and it waits for %s", t.ID, problem.Few(t.BlockedBy()))
	case t.StrandedBy != "" && t.LiveChild == "" && (t.Phase == bead.Passed || t.Phase == bead.Awaiting):
		found = t.Obstacles(x.Now)
	case t.Phase == bead.Passed:
		found.Add("open_children", "epic %s passed validation, and closes with its docs bead, %s", t.ID, t.DocsBead)
	case t.Phase != bead.Awaiting:
		found.Add(string(t.Phase), "epic %s is %s (%s): validate it again, or close it", t.ID, t.Phase, t.Failure)
	case t.Peer != 0:
		found.Add("running", "epic %s is being validated, by peer %s", t.ID, t.Peer)
	case validator == "":
		found.Add("awaiting_verdict", "epic %s awaits a verdict, and the project has no validator: give one with heddle epic verdict", t.ID)
	default:
		found = append(x.halted(t.ID), x.unplaced(validator, t.Hosts.Failed)...)
		if how := epic.SetAside(t, x.Now); how != "" {
			found.Add("deferred", "epic %s %s, so it is not validated", t.ID, how)
		}
		if t.RetryAt.After(x.Now) {
			found.Add("retry_wait", "the validator of %s is tried again at %s", t.ID, problem.Time(t.RetryAt))
		}
		if x.validator != "" {
			found.Add("validator_busy", "epics are validated one at a time, and the validator of %s is still there", x.validator)
		}
	}
	return found
}

// blockers follows the bead's blockers down, level by level. It tells of the
// nearest links in the chains, and of what holds the beads at their ends.
func (x *explainer) blockers(ctx context.Context, t *bead.Tracked) (found problem.Obstacles, err error) {
	seen := map[string]bool{t.ID: true}
	links, roots := 0, 0
	for level := []*bead.Tracked{t}; len(level) > 0 && roots < blockersTold && len(seen) < blockersVisited; {
		var ids []string
		for _, b := range level {
			for _, id := range awaited(b, b != t) {
				if !seen[id] {
					seen[id], ids = true, append(ids, id)
				}
			}
		}
		if level, err = x.GetMany(ctx, ids); err != nil {
			return nil, err
		}
		for _, b := range level {
			told := &roots
			if b.Blocked {
				told = &links
			}
			if *told++; *told > blockersTold {
				continue
			}
			own, err := x.asBlocker(ctx, b)
			if err != nil {
				return nil, err
			}
			found = append(found, own...)
		}
	}
	return found, nil
}

// awaited lists the beads that must move before b can. One that blocks another must close, so its children count.
func awaited(b *bead.Tracked, blocking bool) []string {
	ids := b.BlockedBy()
	if b.SetAsideBy != "" {
		ids = append(ids, b.SetAsideBy)
	}
	if b.StrandedBy != "" && b.StrandedBy != b.ID {
		ids = append(ids, b.StrandedBy)
	}
	if blocking && b.LiveChild != "" && b.SetAside() == "" {
		ids = append(ids, b.LiveChild)
	}
	return ids
}

func (x *explainer) asBlocker(ctx context.Context, b *bead.Tracked) (problem.Obstacles, error) {
	if b.Blocked {
		return b.Obstacles(x.Now), nil
	}
	own, err := x.own(ctx, b)
	if len(own) == 0 {
		own.Add("blocker_ready", "%s can start now", b.ID)
	}
	return own, err
}

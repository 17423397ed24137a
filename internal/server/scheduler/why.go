package scheduler

import (
	"context"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/rules/planning"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/queue"
	"github.com/heddle-run/heddle/internal/server/settle"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// maxBlockersListed is how many links in the chains of a bead's blockers an answer names, and how many of their ends.
const maxBlockersListed = 20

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
		found, err = x.own(ctx, t)
		if err != nil {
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
	view      *graph.View
	project   *schedule.Project
	checks    *admit.Checks
	pool      *placement.Pool
	keptSlots func(worker string) (keptSlots, error)
}

func (s *Scheduler) newExplainer(ctx context.Context, v *graph.View) (*explainer, error) {
	pool, err := s.fleet.Pool(ctx, v.Tx, v.Now)
	if err != nil {
		return nil, err
	}
	if pool.HasGPUs() && v.Project.Settings.UsesGPUs() {
		if pool, err = s.withClaims(ctx, v.Tx, pool, v.Now); err != nil {
			return nil, err
		}
	}
	p := &schedule.Project{Project: v.Project.Rules(), ID: v.Project.ID}
	if err := readWork(ctx, v.Tx, []*schedule.Project{p}, firstPage); err != nil {
		return nil, err
	}
	return &explainer{view: v, project: p, checks: admit.New(p.Project, p.Scope, p.Holders), pool: pool, keptSlots: keptSlotsFinder(ctx, v, pool)}, nil
}

// own lists what holds the bead itself: in the graph, in its project and in the fleet.
func (x *explainer) own(ctx context.Context, t *bead.Tracked) (problem.Obstacles, error) {
	if t.Phase != bead.Working {
		return x.validation(ctx, t)
	}
	if t.IsPlan() && t.Status == bead.Open && t.Peer == 0 && t.Hold.Kind == "" {
		return x.planning(ctx, t)
	}
	if t.Landing.Change != 0 {
		return x.change(ctx, t)
	}
	found := problem.Obstacles(t.Obstacles(x.view.Now))
	if t.Type == bead.Epic && t.Status.Live() && t.LiveChild == "" {
		children, err := x.view.Tx.EdgeCountChildren(ctx, t.ID, x.project.ID)
		if children.Closed > 0 {
			found.Add(obstacle.NotValidated, "the children of epic %s are closed, and no validation has started: use heddle epic validate, or close it", t.ID)
		}
		return found, err
	}
	if t.IsMatrix && t.LiveChild != "" {
		return x.withFailedChildren(ctx, t, found)
	}
	if t.Peer != 0 {
		return x.withPostponed(ctx, found, func(id string) bool { return id == t.ID })
	}
	if !t.Status.Live() || !t.Workable() {
		return found, nil
	}
	request := attempt.Next(t)
	if request == nil { // The bead wants nothing yet, but its work may have more to wait for.
		request, _ = attempt.Work.RequestFor(t)
	}
	waits, err := x.cannotStart(ctx, t, request)
	return append(found, waits...), err
}

// cannotStart lists what keeps a request of any kind from starting, in its project and in the fleet.
func (x *explainer) cannotStart(ctx context.Context, t *bead.Tracked, request *attempt.Request) (found problem.Obstacles, err error) {
	checks := x.checks
	if len(checks.Footprint(request).Reads) > 0 && t.Dispatchable(x.view.Now) {
		checks, err = x.checksBefore(ctx, request.Rank)
		if err != nil {
			return nil, err
		}
	}
	worker := request.RunBy(x.project.Settings)
	found = slices.Concat(checks.Check(request).Obstacles, x.project.Unplaceable(x.pool, worker, request.Failures))
	if found.Has(obstacle.RepositoryUnreachable, obstacle.WorkUnsaved) {
		found = x.withRemote(found)
	}
	if found.Has(obstacle.AgentsFull) {
		kept, err := x.keptSlots(worker)
		if err != nil {
			return nil, err
		}
		found = append(found, kept.obstacles()...)
	}
	found, err = x.withUnremovable(ctx, request, found)
	if err != nil {
		return nil, err
	}
	return x.withPassFailure(ctx, found)
}

// withFailedChildren adds the first of a matrix's children that have failed. The others close by themselves.
func (x *explainer) withFailedChildren(ctx context.Context, t *bead.Tracked, found problem.Obstacles) (problem.Obstacles, error) {
	family, err := x.view.Family(ctx, t.ID)
	if err != nil {
		return nil, err
	}
	family = slices.DeleteFunc(family, func(id string) bool { return id == t.ID })
	rows, err := x.view.Tx.BeadList(ctx, db.BeadListParams{ProjectID: x.project.ID, IDs: family, Failed: true, PageSize: maxBlockersListed})
	for _, row := range rows {
		found = append(found, graph.Track(row).Obstacles(x.view.Now)[0])
	}
	return found, err
}

// change says where the bead's change is, and why the peer that it waits for does not start.
func (x *explainer) change(ctx context.Context, t *bead.Tracked) (problem.Obstacles, error) {
	found, err := changes.Why(ctx, x.view, t.ID, t.Landing.Change)
	request := attempt.Next(t)
	if err != nil || request == nil {
		return found, err
	}
	if t.RetryAt.After(x.view.Now) {
		found.Add(obstacle.RetryWait, "its %s gave no verdict, and is tried again at %s", t.Landing.Check, problem.Time(t.RetryAt))
	}
	waits, err := x.cannotStart(ctx, t, request)
	return x.withRemote(append(found, waits...)), err
}

// withRemote puts git's own words, once there are any, in place of all that is said of an unreachable remote.
func (x *explainer) withRemote(found problem.Obstacles) problem.Obstacles {
	aboutRemote := func(o problem.Obstacle) bool { return o.Code == obstacle.RepositoryUnreachable }
	branch := changes.Obstacles(x.view)
	if i := slices.IndexFunc(branch, aboutRemote); i >= 0 {
		return append(slices.DeleteFunc(found, aboutRemote), branch[i])
	}
	return found
}

// checksBefore walks the queue up to a rank, as a pass would, so that the checks know which beads ahead of it wait to write.
func (x *explainer) checksBefore(ctx context.Context, rank attempt.Rank) (*admit.Checks, error) {
	p := x.project
	for _, lane := range p.Lanes {
		if lane.More && lane.WaitsOn == "" {
			if err := queue.Extend(ctx, x.view.Tx, p.ID, p.ScopeIDs(), lane, schedule.MaxAttempts, x.view.Now); err != nil {
				return nil, err
			}
		}
	}
	return schedule.ChecksBefore(p, x.pool, rank), nil
}

// withPostponed adds the results of the matching beads that cannot be settled.
func (x *explainer) withPostponed(ctx context.Context, found problem.Obstacles, match func(beadID string) bool) (problem.Obstacles, error) {
	rows, err := x.view.Tx.PeerUpdateListPostponed(ctx, x.project.ID)
	for _, row := range rows {
		if match(row.BeadID) {
			found.Add(obstacle.Unsettled, "%s", settle.Describe(row))
		}
	}
	return found, err
}

// withPassFailure adds why the last pass had to leave the project out, if it did.
func (x *explainer) withPassFailure(ctx context.Context, found problem.Obstacles) (problem.Obstacles, error) {
	state, err := x.view.Tx.QueueStateGet(ctx, x.project.ID)
	if err == nil && state.Error != "" {
		found.Add(obstacle.PlacingFails, "%s", describePassFailure(x.project.Name, state))
	}
	return found, err
}

// planning says why a plan's planner does not start.
func (x *explainer) planning(ctx context.Context, t *bead.Tracked) (found problem.Obstacles, _ error) {
	if err := planning.CheckPlanner(x.project.Settings); err != nil {
		found.Add(problem.Code(err), "%s", err)
		return found, nil
	}
	request, _ := attempt.Plan.RequestFor(t)
	found, err := x.cannotStart(ctx, t, request)
	if t.RetryAt.After(x.view.Now) {
		found.Add(obstacle.RetryWait, "%s", t.DescribeRetry("the planner of "+t.ID))
	}
	if t.DeferredUntil().After(x.view.Now) || t.Blocked() {
		found = append(found, t.Obstacles(x.view.Now)...)
	}
	return found, err
}

// validation says what an epic whose children are done waits for.
func (x *explainer) validation(ctx context.Context, t *bead.Tracked) (found problem.Obstacles, err error) {
	switch {
	case t.Blocked() && t.LiveChild == "" && (t.Phase == bead.Passed || t.Phase == bead.Awaiting):
		found.Add(obstacle.Blocked, "the children of epic %s are closed, and it waits for %s", t.ID, problem.Few(t.BlockedBy()))
	case t.StrandedBy != "" && t.LiveChild == "" && (t.Phase == bead.Passed || t.Phase == bead.Awaiting):
		found = t.Obstacles(x.view.Now)
	case t.Phase == bead.Passed:
		found.Add(obstacle.OpenChildren, "epic %s passed validation, and closes with its docs bead, %s", t.ID, t.DocsBead)
	case t.Phase != bead.Awaiting:
		found.Add(string(t.Phase), "epic %s is %s (%s): validate it again, or close it", t.ID, t.Phase, t.Failure)
	case t.Peer != 0:
		found.Add(obstacle.Running, "epic %s is being validated, by peer %s", t.ID, t.Peer)
	case x.project.Settings.EpicValidation.Worker == "":
		found.Add(obstacle.AwaitingVerdict, "epic %s awaits a verdict, and the project has no validator: give one with heddle epic verdict", t.ID)
	default:
		request, _ := attempt.Validate.RequestFor(t)
		found, err = x.cannotStart(ctx, t, request)
		if how := epic.SetAside(t, x.view.Now); how != "" {
			found.Add(obstacle.Deferred, "epic %s %s, so it is not validated", t.ID, how)
		}
		if t.RetryAt.After(x.view.Now) {
			found.Add(obstacle.RetryWait, "%s", t.DescribeRetry("the validator of "+t.ID))
		}
	}
	return found, err
}

// blockers follows the bead's blockers down, level by level. It lists the nearest links
// in the chains, and what holds the beads at their ends. It reads only the beads that it lists.
func (x *explainer) blockers(ctx context.Context, t *bead.Tracked) (found problem.Obstacles, err error) {
	seen := map[string]bool{t.ID: true}
	links, roots := 0, 0
	for level := []*bead.Tracked{t}; len(level) > 0 && roots < maxBlockersListed; {
		var ids []string
		for _, b := range level {
			ids = append(ids, awaited(b, b != t)...)
		}
		ids = slices.DeleteFunc(ids, func(id string) bool { return seen[id] })
		skipsLinks := links >= maxBlockersListed && len(ids) > 0
		if skipsLinks {
			ids, err = x.view.Tx.EdgeListRootBlockers(ctx, 2*maxBlockersListed, x.project.ID, ids)
			if err != nil {
				return nil, err
			}
		}
		level, err = x.view.GetMany(ctx, firstUnseen(ids, seen, 2*maxBlockersListed))
		if err != nil {
			return nil, err
		}
		for _, b := range level {
			listed := &roots
			if b.Blocked() {
				listed = &links
			}
			*listed++
			if *listed > maxBlockersListed {
				continue
			}
			if skipsLinks {
				found.Add(obstacle.Blocked, "further down, past beads that are not listed, %s waits for %s", t.ID, b.ID)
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

// firstUnseen returns up to n of the ids that are not yet seen, and marks those.
func firstUnseen(ids []string, seen map[string]bool, n int) (unseen []string) {
	for _, id := range ids {
		if !seen[id] && len(unseen) < n {
			seen[id] = true
			unseen = append(unseen, id)
		}
	}
	return unseen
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
	if b.Blocked() {
		return b.Obstacles(x.view.Now), nil
	}
	own, err := x.own(ctx, b)
	if len(own) == 0 {
		own.Add(obstacle.BlockerReady, "%s can start now", b.ID)
	}
	return own, err
}

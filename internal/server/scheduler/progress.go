package scheduler

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/schedule"
	"github.com/heddle-run/heddle/internal/server/board"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const attemptsShown = 100

// Progress is where a project's work stands at one instant.
type Progress struct {
	board.Counts

	// Settled is true when nothing more will happen without a person.
	Settled bool
	// Stalled is true when work is left, and none of it can go on until one of the Obstacles is gone.
	Stalled   bool
	Attempts  []Attempt
	Obstacles problem.Obstacles

	// awaitsSlot is true when a worker's agents are full, and one of their slots will become free.
	awaitsSlot bool
	queue      changes.Activity
	// postponed counts the results that cannot be settled.
	postponed int
}

// Attempt is a peer at work.
type Attempt struct {
	*db.PeerListOfProjectRow
	Title string
}

// Progress counts a project's beads, or only one and its descendants.
func (s *Scheduler) Progress(ctx context.Context, project, only string) (Progress, error) {
	return graph.ReadValue(ctx, s.graph, project, func(v *graph.View) (Progress, error) { return s.ProgressOf(ctx, v, only) })
}

// ProgressOf is Progress on the caller's snapshot.
func (s *Scheduler) ProgressOf(ctx context.Context, v *graph.View, only string) (p Progress, err error) {
	family, err := v.Family(ctx, only)
	if err != nil {
		return p, err
	}
	x, err := s.newExplainer(ctx, v)
	if err != nil {
		return p, err
	}
	if family != nil {
		x.project.Scope = lists.Set(family)
	}
	p, err = x.progress(ctx, family)
	if err != nil {
		return p, err
	}
	stuck, err := s.explainStuck(ctx, v, &p)
	if err != nil {
		return p, err
	}
	known := len(p.Obstacles)
	p.Obstacles, err = x.withPostponed(ctx, p.Obstacles, x.inScope)
	if err != nil {
		return p, err
	}
	p.postponed = len(p.Obstacles) - known
	p.Stalled, err = x.stalled(ctx, &p, stuck)
	return p, err
}

// beadsUnderWay counts the beads whose attempt runs, or has a result that will be settled.
func (p *Progress) beadsUnderWay() int {
	return p.Running - p.Claimed - (p.Landing - p.Judged) - p.postponed
}

// UnderWay reports whether something will go on even if nothing more is started.
func (p *Progress) UnderWay() bool { return !p.Stalled && (p.beadsUnderWay() > 0 || p.queue.Moving) }

func (x *explainer) inScope(id string) bool { return x.project.Scope == nil || x.project.Scope[id] }

func (x *explainer) progress(ctx context.Context, family []string) (p Progress, err error) {
	p.Counts, err = board.Count(ctx, x.view, family)
	if err != nil {
		return p, err
	}
	peers, err := x.view.Tx.PeerListOfProject(ctx, x.project.ID)
	if err != nil {
		return p, err
	}
	peers = slices.DeleteFunc(peers, func(row *db.PeerListOfProjectRow) bool {
		return family != nil && !x.inScope(row.BeadID) || row.Kind.Rules().OnRequest
	})
	p.queue, err = changes.ActivityOf(ctx, x.view)
	if err != nil {
		return p, err
	}
	p.Settled = p.Running-p.Claimed+p.Retrying+len(p.Workers)+len(peers) == 0 && !p.queue.Tidying
	if len(p.Workers)+p.Retrying > 0 {
		p.Obstacles, err = x.withPassFailure(ctx, x.project.Halted())
		if err != nil {
			return p, err
		}
		limits, err := x.limits(ctx, &p, family)
		if err != nil {
			return p, err
		}
		p.Obstacles = append(p.Obstacles, limits...)
	}
	if p.Landing > 0 || slices.ContainsFunc(p.Workers, x.project.Settings.Checkouts) {
		p.Obstacles = append(p.Obstacles, changes.Obstacles(x.view)...)
	}
	if p.Dispatchable > 0 {
		p.Obstacles = append(p.Obstacles, x.checks.Full(attempt.Work)...)
		for _, h := range x.project.Holders {
			if h.Lost && len(h.Footprint.Resources) > 0 {
				p.Obstacles.Add(obstacle.ResourceLost, "%s", describeLost(h.AgentID, h.BeadID, h.Footprint.Resources))
			}
		}
	}
	for _, name := range p.Workers {
		if err := x.explainWorker(name, &p); err != nil {
			return p, err
		}
	}
	if p.Dispatchable > 0 && len(peers) == 0 {
		if err := x.explainInputs(ctx, &p, family); err != nil {
			return p, err
		}
	}
	p.Attempts, err = x.attempts(ctx, peers)
	return p, err
}

// explainWorker adds why no agent would take the worker now.
func (x *explainer) explainWorker(name string, p *Progress) error {
	obstacles := x.project.Unplaceable(x.pool, name, attempt.Failures{})
	for _, o := range obstacles {
		if o.Code != obstacle.RepositoryUnreachable { // The branch's own obstacle says that once, with git's words.
			p.Obstacles.Add(o.Code, "worker %s: %s", name, o.Detail)
		}
	}
	if !obstacles.Has(obstacle.AgentsFull) {
		return nil
	}
	k, err := x.keptSlots(name)
	switch peers := k.unremovable; {
	case k.none():
		p.awaitsSlot = true
	case len(k.ofRuns) > 0:
		p.Obstacles.Add(obstacle.SlotsKept, "worker %s: %s", name, k.obstacles()[0].Detail)
	case peers[0].ProjectID != x.project.ID || !x.inScope(peers[0].BeadID): // The others are among the attempts.
		p.Obstacles.Add(obstacle.Unremovable, "worker %s: %s", name, describeUnremovable(peers[0]))
	}
	return err
}

// explainInputs adds the beads at the head of the queue whose worker could start, but on no agent that can give them their inputs.
func (x *explainer) explainInputs(ctx context.Context, p *Progress, family []string) error {
	heads, err := queueHeads(ctx, x.view, family)
	for _, head := range heads {
		obstacles, forInputs := head.unplaceable(x.project.Project, x.pool)
		if !forInputs {
			continue
		}
		for _, o := range obstacles {
			p.Obstacles.Add(o.Code, "%s has input files: %s", head.ID, o.Detail)
		}
		p.awaitsSlot = p.awaitsSlot || obstacles.Has(obstacle.AgentsFull)
	}
	return err
}

func (x *explainer) attempts(ctx context.Context, peers []*db.PeerListOfProjectRow) ([]Attempt, error) {
	slices.SortFunc(peers, func(a, b *db.PeerListOfProjectRow) int { return cmp.Compare(a.ID, b.ID) })
	peers = peers[:min(len(peers), attemptsShown)]
	rows, err := x.view.Tx.BeadGetMany(ctx, x.project.ID, lists.Map(peers, func(p *db.PeerListOfProjectRow) string { return p.BeadID }))
	if err != nil {
		return nil, err
	}
	beads := lists.Index(rows, func(b *db.Bead) string { return b.ID })
	return lists.Map(peers, func(p *db.PeerListOfProjectRow) Attempt { return Attempt{p, beads[p.BeadID].Title} }), nil
}

// explainStuck names the agents that hold the project's peers and make no progress with them, and counts those peers.
func (s *Scheduler) explainStuck(ctx context.Context, v *graph.View, p *Progress) (stuck int, err error) {
	agents, listed := map[string]*db.Agent{}, map[string]bool{}
	for _, running := range p.Attempts {
		a := agents[running.AgentID]
		if a == nil {
			a, err = v.Tx.AgentGet(ctx, running.AgentID)
			if err != nil {
				return 0, err
			}
			agents[a.ID] = a
		}
		var found problem.Obstacles
		switch {
		case !s.fleet.Online(a, v.Now):
			found.Add(obstacle.AgentSilent, "agent %s has the peer of %s, and last reported at %s", a.ID, running.BeadID, problem.Time(a.LastSeen))
		case len(a.Health.Unfit) > 0 && running.State != peer.Running:
			found.Add(obstacle.AgentUnfit, "agent %s has the peer of %s, and is in trouble: %s", a.ID, running.BeadID, a.Health.Trouble(v.Now))
		case running.RemovalError != "":
			found.Add(obstacle.Unremovable, "agent %s cannot remove the peer of %s: %s", a.ID, running.BeadID, running.RemovalError)
		default:
			continue
		}
		stuck++
		if !listed[a.ID] {
			listed[a.ID] = true
			p.Obstacles = append(p.Obstacles, found...)
		}
	}
	return stuck, nil
}

// stalled reports whether nothing is under way, nothing could start, and neither the clock nor a slot that frees will change that.
// stuck counts the peers that make no progress.
func (x *explainer) stalled(ctx context.Context, p *Progress, stuck int) (bool, error) {
	switch {
	case p.Settled || p.queue.Moving || len(p.Obstacles) == 0 || stuck < len(p.Attempts) || stuck == 0 && p.beadsUnderWay() > 0:
		return false, nil
	case x.project.Paused():
		return x.project.PauseUntil.IsZero(), nil
	case p.Obstacles.Has(obstacle.PlacingFails):
		return true, nil
	case p.Retrying > 0 || p.awaitsSlot:
		return false, nil
	}
	// A project whose dispatch is off is not stalled for that alone, so the plan is made as if it were on. A rate limit ends by itself.
	project := *x.project
	project.RateLimits = nil
	project.LeaseUntil, project.LeaseOnly = x.view.Now.Add(time.Hour), ""
	lanes, err := waitingLanes(ctx, x.view, project.ScopeIDs())
	if err != nil {
		return false, err
	}
	project.Lanes = lanes
	plan, err := placeWithEnough(ctx, x.view.Tx, schedule.Snapshot{Pool: x.pool, Projects: []*schedule.Project{&project}})
	return len(plan.Projects[0].Starts) == 0, err
}

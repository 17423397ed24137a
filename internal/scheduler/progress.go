package scheduler

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/graph"
	"github.com/heddle-run/heddle/internal/peer"
	"github.com/heddle-run/heddle/internal/problem"
)

const attemptsShown = 100

// Progress is where a project's work stands at one instant.
type Progress struct {
	Done, Running, Dispatchable, Retrying, Failed, Waiting int

	// Settled is true when nothing more will happen without a person.
	Settled bool
	// Stalled is true when work is left, and none of it can go on until one of the Obstacles is gone.
	Stalled   bool
	Attempts  []Attempt
	Obstacles problem.Obstacles

	// awaitsSlot is true when a worker's agents are full, and one of their slots will become free.
	awaitsSlot bool
}

// Attempt is a peer at work.
type Attempt struct {
	*db.PeerListOfProjectRow
	Title string
}

// Progress counts a project's beads, or only one and its descendants.
func (s *Scheduler) Progress(ctx context.Context, project, only string) (p Progress, err error) {
	err = s.graph.Read(ctx, project, func(v *graph.View) error {
		family, err := v.Family(ctx, only)
		if err != nil {
			return err
		}
		x, err := s.newExplainer(ctx, v)
		if err != nil {
			return err
		}
		if family != nil {
			x.scope = family
		}
		if p, err = x.progress(ctx, family); err != nil {
			return err
		}
		stuck, err := s.explainStuck(ctx, v, &p)
		if err != nil {
			return err
		}
		p.Stalled, err = x.stalled(ctx, &p, stuck)
		return err
	})
	return p, err
}

func (x *explainer) progress(ctx context.Context, family []string) (p Progress, err error) {
	settings := &x.Project.Settings
	rows, err := x.Tx.BeadCountProgress(ctx, db.BeadCountProgressParams{ProjectID: x.Project.ID, Now: x.Now, Workers: db.NotNull(settings.WorkerNames()), IDs: family})
	if err != nil {
		return p, err
	}
	stages := map[string]*int{"done": &p.Done, "running": &p.Running, "dispatchable": &p.Dispatchable, "retrying": &p.Retrying, "failed": &p.Failed, "waiting": &p.Waiting}
	wanted := map[string]bool{}
	for _, r := range rows {
		*stages[r.Stage] += r.Count
		if r.Stage == "dispatchable" {
			wanted[r.Worker] = true
		}
	}
	epics, err := x.awaiting(ctx)
	if err != nil {
		return p, err
	}
	if len(epics) > 0 {
		wanted[settings.EpicValidation.Worker] = true
	}
	peers, err := x.Tx.PeerListOfProject(ctx, x.Project.ID)
	if err != nil {
		return p, err
	}
	peers = slices.DeleteFunc(peers, func(row *db.PeerListOfProjectRow) bool { return family != nil && !x.inScope(row.BeadID) })
	p.Settled = p.Running+p.Dispatchable+p.Retrying+len(epics)+len(peers) == 0
	if len(wanted)+p.Retrying > 0 {
		p.Obstacles = x.halted("")
	}
	if p.Dispatchable > 0 {
		p.Obstacles = append(p.Obstacles, x.crowded()...)
		for _, lost := range x.lost {
			p.Obstacles.Add("resource_lost", "%s", describeLost(lost.AgentID, lost.BeadID, lost.Footprint.Resources))
		}
	}
	for _, name := range slices.Sorted(maps.Keys(wanted)) {
		if err := x.explainWorker(name, &p); err != nil {
			return p, err
		}
	}
	p.Attempts, err = x.attempts(ctx, peers)
	return p, err
}

// explainWorker adds why no agent would take the worker now.
func (x *explainer) explainWorker(name string, p *Progress) error {
	obstacles := x.unplaced(name, nil)
	for _, o := range obstacles {
		p.Obstacles.Add(o.Code, "worker %s: %s", name, o.Detail)
	}
	if !hasCode(obstacles, "agents_full") {
		return nil
	}
	k, err := x.keepersOf(name)
	switch peers := k.unremovable; {
	case k.none():
		p.awaitsSlot = true
	case len(k.ofRuns) > 0:
		p.Obstacles.Add("slots_kept", "worker %s: %s", name, k.obstacles()[0].Detail)
	case peers[0].ProjectID != x.Project.ID || !x.inScope(peers[0].BeadID): // The others are among the attempts.
		p.Obstacles.Add("unremovable", "worker %s: %s", name, describeUnremovable(peers[0]))
	}
	return err
}

func (x *explainer) attempts(ctx context.Context, peers []*db.PeerListOfProjectRow) ([]Attempt, error) {
	slices.SortFunc(peers, func(a, b *db.PeerListOfProjectRow) int { return cmp.Compare(a.ID, b.ID) })
	peers = peers[:min(len(peers), attemptsShown)]
	rows, err := x.Tx.BeadGetMany(ctx, x.Project.ID, db.Map(peers, func(p *db.PeerListOfProjectRow) string { return p.BeadID }))
	if err != nil {
		return nil, err
	}
	beads := db.Index(rows, func(b *db.Bead) string { return b.ID })
	return db.Map(peers, func(p *db.PeerListOfProjectRow) Attempt { return Attempt{p, beads[p.BeadID].Title} }), nil
}

// explainStuck names the agents that hold the project's peers and are not getting on with them, and counts those peers.
func (s *Scheduler) explainStuck(ctx context.Context, v *graph.View, p *Progress) (stuck int, err error) {
	agents, told := map[string]*db.Agent{}, map[string]bool{}
	for _, attempt := range p.Attempts {
		a := agents[attempt.AgentID]
		if a == nil {
			if a, err = v.Tx.AgentGet(ctx, attempt.AgentID); err != nil {
				return 0, err
			}
			agents[a.ID] = a
		}
		var found problem.Obstacles
		switch {
		case !s.fleet.Online(a, v.Now):
			found.Add("agent_silent", "agent %s has the peer of %s, and last reported at %s", a.ID, attempt.BeadID, problem.Time(a.LastSeen))
		case len(a.Health.Unfit) > 0 && attempt.State != peer.Running:
			found.Add("agent_unfit", "agent %s has the peer of %s, and is in trouble: %s", a.ID, attempt.BeadID, a.Health.Trouble(v.Now))
		case attempt.RemovalError != "":
			found.Add("unremovable", "agent %s cannot remove the peer of %s: %s", a.ID, attempt.BeadID, attempt.RemovalError)
		default:
			continue
		}
		stuck++
		if !told[a.ID] {
			told[a.ID] = true
			p.Obstacles = append(p.Obstacles, found...)
		}
	}
	return stuck, nil
}

// stalled reports whether nothing is under way, nothing could start, and neither the clock nor a slot that frees will change that.
func (x *explainer) stalled(ctx context.Context, p *Progress, stuck int) (bool, error) {
	switch {
	case p.Settled || len(p.Obstacles) == 0 || stuck < len(p.Attempts) || stuck == 0 && p.Running > 0:
		return false, nil
	case x.Paused():
		return x.Project.PauseUntil.IsZero(), nil
	case p.Retrying > 0 || p.awaitsSlot:
		return false, nil
	}
	epics, err := x.awaiting(ctx)
	if err != nil || len(epics) > 0 && x.validator == "" && len(x.unplaced(x.Project.Settings.EpicValidation.Worker, nil)) == 0 {
		return false, err
	}
	x.query.IDs = x.scope
	next, _, err := x.next(ctx, 1)
	return next == nil, err
}

func hasCode(obstacles problem.Obstacles, codes ...string) bool {
	return slices.ContainsFunc(obstacles, func(o problem.Obstacle) bool { return slices.Contains(codes, o.Code) })
}

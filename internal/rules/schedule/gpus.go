package schedule

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// claimGPUs gives each contender's first request for GPUs its pick, beginning with whoever has waited longest for any.
// That order is not the one for slots: a project that keeps starting other work would otherwise always come last.
func claimGPUs(pool *placement.Pool, contenders []Contender) {
	if !pool.HasGPUs() {
		return
	}
	for _, c := range slices.SortedStableFunc(slices.Values(contenders), func(a, b Contender) int { return a.LastGPUAt().Compare(b.LastGPUAt()) }) {
		c.ClaimGPUs(pool)
	}
}

// Claimed returns the snapshot's pool with the claims on GPUs that a plan would begin with.
func Claimed(s Snapshot) *placement.Pool {
	pool := s.Pool.Clone()
	var contenders []Contender
	for _, p := range s.Projects {
		contenders = append(contenders, newTurn(p, pool, nil))
	}
	claimGPUs(pool, append(contenders, s.Runs...))
	return pool
}

func (t *turn) LastGPUAt() time.Time { return t.project.LastGPUAt }

// ClaimGPUs claims for the best request that needs GPUs, and that nothing in its project keeps from starting.
func (t *turn) ClaimGPUs(pool *placement.Pool) {
	p := t.project
	var checks *admit.Checks
	mayStart := func(r *attempt.Request) bool {
		if checks.Check(r).Refused() {
			return false
		}
		return len(checks.Footprint(r).Reads) == 0 || !ChecksBefore(p, pool, r.Rank).Check(r).Refused() // A writer ahead of it may be waiting.
	}
	var waiting []*attempt.Request
	for _, lane := range p.Lanes {
		if len(lane.Requests) == 0 || p.Settings.Workers[lane.RunBy(p.Settings)].GPUs == 0 {
			continue
		}
		if checks == nil {
			checks = admit.New(p.Project, p.Scope, p.Holders)
		}
		if i := slices.IndexFunc(lane.Requests, mayStart); i >= 0 {
			waiting = append(waiting, lane.Requests[i])
		}
	}
	slices.SortFunc(waiting, func(a, b *attempt.Request) int { return a.Compare(b.Rank) })
	for _, r := range waiting {
		if pool.ClaimGPUs(p.NeedsAfter(r.RunBy(p.Settings), r.Failures)) {
			t.claimedFor = r.RunBy(p.Settings)
			return
		}
	}
}

// gpuRehearsal is what a dry run knows of the workers that need GPUs. Each is in one of its maps.
type gpuRehearsal struct {
	idle  *placement.Pool
	needs map[string]placement.Needs
	// never has why no agent could run a worker.
	never map[string]problem.Obstacles
	// unknown has a remark in place of that while no agent is online, since a local stack starts its agents only for a real run.
	unknown map[string]string
}

func newGPURehearsal(p admit.Project, fleet *placement.Pool) (r gpuRehearsal) {
	if fleet == nil {
		return r
	}
	r = gpuRehearsal{idle: fleet.Idle(), needs: map[string]placement.Needs{}, never: map[string]problem.Obstacles{}, unknown: map[string]string{}}
	for name, worker := range p.Settings.Workers {
		switch needs := p.Needs(name); {
		case worker.GPUs == 0:
		case r.idle.For(needs).HasRoom():
			r.needs[name] = needs
		case fleet.AnyOnline():
			r.never[name] = fleet.Explain(needs)
		default:
			r.unknown[name] = "if an agent gives it " + gpu.Count(worker.GPUs) + ": see HEDDLE_AGENT_GPUS"
		}
	}
	return r
}

// placers returns, by worker, placers that share the devices of one wave.
func (r gpuRehearsal) placers() map[string]*placement.Placer {
	if len(r.needs) == 0 {
		return nil
	}
	pool, placers := r.idle.Clone(), map[string]*placement.Placer{}
	for name, needs := range r.needs {
		placers[name] = pool.For(needs)
	}
	return placers
}

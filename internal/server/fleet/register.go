package fleet

import (
	"context"
	"fmt"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/capacity"
	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Registration is what an agentd process says of itself.
type Registration struct {
	ID, Instance, HostID, Version       string
	DefaultCapacity                     int
	Runtimes, Labels, Secrets, Features []string
	Repositories, Capabilities, GPUs    []string
	Host                                *placement.HostStatus
}

// agentID admits any host name. GET /agents/register is not a route, so no id is reserved.
var agentID = lazyregexp.New(`^[A-Za-z0-9][A-Za-z0-9._:@-]*$`)

// Register makes the process the agent's current one, and returns its capacity.
func (f *Fleet) Register(ctx context.Context, r *Registration) (ratchet capacity.Ratchet, err error) {
	if len(r.ID) > 255 || !agentID().MatchString(r.ID) {
		return ratchet, problem.Invalidf("%.300q cannot name an agent: use up to 255 letters, digits and . _ : @ -, starting with a letter or digit", r.ID).At("id")
	}
	if err := auth.From(ctx).CheckAgent(r.ID); err != nil {
		return ratchet, err
	}
	if r.GPUs, err = gpu.ParseList(r.GPUs); err != nil {
		return ratchet, problem.Under(err, "gpus")
	}
	err = f.db.Write(ctx, db.Short, func(tx *db.Tx) error {
		if err := tx.AgentInsert(ctx, r.ID, r.DefaultCapacity); err != nil {
			return err
		}
		a, now, err := lockAgent(ctx, tx, r.ID)
		if err != nil {
			return err
		}
		if a.Instance != r.Instance {
			err = f.takeOver(ctx, tx, a, r, now)
		}
		ratchet = ratchetOf(a)
		return err
	})
	return ratchet, err
}

func (f *Fleet) takeOver(ctx context.Context, tx *db.Tx, a *db.Agent, r *Registration, now time.Time) error {
	switch replaced, err := tx.InstanceIsReplaced(ctx, r.ID, r.Instance); {
	case err != nil:
		return err
	case replaced:
		return errReplaced(r.ID)
	case f.Online(a, now):
		return problem.New(problem.Conflict, "agent_online", "another agentd is online as %s: stop it, or give this one another id", r.ID)
	case a.HostID != r.HostID && a.Occupied > 0:
		// This host would find none of those peers, and report them gone while they run.
		return problem.New(problem.Conflict, "other_host",
			"agent %s still holds slots (%d) on another host or state folder: bring that back, or forget the agent", r.ID, a.Occupied)
	}
	if a.Instance != "" {
		if err := tx.InstanceReplace(ctx, a.ID, a.Instance); err != nil {
			return err
		}
	}
	a.Instance, a.HostID, a.Version, a.Seq, a.LastSeen, a.HasLeft = r.Instance, r.HostID, r.Version, 0, now, false
	a.Runtimes, a.Labels, a.Secrets, a.Features = db.NotNull(r.Runtimes), db.NotNull(r.Labels), db.NotNull(r.Secrets), db.NotNull(r.Features)
	a.Repositories, a.NotedOffline = db.NotNull(r.Repositories), false
	a.Capabilities, a.GPUs = r.Capabilities, r.GPUs // A peer keeps its device even if that is no longer given out.
	a.EngineCPUs, a.EngineMemory, a.HostStatus, a.MeasuredAt = 0, 0, nil, time.Time{}
	if r.Host != nil {
		setHostStatus(a, r.Host, now)
	}
	a.Health = placement.Health{Refusals: a.Health.Refusals} // Its operator may have restarted it to fix the rest.
	setRatchet(a, ratchetOf(a).Restarted(r.DefaultCapacity))
	return f.save(ctx, tx, a, "agent.registered", fmt.Sprintf("registered, with a default capacity of %d", r.DefaultCapacity), now)
}

func errReplaced(id string) error {
	return problem.New(problem.Conflict, "replaced", "another agentd process has taken the id %s", id)
}

package localstack

import (
	"context"
	"errors"
	"fmt"
	"os"
	"runtime"
	"slices"
	"time"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

var agentIDs = []string{"local-1", "local-2"}

const (
	// minCapacity suits workers that mostly wait, as coding agents do, on a small machine.
	minCapacity = 4
	// drainTimeout leaves room for workers' stop grace.
	drainTimeout = 2 * time.Minute
)

// Fleet describes the local agents.
type Fleet struct {
	Agents []client.Agent
	// NoDocker says why they run host processes only, if they do.
	NoDocker error
}

// AgentConfig reads the settings that the local agents take from the environment, as agentd does.
func AgentConfig() (agentd.Config, error) {
	env, err := agentd.ConfigFromEnv()
	cfg := agentd.Config{
		Capacity: max(minCapacity, runtime.NumCPU()), Labels: env.Labels, Secrets: env.Secrets,
		Parallelism: env.Parallelism, WorkerURL: env.WorkerURL, Repositories: env.Repositories,
		GPUs: env.GPUs, Capabilities: env.Capabilities, HostNetwork: env.HostNetwork,
	}
	// The host's owner is the user, who wrote the workers.
	if _, set := os.LookupEnv("HEDDLE_AGENT_CAPABILITIES"); !set {
		cfg.Capabilities = []string{placement.AnyCapability}
	}
	if _, set := os.LookupEnv("HEDDLE_AGENT_HOST_NETWORK"); !set {
		cfg.HostNetwork = true
	}
	// The agents run in the user's own process, so their git has the user's configuration, ssh agent and logins.
	if _, set := os.LookupEnv("HEDDLE_AGENT_REPOSITORIES"); !set {
		cfg.Repositories = []string{placement.AnyRepository}
	}
	if _, set := os.LookupEnv("HEDDLE_AGENT_SECRETS"); !set {
		cfg.Secrets = coderLogins()
	}
	if _, set := os.LookupEnv("HEDDLE_AGENT_CAPACITY"); set && err == nil {
		cfg.Capacity = env.Capacity
		if cfg.Capacity < 1 {
			err = fmt.Errorf("HEDDLE_AGENT_CAPACITY must be at least 1, not %d", cfg.Capacity)
		}
	}
	return cfg, err
}

// coderLogins names the coders' login variables that are set. A worker still gets one only if it lists it under its secrets.
func coderLogins() (names []string) {
	for _, name := range coder.Names() {
		for _, variable := range name.Tool().LoginVariables {
			if os.Getenv(variable) != "" {
				names = append(names, variable)
			}
		}
	}
	return names
}

// StartAgents starts the owner's agents, and returns once they are online. They
// are the user's own, so they run host processes and allow bind mounts.
func (s *Stack) StartAgents(ctx context.Context, cfg agentd.Config) (fleet Fleet, err error) {
	ctx, cancel := s.Watch(ctx)
	defer cancel()
	cfg.URL, cfg.Token = s.URL, s.Token
	cfg.Runtimes = []string{agentd.Process}
	cfg.BindMounts = true
	fleet.NoDocker = agentd.DockerReachable(ctx)
	if fleet.NoDocker == nil {
		cfg.Runtimes = append(cfg.Runtimes, agentd.Docker)
	}
	cfg.HeddleBinary, err = os.Executable()
	if err != nil {
		return fleet, err
	}
	var agents []func(context.Context) error
	for _, cfg := range agentConfigs(cfg, s.Home) {
		agents = append(agents, func(ctx context.Context) error { return agentd.Run(ctx, cfg, s.parts.log) })
	}
	began := time.Now() // the database is on this host, so its clock agrees
	stop := s.parts.run(agents...)
	s.parts.stopAgents = func() error {
		ctx, cancel := context.WithTimeoutCause(s.parts.healthy, drainTimeout, errors.New("they are taking too long"))
		defer cancel()
		err := s.drain(ctx)
		if err != nil {
			err = fmt.Errorf("workers may still be running, and the next start adopts them: %w", err)
		}
		return errors.Join(err, stop(), s.undrain(s.parts.healthy))
	}
	s.parts.stops = append(s.parts.stops, s.StopAgents)

	err = s.await(ctx, func() (string, error) {
		fleet.Agents, err = s.localAgents(ctx)
		if err != nil {
			return "", err
		}
		stale := func(a client.Agent) bool { return a.LastSeen.Before(began) }
		switch {
		case slices.ContainsFunc(fleet.Agents, func(a client.Agent) bool { return stale(a) && a.State == client.AgentStateOnline }):
			return "the agents of a stack that was killed to count as offline, which takes a few seconds", nil
		case len(fleet.Agents) < len(agentIDs) || slices.ContainsFunc(fleet.Agents, stale):
			return "the local agents to come online; see " + s.Home.LogPath(), nil
		}
		return "", nil
	})
	if err != nil {
		return fleet, err
	}
	s.Owner.Working = true
	return fleet, s.Home.update(func(r *record) { r.Owner = s.Owner })
}

// agentConfigs gives each local agent its settings. The first gives out all the GPUs, so that
// none has two holders and one peer can have them all.
func agentConfigs(shared agentd.Config, home Home) (configs []agentd.Config) {
	for i, id := range agentIDs {
		cfg := shared
		cfg.ID, cfg.StateDir = id, home.path("agents", id)
		if i > 0 {
			cfg.GPUs, cfg.HideGPUs = nil, len(shared.GPUs) > 0
		}
		configs = append(configs, cfg)
	}
	return configs
}

// StopAgents removes the peers of the owner's agents and stops them, as Close would. The controller goes on.
func (s *Stack) StopAgents() error {
	stop := s.parts.stopAgents
	s.parts.stopAgents = nil
	if stop == nil {
		return nil
	}
	return stop()
}

// localAgents returns those that have ever registered.
func (s *Stack) localAgents(ctx context.Context) (agents []client.Agent, err error) {
	for _, id := range agentIDs {
		reply, err := s.parts.api.GetAgentWithResponse(ctx, id)
		if err == nil {
			agents = append(agents, *reply.JSON200)
		} else if client.Code(err) != "agent_not_found" {
			return nil, err
		}
	}
	return agents, nil
}

// drain removes the local agents' peers, without costing their beads an attempt. Other hosts' peers keep running.
//
// A drain disables the agent, since a project with dispatch enabled would otherwise refill it. The agents are recorded
// first, so that the next start can enable them again if this process is killed.
func (s *Stack) drain(ctx context.Context) error {
	agents, err := s.localAgents(ctx)
	if err != nil {
		return err
	}
	// One that its user has disabled, and that is empty, stays as it is.
	agents = slices.DeleteFunc(agents, func(a client.Agent) bool { return !a.Enabled && a.Occupied == 0 })
	err = s.Home.update(func(r *record) {
		for _, agent := range agents {
			if agent.Enabled {
				r.Drained = append(r.Drained, agent.ID)
			}
		}
	})
	if err != nil {
		return err
	}
	for _, agent := range agents {
		if _, err := s.parts.api.DrainAgentWithResponse(ctx, agent.ID, client.DrainRequest{Deadline: "0s"}); err != nil {
			return err
		}
	}
	return s.await(ctx, func() (string, error) {
		var unremovable []client.Peer
		for _, agent := range agents {
			leaving, kept, err := FindLeaving(ctx, s.parts.api, client.ListPeersParams{Agent: &agent.ID})
			if leaving != nil || err != nil {
				return "workers to stop (Ctrl-C leaves them for the next start to deal with)", err
			}
			unremovable = append(unremovable, kept...)
		}
		if len(unremovable) > 0 {
			s.Notify("leaving a removal for the next start to try again, as " + DescribeUnremovable(unremovable))
		}
		return "", nil
	})
}

func (s *Stack) undrain(ctx context.Context) error {
	drained := s.Home.read().Drained
	if len(drained) == 0 {
		return nil
	}
	for _, id := range drained {
		_, err := s.parts.api.SetAgentEnabledWithResponse(ctx, id, client.EnabledRequest{Enabled: true})
		if err != nil && client.Code(err) != "agent_not_found" {
			return err
		}
	}
	return s.Home.update(func(r *record) { r.Drained = nil })
}

package placement

import "slices"

// Enabled reports whether the agent is known, and nobody has disabled it.
func (p *Pool) Enabled(id string) bool {
	return slices.ContainsFunc(p.agents, func(a *Agent) bool { return a.ID == id && a.Enabled })
}

package placement

import "slices"

// Any worker may leave files, and nothing says beforehand which will. So an agent that would lose them is
// chosen only when those that keep them are full. It is not kept idle, since most workers leave none.

// KeepsFiles reports whether an agent with these features gives a peer its inputs, and keeps what it leaves.
func KeepsFiles(features []string) bool { return slices.Contains(features, string(Files)) }

// LosesFiles reports whether the agent keeps no files, in a fleet where others do.
func (p *Pool) LosesFiles(id string) bool {
	if !p.differInFiles {
		return false
	}
	a := p.agent(id)
	return a != nil && !a.keepsFiles
}

func (e entry) losesFiles() bool { return !e.agent.keepsFiles }

// keepingFiles returns those of the agents that keep files, or all of them if none does.
func keepingFiles(agents queue) queue {
	if !slices.ContainsFunc(agents, entry.losesFiles) {
		return agents
	}
	if keeping := slices.DeleteFunc(slices.Clone(agents), entry.losesFiles); len(keeping) > 0 {
		return keeping
	}
	return agents
}

func (p *Placer) hasRoomForFiles() bool {
	return slices.ContainsFunc(p.open, func(e entry) bool { return e.agent.keepsFiles && e.agent.hasRoom(p.needs) })
}

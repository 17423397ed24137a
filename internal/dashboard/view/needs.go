package view

import "github.com/heddle-run/heddle/client"

// need is something that will stay as it is until a person acts.
type need struct {
	status              status
	title, detail, href string
}

// agentsNamed is how many agents of one kind are listed before the rest are counted.
const agentsNamed = 4

func needs(work Work, fleet Fleet) []need {
	var all []need
	for _, p := range work.Projects {
		if pause := work.Settings[p.Name].Pause; pause != nil {
			all = append(all, need{status{warning, "Paused"}, p.Name + " is paused", pause.Reason, ProjectPath(p.Name)})
		}
		unnamed := p.Counts.Failed
		for _, c := range p.Attention {
			s := cardStatus(c)
			all = append(all, need{s, c.Title, dotted(s.text, c.ID, c.Failure), BeadPath(p.Name, c.ID)})
			if c.Type != "epic" {
				unnamed--
			}
		}
		if unnamed > 0 {
			all = append(all, need{status{failed, "Failed"}, Counted(unnamed, "more failed bead"), "in " + p.Name, ProjectPath(p.Name)})
		}
	}
	all = append(all, agentNeeds(fleet.where(offline), "offline", "offline", func(a client.Agent) string {
		return dotted("Last seen "+relative(a.LastSeen), when(a.Occupied > 0, "holds "+Counted(a.Occupied, "slot")))
	})...)
	return append(all, agentNeeds(fleet.where(troubled), "in trouble", "trouble", func(a client.Agent) string { return a.Trouble })...)
}

func agentNeeds(agents Fleet, state, tab string, detail func(client.Agent) string) []need {
	var all []need
	for i, a := range agents {
		if i == agentsNamed {
			return append(all, need{agentStatus(a), Counted(len(agents)-i, "more agent") + " " + state, "See them all", "/agents?show=" + tab})
		}
		all = append(all, need{agentStatus(a), a.ID + " is " + state, detail(a), agentPath(a.ID)})
	}
	return all
}

package view

import (
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
)

const agentsPerPage = 50

// Fleet is every agent.
type Fleet []client.Agent

func (f Fleet) where(keep func(client.Agent) bool) Fleet {
	var kept Fleet
	for _, a := range f {
		if keep(a) {
			kept = append(kept, a)
		}
	}
	return kept
}

func online(a client.Agent) bool   { return a.State == client.AgentStateOnline }
func offline(a client.Agent) bool  { return !online(a) }
func troubled(a client.Agent) bool { return online(a) && a.Trouble != "" }

// usage is the slots of online agents. An agent that is disabled, or above its limit, has just those in use.
type usage struct{ used, slots int }

func (f Fleet) usage() usage {
	var u usage
	for _, a := range f.where(online) {
		u.used += a.Occupied
		if a.Enabled {
			u.slots += max(a.Capacity, a.Occupied)
		} else {
			u.slots += a.Occupied
		}
	}
	return u
}

func (u usage) percent() string {
	if u.slots == 0 {
		return "–"
	}
	return number((100*u.used+u.slots/2)/u.slots) + "%"
}

// wanted is the capacity that an agent will have once it has acknowledged the last change.
func wanted(a client.Agent) int {
	if overridden(a) {
		return a.CapacityOverride.MustGet()
	}
	return a.DefaultCapacity
}

func overridden(a client.Agent) bool {
	return a.CapacityOverride.IsSpecified() && !a.CapacityOverride.IsNull()
}

// agentTabs are the values of AgentFilter.Show.
var agentTabs = []struct {
	key, name string
	keep      func(client.Agent) bool
}{
	{"", "All", func(client.Agent) bool { return true }},
	{"online", "Online", online},
	{"offline", "Offline", offline},
	{"trouble", "In trouble", troubled},
	{"disabled", "Disabled", func(a client.Agent) bool { return !a.Enabled }},
	{"custom", "Override", overridden},
}

// AgentFilter picks the agents that the list shows.
type AgentFilter struct {
	Text string // in the id, or a label
	Show string
	Page int // from 1
}

// agentPage is a stretch of the agents that match a filter.
type agentPage struct {
	agents          Fleet
	number, skipped int
	matching        int
}

func (f Fleet) page(filter AgentFilter) agentPage {
	for _, tab := range agentTabs {
		if tab.key == filter.Show {
			f = f.where(tab.keep)
		}
	}
	has := func(s string) bool { return strings.Contains(strings.ToLower(s), strings.ToLower(filter.Text)) }
	f = f.where(func(a client.Agent) bool { return has(a.ID) || slices.ContainsFunc(a.Labels, has) })
	n := min(filter.Page, max(len(f)-1, 0)/agentsPerPage+1)
	skipped := (n - 1) * agentsPerPage
	return agentPage{f[skipped:min(skipped+agentsPerPage, len(f))], n, skipped, len(f)}
}

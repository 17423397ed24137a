package stackcmd

import (
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/obstacle"
)

// offersHint names the variables that would give the local agents what the obstacles say is missing. It is "" if none would.
func offersHint(obstacles []client.Obstacle) string {
	var variables []string
	for _, offer := range []struct{ variable, code, words string }{
		{"HEDDLE_AGENT_CAPACITY", obstacle.AgentsFull, "no free slot"},
		{"HEDDLE_AGENT_GPUS", obstacle.AgentsFull, "GPU"},
		{"HEDDLE_AGENT_GPUS", obstacle.NoMatchingAgent, "GPU"},
		{"HEDDLE_AGENT_LABELS", obstacle.NoMatchingAgent, "the label "},
		{"HEDDLE_AGENT_SECRETS", obstacle.NoMatchingAgent, "the secret "},
	} {
		if slices.ContainsFunc(obstacles, func(o client.Obstacle) bool { return o.Code == offer.code && strings.Contains(o.Detail, offer.words) }) {
			variables = append(variables, offer.variable)
		}
	}
	if len(variables) == 0 {
		return ""
	}
	return "The local agents offer what is set in " + strings.Join(slices.Compact(variables), " and ")
}

package stackcmd

import (
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

func TestTheHintNamesOnlyTheVariableThatWouldHelp(t *testing.T) {
	full := placement.Agent{ID: "a", Online: true, Enabled: true, Limit: 1, Occupied: 1, Runtimes: []string{""}, CPUs: 2}
	for want, needs := range map[string]placement.Needs{
		"HEDDLE_AGENT_CAPACITY": {}, "HEDDLE_AGENT_GPUS": {GPUs: 1}, "HEDDLE_AGENT_LABELS": {Labels: []string{"x"}},
		"HEDDLE_AGENT_SECRETS": {Secrets: []string{"X"}}, "": {CPUs: 64},
	} {
		why := placement.NewPool([]*placement.Agent{&full}, time.Now()).Explain(needs)[0]
		hint := offersHint([]client.Obstacle{{Code: why.Code, Detail: why.Detail}})
		if strings.TrimPrefix(hint, "The local agents offer what is set in ") != want {
			t.Errorf("%q gives the hint %q", why.Detail, hint)
		}
	}
}

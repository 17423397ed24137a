package stackcmd

import (
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
)

func TestAStuckScenarioGivesItsPeersTimeToExitAndAgentsTimeToReturn(t *testing.T) {
	for _, c := range []struct {
		code                     string
		stuckFor                 time.Duration
		fixedFleet, shouldGiveUp bool
	}{
		{"no_matching_agent", 0, true, true},
		{"no_matching_agent", 29 * time.Second, false, false},
		{"agents_full", 29 * time.Second, true, false},
		{"agents_full", 30 * time.Second, false, true},
		{"behind_runs", 29 * time.Second, true, false},
		{"behind_runs", 30 * time.Second, false, true},
		{"agents_offline", 29 * time.Second, true, false},
		{"no_agents", 9 * time.Minute, false, false},
		{"removal", 30 * time.Second, true, true},
	} {
		if got := shouldGiveUpScenario([]client.Obstacle{{Code: c.code}}, c.stuckFor, c.fixedFleet); got != c.shouldGiveUp {
			t.Errorf("%+v: got %t", c, got)
		}
	}
}

package schedule_test

import (
	"flag"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still give another
	m.Run()
}

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// dispatching is a project with the policy, and two workers. Only agents with the label gpu can run the second.
func dispatching(policy dispatch.Policy) admit.Project {
	policy.Enabled = true
	workers := map[string]peer.Worker{bead.DefaultWorker: {}, "big": {AgentLabels: []string{"gpu"}}}
	return admit.Project{Name: "p", Settings: &dispatch.Settings{Dispatch: policy, Workers: workers}, Now: now}
}

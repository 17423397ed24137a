package agentd

import (
	"context"
	"fmt"
	"net/http"

	"github.com/heddle-run/heddle/internal/support/probe"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// serveHealth serves /healthz. It ignores whether the controller is reachable: a supervisor that restarted agents
// during an outage would stop them from enforcing time-outs until the outage was over.
func (a *agent) serveHealth(w http.ResponseWriter, _ *http.Request) {
	unfit := a.fitness.snapshot()
	for _, name := range a.cfg.Runtimes {
		if cause := unfit[name]; cause != "" {
			http.Error(w, name+" is unusable: "+cause, http.StatusServiceUnavailable)
			return
		}
	}
	fmt.Fprintln(w, "ok")
}

// checkHealth queries /healthz of the running agentd that has the same settings.
func checkHealth(ctx context.Context, cfg Config) error {
	if cfg.MetricsListen == "" {
		return problem.Invalidf("--check needs HEDDLE_AGENT_METRICS_LISTEN (--metrics-listen), as the running agentd has it")
	}
	return probe.Healthy(ctx, cfg.MetricsListen, false)
}

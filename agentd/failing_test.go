package agentd_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

func TestAPeerWhoseEndKeepsFailingIsGivenUpWithTheCause(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		script, timeout, says string
		faults                engineFaults
		want                  client.Outcome
	}{
		"collecting": {"true", "", "collecting its output", engineFaults{"logs": func(_ int, call dockertest.Call) { call.Drop() }}, client.OutcomeLost},
		"signalling": {"hold", "1ms", "permission denied", engineFaults{"kill": func(_ int, call dockertest.Call) {
			call.Refuse(http.StatusInternalServerError, "permission denied")
		}}, client.OutcomeTimedOut},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := newStage(t, agentd.Docker, steady)
			cfg, worker := s.withFaults("a", c.faults), s.worker(c.script)
			cfg.Limits.Retry, worker.Timeout = 500*time.Millisecond, c.timeout
			s.start(cfg)
			s.dispatch(worker, 1, "w-1")
			if p := s.awaitOutcome("w-1", 0, c.want); !strings.Contains(p.Error, c.says) {
				t.Errorf("its error is %q", p.Error)
			}
			s.wantNoLeak()
		})
	}
}

package agentd_test

import (
	"bytes"
	"io"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

func TestAnEngineWithoutTheLocalLogDriverRunsWorkersAndKeepsTheirOutput(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	s.start(s.withFaults("a", engineFaults{"create": func(_ int, call dockertest.Call) {
		body, _ := io.ReadAll(call.Request.Body)
		call.Request.Body = io.NopCloser(bytes.NewReader(body))
		if gjson.GetBytes(body, "HostConfig.LogConfig.Type").String() == "local" {
			call.Refuse(http.StatusInternalServerError, "container create: running container create option: invalid log driver: invalid argument")
			return
		}
		call.Forward()
	}}))
	s.dispatch(s.worker(`echo early; hold; printf '%040000d\n' 7; printf late`), 1, "w-1")
	p := s.awaitThat("w-1", 0, func(p client.Peer) bool { return p.State == client.PeerStateRunning || p.Outcome != "" })
	if p.Outcome != "" {
		t.Fatalf("%s: %s", p.Outcome, p.Error)
	}
	s.awaitLogs(p, "early\n")
	s.release("w-1")
	if logs := s.logs(s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)); logs != "early\n"+strings.Repeat("0", 39999)+"7\nlate" {
		t.Errorf("it printed %d bytes: %q", len(logs), strings.ReplaceAll(logs, "000", ""))
	}
	s.wantNoLeak()
}

func TestAPeerThatCannotBeInspectedShowsAsTheAgentsTroubleAndRunsOn(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Docker, steady)
	var broken atomic.Bool
	s.start(s.withFaults("a", engineFaults{"json": func(_ int, call dockertest.Call) {
		if broken.Load() {
			call.Refuse(http.StatusInternalServerError, "the layer is damaged")
			return
		}
		call.Forward()
	}}))
	s.dispatch(s.worker("hold"), 1, "w-1")
	s.await("w-1", 0, client.PeerStateRunning)
	broken.Store(true)
	s.release("w-1")
	s.awaitAgent("a", func(a *client.Agent) bool { return strings.Contains(a.Trouble, "the layer is damaged") })
	broken.Store(false)
	s.awaitOutcome("w-1", 0, client.OutcomeSucceeded)
	s.awaitAgent("a", func(a *client.Agent) bool { return a.Trouble == "" })
}

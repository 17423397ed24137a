package agentd_test

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

// The grace is longer than a test waits, so only SIGKILL ends these peers.
func TestALeaveThatKillsGivesNoWarningCutsAGraceShortAndKeepsTheFiles(t *testing.T) {
	inBothRuntimes(t, steady, func(s *stage) {
		worker := s.worker(`trap 'echo warned' TERM; echo kept >"${HEDDLE_OUTPUT_DIR:?}/note"; echo ready; hold`)
		worker.StopGrace = "10m"
		gate := s.worker(`until [ -e "$SHARED/go" ]; do sleep 0.1; done`)
		s.start(s.config("a"))
		run := testkit.Must(s.api.StartRunWithResponse(s.Context(), nil, client.Scenario{Phases: []client.Phase{
			{Action: client.PhaseActionJoin, Count: 2, Parallel: true, Peer: worker},
			{Action: client.PhaseActionJoin, Group: "gate", Peer: gate},
			{Action: client.PhaseActionWaitExit, Group: "gate"},
			{Action: client.PhaseActionLeave, Kill: true},
		}})).JSON202.ID
		awaitRun := func(part string) {
			testkit.Eventually(s, func() error {
				return contains(string(testkit.Must(s.api.GetRunWithResponse(s.Context(), run)).Body), part)
			})
		}
		peers := func() []client.Peer {
			return testkit.Must(client.Collect(s.api.Peers(s.Context(), client.ListPeersParams{Run: &run, Group: new("default")}), 0))
		}
		awaitRun("1 more to end")
		for _, p := range peers() {
			s.awaitLogs(p, "ready")
		}
		stopping := peers()[0]
		testkit.Must(s.api.StopPeerWithResponse(s.Context(), stopping.ID))
		s.awaitLogs(stopping, "warned")
		testkit.Must(os.Create(filepath.Join(s.shared, "go"))).Close()

		awaitRun(`"state":"completed"`)
		for _, p := range peers() {
			if warned := strings.Contains(s.logs(p), "warned"); warned != (p.ID == stopping.ID) || !p.Kill || p.Outcome != client.OutcomeStopped || *p.ExitCode != 137 {
				s.Errorf("a peer printed %q, and ended as %+v", s.logs(p), p)
			}
			if p.Files.Count != 1 {
				s.Errorf("peer %s left %+v", p.ID, p.Files)
			}
		}
		s.wantNoLeak()
	})
}

func TestWaitExitIsDoneOnlyOnceItsPeersFilesAreStored(t *testing.T) {
	t.Parallel()
	s := newStage(t, agentd.Process, steady)
	s.start(s.config("a"))
	run := testkit.Must(s.api.StartRunWithResponse(s.Context(), nil, client.Scenario{Phases: []client.Phase{
		{Action: client.PhaseActionJoin, Peer: s.worker(`head -c 20000000 /dev/urandom >"${HEDDLE_OUTPUT_DIR:?}/data"`)},
		{Action: client.PhaseActionWaitExit},
	}})).JSON202.ID
	testkit.Eventually(s, func() error {
		return contains(string(testkit.Must(s.api.GetRunWithResponse(s.Context(), run)).Body), `"state":"completed"`)
	})
	if p := testkit.Must(client.Collect(s.api.Peers(s.Context(), client.ListPeersParams{Run: &run}), 0))[0]; p.Files.Bytes != 20_000_000 {
		t.Errorf("its peer left %+v", p.Files)
	}
}

package agentd

import (
	"testing"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
)

func TestAnEndThatWaitsForItsLogIsReportedAsAnExitWithNoEvidence(t *testing.T) {
	ended := pendingReport{
		peer: &peer{identity: host.Peer{Dir: t.TempDir()}},
		seen: observed{progress: client.PeerStateRunning, end: &journal.End{ExitCode: new(3)}, removed: true},
	}
	var d draft
	d.add(ended, chunk{})
	d.add(ended, chunk{final: true})
	if early := d.report.Peers[0]; early.State != client.PeerStateExited || early.ExitCode != nil {
		t.Errorf("before its log is sent the report is %+v", early)
	}
	if last := d.report.Peers[1]; last.State != client.PeerStateRemoved || last.ExitCode == nil {
		t.Errorf("the last report is %+v", last)
	}
}

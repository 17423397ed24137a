package fleetcmd_test

import (
	"testing"

	"github.com/heddle-run/heddle/client"
)

func TestAPeerShowsWhyItFailedAndWhyItCannotBeRemoved(t *testing.T) {
	s := newShell(t)
	a := s.Agent("a", 1)
	s.Run("{action: join, peer: {image: x}}")
	p := a.AwaitCount(1)[0]
	report := p.Exit(3)
	report.State, report.Log, report.RemovalError = client.PeerStateExited, []byte("starting\nlogin expired\n"), "device is busy"
	a.Sync(report)

	s.ok("peers", "exited, not removed .*exit code 3: .*login expired; cannot be removed: device is busy$")
	s.ok("peers show "+p.ID, `^Outcome\n exit code 3: .*login expired$`, `^Cannot be removed\n device is busy$`)
}

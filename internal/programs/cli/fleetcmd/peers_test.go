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

func TestAKilledPeerIsToldFromOneThatWasStopped(t *testing.T) {
	s := newShell(t)
	host := s.Agent("a", 1, func(r *client.Registration) { r.Features = append(r.Features, "kill") })
	s.ok("runs start " + s.file("phases: [{action: join, peer: {image: x}}, {action: leave, kill: true}]"))
	p := host.AwaitCount(1)[0]
	host.Sync(p.Running())
	s.Await("/peers/"+p.ID, "kill", true)
	host.Sync(p.Exit(137))
	s.ok("peers --all", " killed: ")
	s.ok("runs show 1", `1 stopped \(1 killed\)`)
}

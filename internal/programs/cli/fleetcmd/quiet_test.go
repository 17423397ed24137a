package fleetcmd_test

import (
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAQuietStartThatWaitsPrintsOnlyTheRunsIDHoweverItEnds(t *testing.T) {
	s := newShell(t)
	s.ok("runs start --wait --quiet "+s.file("phases: [{action: wait, duration: 0s}]"), `\A1\n\z`)

	waiting := s.begin("runs start --wait --quiet " + s.file("phases: [{action: join, peer: {image: x}}]"))
	waiting.prints(`\A2\n\z`)
	s.Agent("a", 1).Work(func(p controllertest.Peer) *client.PeerReport { return new(p.Exit(2)) })
	if out := waiting.ends(1, "run 2 failed", "exit code 2").stdout.String(); out != "2\n" {
		t.Errorf("a script got %q", out)
	}
}

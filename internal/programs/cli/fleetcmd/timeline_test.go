package fleetcmd_test

import (
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestATimelineDrawsEachGroupAndListsEachAgentsPeersInJSON(t *testing.T) {
	s := newShell(t)
	s.Agent("a", 2).Work(controllertest.Linger)
	s.Await(s.Run("{action: join, group: g, count: 2, parallel: true, peer: {image: x}}"), "groups.0.ready", 2)
	s.ok("runs timeline 1", `^g 2 ·.*█$`)
	s.ok("runs timeline 1 --agent b", `^g 0 ·+$`)
	s.ok("runs timeline 1 --json", `"lane": 1`)
	s.fails("runs timeline 1 --from 2s --to 1s", "must end after it begins")
}

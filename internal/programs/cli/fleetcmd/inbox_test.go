package fleetcmd_test

import (
	"testing"

	"github.com/heddle-run/heddle/client"
)

func TestAHostsFaultShowsInAProjectsStatusUntilItIsDismissed(t *testing.T) {
	s := newShell(t)
	s.Post("/projects/app/apply", `{"beads": [{"id": "a", "title": "A"}],
		"settings": {"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}}`).OK()
	lab := s.Agent("lab", 1)
	for range 3 {
		lab.Sync(lab.AwaitCount(1)[0].Fault(client.FaultHost, "invalid log driver"))
	}
	id := s.Get("/inbox").Get(`items.#(agentId=="lab").id`).String()

	s.ok("status --project app", "^Needs a person$", "invalid log driver", `\$ heddle inbox dismiss `+id+"$")
	s.fails("inbox dismiss "+id+" --readonly", "--readonly forbids")
	s.ok("inbox dismiss "+id, "Dismissed "+id)
	s.ok("inbox", "Nothing needs a person")
}

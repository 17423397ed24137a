package view

import (
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/dashboard/fold"
)

func TestAFoldedNodeTakesTheMostUrgentStateInIt(t *testing.T) {
	at := func(s client.Stage) client.Card { return client.Card{Stage: s, Status: "open"} }
	finished, working, broken := at(client.StageDone), at(client.StageRunning), at(client.StageFailed)
	canceled := client.Card{Stage: client.StageFailed, Hold: &client.Hold{Kind: "canceled"}}
	asking := client.Card{Stage: client.StageBlocked, Hold: &client.Hold{Kind: "question"}}
	for name, c := range map[string]struct {
		node fold.Node
		want tone
	}{
		"one failure":     {fold.Node{Members: []client.Card{finished, working, asking, broken}}, failed},
		"one canceled":    {fold.Node{Members: []client.Card{finished, canceled}}, failed},
		"a question":      {fold.Node{Members: []client.Card{working, asking}}, warning},
		"a parked parent": {fold.Node{Bead: &broken, Members: []client.Card{finished, working}}, failed},
		"a closed parent": {fold.Node{Bead: &finished, Members: []client.Card{finished, broken}}, failed},
		"all done":        {fold.Node{Bead: &finished, Members: []client.Card{finished}}, done},
	} {
		if got := (GraphData{}).boxOf(c.node).tone(); got != c.want {
			t.Errorf("%s: it is %s, want %s", name, got, c.want)
		}
	}
}

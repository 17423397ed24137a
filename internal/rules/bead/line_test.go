package bead

import (
	"testing"
	"time"
)

func TestALineKeepsTheClosingAttemptForAsLongAsItIsTheSameClose(t *testing.T) {
	at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	before := &Tracked{Bead: Bead{Status: Closed, Type: Task, ClosedAt: at.Add(time.Second / 3)}, Progress: Progress{ClosedBy: 7}}
	for name, c := range map[string]struct {
		line  Bead
		keeps bool
	}{
		"another assignee": {Bead{Status: Closed, Type: Task, ClosedAt: at, Assignee: "ann"}, true},
		"another type":     {Bead{Status: Closed, Type: "bug", ClosedAt: at}, true},
		"another close":    {Bead{Status: Closed, Type: Task, ClosedAt: at.Add(time.Minute)}, false},
		"open again":       {Bead{Status: Open, Type: Task, ClosedAt: at}, false},
	} {
		if got := FromLine(before, &Tracked{Bead: c.line}, at).ClosedBy; (got == 7) != c.keeps {
			t.Errorf("%s: it is closed by %d", name, got)
		}
	}
}

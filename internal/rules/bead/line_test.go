package bead

import (
	"testing"
	"time"
)

func TestALineKeepsTheClosingAttemptForAsLongAsItHasTheSameResult(t *testing.T) {
	at := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	before := &Tracked{Bead: Bead{Status: Closed, Type: Task, ClosedAt: at.Add(time.Second / 3)}, Progress: Progress{ClosedBy: 7}}
	for name, c := range map[string]struct {
		line  Bead
		ran   Ran
		keeps bool
	}{
		"another assignee": {Bead{Status: Closed, Type: Task, ClosedAt: at, Assignee: "ann"}, Ran{}, true},
		"another type":     {Bead{Status: Closed, Type: "bug", ClosedAt: at}, Ran{}, true},
		"a close by hand":  {Bead{Status: Closed, Type: Task, ClosedAt: at.Add(time.Minute)}, Ran{}, true},
		"another run":      {Bead{Status: Closed, Type: Task, ClosedAt: at}, Ran{Reopened: "2030-01-01T00:00:00Z"}, false},
		"open again":       {Bead{Status: Open, Type: Task, ClosedAt: at}, Ran{}, false},
	} {
		line := &Tracked{Bead: c.line, Progress: Progress{Record: Record{Ran: c.ran}}}
		if got := FromLine(before, line, at).ClosedBy; (got == 7) != c.keeps {
			t.Errorf("%s: it is closed by %d", name, got)
		}
	}
}

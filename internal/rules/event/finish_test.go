package event_test

import (
	"testing"

	"github.com/heddle-run/heddle/internal/rules/event"
)

func TestTheOutcomeIsThatOfThisStretchOfWork(t *testing.T) {
	t.Parallel()
	for want, work := range map[string]event.Work{
		"stopped dispatch stopped with work left: 0 beads closed and 1 failed. Remaining: 1 open, 1 in the inbox": {
			Stalled: true, Held: true, Counts: event.Counts{Failed: 1, NewlyFailed: 1, Open: 1, Inbox: 1},
		},
		"failed its work has finished, with failures: 2 beads closed and 1 failed": {
			Settled: true, Counts: event.Counts{Closed: 9, NewlyClosed: 2, Failed: 1, NewlyFailed: 1},
		},
		"waiting the rest of its work waits for a person: 1 bead closed. Remaining: 3 open, 1 in the inbox": {
			Dispatching: true, Stalled: true, Held: true, Counts: event.Counts{Closed: 1, NewlyClosed: 1, Open: 3, Inbox: 1},
		},
		"completed its work has finished: 1 bead closed. Remaining: 2 failed or canceled earlier, 1 in the inbox": {
			Settled: true, Held: true, Counts: event.Counts{Closed: 9, NewlyClosed: 1, Failed: 2, Inbox: 1},
		},
	} {
		if outcome, detail := work.Finish(); outcome+" "+detail != want {
			t.Errorf("got  %s %s\nwant %s", outcome, detail, want)
		}
	}
}

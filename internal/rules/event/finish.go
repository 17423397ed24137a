package event

import (
	"fmt"
	"strings"
	"time"
)

// QuietTime is how long a project with dispatch on must have rested for its work to have finished. Steps that follow closely are then one stretch.
const QuietTime = 3 * time.Second

// Work is where a project that has run something stands.
type Work struct {
	Counts Counts
	// UnderWay is true while an attempt runs or awaits settling, or the merge queue moves by itself.
	UnderWay bool
	// Settled is true if nothing runs, is ready or awaits a retry. Stalled is true if work is left, and none of it can start.
	Settled, Stalled bool
	Dispatching      bool
	// Held is true if work waits on an item of the inbox that has been announced.
	Held bool
}

// Finish says how this stretch of work came out, in a word and in a sentence. The outcome is "" if it has not finished.
func (w Work) Finish() (outcome, detail string) {
	over := w.Settled || w.Dispatching && !w.UnderWay && w.Stalled && w.Held
	switch {
	case !over && (w.UnderWay || w.Dispatching):
		return "", ""
	case !over:
		outcome, detail = "stopped", "dispatch stopped with work left"
	case w.Counts.NewlyFailed > 0:
		outcome, detail = "failed", "its work has finished, with failures"
	case w.Held && w.Counts.Open > 0:
		outcome, detail = "waiting", "the rest of its work waits for a person"
	default:
		outcome, detail = "completed", "its work has finished"
	}
	return outcome, detail + ": " + w.Counts.Describe()
}

// Describe says what this stretch of work did, and then what remains.
func (c Counts) Describe() string {
	text := fmt.Sprintf("%d beads closed", c.NewlyClosed)
	if c.NewlyClosed == 1 {
		text = "1 bead closed"
	}
	if c.NewlyFailed > 0 {
		text += fmt.Sprintf(" and %d failed", c.NewlyFailed)
	}
	var remaining []string
	note := func(count int, what string) {
		if count > 0 {
			remaining = append(remaining, fmt.Sprintf("%d %s", count, what))
		}
	}
	note(c.Open, "open")
	note(c.Failed-c.NewlyFailed, "failed or canceled earlier")
	note(c.Inbox, "in the inbox")
	if len(remaining) == 0 {
		return text
	}
	return text + ". Remaining: " + strings.Join(remaining, ", ")
}

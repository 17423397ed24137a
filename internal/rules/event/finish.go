package event

import "fmt"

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

// Finish says how the work came out, in a word and in a sentence. The outcome is "" if it has not finished.
func (w Work) Finish() (outcome, detail string) {
	over := w.Settled || !w.UnderWay && w.Stalled && w.Held
	switch {
	case !over && (w.UnderWay || w.Dispatching):
		return "", ""
	case !over:
		outcome, detail = "stopped", "dispatch stopped with work left"
	case w.Counts.Failed > 0:
		outcome, detail = "failed", "its work has finished, with failures"
	case w.Held:
		outcome, detail = "waiting", "the rest of its work waits for a person"
	default:
		outcome, detail = "completed", "its work has finished"
	}
	return outcome, detail + ": " + w.Counts.describe()
}

func (c Counts) describe() string {
	text := fmt.Sprintf("%d closed", c.Closed)
	if c.Failed > 0 {
		text += fmt.Sprintf(", %d failed", c.Failed)
	}
	if c.Open > 0 {
		text += fmt.Sprintf(", %d open", c.Open)
	}
	if c.Inbox > 0 {
		text += fmt.Sprintf("; %d in the inbox", c.Inbox)
	}
	return text
}

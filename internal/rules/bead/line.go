package bead

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// KeepsAttempt reports whether a line leaves the bead's claim, attempt or validation as it is.
func (t *Tracked) KeepsAttempt(line *Tracked) bool {
	return t.Status == line.Status && t.Type == line.Type && t.Assignee == line.Assignee && t.Hold.text() == line.Hold.text()
}

// FromLine makes the bead that a file's line stands for, with what this controller alone knows of the one that it replaces.
// before must have its Unreadable, so that what was approved as it is stays approved.
func FromLine(before, line *Tracked, now time.Time) *Tracked {
	t := &Tracked{Bead: line.Bead, Lineage: line.Lineage, Hold: line.Hold, Stamps: line.Stamps.OnlyChanged(), Version: 1}
	if t.Stamps.Since.Equal(t.UpdatedAt.Truncate(time.Microsecond)) && len(t.Stamps.Fields) == 0 { // The line's updated_at already implies this value of Since.
		t.Stamps = Stamps{}
	}
	if t.Hold.Kind == HoldFailed || t.Hold.Kind == HoldCanceled {
		t.Failure = t.Hold.Reason
	}
	if before != nil {
		t.Version += before.Version
		t.FiledBy, t.LastAttempt = before.FiledBy, before.LastAttempt
		t.Landing = before.Landing
		if before.KeepsAttempt(line) {
			t.Progress = before.Progress
		}
	}
	t.takeResult(before, line)
	approved := before != nil && before.Unreadable == line.Unreadable && before.Hold.Kind != HoldStuck
	if line.Unreadable != "" && t.Hold.Kind != HoldApproval && !approved {
		t.Hold = NewHold(HoldStuck, "in its line, "+line.Unreadable, now)
	}
	return t
}

// takeResult gives the bead its line's result, with what this controller knows of that or of an earlier one. before may be nil.
func (t *Tracked) takeResult(before, line *Tracked) {
	var last *Success
	if before != nil {
		last = before.lastSuccess()
	}
	t.ClosedBy, t.Output, t.Record = 0, nil, Record{Given: t.Record.Given}
	switch {
	case t.Status.Live():
		t.Record.Shelved = last
	case t.Status == Closed:
		t.Output, t.Record.Ran = line.Output, line.Record.Ran
		if last != nil && last.Ran == t.Record.Ran && SameJSON(last.Output, t.Output) {
			t.ClosedBy = last.Peer
		}
	}
}

// Oddities says, each as the rest of a sentence about the bead, what a file may
// hold but the API would refuse. A tombstone has none that matter.
func (b *Bead) Oddities(exists func(id string) bool) (oddities []string) {
	if b.Status == Tombstone {
		return nil
	}
	if !slices.Contains(settableStatuses, b.Status) {
		oddities = append(oddities, fmt.Sprintf("has the status %.60q, so it is not ready and still blocks others", b.Status))
	}
	for _, e := range b.Edges {
		if !exists(e.Target) && !External(e.Target) {
			oddities = append(oddities, fmt.Sprintf("has an edge (%.60s) to %.300q, which is not in this project", e.Type, e.Target))
		}
	}
	if parents := b.Parents(); len(parents) > 1 {
		oddities = append(oddities, "has several parents: "+problem.Few(parents))
	}
	return oddities
}

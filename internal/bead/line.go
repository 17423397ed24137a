package bead

import (
	"fmt"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/problem"
)

// RefuseLine says why a file's differing line may not replace the bead, or "".
func (t *Tracked) RefuseLine(line *Bead) string {
	switch written := line.UpdatedAt.Truncate(time.Microsecond); { // what Postgres keeps
	case t.Status == Tombstone && line.Status != Tombstone:
		return "it was deleted here, and a file brings no bead back"
	case written.Before(t.UpdatedAt):
		return "the stored bead is newer"
	case written.Equal(t.UpdatedAt):
		return "its line differs, but its updated_at is no newer than the stored bead's"
	case t.Peer != 0:
		return fmt.Sprintf("peer %s is working on it, and a file undoes no attempt", t.Peer)
	}
	return ""
}

// FromLine makes the bead that a file's line stands for. If it replaces one whose
// status, type and assignee it leaves alone, that one's progress and hold carry over. No line gives an approval.
func FromLine(before *Tracked, line Bead, now time.Time) *Tracked {
	t := &Tracked{Bead: line, Version: 1}
	if before != nil {
		t.Version += before.Version
		t.Lineage, t.LastAttempt = before.Lineage, before.LastAttempt
		if before.Status == t.Status && before.Type == t.Type && before.Assignee == t.Assignee {
			t.Progress = before.Progress
		}
		if kind := before.Hold.Kind; kind == HoldApproval || kind != HoldStuck && before.Status == t.Status {
			t.Hold, t.Failure = before.Hold, before.Failure
		}
	}
	if line.Unreadable != "" && t.Hold.Kind != HoldApproval {
		t.Hold = NewHold(HoldStuck, "in its line, "+line.Unreadable, now)
	}
	return t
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
	var parents []string
	for _, e := range b.Edges {
		if !exists(e.Target) && !External(e.Target) {
			oddities = append(oddities, fmt.Sprintf("has an edge (%.60s) to %.300q, which is not in this project", e.Type, e.Target))
		}
		if e.Type == ParentChild {
			parents = append(parents, e.Target)
		}
	}
	if len(parents) > 1 {
		oddities = append(oddities, "has several parents: "+problem.Few(parents))
	}
	return oddities
}

package bead

import (
	"bytes"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Diff is how two versions of a bead differ.
type Diff struct {
	Created        bool
	Fields         []string // These describe the changes, for the bead's history.
	Added, Removed []Edge
	// UncomparedChange says that the bead's line differs in something that Compare does not see, such as a comment
	// or a stamp. Whoever made that change sets it.
	UncomparedChange bool
	Progress         bool // The bead's claim, attempt or validation has changed.
	// OnlyProgress is true if nothing changed but what a claim or the end of an attempt does.
	OnlyProgress bool
}

// Compare finds what an edit did. before is nil for a new bead.
func Compare(before, after *Tracked) Diff {
	if before == nil {
		return Diff{Created: true, Added: after.Edges}
	}
	d := Diff{Fields: changedFields(&before.Bead, &after.Bead)}
	if !slices.EqualFunc(before.Edges, after.Edges, Edge.Same) {
		d.Added, d.Removed = DiffEdges(before.Edges, after.Edges)
	}
	a, b := &before.Progress, &after.Progress
	validation := a.Phase != b.Phase || a.DocsBead != b.DocsBead
	d.Progress = validation || !a.LeaseUntil.Equal(b.LeaseUntil) || a.Peer != b.Peer || a.ClosedBy != b.ClosedBy || a.Attempts != b.Attempts ||
		!a.RetryAt.Equal(b.RetryAt) || a.Failure != b.Failure || !bytes.Equal(a.Output, b.Output) || a.Record != b.Record || !a.Hosts.Equal(b.Hosts) ||
		before.Landing != after.Landing || before.LastAttempt != after.LastAttempt || before.Hold.Kind != after.Hold.Kind || before.Hold.Reason != after.Hold.Reason

	if before.Plan != after.Plan {
		d.Fields = append(d.Fields, "plan "+after.Plan)
	}

	rest := after.Bead
	rest.Status, rest.Assignee, rest.CloseReason = before.Status, before.Assignee, before.CloseReason
	d.OnlyProgress = !validation && before.Plan == after.Plan && after.Status != Tombstone &&
		len(changedFields(&before.Bead, &rest)) == 0
	return d
}

// InFile reports whether the bead's line in a bd file differs.
func (d Diff) InFile() bool {
	return d.Created || d.UncomparedChange || len(d.Fields)+len(d.Added)+len(d.Removed) > 0
}

// None reports whether nothing differs.
func (d Diff) None() bool { return !d.InFile() && !d.Progress }

// Touch gives the time of a change that follows one at updatedAt. It advances
// even past a clock that ran ahead, so that the earlier change cannot win a merge.
func Touch(updatedAt, now time.Time) time.Time {
	if !now.After(updatedAt) && updatedAt.Year() < lastYear {
		return updatedAt.Add(time.Microsecond)
	}
	return now
}

// lastYear is the last that RFC 3339 can write.
const lastYear = 9999

// CheckTimes refuses a time that could be stored but never written out again.
func (b *Bead) CheckTimes() error {
	if err := CheckTime(b.DeferUntil); err != nil {
		return problem.Under(err, "deferUntil")
	}
	return problem.Under(CheckTime(b.DueAt), "dueAt")
}

// CheckTime refuses a time whose year in UTC does not have four digits.
func CheckTime(t time.Time) error {
	if year := t.UTC().Year(); year < 1 || year > lastYear {
		return problem.Invalidf("must lie between the years 1 and %d, in UTC", lastYear)
	}
	return nil
}

func changedFields(before, after *Bead) []string {
	var changes []string
	note := func(changed bool, what string) {
		if changed {
			changes = append(changes, what)
		}
	}
	noteValue := func(what, was, is string) {
		if was != is {
			changes = append(changes, what+" "+orNone(was)+" → "+orNone(is))
		}
	}
	noteValue("status", string(before.Status), string(after.Status))
	note(before.Title != after.Title, "title")
	noteValue("type", string(before.Type), string(after.Type))
	if before.Priority != after.Priority {
		noteValue("priority", PriorityName(before.Priority), PriorityName(after.Priority))
	}
	noteValue("assignee", before.Assignee, after.Assignee)
	if !slices.Equal(before.Labels, after.Labels) {
		changes = append(changes, "labels "+orNone(strings.Join(after.Labels, ", ")))
	}
	note(before.Description != after.Description, "description")
	note(before.Design != after.Design, "design")
	note(before.AcceptanceCriteria != after.AcceptanceCriteria, "acceptance criteria")
	note(before.Notes != after.Notes, "notes")
	note(before.CloseReason != after.CloseReason, "close reason")
	note(before.ExternalRef != after.ExternalRef, "external reference")
	note(before.SpecID != after.SpecID, "specification")
	note(!bytes.Equal(before.Metadata, after.Metadata), "metadata")
	note(before.Params != after.Params, "parameters")
	note(before.IsMatrix != after.IsMatrix, "matrix")
	note(before.Owner != after.Owner, "owner")
	note(!sameEstimate(before.EstimatedMinutes, after.EstimatedMinutes), "estimate")
	note(!before.DeferUntil.Equal(after.DeferUntil), "deferral")
	note(!before.DueAt.Equal(after.DueAt), "due date")
	return changes
}

// PriorityName gives a priority as bd writes it: P0 to P4.
func PriorityName(priority int) string { return "P" + string(rune('0'+priority)) }

func sameEstimate(a, b *int) bool { return a == b || a != nil && b != nil && *a == *b }

func orNone(s string) string {
	if s == "" {
		return "none"
	}
	return s
}

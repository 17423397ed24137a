package bead

import (
	"cmp"
	"path"
	"slices"
	"strings"
	"time"
)

// PlanFile is one copy of a plan's file. It is zero for a plan that is in none.
type PlanFile struct {
	Source  string // HOST:PATH, which tells it from every other
	Name    string // as every clone has it
	Version string
	Earlier []string // the versions in its history
}

// Named fills in a name that was left out.
func (f PlanFile) Named() PlanFile {
	if f.Source == "" {
		return PlanFile{Name: "a plan"}
	}
	f.Name = cmp.Or(f.Name, path.Base(f.Source))
	return f
}

// Follows reports whether the copy is at that version of the file, or has moved on from it.
func (f PlanFile) Follows(version string) bool {
	return version != "" && (version == f.Version || slices.Contains(f.Earlier, version))
}

// Revise brings a bead up to its plan's new entry, given what the entry was and since when. What the
// plan did not change is left as others made it. So is a field that has had the entry's value, and has
// been edited since: the plan is then only catching up. Those fields are returned.
func (t *Tracked) Revise(was, now *Bead, since time.Time) (kept []string) {
	planned := &Tracked{Bead: *now}
	earlier, wanted, current := was.Fields(), planned.Fields(), t.Fields()
	t.Take(planned, slices.DeleteFunc(earlier.Differing(wanted), func(name string) bool {
		switch stamp := t.Stamps.Of(name); {
		case current[name] == wanted[name], name == FieldStatus, name == FieldClosed:
			return true
		case name == FieldAssignee && t.Status != Open: // A plan never takes a claim away.
			return true
		case strings.HasPrefix(name, EdgeField) && wanted[name] == "" && current[name] != earlier[name]: // The edge is someone else's by now.
			return true
		case stamp.At.After(since) && stamp.Had(DigestOf(wanted[name])):
			if wanted[name] != "" || earlier[name] != current[name] || !since.IsZero() { // Otherwise it only added what the entry does not speak of.
				kept = append(kept, DescribeField(name))
			}
			return true
		}
		return false
	}))
	return kept
}

// StampEditsOf stamps the fields that were edited away from a plan's entry before stamps
// were kept, so that other controllers keep those edits too. It reports whether there were any.
func (t *Tracked) StampEditsOf(planned *Bead) (found bool) {
	wanted, current := planned.Fields(), t.Fields()
	t.Stamps = t.Stamps.Clone()
	for name, value := range wanted {
		if entry := (Stamp{Value: DigestOf(value)}); name != FieldStatus && current[name] != value && !t.Stamps.Of(name).Changed() {
			t.Stamps.Set(name, entry.Next(DigestOf(current[name]), t.UpdatedAt))
			found = true
		}
	}
	return found
}

// EditedBeforeStamps reports whether Heddle made the bead, and it was then changed in ways that no stamp tells. bd keeps only whole seconds.
func (t *Tracked) EditedBeforeStamps() bool {
	return t.CreatedAt.Nanosecond() != 0 && cmp.Or(t.Stamps.Since, t.UpdatedAt).After(t.CreatedAt) && (len(t.Stamps.Fields) == 0 || !t.Stamps.Since.IsZero())
}

// LabelWithdrawn marks a bead that is deferred because it has left its plan.
const LabelWithdrawn = "plan:withdrawn"

// Withdrawn reports whether the bead has left its plan, and nobody has brought it back.
func (b *Bead) Withdrawn() bool { return b.Status == Deferred && b.HasLabel(LabelWithdrawn) }

// Withdrawable reports whether the bead could still be dispatched, and is not one that a person has brought back after it left its plan.
func (b *Bead) Withdrawable() bool {
	return b.Status.Live() && (b.Status != Deferred || b.WakesByItself()) && !b.HasLabel(LabelWithdrawn)
}

// Withdraw keeps a bead that has left its plan from dispatch. A close would release what waits for it.
func (t *Tracked) Withdraw(now time.Time) {
	t.SetStatus(Deferred, now)
	t.DeferUntil = time.Time{}
	t.AddLabels(LabelWithdrawn)
}

// Restore undoes Withdraw and LeaveMatrix, and reports whether there was anything to undo.
func (t *Tracked) Restore(planned *Bead) bool {
	withdrawn := t.Withdrawn()
	t.RemoveLabels(LabelWithdrawn)
	if withdrawn {
		t.Status, t.DeferUntil = Open, planned.DeferUntil
	}
	return t.rejoinMatrix(planned) || withdrawn
}

package bead

import (
	"encoding/json"
	"reflect"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Patch changes the fields that are not nil, and no others.
type Patch struct {
	Title              *string
	Type               *Type
	Status             *Status
	Priority           *int
	Assignee           *string
	Parent             *string // "": none
	Description        *string
	Design             *string
	AcceptanceCriteria *string
	Notes              *string
	AppendNotes        string
	ExternalRef        *string
	SpecID             *string
	SetMetadata        json.RawMessage // an object
	UnsetMetadata      []string
	Params             param.Values // They replace all that it has.
	EstimatedMinutes   **int
	DeferUntil         *time.Time
	DueAt              *time.Time
	Labels             *[]string
	AddLabels          []string
	RemoveLabels       []string
}

// IsZero reports whether the patch asks for nothing.
func (p *Patch) IsZero() bool { return reflect.ValueOf(*p).IsZero() }

var settableStatuses = []Status{Open, InProgress, Blocked, Deferred, Closed, Pinned, "hooked"}

// Apply makes the patch as anyone but the bead's own worker would.
func (t *Tracked) Apply(p Patch, by string, now time.Time) error {
	switch {
	case t.IsPlan():
		return t.planError()
	case p.Status == nil:
	case *p.Status == Closed:
		if err := t.Close("", false, now); err != nil {
			return err
		}
	case *p.Status != t.Status && !slices.Contains(settableStatuses, *p.Status):
		return problem.Invalidf("%q is not a status: use open, in_progress, blocked, deferred, closed or pinned", *p.Status).At("status")
	default:
		t.SetStatus(*p.Status, now)
	}
	if p.DeferUntil != nil && p.DeferUntil.After(now) && t.Busy() {
		t.Interrupt()
	}
	if p.Assignee != nil && *p.Assignee != t.Assignee {
		if t.Peer != 0 {
			return conflict("claimed", "%s is held by peer %s: cancel or reopen it before assigning it", t.ID, t.Peer)
		}
		if t.Landing.Change != 0 {
			return t.changeError()
		}
		t.Assignee, t.LeaseUntil = *p.Assignee, time.Time{}
	}
	return t.applyFields(p, by, now)
}

// ApplyAsWorker makes the patch as the bead's own worker, whose attempt goes on
// whatever it says: only its exit closes the bead.
func (t *Tracked) ApplyAsWorker(p Patch, by string, now time.Time) error {
	if p.Status != nil {
		switch *p.Status {
		case Closed:
		case InProgress, Blocked, Deferred:
			if t.Hold.Kind != HoldQuestion { // A worker that has asked cannot take that back by a habit such as claiming.
				t.Status, t.Failure = *p.Status, ""
			}
		default:
			return conflict("own_attempt", "a worker can set its bead blocked or deferred, not %s; to be tried again later, exit 75", *p.Status)
		}
	}
	// Coding agents claim their bead by habit, as by giving an assignee with the status in_progress.
	if claims := p.Status != nil && *p.Status == InProgress; p.Assignee != nil && *p.Assignee != by && !claims {
		t.Assignee = *p.Assignee
	}
	return t.applyFields(p, by, now)
}

func (t *Tracked) applyFields(p Patch, by string, now time.Time) error {
	if p.Type != nil && *p.Type != t.Type {
		if err := p.Type.CheckSettable(); err != nil {
			return err
		}
	}
	set(&t.Title, p.Title)
	set(&t.Type, p.Type)
	set(&t.Priority, p.Priority)
	set(&t.Description, p.Description)
	set(&t.Design, p.Design)
	set(&t.AcceptanceCriteria, p.AcceptanceCriteria)
	set(&t.Notes, p.Notes)
	set(&t.ExternalRef, p.ExternalRef)
	set(&t.SpecID, p.SpecID)
	set(&t.EstimatedMinutes, p.EstimatedMinutes)
	set(&t.DeferUntil, p.DeferUntil)
	set(&t.DueAt, p.DueAt)
	if t.Type != Epic && t.Phase != Working { // Only an epic is validated.
		t.Progress = Progress{LeaseUntil: t.LeaseUntil}
	}
	if err := t.EditMetadata(p.SetMetadata, p.UnsetMetadata); err != nil {
		return problem.Under(err, "setMetadata")
	}
	if err := t.setParams(p.Params); err != nil {
		return err
	}
	if p.AppendNotes != "" {
		if len(t.Notes)+len(p.AppendNotes) >= MaxNotesBytes {
			return full("the notes of %s would be over the limit of %d MiB", t.ID, MaxNotesBytes>>20)
		}
		if t.Notes != "" {
			t.Notes += "\n"
		}
		t.Notes += p.AppendNotes
	}
	if p.Labels != nil {
		t.Labels = nil
		t.AddLabels(*p.Labels...)
	}
	t.AddLabels(p.AddLabels...)
	t.RemoveLabels(p.RemoveLabels...)
	if p.Parent != nil {
		t.RemoveEdges(func(e Edge) bool { return e.Type == ParentChild && e.Target != *p.Parent })
		if *p.Parent != "" {
			t.PutEdge(Edge{Target: *p.Parent, Type: ParentChild, CreatedAt: now, CreatedBy: by})
		}
	}
	// Only what the patch brings is checked: a file may have stored anything.
	if p.Title != nil {
		if err := checkTitle(t.Title); err != nil {
			return err
		}
	}
	if p.Labels != nil || len(p.AddLabels) > 0 {
		return checkLabels(t.Labels)
	}
	return nil
}

func set[T any](field, value *T) {
	if value != nil {
		*field = *value
	}
}

package bead

import (
	"encoding/json"
	"slices"
	"strings"
	"time"
)

// Link is an edge, with what the ready rule needs to know of its target.
type Link struct {
	Edge
	Exists      bool
	Status      Status
	Blocked     bool
	DeferUntil  time.Time
	LiveChild   bool // looked up for waits-for edges only
	ClosedChild bool // likewise
}

// External reports whether an id names something outside the project.
func External(id string) bool { return strings.HasPrefix(id, "external:") }

func (l Link) gone() bool { return !l.Exists || l.Status == Tombstone || External(l.Target) }

// Blocks reports whether the edge blocks the live bead that holds it. The query EdgeListFreed repeats the plain cases.
func (l Link) Blocks() bool {
	if l.gone() {
		return false
	}
	switch l.Type {
	case Blocks, ConditionalBlocks:
		return l.Status.Live()
	case WaitsFor:
		return l.LiveChild && (!l.ClosedChild || !l.AnyChild())
	case ParentChild:
		return l.Blocked
	default:
		return false
	}
}

// Abandoned reports whether the edge names a prerequisite that is absent,
// deleted or external. That does not block, but nor was it met.
func (l Link) Abandoned() bool { return l.Type.Waits() && l.gone() }

// AnyChild reports whether one closed child releases this waits-for edge.
func (e Edge) AnyChild() bool {
	var metadata struct {
		Gate string `json:"gate"`
	}
	return e.Type == WaitsFor && json.Unmarshal([]byte(e.Metadata), &metadata) == nil && metadata.Gate == "any-children"
}

// Standing is the part of readiness that depends on other beads. It is stored,
// and worked out again whenever a neighbour changes.
type Standing struct {
	Blocked bool
	// Gated keeps a ready bead from dispatch: it has a live child, or an abandoned prerequisite.
	Gated bool
	// HeldUntil is the later of its own deferral and its direct parents'.
	HeldUntil time.Time
}

// Stand works out a bead's standing from its links.
func Stand(status Status, deferUntil time.Time, liveChild bool, links []Link) Standing {
	if !status.Live() {
		return Standing{}
	}
	s := Standing{Gated: liveChild, HeldUntil: deferUntil}
	for _, l := range links {
		s.Blocked = s.Blocked || l.Blocks()
		s.Gated = s.Gated || l.Abandoned()
		if l.Type == ParentChild && !l.gone() && l.DeferUntil.After(s.HeldUntil) {
			s.HeldUntil = l.DeferUntil
		}
	}
	return s
}

// GuessStanding sets a new bead's standing from the beads that come with it. A
// wrong guess is corrected once they are stored; a right one saves writing the bead twice.
// It is sure if those beads are stored as they came, and the bead has no child.
func (t *Tracked) GuessStanding(others map[string]Status) (sure bool) {
	links := make([]Link, 0, 4)
	for _, e := range t.Edges {
		if status, known := others[e.Target]; known && e.Type == Blocks {
			links = append(links, Link{Edge: e, Exists: true, Status: status})
		}
	}
	t.Standing = Stand(t.Status, t.DeferUntil, false, links)
	return len(links) == len(t.Edges)
}

// Equal compares times as instants.
func (s Standing) Equal(other Standing) bool {
	return s.Blocked == other.Blocked && s.Gated == other.Gated && s.HeldUntil.Equal(other.HeldUntil)
}

var unlistedTypes = []Type{"merge-request", "gate", "molecule", "message", "agent", "role", "rig"}

// Listed reports whether the bead is of a kind that can ever be ready.
func (b *Bead) Listed() bool { return !b.Unlisted && !slices.Contains(unlistedTypes, b.Type) }

// Workable reports whether the bead is of a kind that can ever be dispatched.
func (b *Bead) Workable() bool { return b.Listed() && b.Type.Work() && b.barringLabel() == "" }

// barringLabel returns a label that keeps the bead from dispatch, or "".
func (b *Bead) barringLabel() string {
	for _, label := range b.Labels {
		if label == "refactor-core" || label == "no-dispatch" || strings.HasPrefix(label, "gt:") {
			return label
		}
	}
	return ""
}

// DefaultWorker runs a bead that has no worker label.
const DefaultWorker = "default"

// Worker names the worker that the bead asks for.
func (b *Bead) Worker() string {
	for _, label := range b.Labels {
		if name, ok := strings.CutPrefix(label, "worker:"); ok {
			return name
		}
	}
	return DefaultWorker
}

package bead

import (
	"cmp"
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
	Rejected    bool // see Tracked.BlocksAsRejected
	LiveChild   bool // looked up for waits-for edges only
	ClosedChild bool // looked up for waits-for edges only

	// These fields are set only for an edge to a parent.
	DeferUntil time.Time
	SetsAside  bool // a person has set it aside
	Ancestry
}

// External reports whether an id names something outside the project.
func External(id string) bool { return strings.HasPrefix(id, "external:") }

func (l Link) gone() bool { return !l.Exists || l.Status == Tombstone || External(l.Target) }

// Blocks reports whether the edge blocks the live bead that holds it.
func (l Link) Blocks() bool {
	if l.gone() {
		return false
	}
	if l.Abandoned() {
		return true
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

// Abandoned reports whether the edge names a prerequisite that was not met and never will be. One that is absent,
// deleted or external does not block, as in bd. One that was rejected does.
func (l Link) Abandoned() bool {
	return l.Type.Waits() && l.gone() || l.Type.Structural() && l.Rejected
}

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
	// Blockers counts the edges that block the bead. With a count, the close of one of them need not read the others.
	Blockers int
	// Gated keeps a ready bead from dispatch: it has a live child or an ancestor that is set aside, or is stranded.
	Gated bool
	// HeldUntil is the later of its own deferral and its direct parents'. It has nothing to do with a Hold.
	HeldUntil time.Time
	Ancestry
}

// Blocked reports whether any edge blocks the bead.
func (s Standing) Blocked() bool { return s.Blockers > 0 }

// Ancestry is how a bead's ancestors, at any depth, keep it from dispatch. It does
// not change what is ready. A closed bead has it too, to pass it on to its children.
// It is stored with each bead, so that neither the queue nor "heddle why" has to walk up the graph.
type Ancestry struct {
	SetAsideBy     string    // an ancestor that is set aside, or ""
	DeferredBy     string    // the live ancestor whose deferral ends last, or ""
	AncestorsUntil time.Time // the end of that deferral
	// StrandedBy is the bead itself, or else a live ancestor, if that has an abandoned prerequisite
	// or a line that could not be read. Nobody can tell that it is free to go on.
	StrandedBy string
}

// Equal compares times as instants.
func (a Ancestry) Equal(other Ancestry) bool {
	return a.SetAsideBy == other.SetAsideBy && a.StrandedBy == other.StrandedBy &&
		a.DeferredBy == other.DeferredBy && a.AncestorsUntil.Equal(other.AncestorsUntil)
}

// Stand works out the bead's standing from its links. Of the bead it reads the id, the status, the deferral and the kind of hold.
func (t *Tracked) Stand(liveChild bool, links []Link) Standing {
	ancestry := inherit(links)
	if !t.Status.Live() {
		return Standing{Ancestry: ancestry}
	}
	if t.Hold.Kind == HoldStuck || slices.ContainsFunc(links, Link.Abandoned) {
		ancestry.StrandedBy = t.ID
	}
	s := Standing{Gated: liveChild || ancestry.SetAsideBy != "" || ancestry.StrandedBy != "", HeldUntil: t.DeferUntil, Ancestry: ancestry}
	for _, l := range links {
		if l.Blocks() {
			s.Blockers++
		}
		if l.Type == ParentChild && !l.gone() {
			s.HeldUntil = later(s.HeldUntil, l.DeferUntil)
		}
	}
	return s
}

func inherit(links []Link) (a Ancestry) {
	for _, l := range links {
		if l.Type != ParentChild || l.gone() {
			continue
		}
		if l.SetsAside {
			a.SetAsideBy = cmp.Or(a.SetAsideBy, l.Target)
		}
		a.SetAsideBy, a.StrandedBy = cmp.Or(a.SetAsideBy, l.SetAsideBy), cmp.Or(a.StrandedBy, l.StrandedBy)
		if l.Status.Live() && l.DeferUntil.After(a.AncestorsUntil) {
			a.DeferredBy, a.AncestorsUntil = l.Target, l.DeferUntil
		}
		if l.AncestorsUntil.After(a.AncestorsUntil) {
			a.DeferredBy, a.AncestorsUntil = l.DeferredBy, l.AncestorsUntil
		}
	}
	return a
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

// GuessStanding sets a new bead's standing from the beads that come with it. A
// wrong guess is corrected once they are stored; a right one saves writing the bead twice.
// It reports whether the guess is certain, provided that those beads are stored as they came and the bead has no child.
func (t *Tracked) GuessStanding(others map[string]Status) (sure bool) {
	links := make([]Link, 0, 4)
	for _, e := range t.Edges {
		if status, known := others[e.Target]; known && e.Type == Blocks {
			links = append(links, Link{Edge: e, Exists: true, Status: status})
		}
	}
	t.Standing = t.Stand(false, links)
	return len(links) == len(t.Edges)
}

// Equal compares times as instants.
func (s Standing) Equal(other Standing) bool {
	return s.Blockers == other.Blockers && s.Gated == other.Gated && s.HeldUntil.Equal(other.HeldUntil) && s.Ancestry.Equal(other.Ancestry)
}

var unlistedTypes = []Type{"merge-request", "gate", "molecule", "message", "agent", "role", "rig"}

// Listed reports whether the bead is of a kind that can ever be ready.
func (b *Bead) Listed() bool {
	return !b.Unlisted && !b.IsMatrix && !slices.Contains(unlistedTypes, b.Type)
}

// Workable reports whether the bead is of a kind that can ever be dispatched.
func (t *Tracked) Workable() bool { return t.Unworkable() == "" }

// The labels that keep a bead's descendants from dispatch too, in any case.
const (
	LabelNoDispatch = "no-dispatch"
	LabelHuman      = "human" // bd's mark for what a person must decide
)

// setsAside reports whether the label keeps a bead and its descendants from dispatch.
func setsAside(label string) bool { return fold(label) == LabelNoDispatch || fold(label) == LabelHuman }

// barsDispatch reports whether the label keeps the bead that has it from dispatch.
func barsDispatch(label string) bool {
	return setsAside(label) || fold(label) == "refactor-core" || strings.HasPrefix(fold(label), "gt:")
}

// BarringLabel returns a label that keeps the bead from dispatch, or "".
func (b *Bead) BarringLabel() string { return b.firstLabel(barsDispatch) }

// Inheritable reports whether a new child takes the label from its parent. One that sets the
// parent aside holds the child already, and a copy would go on holding it once that is undone.
func Inheritable(label string) bool { return !setsAside(label) }

// FindLabel returns the bead's spelling of a label that is known in any case, or "".
func (b *Bead) FindLabel(name string) string {
	return b.firstLabel(func(label string) bool { return fold(label) == name })
}

func (b *Bead) firstLabel(match func(string) bool) string {
	if i := slices.IndexFunc(b.Labels, match); i >= 0 {
		return b.Labels[i]
	}
	return ""
}

// SetAside says, as the rest of a sentence about the bead, how it keeps its descendants from dispatch; or "".
func (b *Bead) SetAside() string {
	switch label := b.firstLabel(setsAside); {
	case !b.Status.Live():
		return ""
	case b.Status == Blocked || b.Status == Deferred:
		return "has the status " + string(b.Status)
	case b.Template:
		return "is a template"
	case label != "":
		return "has the label " + label
	}
	return ""
}

// SplitLabel reads a label such as worker:NAME or res:NAME. Its kind may be in any case; one with no colon has none.
func SplitLabel(label string) (kind, name string) {
	kind, name, found := strings.Cut(label, ":")
	if !found {
		return "", ""
	}
	return fold(kind), name
}

// DefaultWorker runs a bead that has no worker label.
const DefaultWorker = "default"

// Worker names the worker that the bead asks for.
func (b *Bead) Worker() string {
	for _, label := range b.Labels {
		if kind, name := SplitLabel(label); kind == "worker" {
			return name
		}
	}
	return DefaultWorker
}

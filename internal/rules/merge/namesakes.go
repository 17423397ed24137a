package merge

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// This file tells apart beads that two controllers gave one id.

// Mark returns a hash of when and by whom a bead was created, which distinguishes it from others with its id.
func Mark(createdAt time.Time, createdBy string) string {
	return strings.TrimPrefix(bead.HashID("", createdAt.UTC().Truncate(time.Microsecond).Format(time.RFC3339Nano)+createdBy, bead.MarkLength), "-")
}

// NewID returns the id that a bead gets if an older bead has the same id. It depends only on the bead, so every clone
// computes the same one.
func NewID(id, mark string) string {
	return strings.ToValidUTF8(id[:min(len(id), bead.MaxIDBytes-len(mark)-1)], "") + "_" + mark
}

// FormerID undoes NewID, if the id is one that it gave to the bead with this mark.
func FormerID(id, mark string) (former string, renamed bool) { return strings.CutSuffix(id, "_"+mark) }

// Namesake is one of the beads that have the same id.
type Namesake struct {
	ID       string // the id that it keeps, or is given
	Versions []*Version
}

// Separate groups versions that have one id by the bead that they belong to. The oldest bead comes first, and keeps the
// id.
func Separate(versions []*Version) (beads []Namesake) {
	versions = slices.SortedStableFunc(slices.Values(versions), func(a, b *Version) int {
		return cmp.Or(compareBool(creationUnknown(a), creationUnknown(b)), a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.CreatedBy, b.CreatedBy))
	})
	for _, v := range versions {
		i := slices.IndexFunc(beads, func(n Namesake) bool {
			return slices.ContainsFunc(n.Versions, func(other *Version) bool { return sameBead(v, other) })
		})
		switch {
		case i >= 0:
			beads[i].Versions = append(beads[i].Versions, v)
		case len(beads) == 0:
			beads = append(beads, Namesake{v.ID, []*Version{v}})
		default:
			beads = append(beads, Namesake{NewID(v.ID, Mark(v.CreatedAt, v.CreatedBy)), []*Version{v}})
		}
	}
	return beads
}

// creationUnknown reports whether a version does not say when its bead was created. The time in one of bd's tombstones
// is unreliable.
func creationUnknown(v *Version) bool {
	return v.CreatedAt.IsZero() || v.Status == bead.Tombstone && !v.Stamped
}

// sameMoment compares times to the microsecond, or to the second if either may come from bd, which keeps only whole
// seconds.
func sameMoment(a, b time.Time) bool {
	precision := time.Microsecond
	if a.Nanosecond() == 0 || b.Nanosecond() == 0 {
		precision = time.Second
	}
	return a.Sub(b).Abs() < precision
}

// SameCreation reports whether two versions say that they were created together.
func SameCreation(a, b beadsfile.Line) bool {
	return sameMoment(a.CreatedAt, b.CreatedAt) && (a.CreatedBy == b.CreatedBy || a.CreatedBy == "" || b.CreatedBy == "")
}

var childID = lazyregexp.New(`\.\d+$`)

func createdTogether(a, b *Version) bool {
	creation := func(v *Version) beadsfile.Line { return beadsfile.Line{CreatedAt: v.CreatedAt, CreatedBy: v.CreatedBy} }
	return SameCreation(creation(a), creation(b))
}

func sameBead(a, b *Version) bool {
	switch {
	case creationUnknown(a) || creationUnknown(b) || createdTogether(a, b):
		return true
	case !a.Stamped || !b.Stamped || a.Plan+b.Plan != "": // Each controller may have made it from a plan.
		return everEqual(a, b, bead.FieldTitle)
	case childID().MatchString(a.ID): // Two controllers each gave a new child the next number.
		return false
	}
	return everEqual(a, b, bead.FieldTitle) && everEqual(a, b, "description")
}

// everEqual reports whether the field has had some value in both versions, at any time.
func everEqual(a, b *Version, name string) bool {
	values := func(v *Version) []bead.Digest {
		return append(slices.Clone(v.Stamps.Of(name).Was), bead.DigestOf(v.Tracked.Fields()[name]))
	}
	theirs := values(b)
	return slices.ContainsFunc(values(a), func(value bead.Digest) bool { return slices.Contains(theirs, value) })
}

// ResolveEdgeTarget returns the ids of the namesakes that an edge may refer to, when its line does not say. stored holds the stored
// edges of the bead that has the edge, and known says which of the namesakes were already stored.
func ResolveEdgeTarget(edge bead.Edge, namesakes []Namesake, stored []bead.Edge, known map[string]bool) (ids []string) {
	isThisEdge := func(n Namesake) bool {
		return slices.ContainsFunc(stored, func(e bead.Edge) bool { return e.Target == n.ID && e.CreatedAt.Sub(edge.CreatedAt).Abs() < time.Second })
	}
	for _, fits := range []func(Namesake) bool{
		isThisEdge,
		func(n Namesake) bool { return !n.Versions[0].CreatedAt.After(edge.CreatedAt.Add(time.Second)) },
		func(n Namesake) bool { return !known[n.ID] }, // A new edge has come with a new bead.
		func(n Namesake) bool { return n.Versions[0].CreatedBy == edge.CreatedBy },
	} {
		if fitting := slices.DeleteFunc(slices.Clone(namesakes), func(n Namesake) bool { return !fits(n) }); len(fitting) > 0 {
			namesakes = fitting
		}
	}
	for _, n := range namesakes {
		ids = append(ids, n.ID)
	}
	return ids
}

// Rename gives a version a new id, and replaces each edge to a key of targets with an edge to each of that key's ids.
// The edges keep their stamps.
func Rename(v *Version, id string, targets map[string][]string) (err error) {
	v.ID = id
	v.Edges, v.Stamps, v.Targets = slices.Clone(v.Edges), v.Stamps.Clone(), maps.Clone(v.Targets)
	for _, from := range slices.Sorted(maps.Keys(targets)) {
		stamp, mark := v.Stamps.Of(bead.EdgeField+from), v.Targets[from]
		i := slices.IndexFunc(v.Edges, func(e bead.Edge) bool { return e.Target == from })
		var edges []bead.Edge
		if i >= 0 {
			edges = append(edges, v.Edges[i])
			v.Edges = slices.Delete(v.Edges, i, i+1)
		}
		delete(v.Stamps.Fields, bead.EdgeField+from)
		delete(v.Targets, from)
		for _, to := range targets[from] {
			v.Stamps.Set(bead.EdgeField+to, stamp)
			if mark != "" {
				v.Targets[to] = mark
			}
			for _, edge := range edges {
				edge.Target = to
				v.PutEdge(edge)
			}
		}
	}
	v.Source, err = beadsfile.Format(v)
	return err
}

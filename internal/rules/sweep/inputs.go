package sweep

import (
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// This file records which results an attempt is given, and says later how they have changed. It compares digests and
// no times, so every controller that has the same beads comes to the same answer.

// Result is what a dependent is given of a bead.
type Result struct {
	Status    bead.Status
	IsMatrix  bool
	OutputSum []byte // This is the SHA-256 of its output, or nil.
	Ran       bead.Ran
}

// These stand in for the digest of a bead that has no result of its own.
const (
	liveDigest   bead.Digest = "open"
	matrixDigest bead.Digest = "matrix"
)

func (r Result) digest() bead.Digest {
	switch {
	case r.IsMatrix:
		return matrixDigest
	case r.Status.Live():
		return liveDigest
	}
	return bead.DigestOf(string(r.OutputSum) + string(r.Ran.Params) + string(r.Ran.Files) + r.Ran.Reopened)
}

// Results has the present results of some beads. Its zero value is empty.
type Results struct {
	digests  map[string]bead.Digest // It lacks beads that are absent or deleted.
	children map[string][]string    // by matrix
}

// Add notes a bead's result. A deleted bead has none.
func (rs *Results) Add(id string, r Result) {
	if rs.digests == nil {
		rs.digests, rs.children = map[string]bead.Digest{}, map[string][]string{}
	}
	if r.Status != bead.Tombstone {
		rs.digests[id] = r.digest()
	}
}

// AddChild notes a child of a matrix that was added.
func (rs *Results) AddChild(matrix, child string) {
	rs.children[matrix] = append(rs.children[matrix], child)
}

// Has reports whether the bead was added, and is not deleted.
func (rs *Results) Has(id string) bool { return rs.digests[id] != "" }

// Children lists a matrix's children.
func (rs *Results) Children(matrix string) []string { return rs.children[matrix] }

// through yields the results that come through an edge to the target: its own and, for a matrix, those of its children.
func (rs *Results) through(target string) iter.Seq2[string, bead.Digest] {
	return func(yield func(string, bead.Digest) bool) {
		for _, id := range append([]string{target}, rs.children[target]...) {
			if rs.Has(id) && !yield(id, rs.digests[id]) {
				return
			}
		}
	}
}

// Inputs gives the record of an attempt that starts now, and that waits for the targets.
func (rs *Results) Inputs(targets []string) bead.Inputs {
	digests := map[string]bead.Digest{}
	for _, target := range targets {
		maps.Insert(digests, rs.through(target))
	}
	return bead.NewInputs(digests)
}

// inputChanges says how the bead's inputs differ from those that its result came from. A deleted input is no change.
func (rs *Results) inputChanges(t *bead.Tracked) (changes []string) {
	given, _ := t.Record.Ran.Inputs.Digests() // They were checked when they were stored.
	followRenames(given, t.Edges)
	unmatched := maps.Clone(given)
	var changed, gained []string
	regrouped := map[string]bool{} // These are the matrices that have gained or lost a child.
	for _, e := range t.Edges {
		if !e.Type.Waits() || !rs.Has(e.Target) || mayPredateRecords(t, e) {
			continue
		}
		for id, digest := range rs.through(e.Target) {
			delete(unmatched, id)
			switch {
			case given[e.Target] == "":
				gained = append(gained, e.Target)
			case given[id] == "":
				regrouped[e.Target] = true
			case digest == liveDigest && e.Type == bead.WaitsFor: // That edge waits only for children, so its target may stay open.
			case digest != given[id]:
				changed = append(changed, e.Target)
			}
		}
	}
	var lost []string
	for id := range unmatched {
		switch matrix := matrixOf(id, given); {
		case !rs.Has(id):
		case matrix == "":
			lost = append(lost, id)
		case unmatched[matrix] == "":
			regrouped[matrix] = true
		}
	}
	for _, id := range slices.Sorted(maps.Keys(regrouped)) {
		changes = append(changes, "its input "+id+" has gained or lost a value")
	}
	changed = slices.DeleteFunc(sortedSet(changed), func(id string) bool { return regrouped[id] })
	if len(changed) == 1 {
		changes = append(changes, "its input "+changed[0]+" has changed")
	} else if len(changed) > 1 {
		changes = append(changes, "its inputs "+problem.Few(changed)+" have changed")
	}
	if len(gained) > 0 {
		changes = append(changes, "it now depends on "+problem.Few(sortedSet(gained)))
	}
	if len(lost) > 0 {
		changes = append(changes, "it no longer depends on "+problem.Few(sortedSet(lost)))
	}
	return changes
}

// mayPredateRecords reports whether the edge may have fed an attempt of a release that recorded no inputs. Such a
// release wrote no stamps either, so an edge that has one came later.
func mayPredateRecords(t *bead.Tracked, e bead.Edge) bool {
	return !t.Record.Ran.FromAttempt() && !t.Stamps.Of(bead.EdgeField+e.Target).Changed()
}

// matrixOf gives the matrix, among an attempt's inputs, that the bead was a combination of; or "".
func matrixOf(id string, given map[string]bead.Digest) string {
	for i := range id {
		if id[i] == '.' && given[id[:i]] == matrixDigest {
			return id[:i]
		}
	}
	return ""
}

// followRenames moves each digest to its bead's new id, if a merge has renamed the bead because an older one had its id.
func followRenames(given map[string]bead.Digest, edges []bead.Edge) {
	for _, e := range edges {
		i := strings.LastIndex(e.Target, "_")
		if i < 0 || given[e.Target] != "" {
			continue
		}
		former := e.Target[:i]
		if given[former] != "" && len(e.Target[i+1:]) == bead.MarkLength && !slices.ContainsFunc(edges, func(e bead.Edge) bool { return e.Target == former }) {
			given[e.Target] = given[former]
			delete(given, former)
		}
	}
}

func sortedSet(ids []string) []string { return slices.Compact(slices.Sorted(slices.Values(ids))) }

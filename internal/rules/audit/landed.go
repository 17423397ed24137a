package audit

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// An audit reads this many of the latest changes, and this many files of each. Every two of those changes are compared.
const (
	MaxLanded = 200
	MaxFiles  = 200
)

// Landed is a change that has reached the branch.
type Landed struct {
	BeadID, Title string
	Footprint     dispatch.Footprint // what its attempt held
	Files         []string
	FileCount     int // It may be more than are listed.
}

// Touched sets a landed change's footprint beside its files.
type Touched struct {
	BeadID    string   `json:"beadId"`
	Title     string   `json:"title"`
	Footprint []string `json:"footprint"` // as labels, with each area turned into its tokens
	Files     []string `json:"files"`
	FileCount int      `json:"fileCount"`
}

func touched(landed []Landed) []Touched {
	list := make([]Touched, len(landed))
	for i, l := range landed {
		list[i] = Touched{l.BeadID, l.Title, labelsOf(l.Footprint), append([]string{}, l.Files...), max(l.FileCount, len(l.Files))}
	}
	return list
}

// labelsOf writes a footprint as the labels that would give it.
func labelsOf(f dispatch.Footprint) []string {
	labels := []string{}
	add := func(prefix string, names []string) {
		for _, name := range names {
			if name != dispatch.SerialToken {
				labels = append(labels, prefix+name)
			}
		}
	}
	add("fp:", f.Writes)
	add("fp:read:", f.Reads)
	add("res:", f.Resources)
	return labels
}

// concurrent says, for every two changes, whether neither their footprints nor their edges kept them apart.
func (a *auditor) concurrent(landed []Landed) map[[2]int]bool {
	history := bead.NewWaitGraph()
	for _, b := range a.Beads {
		for _, e := range b.Edges {
			history.Add(bead.Arc{From: b.ID, Edge: e})
		}
	}
	var places [][2]int
	var pairs []bead.Pair
	for i, newer := range landed {
		for j, older := range landed[i+1:] {
			if newer.BeadID != older.BeadID && !admit.Conflict(&a.Settings.Dispatch, older.Footprint, newer.Footprint) {
				places, pairs = append(places, [2]int{i, i + 1 + j}), append(pairs, bead.Pair{Before: older.BeadID, After: newer.BeadID})
			}
		}
	}
	concurrent := map[[2]int]bool{}
	for i, enforced := range history.Enforces(pairs) {
		concurrent[places[i]] = !enforced
	}
	return concurrent
}

// overlaps finds the files that were changed by beads which were free to run at once.
func (a *auditor) overlaps() Finding {
	landed := a.Landed[:min(len(a.Landed), MaxLanded)]
	if len(landed) < 2 {
		return Finding{}
	}
	changedBy := map[string][]int{} // by file
	for i, l := range landed {
		for _, file := range l.Files {
			changedBy[file] = append(changedBy[file], i)
		}
	}
	concurrent := a.concurrent(landed)
	collisions := map[string][][2]int{} // by file: each change, with one other that could have run beside it
	for file, changes := range changedBy {
		for _, i := range changes {
			if at := slices.IndexFunc(changes, func(j int) bool { return concurrent[[2]int{min(i, j), max(i, j)}] }); at >= 0 {
				collisions[file] = append(collisions[file], [2]int{i, changes[at]})
			}
		}
	}
	files := slices.SortedFunc(maps.Keys(collisions), func(x, y string) int {
		return cmp.Or(cmp.Compare(len(collisions[y]), len(collisions[x])), cmp.Compare(x, y))
	})
	f, listed := Finding{Kind: Overlap}, map[string]bool{}
	for _, file := range files {
		for _, c := range collisions[file] {
			if l, other := landed[c[0]], landed[c[1]]; !listed[l.BeadID] {
				listed[l.BeadID] = true
				reason := fmt.Sprintf("changed %s (%s), as did %s (%s)", file, declared(l), other.BeadID, declared(other))
				f.Beads = append(f.Beads, dispatch.Note{ID: l.BeadID, Title: l.Title, Reason: reason})
			}
		}
	}
	f.Detail = fmt.Sprintf("%d landed beads were free to run at once, yet changed the same files: %s", len(f.Beads), problem.Few(files))
	f.Advice = "Such changes can conflict, and be done again. Give the beads that will change one of these files a token in common, or split the file."
	f.Commands = []string{a.command("update", []string{"ID"}, "--add-label", "fp:NAME")}
	return f
}

func declared(l Landed) string { return cmp.Or(problem.Few(labelsOf(l.Footprint)), "no footprint") }

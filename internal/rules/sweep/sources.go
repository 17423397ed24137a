package sweep

import (
	"slices"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// This file follows staleness down the graph: what was made from a stale result is stale too.

// maxSources bounds the causes that one bead is told of.
const maxSources = 3

// source is a bead, or a whole matrix, that is stale by a change of its own.
type source struct{ id, change string }

func (s source) String() string { return "it comes from " + s.id + ", which is stale: " + s.change }

// Inputs lists those of the history's beads whose results the bead is given: what it waits for or, for a matrix, its children.
func (h *History) Inputs(t *bead.Tracked) (inputs []*bead.Tracked) {
	ids := h.Results.Children(t.ID)
	if !t.IsMatrix {
		ids = t.Awaited()
	}
	for _, id := range ids {
		if input := h.Beads[id]; input != nil {
			inputs = append(inputs, input)
		}
	}
	return inputs
}

// sourcesOf gives the nearest causes of the bead's being stale. That is the bead itself if it has changed.
func (h *History) sourcesOf(t *bead.Tracked) []source {
	if found, known := h.sources[t.ID]; known {
		return found
	}
	h.sources[t.ID] = nil // A file may have brought a cycle.
	var found []source
	if own := h.ownChanges(t); len(own) > 0 {
		found = []source{{t.ID, own[0]}}
	} else if t.IsMatrix || h.canBeStale(t) {
		found = h.inheritedSources(t)
	}
	h.sources[t.ID] = found
	return found
}

func (h *History) inheritedSources(t *bead.Tracked) (found []source) {
	inputs, allChanged := h.Inputs(t), true
	for _, input := range inputs {
		sources := h.sourcesOf(input)
		allChanged = allChanged && len(sources) > 0 && sources[0].id == input.ID
		for _, s := range sources {
			if len(found) < maxSources && !slices.Contains(found, s) {
				found = append(found, s)
			}
		}
	}
	if t.IsMatrix && len(inputs) > 0 && allChanged {
		return []source{{t.ID, found[0].change}}
	}
	return found
}

// roots lists the beads with a change of their own among the given ones and all that they come from. A rerun of those reaches the rest.
func (h *History) roots(ids []string) (roots []string) {
	seen := map[string]bool{}
	var visit func(*bead.Tracked)
	visit = func(t *bead.Tracked) {
		if seen[t.ID] || len(h.sourcesOf(t)) == 0 {
			return
		}
		seen[t.ID] = true
		for _, input := range h.Inputs(t) {
			visit(input)
		}
		if len(h.ownChanges(t)) > 0 {
			roots = append(roots, t.ID)
		}
	}
	for _, id := range ids {
		visit(h.Beads[id])
	}
	return roots
}

package planning

import (
	"maps"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Action is what a plan does with one of its entries.
type Action int

// The actions.
const (
	Create Action = iota
	Revise        // an earlier plan of the same documents filed the bead, and nobody approved it
	Adopt         // the same, for a bead that the answer does not list, but that one of its entries needs
	Keep          // the bead is there already, and may only gain prerequisites
)

// Entry is an entry of a planner's answer, with the id of the bead that it stands for.
type Entry struct {
	bead.Draft
	Action Action
}

// Project holds the beads that a planner's answer is compared with.
type Project struct {
	Prefix string
	// Beads has, by id, the live beads, those in Earlier, and any other whose id the answer has.
	Beads map[string]*bead.Tracked
	// Earlier has the ids of the beads that earlier plans of the same documents filed.
	Earlier map[string]bool
}

// IDs lists the ids that the entries would have if all were new.
func IDs(prefix string, entries []bead.Draft) (ids []string) {
	for _, d := range entries {
		if d.ID == "" {
			d.ID = bead.TitleID(prefix, d.Title)
		}
		ids = append(ids, d.ID)
	}
	return ids
}

// Expand adds the children of an answer's matrices. They come last, so that a refusal names each entry by the index that its planner gave it.
func Expand(prefix string, answer []bead.Draft) ([]bead.Draft, error) {
	drafts, err := bead.ResolvePlan(prefix, answer)
	if err != nil {
		return nil, err
	}
	expanded, origins, err := bead.Expand(drafts, dispatch.MaxPlanned)
	all := slices.Clone(answer)
	for i := 1; i < len(expanded); i++ {
		if origins[i] == origins[i-1] {
			all = append(all, expanded[i])
		}
	}
	return all, err
}

// Match finds the entries whose beads are there already, so that no work is filed twice. It looks among the live beads and those
// of earlier plans: a bead that closed long ago under the same title is other work. planID makes the ids that have to be new.
func (p Project) Match(planID string, answer []bead.Draft) ([]Entry, error) {
	drafts, err := bead.ResolvePlan(p.Prefix, answer)
	if err != nil {
		return nil, err
	}
	m := newMatcher(p, drafts)
	found := make([]*bead.Tracked, len(drafts))
	for i := range drafts { // An id outranks a title, so all ids are matched first.
		found[i] = m.take(m.byID(&drafts[i], answer[i].ID == ""))
	}
	newIDs, actions := map[string]string{}, make([]Action, len(drafts))
	for i := range drafts {
		d := &drafts[i]
		if found[i] == nil {
			found[i] = m.take(m.byTitle(d))
		}
		switch t, holder := found[i], p.Beads[d.ID]; {
		case t != nil && p.unapproved(t):
			newIDs[d.ID], actions[i] = t.ID, Revise
		case t != nil:
			newIDs[d.ID], actions[i] = t.ID, Keep
		case holder != nil && holder.Status.Live() && answer[i].ID != "":
			return nil, problem.Invalidf("%s is the id of the open bead %q: give this one another id, or leave it out if it is the same work", d.ID, holder.Title).At(i, "id")
		case holder != nil:
			newIDs[d.ID] = bead.HashID(p.Prefix, planID+" "+d.ID, 8)
		}
	}
	bead.Rename(drafts, newIDs)
	entries := make([]Entry, len(drafts))
	for i, d := range drafts {
		if parent := p.Beads[d.Parent]; actions[i] != Keep && parent != nil && childSetsBack(parent) {
			return nil, problem.Invalidf("%s is under way, and a new child would set it back: use dependsOn, or another parent", parent.ID).At(i, "parent")
		}
		entries[i] = Entry{d, actions[i]}
	}
	return p.adoptNeeded(entries)
}

// unapproved reports whether an earlier plan filed the bead, and it is still held or was rejected.
func (p Project) unapproved(t *bead.Tracked) bool {
	return p.Earlier[t.ID] && t.Hold.Kind == bead.HoldApproval
}

// underWay reports whether a worker or a person is at the bead.
func underWay(t *bead.Tracked) bool { return t.Busy() || t.Status == bead.InProgress }

// childSetsBack reports whether a new child would undo work on the bead: its worker's, or the validation of an epic.
func childSetsBack(t *bead.Tracked) bool {
	return t.Busy() || t.Phase == bead.Passed || t.Type != bead.Epic && underWay(t)
}

// titleKey is the same for titles that differ only in case and spacing.
func titleKey(title string) string { return bead.TitleID("", title) }

type matcher struct {
	project Project
	entries map[string]*bead.Draft     // by id
	uses    map[string]int             // by titleKey: how many entries have it
	titled  map[string][]*bead.Tracked // by titleKey, in the order of their ids
	taken   map[string]bool
}

func newMatcher(p Project, drafts []bead.Draft) *matcher {
	m := &matcher{project: p, entries: map[string]*bead.Draft{}, uses: map[string]int{}, titled: map[string][]*bead.Tracked{}, taken: map[string]bool{}}
	for i, d := range drafts {
		m.entries[d.ID] = &drafts[i]
		m.uses[titleKey(d.Title)]++
	}
	for _, id := range slices.Sorted(maps.Keys(p.Beads)) {
		if t := p.Beads[id]; m.eligible(t) && m.uses[titleKey(t.Title)] > 0 {
			m.titled[titleKey(t.Title)] = append(m.titled[titleKey(t.Title)], t)
		}
	}
	return m
}

func (m *matcher) eligible(t *bead.Tracked) bool {
	return t != nil && !m.taken[t.ID] && !t.IsPlan() && t.Status != bead.Tombstone && (t.Status.Live() || m.project.Earlier[t.ID])
}

func (m *matcher) take(t *bead.Tracked) *bead.Tracked {
	if t != nil {
		m.taken[t.ID] = true
	}
	return t
}

// byID takes an id that was made from the title as proof that the bead once had that title, unless the rest says otherwise.
func (m *matcher) byID(d *bead.Draft, fromTitle bool) *bead.Tracked {
	switch t := m.project.Beads[d.ID]; {
	case !m.eligible(t):
	case m.project.unapproved(t), fromTitle && m.sameWork(d, t), !fromTitle && titleKey(t.Title) == titleKey(d.Title):
		return t
	}
	return nil
}

func (m *matcher) byTitle(d *bead.Draft) *bead.Tracked {
	for _, t := range m.titled[titleKey(d.Title)] {
		if m.eligible(t) && m.sameWork(d, t) {
			return t
		}
	}
	return nil
}

// sameWork is for a bead and an entry with one title. Their descriptions may differ only if both are from the same documents.
func (m *matcher) sameWork(d *bead.Draft, t *bead.Tracked) bool {
	reworded := d.Description != "" && t.Description != "" && titleKey(d.Description) != titleKey(t.Description)
	return m.samePlace(d, t) && (!reworded || m.project.Earlier[t.ID])
}

// samePlace tells "Write the tests" of one epic from that of another. A planner may reword its own epic, so that does not count.
func (m *matcher) samePlace(d *bead.Draft, t *bead.Tracked) bool {
	if d.Parent == "" || t.Parent() == "" || d.Parent == t.Parent() {
		return true
	}
	entry, parent := m.entries[d.Parent], m.project.Beads[t.Parent()]
	if entry != nil && parent != nil && titleKey(entry.Title) == titleKey(parent.Title) {
		return true
	}
	return m.project.unapproved(t) && m.uses[titleKey(d.Title)] == 1
}

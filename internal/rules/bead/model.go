package bead

import "time"

// Model is a project's live beads in memory, to simulate what closing some would unblock.
type Model struct {
	beads    map[string]*Tracked
	incoming map[string][]linkRef       // by target
	children map[string]map[string]bool // by parent: the live ones
}

type linkRef struct {
	holder *Tracked
	link   *Link
}

// NewModel takes over the beads, which must have their links.
func NewModel(live []*Tracked) *Model {
	m := &Model{beads: map[string]*Tracked{}, incoming: map[string][]linkRef{}, children: map[string]map[string]bool{}}
	for _, t := range live {
		m.beads[t.ID] = t
		for i, l := range t.Links {
			m.incoming[l.Target] = append(m.incoming[l.Target], linkRef{t, &t.Links[i]})
			if l.Type == ParentChild {
				if m.children[l.Target] == nil {
					m.children[l.Target] = map[string]bool{}
				}
				m.children[l.Target][t.ID] = true
			}
		}
	}
	return m
}

// Parents returns those of the bead's parents that are in the model.
func (m *Model) Parents(t *Tracked) (parents []*Tracked) {
	for _, l := range t.Links {
		if parent := m.beads[l.Target]; l.Type == ParentChild && parent != nil {
			parents = append(parents, parent)
		}
	}
	return parents
}

// Close closes a bead, and returns the beads whose standing changed, except those that only lost one of several blockers.
func (m *Model) Close(t *Tracked, now time.Time) (changed []*Tracked) {
	t.SetStatus(Closed, now)
	t.Standing = t.Stand(false, t.Links)
	stale := m.updateIncoming(t)
	for _, l := range t.Links {
		if l.Type == ParentChild {
			stale = append(stale, m.childClosed(l.Target, t.ID)...)
		}
	}
	for ; len(stale) > 0; stale = stale[1:] {
		n := stale[0]
		if s := n.Stand(n.LiveChild != "", n.Links); !s.Equal(n.Standing) {
			n.Standing = s
			changed = append(changed, n)
			stale = append(stale, m.updateIncoming(n)...)
		}
	}
	return changed
}

// updateIncoming brings the links that lead to a bead up to date, and returns the holders whose standing must be worked out again.
func (m *Model) updateIncoming(t *Tracked) (holders []*Tracked) {
	for _, ref := range m.incoming[t.ID] {
		blocked := ref.link.Blocks()
		ref.link.Status, ref.link.Blocked = t.Status, t.Blocked()
		ref.link.SetsAside, ref.link.Ancestry = t.SetAside() != "", t.Ancestry
		switch lifted := blocked && !ref.link.Blocks(); {
		case ref.link.Type == ParentChild, lifted && ref.holder.Blockers <= 1:
			holders = append(holders, ref.holder)
		case lifted: // Counting down spares a bead that waits on thousands a look at all of them each time.
			ref.holder.Blockers--
		}
	}
	return holders
}

func (m *Model) childClosed(parentID, childID string) (stale []*Tracked) {
	delete(m.children[parentID], childID)
	liveChild := ""
	for liveChild = range m.children[parentID] {
		break
	}
	if parent := m.beads[parentID]; parent != nil {
		parent.LiveChild = liveChild
		stale = append(stale, parent)
	}
	for _, ref := range m.incoming[parentID] {
		if ref.link.Type == WaitsFor {
			ref.link.LiveChild, ref.link.ClosedChild = liveChild != "", true
			stale = append(stale, ref.holder)
		}
	}
	return stale
}

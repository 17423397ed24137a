package bead

// Track works out the links and the standing of plain beads, as a project that stored just these would have them.
// An edge to a bead that is not among them leads to an absent one. The copies share the beads' lists, and change none.
// rejected has the ids of those that block as rejected, which a plain bead cannot show.
func Track(beads []Bead, routing *Routing, rejected map[string]bool) []*Tracked {
	k := tracker{
		byID: make(map[string]*Tracked, len(beads)), visited: make(map[*Tracked]bool, len(beads)),
		liveChild: map[string]string{}, closedChild: map[string]bool{}, rejected: rejected,
	}
	tracked := make([]*Tracked, len(beads))
	for i := range beads {
		t := &Tracked{Bead: beads[i], Routing: routing}
		if t.Unreadable != "" {
			t.Hold = Hold{Kind: HoldStuck, Reason: t.Unreadable}
		}
		tracked[i], k.byID[t.ID] = t, t
		for _, e := range t.Edges {
			switch {
			case e.Type != ParentChild:
			case t.Status.Live():
				k.liveChild[e.Target] = t.ID
			case t.Status == Closed:
				k.closedChild[e.Target] = true
			}
		}
	}
	for _, t := range tracked {
		k.stand(t)
	}
	return tracked
}

type tracker struct {
	byID        map[string]*Tracked
	visited     map[*Tracked]bool
	rejected    map[string]bool
	liveChild   map[string]string // by parent
	closedChild map[string]bool   // by parent
}

// stand sets the bead's standing after its parents', from which it inherits.
func (k tracker) stand(t *Tracked) {
	if k.visited[t] {
		return
	}
	k.visited[t] = true
	t.Links, t.LiveChild = make([]Link, len(t.Edges)), k.liveChild[t.ID]
	for i, e := range t.Edges {
		t.Links[i] = k.link(e)
	}
	t.Standing = t.Stand(t.LiveChild != "", t.Links)
}

func (k tracker) link(e Edge) Link {
	target := k.byID[e.Target]
	if target == nil {
		return Link{Edge: e}
	}
	l := Link{Edge: e, Exists: true, Status: target.Status, Rejected: k.rejected[e.Target]}
	switch e.Type {
	case WaitsFor:
		l.LiveChild, l.ClosedChild = k.liveChild[e.Target] != "", k.closedChild[e.Target]
	case ParentChild:
		k.stand(target)
		l.Blocked, l.DeferUntil, l.SetsAside, l.Ancestry = target.Blocked(), target.DeferUntil, target.SetAside() != "", target.Ancestry
	default:
	}
	return l
}

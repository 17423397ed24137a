package bead

import (
	"testing"
	"time"
)

func TestAStandingFollowsFromTheLinks(t *testing.T) {
	soon := time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)
	to := func(kind EdgeType) Edge { return Edge{Target: "a", Type: kind} }
	anyChild := Edge{Target: "a", Type: WaitsFor, Metadata: `{"gate":"any-children"}`}
	for name, c := range map[string]struct {
		link Link
		want Standing
	}{
		"a live blocker blocks":               {Link{Edge: to(Blocks), Exists: true, Status: InProgress}, Standing{Blockers: 1}},
		"a closed blocker does not":           {Link{Edge: to(Blocks), Exists: true, Status: Closed}, Standing{}},
		"a deleted blocker only gates":        {Link{Edge: to(Blocks), Exists: true, Status: Tombstone}, Standing{Gated: true, Ancestry: Ancestry{StrandedBy: "own"}}},
		"an absent blocker only gates":        {Link{Edge: to(Blocks)}, Standing{Gated: true, Ancestry: Ancestry{StrandedBy: "own"}}},
		"a stranded parent gates":             {Link{Edge: to(ParentChild), Exists: true, Status: Open, Ancestry: Ancestry{StrandedBy: "a"}}, Standing{Gated: true, Ancestry: Ancestry{StrandedBy: "a"}}},
		"an open parent does not block":       {Link{Edge: to(ParentChild), Exists: true, Status: Open}, Standing{}},
		"a blocked parent does":               {Link{Edge: to(ParentChild), Exists: true, Status: Open, Blocked: true}, Standing{Blockers: 1}},
		"a deferred parent holds":             {Link{Edge: to(ParentChild), Exists: true, Status: Open, DeferUntil: soon}, Standing{HeldUntil: soon, Ancestry: Ancestry{DeferredBy: "a", AncestorsUntil: soon}}},
		"a parent that is set aside gates":    {Link{Edge: to(ParentChild), Exists: true, Status: Open, SetsAside: true}, Standing{Gated: true, Ancestry: Ancestry{SetAsideBy: "a"}}},
		"so does one above a closed parent":   {Link{Edge: to(ParentChild), Exists: true, Status: Closed, Ancestry: Ancestry{SetAsideBy: "top"}}, Standing{Gated: true, Ancestry: Ancestry{SetAsideBy: "top"}}},
		"a deleted parent does not":           {Link{Edge: to(ParentChild), Exists: true, Status: Tombstone, DeferUntil: soon}, Standing{}},
		"waits-for wants every child closed":  {Link{Edge: to(WaitsFor), Exists: true, Status: Open, LiveChild: true, ClosedChild: true}, Standing{Blockers: 1}},
		"or one, if its gate is any-children": {Link{Edge: anyChild, Exists: true, Status: Open, LiveChild: true, ClosedChild: true}, Standing{}},
		"but not none":                        {Link{Edge: anyChild, Exists: true, Status: Open, LiveChild: true}, Standing{Blockers: 1}},
		"a related bead is no obstacle":       {Link{Edge: to("related"), Exists: true, Status: Open}, Standing{}},
	} {
		open, closed := &Tracked{Bead: Bead{ID: "own", Status: Open}}, &Tracked{Bead: Bead{ID: "own", Status: Closed, DeferUntil: soon}}
		if got := open.Stand(false, []Link{c.link}); !got.Equal(c.want) {
			t.Errorf("%s: got %+v, want %+v", name, got, c.want)
		}
		passedOn := c.want.Ancestry
		passedOn.StrandedBy = c.link.StrandedBy
		if got := closed.Stand(true, []Link{c.link}); !got.Equal(Standing{Ancestry: passedOn}) {
			t.Errorf("%s: a closed bead stands as %+v", name, got)
		}
	}
}

package graph_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestAnEdgeThatCouldNeverBeSatisfiedIsRefusedWithItsPath(t *testing.T) {
	p := start(t, `epic "type": "epic"`, `child "parent": "epic"`, `leaf "parent": "child"`, `after "dependsOn": ["epic"]`, `last "dependsOn": ["after"]`)
	for _, c := range []struct{ from, to, edgeType, path string }{
		{"epic", "leaf", "blocks", "epic → leaf → child → epic"},
		{"leaf", "epic", "blocks", "leaf → epic → child → leaf"},
		{"child", "epic", "blocks", "child → epic → child"},
		{"leaf", "last", "conditional-blocks", "leaf → last → after → epic → child → leaf"},
		{"leaf", "epic", "waits-for", "leaf → epic → child → leaf"},
		{"epic", "leaf", "parent-child", "epic → leaf → child → epic"},
		{"last", "child", "parent-child", "last"},
		{"last", "last", "related", "last → last"},
	} {
		p.link(c.from, c.to, c.edgeType).Refused(http.StatusConflict, "cycle", c.path)
	}
	p.wantReady("epic", "child", "leaf")
	p.link("epic", "last", "related").OK()
}

func TestOfTwoOpposingEdgesSentAtOnceOneIsStored(t *testing.T) {
	p := start(t)
	for round := range 10 {
		ids := []string{fmt.Sprint("a", round), fmt.Sprint("b", round)}
		p.create(ids[0]).OK()
		p.create(ids[1]).OK()
		replies := together(2, func(i int) *controllertest.Reply { return p.link(ids[i], ids[1-i], "blocks") })
		if len(replies[http.StatusOK]) != 1 || len(replies[http.StatusConflict]) != 1 {
			t.Fatalf("round %d: %v", round, replies)
		}
	}
	p.Get(p.root+"/cycles").Has("cycles", []string{})
}

func TestABeadIsStoredWithItsEdgesOrNotAtAll(t *testing.T) {
	p := start(t, "a", "gone")
	p.Delete(p.bead("gone")).OK()
	p.create(`b "dependsOn": ["a", "nowhere"]`).Refused(http.StatusNotFound, "bead_not_found", "dependsOn.1", "nowhere")
	p.create(`b "parent": "gone"`).Refused(http.StatusNotFound, "bead_not_found", "deleted")
	p.create(`b "dependsOn": ["a"], "blocks": ["a"]`).Refused(http.StatusConflict, "cycle")
	p.link("a", "nowhere", "blocks").Refused(http.StatusNotFound, "bead_not_found")
	p.Delete(p.bead("a")+"/dependencies/nowhere").Refused(http.StatusNotFound, "bead_not_found")
	p.Get(p.root+"/beads").Has("items.#.id", []string{"a"}, "items.0.dependencies", []string{})
	p.Get("/events?project=p&bead=b").Has("items", []string{})
}

func TestAnAbandonedPrerequisiteLeavesABeadReadyButNotDispatched(t *testing.T) {
	p := start(t, "a", `b "dependsOn": ["a"]`, `c "dependsOn": ["external:other:thing"]`)
	p.Delete(p.bead("a")).Refused(http.StatusConflict, "has_dependents", "b")
	p.Delete(p.bead("a") + "?force=true").Is(http.StatusNoContent)
	p.wantReady("b", "c")
	wantSet(t, "dispatchable", nil, p.list("/ready?dispatchable=true"))
	p.Delete(p.bead("b") + "/dependencies/a").OK()
	wantSet(t, "dispatchable", []string{"b"}, p.list("/ready?dispatchable=true"))
}

func TestParentsGoOnlySoDeep(t *testing.T) {
	p := start(t)
	chain := []string{draft("n0"), draft("top")}
	for i := 1; i <= 100; i++ {
		chain = append(chain, draft(fmt.Sprintf(`n%d "parent": "n%d"`, i, i-1)))
	}
	p.apply(chain...).OK()
	p.create(`deep "parent": "n100"`).Refused(http.StatusBadRequest, "too_deep", "100")
	p.link("n0", "top", "parent-child").Refused(http.StatusBadRequest, "too_deep")
	p.link("n0", "top", "blocks").OK()
	p.wantReady("top")
}

func TestABeadWithManyBlockersIsReleasedByWhicheverClosesLast(t *testing.T) {
	p := start(t)
	var drafts, ids []string
	for i := range 20 {
		drafts, ids = append(drafts, draft(fmt.Sprint("n", i))), append(ids, fmt.Sprintf(`"n%d"`, i))
	}
	p.apply(append(drafts, draft(`last "dependsOn": [`+strings.Join(ids, ",")+`]`))...).OK()
	for i := range 20 {
		wantSet(t, "blocked", []string{"last"}, p.list("/beads?blocked=true"))
		p.Post(p.bead(fmt.Sprint("n", i))+"/close", nil).OK()
	}
	p.wantReady("last")
}

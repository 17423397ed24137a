package api_test

import (
	"fmt"
	"net/http"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// stagedShop has a bead at every stage.
func stagedShop(t *testing.T) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Post("/projects/shop/apply", `{
		"settings": {"workers": {"default": {"command": ["true"]}}, "dispatch": {"enabled": true, "maxAttempts": 1}},
		"beads": [
			{"id": "epic", "title": "Checkout", "type": "epic"},
			{"id": "done", "title": "Schema", "parent": "epic", "priority": 0},
			{"id": "runs", "title": "Ledger", "parent": "epic", "dependsOn": ["done"], "priority": 1},
			{"id": "waits", "title": "Refunds", "parent": "epic", "dependsOn": ["runs"], "description": "Über alles"},
			{"id": "after", "title": "Receipts", "dependsOn": ["waits"]},
			{"id": "fails", "title": "Taxes", "priority": 0},
			{"id": "later", "title": "Coupons", "deferUntil": "2999-01-01T00:00:00Z"},
			{"id": "ready", "title": "Search", "labels": ["ui"], "priority": 4, "dependencies": [{"id": "runs", "type": "related"}]},
			{"id": "urgent", "title": "Login", "type": "bug", "priority": 3},
			{"id": "gone", "title": "Mistake", "dependsOn": ["runs"]}
		]}`).OK()
	c.Delete("/projects/shop/beads/gone").OK()
	c.Post("/projects/shop/beads/done/close", nil).OK()
	a := c.Agent("lab", 1)
	a.Sync(a.Begin("fails").Exit(3))
	a.Begin("runs")
	return c
}

func TestTheBoardSortsBeadsByStageAndFiltersThem(t *testing.T) {
	c := stagedShop(t)
	const board = "/projects/shop/board"
	c.Get(board).Has(
		"counts", map[string]int{"failed": 1, "blocked": 3, "ready": 2, "running": 1, "done": 1},
		`cards.#(stage=="ready")#.id`, []string{"urgent", "ready"},
		`cards.#(id=="waits").blockedBy`, []string{"runs"},
		`cards.#(id=="runs").agentId`, "lab",
		`cards.#(id=="fails").stage`, "failed")
	c.Get(board+"?limit=1").Has("cards.#.stage", []string{"failed", "blocked", "ready", "running", "done"}, "counts.blocked", 3)
	for filter, want := range map[string][]string{
		"q=%C3%BCBER": {"waits"}, "label=ui": {"ready"}, "type=bug": {"urgent"}, "type=epic": {"epic"},
		"priority=0": {"fails", "done"}, "parent=epic": {"waits", "runs", "done"}, "parent=ready": {}, "assignee=nobody": {},
	} {
		c.Get(board+"?"+filter).Has("cards.#.id", want)
	}
	c.Get(board+"?parent=absent").Refused(http.StatusNotFound, "bead_not_found")

	c.Post("/projects/shop/beads/ready/close", nil).OK()
	c.Get(board).Has(`cards.#(stage=="done")#.id`, []string{"ready", "done"})
}

func TestAPartOfTheGraphHasItsEdgesAndCountsThoseThatLeave(t *testing.T) {
	c := stagedShop(t)
	const graph = "/projects/shop/graph"
	c.Get(graph).Has("cards.#", 9, "edges.#", 7, "beyond", map[string]int{}, "truncated", false, `cards.#(id=="epic").stage`, "blocked")
	c.Get(graph+"?limit=9").Has("truncated", false)
	c.Get(graph+"?limit=8").Has("cards.#", 8, "truncated", true)
	c.Get(graph+"?family=epic").Has("cards.#.id", []string{"after", "done", "epic", "runs", "waits"}, "beyond", map[string]int{"runs": 1})
	c.Get(graph+"?around=runs&depth=1").Has("cards.#.id", []string{"done", "epic", "ready", "runs", "waits"}, "beyond", map[string]int{"waits": 1})
	c.Get(graph+"?around=after").Has("cards.#.id", []string{"after", "runs", "waits"}, "edges", []map[string]string{
		{"id": "after", "target": "waits", "type": "blocks"}, {"id": "waits", "target": "runs", "type": "blocks"},
	})
	c.Get(graph+"?around=runs&limit=3").Has("cards.#.id", []string{"done", "epic", "runs"}, "truncated", true)
	c.Get(graph+"?around=gone").Refused(http.StatusNotFound, "bead_not_found")
	c.Get(graph+"?around=runs&family=epic").Refused(http.StatusBadRequest, "invalid")
}

func TestTheOverviewCountsWhatTheCallerMaySee(t *testing.T) {
	c := stagedShop(t)
	closed := func(id string, ago time.Duration) string {
		return fmt.Sprintf(`{"id": %q, "title": "Old", "status": "closed", "closed_at": %q}`+"\n", id, time.Now().Add(-ago).Format(time.RFC3339))
	}
	c.Post("/projects/blog/apply", map[string]any{
		"settings": struct{}{}, "issues": closed("recent", 30*time.Minute) + closed("old", 2*time.Hour) + closed("future", -2*time.Hour),
		"beads": []map[string]string{{"id": "launch", "title": "Launch", "type": "epic"}, {"id": "post", "title": "Post", "parent": "launch"}},
	}).OK()
	c.Post("/projects/blog/beads/post/close", nil).OK()

	all := c.Get("/overview").Has(
		"projects.#.name", []string{"blog", "shop"}, "projects.#.counts.done", []int{4, 1},
		"projects.#.attention.#.id", [][]string{{"launch"}, {"fails"}}, "projects.0.attention.0.phase", "awaiting", "throughput.#", 60)
	var tens [6]int64
	for minute, n := range all.Get("throughput").Array() {
		tens[minute/10] += n.Int()
	}
	if tens != [6]int64{2: 1, 5: 2} {
		t.Errorf("closed in each ten minutes: %v", tens)
	}
	c.Grant(`{"role": "reader", "project": "shop"}`).Get("/overview").Has("projects.#.name", []string{"shop"}, "throughput.#(>0)#", []int{1})
}

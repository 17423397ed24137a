package scheduler_test

import (
	"fmt"
	"strings"
	"testing"
)

func TestAnImportedEdgeOfAMisspeltTypeHoldsItsBeadUntilItIsApproved(t *testing.T) {
	c := start(t, one, "")
	misspelt := []string{"blocked-by", "blocked_by", "Depends-On", "depends_on", "parent_child", "waits_for", "block"}
	custom := []string{"related", "tracks", "caused-by", "locks"}
	line := func(id, status, edgeType string) string {
		return fmt.Sprintf(`{"id":%q,"title":"T","status":%q,"dependencies":[{"depends_on_id":"first","type":%q}]}`+"\n", id, status, edgeType)
	}
	var lines []string
	for _, edgeType := range append(misspelt, custom...) {
		lines = append(lines, line(edgeType, "open", edgeType))
	}
	lines = append(lines, line("done", "closed", "parent_child"), line("capital", "open", "Blocks"), `{"id":"first","title":"T","labels":["human"]}`+"\n")
	wantHeld := func(n int) {
		t.Helper()
		reply := c.Post(project+"/import", strings.Join(lines, "")).Has("warnings.#", len(misspelt)+1)
		if got := strings.Count(reply.Body, "holds the bead"); got != n {
			t.Errorf("%d warnings tell of a hold, not %d: %s", got, n, reply.Body)
		}
	}

	wantHeld(len(misspelt))
	holding(c, c.Agent("host", 20), "caused-by", "locks", "related", "tracks")
	mentions(t, c.Get(path("parent_child")).Has("hold.kind", "stuck"), "hold.reason", `"parent_child" is not "parent-child"`)
	exported := c.Get(project + "/export").Body
	for _, l := range lines[:len(misspelt)] {
		if !strings.Contains(exported, l) {
			t.Errorf("the export lacks %s", l)
		}
	}

	c.Post(path("blocked-by")+"/approve", nil).OK()
	c.Await(path("blocked-by"), "status", "in_progress")
	wantHeld(len(misspelt) - 1)
}

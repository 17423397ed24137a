package graph_test

import (
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestIdsTakeThePrefixOrTheParentsNextNumber(t *testing.T) {
	p := start(t, `epic "labels": ["area:ui", "validation:passed"]`, "epic.7")
	if id := p.Post(p.root+"/beads", `{"title": "x"}`).Has("priority", 2, "type", "task").Get("id").String(); !regexp.MustCompile(`^p-[a-z0-9]{5}$`).MatchString(id) {
		t.Errorf("the id is %s", id)
	}
	replies := together(5, func(int) *controllertest.Reply { return p.Post(p.root+"/beads", `{"title": "x", "parent": "epic"}`) })
	replies[http.StatusCreated][0].Has("labels", []string{"area:ui"}, "parent", "epic")
	wantSet(t, "children", []string{"epic.8", "epic.9", "epic.10", "epic.11", "epic.12"}, p.list("/beads?parent=epic"))
	p.create("epic").Refused(http.StatusConflict, "bead_exists")
}

func TestARepeatedRequestWithItsKeyDoesNothingMore(t *testing.T) {
	p := start(t, "a", "b")
	for path, body := range map[string]string{"/beads": `{"title": "once"}`, "/claim": `{"assignee": "agent-1"}`, "/beads/a/comments": `{"text": "once"}`} {
		replies := together(6, func(int) *controllertest.Reply {
			return p.Call(http.MethodPost, p.root+path, body, "Idempotency-Key", "key for "+path)
		})
		for _, same := range replies {
			for _, r := range same {
				r.OK()
				if len(replies) != 1 || r.Body != same[0].Body {
					t.Fatalf("%s gave both %s and %s", path, r.Body, same[0].Body)
				}
			}
		}
	}
	p.Get(p.root+"/stats").Has("total", 3, "byStatus.in_progress", 1)
	p.Get(p.bead("a")).Has("commentCount", 1)
	p.Call(http.MethodPost, p.root+"/beads", `{"title": "other"}`, "Idempotency-Key", "key for /beads").Refused(http.StatusConflict, "idempotency_key_reused")
}

func TestParallelEditsToDifferentFieldsAndLabelsAreAllKept(t *testing.T) {
	p := start(t, `a "labels": ["old"]`)
	patches := []string{`{"title": "new"}`, `{"priority": 0}`, `{"description": "d"}`, `{"design": "e"}`, `{"estimatedMinutes": 0}`, `{"removeLabels": ["old"]}`}
	var labels []string
	for i := range 20 {
		labels, patches = append(labels, fmt.Sprint("l", i)), append(patches, fmt.Sprintf(`{"addLabels": ["l%d"]}`, i))
	}
	together(len(patches), func(i int) *controllertest.Reply { return p.Patch(p.bead("a"), patches[i]) })
	got := p.Get(p.bead("a")).Has("title", "new", "priority", 0, "description", "d", "design", "e", "estimatedMinutes", 0, "version", 1+len(patches))
	wantSet(t, "labels", labels, got.Strings("labels"))
}

func TestAConditionalEditNeedsTheVersionThatWasRead(t *testing.T) {
	p := start(t, "a")
	p.Patch(p.bead("a"), `{"ifVersion": 1, "title": "Do a"}`).Has("version", 1)
	p.Patch(p.bead("a"), `{"ifVersion": 1, "title": "first"}`).Has("version", 2)
	p.Patch(p.bead("a"), `{"ifVersion": 1, "title": "second"}`).Refused(http.StatusConflict, "version_conflict", "version 2")
	p.Get(p.bead("a")).Has("title", "first")
}

func TestCloseRespectsBlockersAndChildrenUnlessForced(t *testing.T) {
	p := start(t, `epic "type": "epic"`, `a "parent": "epic"`, `b "dependsOn": ["a"]`)
	p.Post(p.bead("b")+"/close", nil).Refused(http.StatusConflict, "blocked", "a")
	p.Patch(p.bead("b"), `{"status": "closed"}`).Refused(http.StatusConflict, "blocked")
	p.Post(p.bead("epic")+"/close", nil).Refused(http.StatusConflict, "open_children", "a")
	p.Post(p.bead("b")+"/close", `{"force": true, "reason": "moot"}`).Has("status", "closed", "closeReason", "moot")
	p.Post(p.bead("b")+"/close", `{"reason": "again"}`).Has("closeReason", "moot")
	p.Post(p.bead("b")+"/reopen", nil).Has("status", "open", "closeReason", nil, "closedAt", nil, "blockedBy", []string{"a"})
}

func TestADeferralEndsByItself(t *testing.T) {
	p := start(t, "parent", `child "parent": "parent"`)
	p.Patch(p.bead("parent"), `{"deferUntil": "2999-01-01T00:00:00Z"}`).OK()
	p.wantReady()
	p.Patch(p.bead("parent"), map[string]any{"deferUntil": time.Now().Add(200 * time.Millisecond)}).OK()
	p.Await(p.root+"/ready", "items.#", 2)
}

func TestBadFieldsAreRefusedByName(t *testing.T) {
	p := start(t, "a")
	for body, cause := range map[string]string{
		`{"title": " "}`:                          "title",
		`{"title": "a\u0000b"}`:                   "title: contains a NUL",
		`{"title": "x", "priority": 5}`:           "priority",
		`{"title": "x", "id": "a b"}`:             "id",
		`{"title": "x", "lables": []}`:            "lables",
		`{"title": "x", "dueAt": "next week"}`:    "dueAt",
		`{"title": "x", "labels": ["fine", " "]}`: "label",

		`{"title": "x", "dueAt": "9999-12-31T23:00:00-10:00"}`: "dueAt",
	} {
		p.Post(p.root+"/beads", body).Refused(http.StatusBadRequest, "invalid", cause)
	}
	p.Patch(p.bead("a"), `{"status": "finished"}`).Refused(http.StatusBadRequest, "invalid", "finished")
	p.Get(p.root+"/stats").Has("total", 1)
}

func TestListsNarrowByEachFilter(t *testing.T) {
	p := start(t,
		`epic "type": "epic"`, `bug "parent": "epic", "type": "Bug", "priority": 0, "labels": ["x", "y"]`,
		`sub "parent": "bug", "inheritLabels": false, "description": "Die Größe: 100% (a.b)", "assignee": "agent-1"`,
		`waits "dependsOn": ["bug"], "labels": ["y"]`, "done", "gone")
	p.Post(p.bead("done")+"/close", nil).OK()
	p.Delete(p.bead("gone")).OK()
	for query, want := range map[string][]string{
		"/beads?limit=2": {"epic", "bug", "sub", "waits", "done"},
		"/beads?order=priority&limit=1&live=true": {"epic", "bug", "sub", "waits"},
		"/beads?status=closed&status=tombstone":   {"done", "gone"},
		"/beads?label=x&label=y":                  {"bug"},
		"/beads?labelAny=x&labelAny=y":            {"bug", "waits"},
		"/beads?parent=epic":                      {"bug"},
		"/beads?parent=done":                      nil,
		"/beads?dependsOn=bug":                    {"sub", "waits"},
		"/beads?dependsOn=bug&parent=bug":         {"sub"},
		"/beads?dependencyOf=waits":               {"bug"},
		"/beads?type=bug&priority=0":              {"bug"},
		"/beads?assignee=agent-1":                 {"sub"},
		"/beads?partialId=u":                      {"bug", "sub"},
		"/ready?parent=epic":                      {"bug", "sub"},
		"/ready?parent=sub":                       nil,
		"/ready?unassigned=true":                  {"epic", "bug"},

		"/beads?q=" + url.QueryEscape("GRÖßE: 100% ("): {"sub"},
		"/beads?q=" + url.QueryEscape("1.0"):           nil,
	} {
		wantSet(t, query, want, p.list(query))
	}
	p.Get(p.root+"/beads?after=nonsense").Refused(http.StatusBadRequest, "invalid", "cursor")
	p.Get(p.root+"/stats").Has("total", 5, "ready", 3, "blocked", 1, "byType.epic", 1)
}

func TestEveryChangeIsInTheBeadsHistoryWithItsActor(t *testing.T) {
	p := start(t, "a", "b")
	as := func(actor, method, path, body string) {
		p.Call(method, p.bead("a")+path, body, "Heddle-Actor", actor).OK()
	}
	as("one", http.MethodPatch, "", `{"priority": 1}`)
	as("two", http.MethodPut, "/dependencies/b", `{"type": "related"}`)
	as("three", http.MethodDelete, "/dependencies/b", "")
	as("f%C3%BCnf", http.MethodPost, "/claim", "{}")
	as("one", http.MethodPost, "/comments", `{"text": "hm"}`)
	as("two", http.MethodPost, "/close", "")
	as("three", http.MethodPost, "/reopen", "")
	as("one", http.MethodDelete, "", "")
	p.Get("/events?project=p&bead=a").Has(
		"items.#.kind", []string{
			"bead.created", "bead.updated", "dependency.added", "dependency.removed", "bead.claimed", "bead.commented", "bead.closed", "bead.reopened", "bead.deleted",
		},
		"items.#.actor", []string{"admin", "one", "two", "three", "fünf", "one", "two", "three", "one"},
		"items.1.detail", "priority P2 → P1")
}

func TestDeletingAProjectLeavesOthersWhole(t *testing.T) {
	p := start(t, "a", `b "dependsOn": ["a"]`)
	other := open(t, p.Cluster, "other")
	other.create("a").OK()
	other.create(`b "dependsOn": ["a"]`).OK()
	p.Delete(p.root).Is(http.StatusNoContent)
	p.Get(p.root+"/ready").Refused(http.StatusNotFound, "project_not_found")
	p.Get("/events?project=p").Has("items.#.kind", []string{"project.deleted"})
	other.wantReady("a")
}

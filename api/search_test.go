package api_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// withBeads starts a cluster whose project shop has the beads of the given lines.
func withBeads(t *testing.T, lines string) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/shop", `{"prefix": "shop"}`).OK()
	c.Post("/projects/shop/import", lines).OK()
	return c
}

func TestATypedIDResolvesToOneBeadOrNamesTheCandidates(t *testing.T) {
	c := withBeads(t, `{"id": "shop-a1b", "title": "Parent"}
		{"id": "shop-a1b.11", "title": "Child"}
		{"id": "shop-k7q", "title": "Other"}
		{"id": "k7q", "title": "Bare"}
		{"id": "old-9z", "title": "Imported"}
		{"id": "shop-9z1", "title": "Longer"}
		{"id": "shop-3", "title": "Deleted"}
		{"id": "shop-34", "title": "Kept"}`)
	c.Delete("/projects/shop/beads/shop-3").OK()
	const resolve = "/projects/shop/resolve?id="
	for query, id := range map[string]string{
		"shop-k7q": "shop-k7q", "k7q": "k7q", "a1b": "shop-a1b", "1b&partial=true": "shop-a1b", ".1&partial=true": "shop-a1b.11", "9z&partial=true": "old-9z",
	} {
		c.Get(resolve+query).Has("id", id)
	}
	c.Get(resolve+"a1&partial=true").Refused(http.StatusConflict, "ambiguous_id", `"a1"`, "2 ids")
	for query, want := range map[string][]string{
		"a1&partial=true": {"shop-a1b", "shop-a1b.11"}, "shop-a1b.1": {"shop-a1b.11"}, "x1b": {"shop-a1b"}, "x1b&partial=true": {"shop-a1b"},
		"shop-zzzzzz": nil, "shop-": nil, "%25": nil,
	} {
		reply := c.Get(resolve + query)
		if got := reply.Strings("candidates.#.id"); reply.Status/100 != 4 || !slices.Equal(got, want) || int(reply.Get("candidateCount").Int()) != len(want) {
			t.Errorf("%s: want the candidates %q, got %d %s", query, want, reply.Status, reply.Body)
		}
	}
	c.Get(resolve+"1b").Refused(http.StatusNotFound, "bead_not_found", `there is no bead "1b"`)
	c.Get(resolve+"shop-3&partial=true").Refused(http.StatusNotFound, "bead_not_found", "was deleted")
	c.Get(resolve+"3&partial=true").Refused(http.StatusNotFound, "bead_not_found", `there is no bead "3"`)
	c.Get(resolve).Refused(http.StatusBadRequest, "invalid", "parameter id", "required")
	c.Get("/projects/other/resolve?id=a").Refused(http.StatusNotFound, "project_not_found")
}

func TestAnErrorNamesTenCandidatesAndCountsThemAll(t *testing.T) {
	c := withBeads(t, chain(30))
	reply := c.Get("/projects/shop/resolve?id=n0&partial=true").Refused(http.StatusConflict, "ambiguous_id")
	if reply.Get("candidates.#").Int() != 10 || reply.Get("candidateCount").Int() != 30 || reply.Get("candidates.0.title").Str != "Link 0" {
		t.Errorf("got %s", reply.Body)
	}
}

// chain gives the lines of beads n000, n001 and so on, each waiting on the one before.
func chain(length int) string {
	var lines strings.Builder
	lines.WriteString(`{"id": "n000", "title": "Link 0"}` + "\n")
	for i := 1; i < length; i++ {
		fmt.Fprintf(&lines, `{"id": "n%03d", "title": "Link %[1]d", "dependencies": [{"depends_on_id": "n%03d", "type": "blocks"}]}`+"\n", i, i-1)
	}
	return lines.String()
}

const variedBeads = `{"id": "a", "title": "Éclair (50%)", "priority": 3, "issue_type": "epic", "created_at": "2025-01-01T00:00:00Z", "updated_at": "2025-03-01T00:00:00Z"}
	{"id": "b", "title": "écran", "priority": 1, "labels": ["ui", "web"], "assignee": "Zoe", "created_at": "2025-01-02T00:00:00Z", "updated_at": "2025-01-02T00:00:00Z", "dependencies": [{"depends_on_id": "a", "type": "parent-child"}]}
	{"id": "c", "title": "Étage", "priority": 1, "issue_type": "bug", "labels": ["web"], "assignee": "ann", "created_at": "2025-01-03T00:00:00Z", "updated_at": "2025-02-01T00:00:00Z", "dependencies": [{"depends_on_id": "b", "type": "parent-child"}, {"depends_on_id": "e", "type": "blocks"}]}
	{"id": "d", "title": "Zebra", "priority": 0, "status": "closed", "created_at": "2025-01-04T00:00:00Z", "updated_at": "2025-01-05T00:00:00Z", "closed_at": "2025-01-05T00:00:00Z"}
	{"id": "e", "title": "apple", "priority": 2, "created_at": "2025-01-05T00:00:00Z", "updated_at": "2025-01-06T00:00:00Z", "dependencies": [{"depends_on_id": "d", "type": "related"}]}`

// checkLists reads each list whole, and again with one bead on each page. A bead's id is one letter.
func checkLists(t *testing.T, c *controllertest.Cluster, lists map[string]string) {
	t.Helper()
	for query, want := range lists {
		for _, limit := range []string{"100", "1"} {
			got := ""
			for after, more := "", true; more; more = after != "" {
				page := c.Get("/projects/shop/" + query + "&limit=" + limit + "&after=" + after).OK()
				got += strings.Join(page.Strings("items.#.id"), "")
				after = page.Get("next").Str
			}
			if got != want {
				t.Errorf("%s in pages of %s: got %q, want %q", query, limit, got, want)
			}
		}
	}
}

func TestEachFilterNarrowsAList(t *testing.T) {
	c := withBeads(t, variedBeads)
	checkLists(t, c, map[string]string{
		"beads?excludeLabel=ui&excludeLabel=none": "acde", "beads?excludeType=Epic,bug,unheard-of": "bde",
		"ready?excludeLabel=web": "ea", "ready?excludeType=epic": "be",
		"beads?id=e&id=a&id=none": "ae", "beads?id=b&id=d&parent=a": "b", "beads?id=d&parent=e": "",
		"beads?ready=true": "abe", "beads?noParent=true": "ade", "beads?ancestor=a": "bc", "beads?ancestor=e": "",
		"beads?titleContains=%C3%A9C": "ab", "beads?titleContains=%C3%A9c&titleContains=(50%25": "a",
		"beads?priorityMin=2": "ae", "beads?priorityMax=0": "d", "beads?priorityMin=1&priorityMax=1": "bc",
		"beads?createdAfter=2025-01-03T00:00:00Z": "de", "beads?createdBefore=2025-01-03T01:00:00%2B01:00": "ab",
		"beads?updatedAfter=2025-01-05T00:00:00Z&updatedBefore=2025-03-01T00:00:00Z": "ce",
		"beads?closedBefore=2030-01-01T00:00:00Z":                                    "d", "beads?closedAfter=0001-01-01T00:00:00Z": "d", "beads?createdBefore=0001-01-01T00:00:00Z": "",
		"beads?neededBy=a": "abce", "beads?neededBy=e": "e",
		"beads?dependencyOf=c": "be", "beads?dependencyOf=c&depth=2": "abde", "beads?dependsOn=d&depth=9": "ce",
	})
	for query, cause := range map[string]string{
		"createdAfter=yesterday": "createdAfter", "priorityMin=5": "priorityMin", "order=size": "order", "count=size": "count",
		"depth=2": "dependsOn", "dependsOn=a&depth=0": "depth", "order=title&after=x": "cursor",
	} {
		c.Get("/projects/shop/beads?"+query).Refused(http.StatusBadRequest, "invalid", cause)
	}
	for _, query := range []string{"ancestor=x", "neededBy=x", "dependsOn=x&depth=2", "dependencyOf=x&depth=2"} {
		c.Get("/projects/shop/beads?"+query).Refused(http.StatusNotFound, "bead_not_found")
	}
}

func TestEachOrderHoldsAcrossPages(t *testing.T) {
	c := withBeads(t, variedBeads)
	lists := map[string]string{"ready?order=priority": "bea", "ready?order=oldest": "abe"}
	for order, want := range map[string]string{
		"id": "abcde", "priority": "dcbea", "title": "edabc", "status": "dcbea", "type": "cadbe", "assignee": "deacb",
		"created": "edcba", "updated": "acedb", "closed": "dcbea",
	} {
		reversed := []byte(want)
		slices.Reverse(reversed)
		lists["beads?order="+order], lists["beads?reverse=true&order="+order] = want, string(reversed)
	}
	checkLists(t, c, lists)

	yesterday := time.Now().Add(-24 * time.Hour).Format(time.RFC3339)
	c.Post("/projects/shop/import", `{"id": "f", "title": "F", "priority": 4, "created_at": "`+yesterday+`"}`).OK()
	c.Post("/projects/shop/beads", `{"id": "g", "title": "G", "priority": 3}`).OK()
	checkLists(t, c, map[string]string{"ready?order=hybrid": "gfabe"})
}

func TestCountsAreOfTheWholeListAndNotOfThePage(t *testing.T) {
	c := withBeads(t, variedBeads)
	for field, groups := range map[string]map[string]int{
		"total": {}, "status": {"open": 4}, "type": {"bug": 1, "epic": 1, "task": 2}, "priority": {"1": 2, "2": 1, "3": 1},
		"assignee": {"": 2, "Zoe": 1, "ann": 1}, "label": {"": 2, "ui": 1, "web": 2},
	} {
		query := "/projects/shop/beads?live=true&limit=1&count=" + field
		next := c.Get(query).Has("items.#.id", []string{"a"}, "counts.total", 4, "counts.groups", groups).Get("next").Str
		c.Get(query+"&after="+next).Has("items.#.id", []string{"b"}, "counts.total", 4)
	}
	c.Get("/projects/shop/beads").Has("counts", nil)
}

func TestDepthFollowsEdgesExactlyThatFarAndNotThroughADeletedBead(t *testing.T) {
	c := withBeads(t, chain(200))
	c.Put("/projects/shop/beads/n000/dependencies/n199", `{"type": "related"}`).OK() // It makes the chain a ring.
	for depth, want := range map[int]int{1: 1, 2: 2, 63: 63, 64: 64, 65: 65, 128: 128, 129: 129, 1 << 40: 199} {
		for _, from := range []string{"dependsOn=n000", "dependencyOf=n199"} {
			c.Get(fmt.Sprintf("/projects/shop/beads?count=total&limit=1&%s&depth=%d", from, depth)).Has("counts.total", want)
		}
	}
	c.Delete("/projects/shop/beads/n100?force=true").OK()
	c.Get("/projects/shop/beads?count=total&dependencyOf=n199&depth=500").Has("counts.total", 98)
	c.Get("/projects/shop/beads?count=total&neededBy=n199").Has("counts.total", 99)
}

func TestACursorOfAnotherOrderIsRefused(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Post("/projects/p/apply", `{"settings": {}, "beads": [{"title": "One"}, {"title": "Two"}]}`).OK()
	for first, second := range map[string]string{
		"beads?order=title": "beads?order=created", "beads?order=id": "beads?order=id&reverse=true",
		"ready?order=priority": "ready?order=hybrid", "ready?order=hybrid": "ready?order=priority",
	} {
		cursor := c.Get("/projects/p/" + first + "&limit=1").OK().Get("next").String()
		c.Get("/projects/p/"+first+"&after="+cursor).Has("items.#", 1)
		if reply := c.Get("/projects/p/" + second + "&after=" + cursor).Is(http.StatusBadRequest); !strings.Contains(reply.Body, "another order") {
			t.Errorf("%s with a cursor of %s gave %s", second, first, reply.Body)
		}
	}
}

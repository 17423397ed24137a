package mcpserver_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
)

const twoBeads = `{"beads": [{"id": "shop-walls", "title": "Raise the walls"}, {"id": "shop-roof", "title": "Put on the roof", "dependsOn": ["shop-walls"]}]}`

func TestABeadIsCreatedClaimedAndClosed(t *testing.T) {
	c, a := start(t, twoBeads)
	id := a.call("create", `{"title": "Paint <it>", "description": "Blue", "acceptanceCriteria": "It is blue", "priority": "P0",
		"labels": ["fp:paint"], "dependsOn": ["walls"], "discoveredFrom": "roof"}`).has("title", "Paint <it>", "priority", "0", "note", "", "blockedBy", `["shop-walls"]`).get("id")
	a.call("ready", `{}`).has("items.#.id", `["shop-walls"]`, "total", "1", "more", "")
	a.call("why", `{"id": "roo"}`).has("id", "shop-roof", `obstacles.#(code=="blocked").code`, "blocked")
	a.refused("close", `{"id": "roof"}`, "shop-walls")

	a.call("update", `{"id": "walls", "claim": true, "comment": "On it"}`).has("status", "in_progress", "assignee", "ann")
	a.call("show", `{"id": "walls"}`).has("comments.0.text", "On it", "comments.0.author", "ann", "dependents.#", "2", "dependents.0.edge", "blocks")
	a.call("close", `{"id": "walls", "reason": "They stand"}`).has("status", "closed", "note", "")
	a.call("close", `{"id": "walls", "reason": "Again"}`).has("note", "It was closed already, so nothing changed.")

	c.Get(shop+"/beads/shop-walls").Has("closeReason", "They stand")
	a.call("ready", `{}`).has("items.#.id", `["`+id+`","shop-roof"]`)
	a.call("ready", `{"labels": ["fp:paint"]}`).has("total", "1")
	a.call("show", `{"id": "`+id+`"}`).has("description", "Blue", "acceptanceCriteria", "It is blue",
		`dependencies.#(edge=="blocks").status`, "closed", `dependencies.#(edge=="discovered-from").title`, "Put on the roof")
	a.call("list", `{"text": "WALLS"}`).has("total", "0")
	a.call("list", `{"text": "WALLS", "status": "all"}`).has("items.#.id", `["shop-walls"]`)
	a.call("update", `{"id": "walls", "status": "open"}`).has("status", "open", "assignee", "")
}

func TestBadArgumentsAreToolErrorsThatNameTheCause(t *testing.T) {
	_, a := start(t, twoBeads)
	a.refused("show", `{"id": "cellar"}`, "cellar")
	a.refused("show", `{"id": ".."}`, "is not a valid bead id")
	a.refused("show", `{"id": "shop"}`, "shop-walls  Raise the walls", "shop-roof")
	a.refused("show", `{"id": "roof", "field": "colour"}`, "colour", "description")
	a.refused("show", `{"id": "roof", "field": "notes", "offset": 9}`, "past the end")
	a.refused("show", `{}`, "id")
	a.refused("close", `{"id": "wall"}`, "a change needs the whole id", "shop-walls")
	a.refused("create", `{"title": "A", "priority": 9}`, "priority")
	a.refused("create", `{"title": "A", "colour": "red"}`, "colour")
	a.refused("create", `{"title": " "}`, "title")
	a.refused("create", `{"title": "A", "priority": "high"}`, "P0 to P4")
	a.refused("update", `{"id": "roof", "status": "closed"}`, "call close")
	a.refused("update", `{"id": "roof"}`, "nothing to change")
	a.refused("update", `{"id": "roof", "addDependsOn": [""]}`, "is not a valid bead id")
	a.refused("list", `{"status": "done-ish"}`, "done-ish")
	a.refused("ready", `{"offset": -1}`, "negative")
	a.refused("usage", `{"by": "colour"}`, "by")
	a.refused("logs", `{"id": "roof"}`, "no attempt yet")
	a.refused("diff", `{"id": "roof"}`, "has no change")
	a.call("list", `{}`).has("total", "2")
}

func TestAnUpdateThatFailsSaysWhatItStored(t *testing.T) {
	c, a := start(t, twoBeads)
	a.refused("update", `{"id": "walls", "title": "Lost", "addDependsOn": ["cellar"]}`, "cellar")
	a.refused("update", `{"id": "walls", "title": "Lost", "addDependsOn": ["roof"]}`, "cycle")
	c.Get(shop+"/beads/shop-walls").Has("title", "Raise the walls")

	a.call("create", `{"id": "shop-base", "title": "Lay the base"}`)
	c.Post(shop+"/beads/shop-walls/claim", `{"assignee": "bob"}`).OK()
	a.refused("update", `{"id": "walls", "claim": true, "comment": "Mine", "addDependsOn": ["base"]}`, "bob")
	a.call("show", `{"id": "walls"}`).has("comments", "", "dependencies", "")

	a.refused("update", `{"id": "roof", "priority": 9, "addDependsOn": ["base"]}`, "priority", "Stored before that: the edge to shop-base")
	a.call("update", `{"id": "roof", "removeDependsOn": ["walls"], "addLabels": ["fp:roof"]}`).has("blockedBy", `["shop-base"]`, "labels", `["fp:roof"]`)
}

func TestAnUpdateDoesNotReleaseABeadBeforeItsNewEdgeIsStored(t *testing.T) {
	c, a := start(t, dispatching(""))
	c.Agent("host", 4)
	a.call("create", `{"id": "first", "title": "First", "assignee": "bob"}`)
	a.call("create", `{"id": "second", "title": "Second", "labels": ["no-dispatch"]}`)

	a.refused("update", `{"id": "second", "removeLabels": ["no-dispatch"], "addDependsOn": ["first", "second"]}`, "Stored before that: the edge to first")
	a.call("show", `{"id": "second"}`).has("labels", `["no-dispatch"]`)
	a.call("update", `{"id": "second", "removeLabels": ["no-dispatch"], "addDependsOn": ["first"]}`).has("status", "open", "labels", "")
}

func TestALongListSaysHowManyAreLeftAndPagesToItsEnd(t *testing.T) {
	c, a := start(t, twoBeads)
	var lines strings.Builder
	for i := range 249 {
		fmt.Fprintf(&lines, `{"id": "shop-%d", "title": %q, "dependencies": [{"depends_on_id": "shop-roof", "type": "related"}]}`+"\n", i, strings.Repeat("é", 500))
	}
	c.Post(shop+"/import", lines.String()).OK()

	a.call("ready", `{}`).has("items.#", "20", "total", "250", "more", "230 more: call again with offset 20")
	a.call("show", `{"id": "roof"}`).has("dependents.#", "20", "more.0", "229 more dependents: call list with dependsOn shop-roof and status all")
	a.call("list", `{"dependsOn": "roof", "status": "all", "offset": 240}`).has("items.#", "9", "total", "249", "more", "")
	seen := map[string]bool{}
	for offset := "0"; offset != ""; {
		r := a.call("ready", `{"limit": 1000, "offset": `+offset+`}`)
		if len(r.facts) > 25_000 {
			t.Fatalf("a reply has %d bytes", len(r.facts))
		}
		for id := range strings.SplitSeq(strings.Trim(r.get("items.#.id"), "[]"), ",") {
			seen[id] = true
		}
		_, offset, _ = strings.Cut(r.get("more"), "offset ")
	}
	if len(seen) != 250 {
		t.Errorf("the pages had %d beads, want 250", len(seen))
	}
}

// readAll follows the pages of a document, and returns its text.
func (a *assistant) readAll(tool, args string) string {
	a.t.Helper()
	var whole strings.Builder
	for offset := 0; ; {
		r := a.call(tool, fmt.Sprintf(`{%s, "offset": %d}`, args, offset))
		whole.WriteString(r.text)
		if len(r.text) > 24_000 {
			a.t.Fatalf("a page has %d bytes", len(r.text))
		}
		_, next, more := strings.Cut(r.get("more"), "offset ")
		if !more {
			return whole.String()
		}
		testkit.Must(fmt.Sscan(next, &offset))
	}
}

func TestLongTextsAreCutAndCanBeReadWhole(t *testing.T) {
	c, a := start(t, twoBeads)
	long := "x" + strings.Repeat("€", 20_000)
	a.call("update", `{"id": "roof", "description": "`+long+`"}`)
	for i := range 8 {
		c.Post(shop+"/beads/shop-roof/comments", fmt.Sprintf(`{"text": "Note %d"}`, i)).OK()
	}

	r := a.call("show", `{"id": "roof"}`).has("comments.#.text", `["Note 3","Note 4","Note 5","Note 6","Note 7"]`,
		"more", `["the whole text: call again with field description","all 8 comments, whole: call again with field comments"]`)
	if len(r.facts) > 6000 || !strings.HasSuffix(r.get("description"), "€… [56001 more bytes]") {
		t.Errorf("the reply has %d bytes: %s", len(r.facts), r.facts)
	}
	if got := a.readAll("show", `"id": "roof", "field": "description"`); got != long {
		t.Errorf("the pages have %d bytes, want the %d of the description", len(got), len(long))
	}
	if got := a.readAll("show", `"id": "roof", "field": "comments"`); strings.Count(got, "Note") != 8 {
		t.Errorf("the comments are:\n%s", got)
	}
}

func TestTheAuditIsShortAndAFindingsBeadsCanBeListed(t *testing.T) {
	_, a := start(t, dispatching("", "a", "b", "c", "d", "e", "f", "g"))
	a.call("update", `{"id": "b", "addDependsOn": ["a"]}`)
	const lacking = `findings.#(kind=="no_acceptance")`
	a.call("audit", `{}`).has("width", "6", "chain", `["a","b"]`,
		lacking+".beads.#", "5", lacking+".more", "2 more: call again with offset 5 and kind no_acceptance")
	a.call("audit", `{"kind": "no_acceptance", "offset": 5}`).has("items.#", "2", "total", "7")
	a.refused("audit", `{"kind": "cycle"}`, "no finding")
}

func TestStoringABeadThatNoWorkerWillGetSaysSo(t *testing.T) {
	_, a := start(t, dispatching("", "a"))
	for _, c := range [][3]string{
		{"create", `"title": "A", "type": "tsk"`, "it is a tsk. Make each a task"},
		{"create", `"title": "A", "labels": ["worker:nope"]`, "it needs the worker nope"},
		{"update", `"id": "a", "type": "feature"`, "it is a feature"},
	} {
		if note := a.call(c[0], "{"+c[1]+"}").get("note"); !strings.Contains(note, c[2]) {
			t.Errorf("%s %s notes %q", c[0], c[1], note)
		}
	}
	for _, meant := range []string{`"type": "epic"`, `"type": "decision"`, `"labels": ["human"]`} {
		a.call("create", `{"title": "A", `+meant+`}`).has("note", "")
	}
}

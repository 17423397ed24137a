package mcpserver_test

import (
	"encoding/json"
	"os"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/heddle-run/heddle/internal/rules/shaping"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
)

// examples has a call of each tool that would succeed for an admin, in the project of startBusy.
var examples = map[string]string{
	"ready": `{}`, "list": `{}`, "inbox": `{}`, "usage": `{}`, "agents": `{}`, "audit": `{}`,
	"show": `{"id": "a"}`, "why": `{"id": "a"}`, "diff": `{"id": "a"}`, "logs": `{"id": "a"}`,
	"create": `{"title": "New", "assignee": "bob"}`, "update": `{"id": "a", "comment": "Hello"}`, "close": `{"id": "asks"}`,
	"answer": `{"id": "asks", "text": "Yes"}`, "retry": `{"id": "asks"}`, "approve": `{"id": "a"}`, "reject": `{"id": "fails", "reason": "No"}`,
}

// startBusy has a change that awaits approval, a question and a failure.
func startBusy(t *testing.T) (*controllertest.Cluster, *assistant) {
	t.Helper()
	c, a := start(t, dispatching(landsOnApproval, "a", "asks", "fails"))
	host := c.GitAgent("lab", 4, gitsim.New(gitsim.Files{"README.md": "Shop"}))
	asks, fails := host.Next("asks", "work"), host.Next("fails", "work")
	host.End(asks, nil, asks.Result(`{"question": "May I?"}`))
	host.End(fails, nil, fails.Exit(1))
	submit(c, host, "a", gitsim.Files{"a.txt": "a"})
	c.Await("/inbox", "total", 3)
	return c, a
}

func stateOf(c *controllertest.Cluster) (state []string) {
	for _, path := range []string{shop, shop + "/export", shop + "/beads", "/inbox"} {
		state = append(state, c.Get(path).OK().Body)
	}
	return append(state, c.Get(shop+"/changes").Get("items.#.approvedBy").Raw)
}

func TestReadOnlyToolsChangeNothing(t *testing.T) {
	c, a := startBusy(t)
	before := stateOf(c)
	for _, tool := range a.tools() {
		if tool.Annotations.ReadOnlyHint {
			a.call(tool.Name, examples[tool.Name])
		}
	}
	if diff := cmp.Diff(before, stateOf(c)); diff != "" || a.writes.Load() > 0 {
		t.Errorf("%d requests were not GETs, and this changed:\n%s", a.writes.Load(), diff)
	}
}

func TestAReadersTokenMayCallExactlyTheReadOnlyTools(t *testing.T) {
	c, _ := startBusy(t)
	reader, before := connect(t, c.URL(), c.Grant(`{"role": "reader", "project": "shop"}`).Token), stateOf(c)
	for _, tool := range reader.tools() {
		if tool.Annotations.ReadOnlyHint {
			reader.call(tool.Name, examples[tool.Name])
		} else {
			reader.refused(tool.Name, examples[tool.Name], "reader")
		}
	}
	if diff := cmp.Diff(before, stateOf(c)); diff != "" {
		t.Error(diff)
	}
}

func TestIdempotentToolsChangeNothingTheSecondTime(t *testing.T) {
	c, a := startBusy(t)
	for _, tool := range a.tools() {
		if hints := tool.Annotations; hints.IdempotentHint && !hints.ReadOnlyHint {
			before := stateOf(c)
			a.call(tool.Name, examples[tool.Name])
			once := stateOf(c)
			a.call(tool.Name, examples[tool.Name])
			if diff := cmp.Diff(once, stateOf(c)); diff != "" || cmp.Equal(before, once) {
				t.Errorf("%s changed nothing the first time, or this the second:\n%s", tool.Name, diff)
			}
		}
	}
}

func describe(hints *mcp.ToolAnnotations) string {
	words := "additive"
	switch {
	case hints.DestructiveHint == nil || hints.OpenWorldHint == nil || *hints.OpenWorldHint:
		return "left to the protocol's defaults"
	case hints.ReadOnlyHint && !*hints.DestructiveHint:
		return "read-only"
	case *hints.DestructiveHint:
		words = "destructive"
	}
	if hints.IdempotentHint {
		words += ", idempotent"
	}
	return words
}

func TestTheManualListsEveryToolWithItsHints(t *testing.T) {
	served, documented := map[string]string{}, map[string]string{}
	for _, tool := range connect(t, "http://127.0.0.1", "unused").tools() {
		served[tool.Name] = describe(tool.Annotations)
	}
	manual := string(testkit.Must(os.ReadFile("../../../docs/mcp.md")))
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| ([^|]+) \\|").FindAllStringSubmatch(manual, -1) {
		documented[row[1]] = row[2]
	}
	if diff := cmp.Diff(documented, served); diff != "" {
		t.Errorf("- is documented, and + is served:\n%s", diff)
	}
}

func TestAssistantsGetTheWholeGuidanceAndSchemasThatTheyAccept(t *testing.T) {
	const cutAt = 2048 // Claude Code drops the rest of a description, and of the instructions.
	a := connect(t, "http://127.0.0.1", "unused")
	told := a.session.InitializeResult().Instructions
	if len(told) > cutAt {
		t.Errorf("the instructions have %d bytes", len(told))
	}
	for _, tool := range a.tools() {
		told += tool.Description
		if schema := testkit.Must(json.Marshal(tool.InputSchema)); len(tool.Description) > cutAt || strings.Contains(string(schema), `"null"`) {
			t.Errorf("%s has a description of %d bytes, and the schema %s", tool.Name, len(tool.Description), schema)
		}
	}
	if !strings.Contains(told, shaping.Guide) {
		t.Error("the guidance on shaping beads is not served")
	}
}

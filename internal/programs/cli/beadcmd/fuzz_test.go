package beadcmd

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func FuzzEachBeadOfAMarkdownFileStartsAtItsHeading(f *testing.F) {
	f.Add("## One\nText\n### Priority\n1\n### Labels\n- a, b\n```\n## Code\n```\n## Two\n### Deps\nblocks:x")
	f.Add("### Type\nbug\r## \r\n~~~")
	f.Fuzz(func(t *testing.T, text string) {
		b, err := parseMarkdown("plan.md", text)
		if err != nil {
			if !strings.HasPrefix(err.Error(), "plan.md") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		lines := strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(text), "\n")
		for i, keyed := range b.beads {
			heading, found := strings.CutPrefix(lines[b.lines[i]-1], "##")
			if !found || strings.TrimSpace(heading) != keyed.Bead.Title {
				t.Errorf("%q is said to start at line %d", keyed.Bead.Title, b.lines[i])
			}
		}
	})
}

func FuzzAGraphFileIsRefusedOrNamesOnlyItsOwnNodes(f *testing.F) {
	f.Add(`{"nodes": [{"key": "a", "title": "A", "priority": "P1"}, {"key": "b", "parent_key": "a", "metadata_refs": {"x": "a"}}],
		"edges": [{"from_key": "b", "to_key": "a", "type": "parent-child"}, {"from_key": "a", "to_key": "b"}]}`)
	f.Add("nodes:\n- {key: a, metadata: {n: 1}}\nedges:\n- {from_key: a, to_key: c}")
	f.Fuzz(func(t *testing.T, text string) {
		doc, file, err := readGraphFile("graph.json", text)
		if err != nil {
			return
		}
		if slices.ContainsFunc(file.Nodes, func(n graphNode) bool { return n.ParentID != "" }) ||
			slices.ContainsFunc(file.Edges, func(e graphEdge) bool { return e.FromID+e.ToID != "" }) {
			t.Skip("only a controller can look up an id")
		}
		g := graphBuilder{batch: &batch{name: "graph.json"}, indexByKey: map[string]int{}}
		if err := g.build(doc, file); err != nil {
			if !strings.HasPrefix(err.Error(), "graph.json") {
				t.Errorf("the error does not name the file: %v", err)
			}
			return
		}
		for _, keyed := range g.batch.beads {
			for _, id := range append(lists.Map(keyed.Bead.Dependencies, func(d client.NewDependency) string { return d.ID }), keyed.Bead.Parent) {
				if id != "" && !slices.ContainsFunc(file.Nodes, func(n graphNode) bool { return n.Key == id }) {
					t.Errorf("%q is sent with an edge to %q", keyed.Key, id)
				}
			}
		}
	})
}

func FuzzTheStartOfAPeriodIsRefusedOrHasPassed(f *testing.F) {
	for _, text := range []string{"30m", "3d", "-2 weeks ago", "18:00", "fri", "next friday", "2026-03-01T09:30", "+1h", ""} {
		f.Add(text)
	}
	now := time.Date(2026, 3, 4, 8, 30, 0, 0, time.UTC)
	f.Fuzz(func(t *testing.T, text string) {
		if since, err := parseSince(text, now); err == nil && since.After(now) {
			t.Errorf("%q was read as %v, which is yet to come", text, since)
		}
	})
}

func FuzzAMetadataPairIsRefusedOrSentAsItWasTyped(f *testing.F) {
	for _, pair := range []string{"a=1", "a=1e999", "a=true", `a="x"`, "a=[1]", "a= 1", "a=<b>=c", "=", "a=\xff"} {
		f.Add(pair)
	}
	f.Fuzz(func(t *testing.T, pair string) {
		m := metadata{}
		if m.setPair(pair) != nil {
			return
		}
		var sent metadata
		if err := json.Unmarshal(m.object(), &sent); err != nil {
			t.Fatal(err)
		}
		key, value, _ := strings.Cut(pair, "=")
		got := string(sent[key])
		if strings.HasPrefix(got, `"`) {
			got = gjson.Parse(got).Str
		}
		if got != value {
			t.Errorf("%q was sent as %s", pair, m.object())
		}
	})
}

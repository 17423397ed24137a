package beadview

import (
	"fmt"
	"strings"
	"unicode"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// PrintTree prints the lines of a tree. A branch is named by its word in
// relations, or else by the type of its edge.
func PrintTree(con *console.Console, nodes []Node, relations map[bead.EdgeType]string) {
	for _, n := range nodes {
		relation, ok := relations[n.Edge]
		if !ok && n.Edge != "" {
			relation = string(n.Edge) + ": "
		}
		line := Summary(con, n.Issue)
		switch {
		case n.repeat:
			line = console.Sprintf("%s %s", con.Paint(console.Cyan, n.ID), con.Paint(console.Dim, "(see above)"))
		case n.Truncated:
			line += " …"
		}
		con.Printf("%s%s\n", con.Paint(console.Dim, n.branch+relation), line)
	}
}

// Digraph prints "from to" for each edge.
func (g *Graph) Digraph(con *console.Console) {
	for _, b := range g.Beads {
		for _, step := range g.Dependencies(b.ID) {
			con.Printf("%s %s\n", b.ID, step.ID)
		}
	}
}

// fills colour a drawn bead by its status.
var fills = map[bead.Status]string{bead.InProgress: "#fff3bf", bead.Blocked: "#ffc9c9", bead.Closed: "#d3f9d8"}

var dotEscapes = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "&", "&amp;")

func dotText(s string) string { return dotEscapes.Replace(string(console.Line(s))) }

// DOT prints the graph for Graphviz. An arrow leads from a bead to what it
// waits on, or to its parent.
func (g *Graph) DOT(con *console.Console) {
	con.Printf("digraph beads {\n  rankdir=RL;\n  node [shape=box, style=\"rounded,filled\", fillcolor=white];\n")
	for _, b := range g.Beads {
		con.Printf(`  "%s" [label="%[1]s\n%s"`, dotText(b.ID), dotText(b.Title))
		if fill, ok := fills[bead.Status(b.Status)]; ok {
			con.Printf(`, fillcolor="%s"`, fill)
		}
		con.Printf("];\n")
	}
	for _, b := range g.Beads {
		for _, step := range g.Dependencies(b.ID) {
			con.Printf(`  "%s" -> "%s"`, dotText(b.ID), dotText(step.ID))
			if step.Type != bead.Blocks {
				con.Printf(` [label="%s", style=dashed]`, dotText(string(step.Type)))
			}
			con.Printf(";\n")
		}
	}
	con.Printf("}\n")
}

// mermaidText writes as an entity all punctuation that Mermaid, Markdown or HTML might read.
func mermaidText(s string) string {
	var out strings.Builder
	for _, r := range console.Line(s) {
		if r > unicode.MaxASCII || unicode.IsLetter(r) || unicode.IsDigit(r) || strings.ContainsRune(" -.,'/?!", r) {
			out.WriteRune(r)
		} else {
			fmt.Fprintf(&out, "#%d;", r)
		}
	}
	return out.String()
}

// Mermaid prints the graph as a flowchart, with DOT's arrows. Nodes are
// numbered, because an id may be one of Mermaid's keywords.
func (g *Graph) Mermaid(con *console.Console) {
	con.Printf("flowchart RL\n")
	for i, b := range g.Beads {
		con.Printf("  n%d[\"%s: %s\"]\n", i, mermaidText(b.ID), mermaidText(b.Title))
		if fill, ok := fills[bead.Status(b.Status)]; ok {
			con.Printf("  style n%d fill:%s,color:#000\n", i, fill)
		}
	}
	for i, b := range g.Beads {
		for _, step := range g.Dependencies(b.ID) {
			if step.Type == bead.Blocks {
				con.Printf("  n%d --> n%d\n", i, g.index[step.ID])
			} else {
				con.Printf("  n%d -.->|\"%s\"| n%d\n", i, mermaidText(string(step.Type)), g.index[step.ID])
			}
		}
	}
}

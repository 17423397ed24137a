package audit_test

import (
	"flag"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

func TestMain(m *testing.M) {
	_ = flag.Set("rapid.seed", "1") // the command line may still give another
	m.Run()
}

var now = time.Date(2030, 1, 1, 0, 0, 0, 0, time.UTC)

// parse makes a well-formed open task from its id, and changes it by each further word: >X waits for X, ^X has the parent X,
// ~X waits for X's children, type=, status= and by= set a field, and any other is a label. Its footprint is its own unless it names one.
func parse(line string) bead.Bead {
	words := strings.Fields(line)
	b := bead.Bead{ID: words[0], Title: "Do " + words[0], Status: bead.Open, Type: bead.Task, AcceptanceCriteria: "It works", UpdatedAt: now}
	edges := map[byte]bead.EdgeType{'>': bead.Blocks, '^': bead.ParentChild, '~': bead.WaitsFor}
	for _, word := range words[1:] {
		switch key, value, _ := strings.Cut(word, "="); {
		case edges[word[0]] != "":
			b.Edges = append(b.Edges, bead.Edge{Target: word[1:], Type: edges[word[0]]})
		case key == "type":
			b.Type = bead.Type(value)
		case key == "status":
			b.Status = bead.Status(value)
		case key == "by":
			b.Assignee = value
		default:
			b.Labels = append(b.Labels, word)
		}
	}
	if !strings.Contains(line, "fp:") {
		b.Labels = append(b.Labels, "fp:own-"+b.ID)
	}
	return b
}

// input makes a project of beads that are written as for parse, with commas between them.
func input(beads string) audit.Input {
	in := audit.Input{Settings: &dispatch.Settings{}, Now: now}
	for line := range strings.SplitSeq(beads, ",") {
		in.Beads = append(in.Beads, parse(line))
	}
	return in
}

// findings writes a report's findings as "kind: ids", with a ! after the kind if it is never dispatched, and a + for each waiting bead.
func findings(r audit.Report) string {
	var list []string
	for _, f := range r.Findings {
		kind := string(f.Kind)
		if f.Never {
			kind += "!"
		}
		list = append(list, kind+": "+strings.Join(f.BeadIDs(), " ")+strings.Repeat("+", f.Waiting))
	}
	return strings.Join(list, "; ")
}

func waves(list [][]dispatch.Note) string {
	var lines []string
	for _, wave := range list {
		lines = append(lines, strings.Join(audit.Finding{Beads: wave}.BeadIDs(), " "))
	}
	return strings.Join(lines, " | ")
}

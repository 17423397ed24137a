package beadview

import (
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// Link is an item of `dep list`. bd prints the bead at an edge's other end for
// one id, and the edge itself for several, so a Link has the fields of both.
type Link struct {
	ID string `json:"id"`
	// Issue is nil, and Absent is true, if the other bead is deleted, external or was never imported.
	*Issue
	Absent         bool   `json:"absent,omitempty"`
	DependencyType string `json:"dependency_type"`
	From           string `json:"issue_id"`
	To             string `json:"depends_on_id"`
	Type           string `json:"type"`
}

func newLink(other, from, to, kind string) Link {
	return Link{ID: other, DependencyType: kind, From: from, To: to, Type: kind}
}

// LinksFrom lists all of b's edges: those to targets, and then those that lead to no bead.
func LinksFrom(b client.Bead, targets []client.Bead) []Link {
	links := lists.Map(targets, func(target client.Bead) Link {
		link := newLink(target.ID, b.ID, target.ID, EdgeType(b, target.ID))
		link.Issue = new(NewIssue(target))
		return link
	})
	for _, edge := range absentEdges(b, targets) {
		link := newLink(edge.Target, b.ID, edge.Target, edge.Type)
		link.Absent = true
		links = append(links, link)
	}
	return links
}

// LinksTo lists the edges that lead from holders to b.
func LinksTo(b client.Bead, holders []client.Bead) []Link {
	return lists.Map(holders, func(holder client.Bead) Link {
		link := newLink(holder.ID, holder.ID, b.ID, EdgeType(holder, b.ID))
		link.Issue = new(NewIssue(holder))
		return link
	})
}

// absentEdges returns b's edges that lead to none of targets.
func absentEdges(b client.Bead, targets []client.Bead) (absent []Edge) {
	present := NewGraph(targets)
	for _, edge := range NewListed(b).Dependencies {
		if !present.Has(edge.Target) {
			absent = append(absent, edge)
		}
	}
	return absent
}

// Links prints the beads at the other ends of edges as a table.
func Links(con *console.Console, links []Link) {
	con.Table([]string{"ID", "PRI", "TYPE", "STATUS", "ASSIGNEE", "EDGE", "TITLE"}, lists.Map(links, func(l Link) []any {
		if l.Absent {
			return []any{l.ID, "", "", "", "", l.Type, con.Paint(console.Dim, "[not in this project]")}
		}
		return row(con, *l.Issue, l.Type)
	}))
}

package beadcmd

import (
	"maps"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func drawNeeds(g *beadview.Graph, con *console.Console) {
	beadview.PrintTree(con, g.Forest(g.Needs), map[bead.EdgeType]string{bead.ParentChild: "", bead.Blocks: "needs "})
}

func (c commands) graph() *cobra.Command {
	var all, dot, mermaid bool
	draw := drawNeeds
	cmd := &cobra.Command{
		Use:   "graph [ID]",
		Short: "Draw the graph as a text tree, or for Graphviz or Mermaid",
		Long: `Draw the beads that are not closed or, given an id, that bead and all it needs.
In the tree, a bead's children and prerequisites are below it. In DOT and
Mermaid, an arrow leads from a bead to what it waits on, or to its parent.`,
		Example:           "  heddle graph app-a1b\n  heddle graph --all --format dot | dot -Tsvg > graph.svg",
		Args:              console.Args(0, 1),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, args []string) error {
			g, err := s.loadGraph(all, args)
			if err != nil {
				return err
			}
			if dot {
				draw = graphPrinters["dot"]
			} else if mermaid {
				draw = graphPrinters["mermaid"]
			}
			return s.Result(lists.Map(g.Beads, beadview.NewListed), func() { draw(g, s.Console) })
		}),
	}
	formats := maps.Clone(graphPrinters)
	formats["text"], formats["tree"] = drawNeeds, drawNeeds
	c.formatFlag(cmd, &draw, formats)
	cmd.Flags().BoolVar(&all, "all", false, "draw closed beads too")
	cmd.Flags().BoolVar(&dot, "dot", false, "short for --format dot")
	cmd.Flags().BoolVar(&mermaid, "mermaid", false, "short for --format mermaid")
	cmd.MarkFlagsMutuallyExclusive("format", "dot", "mermaid")
	return cmd
}

func (s *session) loadGraph(all bool, root []string) (*beadview.Graph, error) {
	if len(root) == 0 {
		beads, err := s.beads(client.ListBeadsParams{Live: ptr.NilIfZero(!all)})
		return beadview.NewGraph(beads), err
	}
	b, err := s.find(root[0])
	if err != nil {
		return nil, err
	}
	beads, err := s.beads(client.ListBeadsParams{NeededBy: &b.ID})
	return beadview.NewGraph(beads), err
}

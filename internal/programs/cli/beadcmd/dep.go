package beadcmd

import (
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (c commands) dep() *cobra.Command {
	var blocks string
	cmd := &cobra.Command{
		Use:   "dep",
		Short: "Add, remove and follow the edges between beads",
		Example: `  heddle dep add app-2 app-1        # app-2 waits on app-1
  heddle dep app-1 --blocks app-2   # the same`,
		Args: cobra.ArbitraryArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case blocks == "":
				return console.NoSuchCommand(cmd, args)
			case len(args) != 1:
				return errors.New("write it as: dep ID --blocks OTHER")
			}
			return c.writing(func(s *session, _ []string) error { return s.link(blocks, args[0], client.DependencyRequest{}) })(cmd, args)
		},
	}
	cmd.Flags().StringVarP(&blocks, "blocks", "b", "", "make this `bead` wait on the one that the argument names")
	cmd.AddCommand(c.depAdd(), c.depRemove(), c.depRelate(), c.depUnrelate(), c.depList(), c.depTree(), c.depCycles())
	return cmd
}

type edgeChange struct {
	Status  string `json:"status"`
	IssueID string `json:"issue_id"`
	Target  string `json:"depends_on_id"`
	Type    string `json:"type,omitempty"`
}

func (c commands) depAdd() *cobra.Command {
	var request client.DependencyRequest
	var other string
	cmd := &cobra.Command{
		Use:   "add ID OTHER",
		Short: "Make a bead wait on another",
		Long:  "Add an edge from ID to OTHER. By default, ID then waits until OTHER is closed.",
		Example: `  heddle dep add app-2 app-1
  heddle dep add app-2 app-1 --type discovered-from`,
		Args:              console.Args(1, 2),
		ValidArgsFunction: c.liveID(),
		RunE: c.writing(func(s *session, args []string) error {
			if other != "" {
				args = append(args, other)
			}
			if len(args) != 2 || args[1] == "" {
				return errors.New("name the other bead once: dep add ID OTHER, or dep add ID --blocked-by OTHER")
			}
			return s.link(args[0], args[1], request)
		}),
	}
	flags := cmd.Flags()
	flags.StringVarP(&request.Type, "type", "t", "blocks", "the edge's `type`; only blocks, conditional-blocks, waits-for and parent-child affect readiness")
	flags.StringVar(&request.Metadata, "metadata", "", "the edge's metadata, as `JSON`")
	flags.StringVar(&other, "blocked-by", "", "the other bead's `id`; also --depends-on")
	aliases(flags, map[string]string{"depends-on": "blocked-by"})
	return cmd
}

func (s *session) link(typed, target string, request client.DependencyRequest) error {
	b, err := s.find(typed)
	if err != nil {
		return err
	}
	if err := s.resolve(&target); err != nil {
		return err
	}
	request.Type = cmp.Or(parseEdgeType(request.Type), string(bead.Blocks))
	if _, err := s.api.PutDependencyWithResponse(s.ctx, s.project, b.ID, target, request); err != nil {
		return err
	}
	kind := string(bead.ParseEdgeType(request.Type))
	return s.Result(edgeChange{"added", b.ID, target, kind}, func() {
		s.Confirmf("Added dependency: %s depends on %s (%s)", b.ID, target, kind)
	})
}

func (c commands) depRemove() *cobra.Command {
	return &cobra.Command{
		Use:               "remove ID OTHER",
		Aliases:           []string{"rm"},
		Short:             "Remove the edge from a bead to another",
		Args:              console.Args(2, 2),
		ValidArgsFunction: c.anyID(),
		RunE: c.writing(func(s *session, args []string) error {
			b, err := s.find(args[0])
			if err != nil {
				return err
			}
			target, err := s.tracker().EdgeTarget(s.ctx, b, args[1])
			if err != nil {
				return err
			}
			if _, err := s.api.DeleteDependencyWithResponse(s.ctx, s.project, b.ID, target); err != nil {
				return err
			}
			return s.Result(edgeChange{Status: "removed", IssueID: b.ID, Target: target}, func() {
				s.Confirmf("Removed dependency: %s no longer depends on %s", b.ID, target)
			})
		}),
	}
}

func directionFlag(cmd *cobra.Command, up *bool) {
	console.ChoiceFlag(cmd, up, "direction", "", "the `direction`, to dependencies (the default) or to dependents", map[string]bool{"down": false, "up": true})
}

func (c commands) depList() *cobra.Command {
	var up bool
	var kinds []string
	cmd := &cobra.Command{
		Use:               "list ID…",
		Short:             "List what beads depend on, or what depends on them",
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, ids []string) error {
			neighbours, pair := s.dependencies, beadview.LinksFrom
			if up {
				neighbours, pair = s.dependents, beadview.LinksTo
			}
			lists, failure := each(s, ids, func(b client.Bead) ([]beadview.Link, error) {
				beads, err := neighbours(b)
				return pair(b, beads), err
			})
			if failure != nil {
				return failure
			}
			links := slices.DeleteFunc(append([]beadview.Link{}, slices.Concat(lists...)...), func(l beadview.Link) bool {
				return len(kinds) > 0 && !slices.ContainsFunc(kinds, func(kind string) bool { return strings.EqualFold(l.Type, parseEdgeType(kind)) })
			})
			return s.Result(links, func() {
				beadview.Links(s.Console, links)
				if len(links) == 0 {
					s.Printf("No edges match.\n")
				}
			})
		}),
	}
	directionFlag(cmd, &up)
	listFlag(cmd.Flags(), &kinds, "type", "t", "only edges of any of these `types`")
	return cmd
}

func (c commands) depTree() *cobra.Command {
	var up bool
	depth := 50
	var draw graphPrinter
	cmd := &cobra.Command{
		Use:               "tree ID",
		Short:             "Show all that a bead depends on, or all that depends on it",
		Args:              console.Args(1, 1),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, args []string) error {
			root, err := s.find(args[0])
			if err != nil {
				return err
			}
			next := (*beadview.Graph).Dependencies
			relations := map[bead.EdgeType]string{bead.Blocks: "needs ", bead.ParentChild: "parent "}
			if up {
				next = (*beadview.Graph).Dependents
				relations = map[bead.EdgeType]string{bead.Blocks: "blocks ", bead.ParentChild: "child "}
			}
			g, err := s.loadTree(root, up, depth)
			if err != nil {
				return err
			}
			nodes := g.Tree(root.ID, func(id string) []beadview.Step { return next(g, id) }, depth)
			return s.Result(beadview.Distinct(nodes), func() {
				if draw != nil {
					draw(g, s.Console)
				} else {
					beadview.PrintTree(s.Console, nodes, relations)
				}
			})
		}),
	}
	directionFlag(cmd, &up)
	cmd.Flags().BoolVar(&up, "reverse", false, "short for --direction up")
	cmd.MarkFlagsMutuallyExclusive("direction", "reverse")
	console.NumberFlag(cmd.Flags(), &depth, "max-depth", "d", "follow at most this `number` of edges", 1)
	c.formatFlag(cmd, &draw, graphPrinters)
	return cmd
}

// maxTreeDepth keeps a depth within what the API takes.
const maxTreeDepth = 1 << 30

// loadTree loads the beads within depth of root, and one level more, which tells whether a branch was cut short.
func (s *session) loadTree(root client.Bead, up bool, depth int) (*beadview.Graph, error) {
	params, next := client.ListBeadsParams{DependencyOf: &root.ID}, (*beadview.Graph).Dependencies
	if up {
		params, next = client.ListBeadsParams{DependsOn: &root.ID}, (*beadview.Graph).Dependents
	}
	params.Depth = new(min(depth, maxTreeDepth) + 1)
	beads, err := s.beads(params)
	if err != nil {
		return nil, err
	}
	g := beadview.NewGraph(append(beads, root))
	return g.BreadthFirst(root.ID, func(id string) []beadview.Step { return next(g, id) }), nil
}

func (c commands) depCycles() *cobra.Command {
	return &cobra.Command{
		Use:   "cycles",
		Short: "Find beads that wait on each other",
		Long:  "Find beads that wait on each other. Only an import can create such a cycle.",
		Args:  console.NoArgs,
		RunE: c.reading(func(s *session, _ []string) error {
			reply, err := s.api.ListCyclesWithResponse(s.ctx, s.project)
			if err != nil {
				return err
			}
			byID, err := s.beadsByID(slices.Concat(reply.JSON200.Cycles...), nil)
			if err != nil {
				return err
			}
			cycles := lists.Map(reply.JSON200.Cycles, func(ids []string) []beadview.Issue {
				return lists.Map(ids, func(id string) beadview.Issue {
					b, found := byID[id]
					if !found {
						b = client.Bead{ID: id, Status: string(bead.Tombstone)}
					}
					return beadview.NewIssue(b)
				})
			})
			return s.Result(cycles, func() {
				for _, ids := range reply.JSON200.Cycles {
					s.Printf("%s → %s\n", strings.Join(ids, " → "), ids[0])
				}
				if len(cycles) == 0 {
					s.Printf("No cycles.\n")
				}
			})
		}),
	}
}

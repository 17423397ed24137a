package beadcmd

import (
	"errors"
	"fmt"
	"maps"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) ready() *cobra.Command {
	q := query{ready: true, limit: 100}
	var claim, explain bool
	var lease string
	cmd := &cobra.Command{
		Use:     "ready",
		Short:   "List the open beads that nothing blocks",
		Example: "  heddle ready --label backend\n  heddle ready --claim --lease 30m --json",
		Args:    console.NoArgs,
		RunE: func(cmd *cobra.Command, args []string) error {
			switch {
			case claim:
				return c.writing(func(s *session, _ []string) error { return s.claimNext(&q, lease) })(cmd, args)
			case lease != "":
				return errLeaseAlone
			case explain:
				if !cmd.Flags().Changed("limit") {
					q.limit = 0
				}
				return c.reading(func(s *session, _ []string) error { return s.explainReady(&q) })(cmd, args)
			}
			return c.reading(func(s *session, _ []string) error { return s.printList(&q, nil, "No beads are ready.") })(cmd, args)
		},
	}
	flags := cmd.Flags()
	q.commonFlags(flags)
	console.LimitFlag(flags, &q.limit, "beads")
	console.OptionalFlag(flags, &q.params.Parent, "parent", "", "only the descendants of this `bead`", parseUTF8)
	q.orderFlag(cmd, "s", "sort in this `order`", "priority", "oldest", "hybrid")
	flags.BoolVar(&q.dispatchable, "dispatchable", false, "only beads that the dispatcher would take")
	flags.BoolVar(&claim, "claim", false, "claim the first one that is unassigned")
	leaseFlag(flags, &lease)
	flags.BoolVar(&explain, "explain", false, "say why each is ready, and what blocks the others")
	cmd.MarkFlagsMutuallyExclusive("claim", "explain")
	console.AcceptBdFlags(flags, "plain")
	return cmd
}

func (s *session) claimNext(q *query, lease string) error {
	p := &q.params
	if p.Assignee != nil || q.dispatchable || q.order != "" || len(*p.ExcludeLabel) > 0 || p.ExcludeType != nil {
		return errors.New("--claim takes the most urgent unassigned bead, so it does not go with --assignee, --dispatchable, --sort, --exclude-label or --exclude-type")
	}
	if err := s.resolve(p.Parent); err != nil {
		return err
	}
	reply, err := s.api.ClaimNextWithResponse(s.ctx, s.project, nil, client.ClaimNextRequest{
		Lease: lease, Parent: ptr.OrZero(p.Parent), Labels: ptr.OrZero(p.Label), LabelsAny: ptr.OrZero(p.LabelAny), Type: ptr.OrZero(p.Type), Priority: p.Priority,
	})
	if deniedToWorker(err) {
		return fmt.Errorf("a worker does one bead, and %s is claimed for it already; `bd show %[1]s` shows it", workerBeadID())
	} else if err != nil {
		return err
	}
	if reply.JSON200 == nil {
		return s.Result([]beadview.Listed{}, func() { s.Printf("No unassigned bead is ready.\n") })
	}
	claimed := beadview.NewListed(*reply.JSON200)
	return s.Result([]beadview.Listed{claimed}, func() { s.confirm("Claimed", claimed.Issue) })
}

// graphPrinter prints a graph in some form.
type graphPrinter = func(*beadview.Graph, *console.Console)

var graphPrinters = map[string]graphPrinter{"digraph": (*beadview.Graph).Digraph, "dot": (*beadview.Graph).DOT, "mermaid": (*beadview.Graph).Mermaid}

// formatFlag picks a drawing. As on every command, --format json means --json.
func (c commands) formatFlag(cmd *cobra.Command, draw *graphPrinter, forms map[string]graphPrinter) {
	forms = maps.Clone(forms)
	forms["json"] = nil
	console.ChoiceFlag(cmd, draw, "format", "", "print in this `format`", forms)
	cmd.PreRun = func(*cobra.Command, []string) {
		c.con.JSON = c.con.JSON || cmd.Flags().Changed("format") && *draw == nil
	}
}

func drawFamilies(g *beadview.Graph, con *console.Console) {
	beadview.PrintTree(con, g.Forest(g.Children), map[bead.EdgeType]string{bead.ParentChild: ""})
}

func (s *session) printList(q *query, draw graphPrinter, none string) error {
	beads, more, err := q.fetch(s)
	if err != nil {
		return err
	}
	if more && !s.Quiet && (!s.JSON || console.IsTerminal(s.Err)) { // Programs often read stdout and stderr as one.
		defer s.Notef("These are the first %d; --limit 0 lists all.\n", q.limit)
	}
	return s.Result(lists.Map(beads, beadview.NewListed), func() {
		switch {
		case draw != nil:
			draw(beadview.NewGraph(beads), s.Console)
		case len(beads) == 0:
			s.Printf("%s\n", none)
		default:
			beadview.List(s.Console, beads)
		}
	})
}

// listing gives cmd the flags and the output of `list`. It calls narrow to apply the arguments to the query.
func (c commands) listing(cmd *cobra.Command, limit int, narrow func(q *query, args []string)) (*cobra.Command, *query) {
	q := query{limit: limit}
	var draw graphPrinter
	flags := cmd.Flags()
	q.listFlags(flags)
	console.LimitFlag(flags, &q.limit, "beads")
	q.sortFlags(cmd)
	flags.BoolVar(&q.all, "all", false, "list closed beads too, with no limit")
	c.formatFlag(cmd, &draw, graphPrinters)
	tree := flags.Bool("tree", false, "put children under their parents")
	flags.BoolVar(tree, "pretty", false, "")
	flags.Lookup("pretty").Hidden = true
	console.AcceptBdFlags(flags, "flat", "no-pager")
	cmd.RunE = c.reading(func(s *session, args []string) error {
		if (q.all || draw != nil) && !flags.Changed("limit") {
			q.limit = 0
		}
		if *tree && draw == nil {
			draw = drawFamilies
		}
		q.all = q.all || flags.Changed("closed-after") || flags.Changed("closed-before")
		narrow(&q, args)
		return s.printList(&q, draw, "No beads match.")
	})
	return cmd, &q
}

func (c commands) list() *cobra.Command {
	cmd, q := c.listing(&cobra.Command{
		Use:     "list",
		Aliases: []string{"ls"},
		Short:   "List the beads that are not closed",
		Long: `List the beads that are not closed, most urgent first.

Times are written as 2026-03-01, 2026-03-01T09:30, +2d, -6h or tomorrow. As in
bd, +2m means two months, and +2min two minutes.`,
		Example: "  heddle list --status in_progress --assignee ann\n  heddle list --all --format digraph",
		Args:    console.NoArgs,
	}, 50, func(*query, []string) {})
	console.OptionalFlag(cmd.Flags(), &q.params.Parent, "parent", "", "only the children of this `bead`", parseUTF8)
	q.params.Ready = cmd.Flags().Bool("ready", false, "only beads that are ready")
	q.params.NoParent = cmd.Flags().Bool("no-parent", false, "only beads that have no parent")
	q.params.Failed = cmd.Flags().Bool("failed", false, "only beads whose attempts are spent")
	return cmd
}

func (c commands) search() *cobra.Command {
	cmd, _ := c.listing(&cobra.Command{
		Use:     "search TEXT…",
		Short:   "Search beads' ids, titles, descriptions and notes",
		Example: "  heddle search signing key --all",
		Args:    console.Args(1, console.Unlimited),
	}, 50, func(q *query, args []string) { q.params.Q = new(strings.Join(args, " ")) })
	return cmd
}

func (c commands) children() *cobra.Command {
	cmd, _ := c.listing(&cobra.Command{
		Use:               "children ID",
		Short:             "List a bead's children, closed ones too",
		Args:              console.Args(1, 1),
		ValidArgsFunction: c.anyID(),
	}, 0, func(q *query, args []string) { q.params.Parent, q.all = &args[0], true })
	return cmd
}

func (c commands) blocked() *cobra.Command {
	q := query{params: client.ListBeadsParams{Blocked: new(true)}}
	cmd := &cobra.Command{
		Use:   "blocked",
		Short: "List the beads that wait on others",
		Args:  console.NoArgs,
		RunE: c.reading(func(s *session, _ []string) error {
			beads, _, err := q.fetch(s)
			if err != nil {
				return err
			}
			return s.Result(lists.Map(beads, beadview.NewBlocked), func() {
				beadview.List(s.Console, beads)
				if len(beads) == 0 {
					s.Printf("No beads are blocked.\n")
				}
			})
		}),
	}
	q.commonFlags(cmd.Flags())
	console.OptionalFlag(cmd.Flags(), &q.params.Parent, "parent", "", "only the children of this `bead`", parseUTF8)
	return cmd
}

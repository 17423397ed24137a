package beadcmd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

func (c commands) ready() *cobra.Command {
	q := query{ready: true}
	var claim, explain bool
	var lease string
	cmd := &cobra.Command{
		Use:     "ready",
		Short:   "List the open beads that nothing blocks",
		Example: "  heddle ready --label backend\n  heddle ready --claim --lease 30m --json",
		Args:    argCount(0, 0),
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
	q.limitFlag(flags, 100)
	optional(flags, &q.params.Parent, "parent", "", "keep the descendants of this `id`", parseUTF8)
	q.orderFlag(cmd, "s", "the `order`", "priority", "oldest", "hybrid")
	flags.BoolVar(&q.dispatchable, "dispatchable", false, "keep the beads that the dispatcher would take")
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
		Lease: lease, Parent: orZero(p.Parent), Labels: orZero(p.Label), LabelsAny: orZero(p.LabelAny), Type: orZero(p.Type), Priority: p.Priority,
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
	choice(cmd, draw, "format", "", "print it in this `form`", forms)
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
	return s.Result(beadview.Each(beads, beadview.NewListed), func() {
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
	var q query
	var draw graphPrinter
	flags := cmd.Flags()
	q.listFlags(flags)
	q.limitFlag(flags, limit)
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
		Example: "  heddle list --status in_progress --assignee ann\n  heddle list --all --format digraph",
		Args:    argCount(0, 0),
	}, 50, func(*query, []string) {})
	optional(cmd.Flags(), &q.params.Parent, "parent", "", "keep the children of this `id`", parseUTF8)
	q.params.Ready = cmd.Flags().Bool("ready", false, "keep the beads that are ready")
	q.params.NoParent = cmd.Flags().Bool("no-parent", false, "keep the beads that have no parent")
	q.params.Failed = cmd.Flags().Bool("failed", false, "keep the beads whose attempts are spent")
	return cmd
}

func (c commands) search() *cobra.Command {
	cmd, _ := c.listing(&cobra.Command{
		Use:   "search TEXT…",
		Short: "List the beads with some text in their id, title, description or notes",
		Args:  argCount(1, unlimited),
	}, 50, func(q *query, args []string) { q.params.Q = new(strings.Join(args, " ")) })
	return cmd
}

func (c commands) children() *cobra.Command {
	cmd, _ := c.listing(&cobra.Command{
		Use:               "children ID",
		Short:             "List a bead's children, closed ones too",
		Args:              argCount(1, 1),
		ValidArgsFunction: c.anyID(),
	}, 0, func(q *query, args []string) { q.params.Parent, q.all = &args[0], true })
	return cmd
}

func (c commands) blocked() *cobra.Command {
	q := query{params: client.ListBeadsParams{Blocked: new(true)}}
	cmd := &cobra.Command{
		Use:   "blocked",
		Short: "List the beads that wait on others",
		Args:  argCount(0, 0),
		RunE: c.reading(func(s *session, _ []string) error {
			beads, _, err := q.fetch(s)
			if err != nil {
				return err
			}
			return s.Result(beadview.Each(beads, beadview.NewBlocked), func() {
				beadview.List(s.Console, beads)
				if len(beads) == 0 {
					s.Printf("No beads are blocked.\n")
				}
			})
		}),
	}
	q.commonFlags(cmd.Flags())
	optional(cmd.Flags(), &q.params.Parent, "parent", "", "keep the children of this `id`", parseUTF8)
	return cmd
}

// groupNames turn the API's key of a group into bd's name for it, by the field that is counted.
var groupNames = map[string]func(key string) string{
	"status":   func(key string) string { return key },
	"type":     func(key string) string { return key },
	"priority": func(key string) string { return "P" + key },
	"assignee": func(key string) string { return cmp.Or(key, "(unassigned)") },
	"label":    func(key string) string { return cmp.Or(key, "(no labels)") },
}

type group struct {
	Group string `json:"group"`
	Count int    `json:"count"`
}

func (g group) row() []any { return []any{g.Group, g.Count} }

// namedGroups names the groups that the API counted, and sorts them by name.
func namedGroups(byKey map[string]int, field string) []group {
	counts := map[string]int{}
	for key, count := range byKey {
		counts[groupNames[field](key)] += count
	}
	return beadview.Each(slices.Sorted(maps.Keys(counts)), func(name string) group { return group{name, counts[name]} })
}

func (c commands) count() *cobra.Command {
	q := query{all: true}
	by := map[string]*bool{}
	cmd := &cobra.Command{
		Use:   "count",
		Short: "Count beads, closed ones too",
		Args:  argCount(0, 0),
		RunE: c.reading(func(s *session, _ []string) error {
			field := "total"
			for name, chosen := range by {
				if *chosen {
					field = name
				}
			}
			counts, err := q.count(s, field)
			if err != nil {
				return err
			}
			if field == "total" {
				return s.Result(map[string]int{"count": counts.Total}, func() { s.Printf("%d\n", counts.Total) })
			}
			groups := namedGroups(counts.Groups, field)
			return s.Result(map[string]any{"total": counts.Total, "groups": groups}, func() {
				s.Table(nil, append(beadview.Each(groups, group.row), []any{"total", counts.Total}))
			})
		}),
	}
	q.listFlags(cmd.Flags())
	var names []string
	for _, field := range slices.Sorted(maps.Keys(groupNames)) {
		by[field], names = cmd.Flags().Bool("by-"+field, false, "count each "+field+" apart"), append(names, "by-"+field)
	}
	cmd.MarkFlagsMutuallyExclusive(names...)
	return cmd
}

func (c commands) status() *cobra.Command {
	cmd := &cobra.Command{
		Use:     "status",
		Aliases: []string{"stats"},
		Short:   "Sum up the project, its branch and its cost, and list what runs and what needs a person",
		Args:    argCount(0, 0),
		RunE: c.reading(func(s *session, _ []string) error {
			project, err := s.api.GetProjectWithResponse(s.ctx, s.project)
			if err != nil {
				return err
			}
			stats, err := s.api.GetStatsWithResponse(s.ctx, s.project)
			if err != nil {
				return err
			}
			status := beadview.NewStatus(*project.JSON200, *stats.JSON200)
			if project.JSON200.Repository != nil { // This comes before the inbox, which a look at the remote may change.
				if status.Branch, err = s.currentBranch(); err != nil {
					return err
				}
			}
			progress, err := s.api.GetProgressWithResponse(s.ctx, s.project, &client.GetProgressParams{})
			if err != nil {
				return err
			}
			status.Running = progress.JSON200.Attempts
			status.RateLimits = slices.DeleteFunc(progress.JSON200.Obstacles, func(o client.Obstacle) bool { return o.Code != admit.CodeRateLimited })
			status.Usage, err = s.usageIfAny(client.GetUsageParams{})
			if err != nil {
				return err
			}
			status.Inbox, status.InboxTotal, err = s.inboxItems()
			if err != nil {
				return err
			}
			return s.Result(status, func() { status.Print(s.Console) })
		}),
	}
	console.AcceptBdFlags(cmd.Flags(), "all", "no-activity")
	return cmd
}

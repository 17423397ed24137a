package beadcmd

import (
	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/files"
)

func (c commands) show() *cobra.Command {
	var short, children bool
	cmd := &cobra.Command{
		Use:     "show ID…",
		Aliases: []string{"view"},
		Short:   "Show beads in full, with their edges, comments and latest change",
		Long: `Show beads in full, with their edges, comments and latest change. For a plan,
show the beads that approving it would add.

An id may leave out the project's prefix. Commands that only read also take any
unique part of an id.`,
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, ids []string) error {
			if children {
				return s.showChildren(ids)
			}
			shown, failure := each(s, ids, s.details)
			return console.PrintEach(s.Console, shown, failure, func(b beadview.Shown) {
				if short {
					s.Printf("%s\n", beadview.Summary(s.Console, b.Issue))
					return
				}
				if b.ID != shown[0].ID {
					s.Printf("\n")
				}
				if b.Plan != nil {
					beadview.Plan(s.Console, *b.Plan, true)
					return
				}
				beadview.Show(s.Console, b)
			})
		}),
	}
	cmd.Flags().BoolVar(&short, "short", false, "print one line for each")
	cmd.Flags().BoolVar(&children, "children", false, "show only their children")
	console.AcceptBdFlags(cmd.Flags(), "long", "local-time")
	return cmd
}

func (s *session) showChildren(ids []string) error {
	byParent := map[string][]beadview.Linked{}
	parents, failure := each(s, ids, func(b client.Bead) (string, error) {
		children, err := s.beads(client.ListBeadsParams{Parent: &b.ID})
		byParent[b.ID] = beadview.Dependents(b, children)
		return b.ID, err
	})
	if failure != nil {
		return failure
	}
	return s.Result(byParent, func() {
		for _, id := range parents {
			if len(byParent[id]) == 0 {
				s.Printf("%s has no children.\n", id)
				continue
			}
			s.Printf("%s\n", s.Paint(console.Bold, "Children of "+id))
			for _, child := range byParent[id] {
				s.Printf("  %s\n", beadview.Summary(s.Console, child.Issue))
			}
		}
	})
}

func (s *session) details(b client.Bead) (beadview.Shown, error) {
	targets, err := s.dependencies(b)
	if err != nil {
		return beadview.Shown{}, err
	}
	holders, err := s.dependents(b)
	if err != nil {
		return beadview.Shown{}, err
	}
	comments, err := s.tracker().Comments(s.ctx, b)
	if err != nil {
		return beadview.Shown{}, err
	}
	shown := beadview.NewShown(b, targets, holders, comments)
	shown.Change, err = s.tracker().LatestChange(s.ctx, b.ID)
	if err != nil {
		return shown, err
	}
	shown.Plan, err = s.tracker().PlanOf(s.ctx, b)
	if err != nil {
		return shown, err
	}
	if b.PeerID != "" {
		reply, err := s.api.GetPeerWithResponse(s.ctx, b.PeerID)
		if err != nil {
			return shown, err
		}
		shown.Peer = reply.JSON200
	}
	shown.Files, err = client.Collect(s.api.BeadFiles(s.ctx, s.project, b.ID, client.ListBeadFilesParams{Limit: new(client.MaxLimit)}), 0)
	shown.FilesElsewhere = client.Code(err) == files.CodeElsewhere
	if err != nil && !shown.FilesElsewhere {
		return shown, err
	}
	shown.Usage, err = s.usageIfAny(client.GetUsageParams{Bead: &b.ID})
	return shown, err
}

func (s *session) dependencies(b client.Bead) ([]client.Bead, error) {
	if len(b.Dependencies) == 0 {
		return nil, nil
	}
	return s.beads(client.ListBeadsParams{DependencyOf: &b.ID})
}

func (s *session) dependents(b client.Bead) ([]client.Bead, error) {
	return s.beads(client.ListBeadsParams{DependsOn: &b.ID})
}

func (c commands) why() *cobra.Command {
	return &cobra.Command{
		Use:               "why ID",
		Short:             "Say why a bead is not starting, or where its change is",
		Args:              console.Args(1, 1),
		ValidArgsFunction: c.liveID(),
		RunE: c.reading(func(s *session, args []string) error {
			b, err := s.find(args[0])
			if err != nil {
				return err
			}
			reply, err := s.api.ExplainBeadWithResponse(s.ctx, s.project, b.ID)
			if err != nil {
				return err
			}
			return s.Result(reply.JSON200, func() { beadview.Why(s.Console, b, reply.JSON200.Obstacles) })
		}),
	}
}

package beadcmd

import (
	"errors"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/ptr"
	"github.com/heddle-run/heddle/internal/support/yamldoc"
)

func (c commands) epic() *cobra.Command {
	cmd := &cobra.Command{Use: "epic", Short: "Follow and steer the validation of epics"}
	cmd.AddCommand(c.epicStatus(), c.epicValidate(), c.epicBackfill(), c.epicVerdict())
	for _, sub := range cmd.Commands() {
		sub.ValidArgsFunction = c.completeIDs(client.ListBeadsParams{Type: new(string(bead.Epic))})
	}
	return cmd
}

type epicReply = interface{ GetJSON200() *client.Epic }

// epicOf unwraps a reply, and reads the bead again, since the call may have changed it.
func (s *session) epicOf(reply epicReply, err error) (beadview.Epic, error) {
	if err != nil {
		return beadview.Epic{}, err
	}
	b, err := s.find(reply.GetJSON200().ID)
	return beadview.NewEpic(b, *reply.GetJSON200()), err
}

func (c commands) epicStatus() *cobra.Command {
	var all, eligible bool
	cmd := &cobra.Command{
		Use:   "status [ID…]",
		Short: "Show epics' progress, rounds and verdicts",
		RunE: c.reading(func(s *session, ids []string) error {
			epics, failure := each(s, ids, func(b client.Bead) (beadview.Epic, error) {
				return s.epicOf(s.api.GetEpicWithResponse(s.ctx, s.project, b.ID))
			})
			if len(ids) == 0 {
				epics, failure = s.epics(all)
			}
			epics = slices.DeleteFunc(epics, func(e beadview.Epic) bool { return eligible && !e.EligibleForClose })
			if len(epics) == 0 && failure == nil && !s.JSON {
				none := "No epics match."
				if !all && !eligible {
					none = "No epics are open. --all lists closed ones too."
				}
				s.Printf("%s\n", none)
			}
			return console.PrintEach(s.Console, epics, failure, func(e beadview.Epic) { e.Print(s.Console) })
		}),
	}
	cmd.Flags().BoolVar(&all, "all", false, "list closed epics too")
	cmd.Flags().BoolVar(&eligible, "eligible-only", false, "only epics whose children are all closed")
	return cmd
}

func (s *session) epics(all bool) ([]beadview.Epic, error) {
	epics, err := client.Collect(s.api.Epics(s.ctx, s.project, client.ListEpicsParams{Live: ptr.NilIfZero(!all), Limit: new(client.MaxLimit)}), 0)
	if err != nil {
		return nil, err
	}
	beads, err := s.beads(client.ListBeadsParams{Type: new(string(bead.Epic)), Live: ptr.NilIfZero(!all)})
	if err != nil {
		return nil, err
	}
	byID := indexByID(beads)
	epics = slices.DeleteFunc(epics, func(e client.Epic) bool { return byID[e.ID].ID == "" }) // It was closed or deleted in between.
	return lists.Map(epics, func(e client.Epic) beadview.Epic { return beadview.NewEpic(byID[e.ID], e) }), nil
}

// updateEpic makes one call about an epic, and prints the epic's new state.
func (s *session) updateEpic(typed string, call func(id string) (epicReply, error)) error {
	b, err := s.find(typed)
	if err != nil {
		return err
	}
	epic, err := s.epicOf(call(b.ID))
	if err != nil {
		return err
	}
	return s.Result(epic, func() { epic.Print(s.Console) })
}

func (c commands) epicValidate() *cobra.Command {
	return &cobra.Command{
		Use:   "validate ID",
		Short: "Validate a parked or degraded epic again",
		Long: `Start another round of validation for an epic that is parked or degraded.
"heddle epic status" says why it stopped.`,
		Args: console.Args(1, 1),
		RunE: c.writing(func(s *session, args []string) error {
			return s.updateEpic(args[0], func(id string) (epicReply, error) { return s.api.ValidateEpicWithResponse(s.ctx, s.project, id) })
		}),
	}
}

func (c commands) epicBackfill() *cobra.Command {
	return &cobra.Command{
		Use:   "backfill",
		Short: "Validate the open epics whose children were imported closed",
		Args:  console.NoArgs,
		RunE: c.writing(func(s *session, _ []string) error {
			reply, err := s.api.BackfillEpicsWithResponse(s.ctx, s.project)
			if err != nil {
				return err
			}
			return s.printIDs(reply.JSON200.Ids, "Started the validation of %s", "No epic is complete and unvalidated.")
		}),
	}
}

func (c commands) epicVerdict() *cobra.Command {
	var verdict client.Verdict
	var notMet bool
	var gaps, findings []string
	var file string
	cmd := &cobra.Command{
		Use:   "verdict ID (--met | --gap TITLE… | --not-met | --file FILE)",
		Short: "Say whether an epic met its goals",
		Long: `Give the verdict that an epic awaits. Each gap becomes a new child, and the epic
is validated again when those close. With --not-met and no gaps, the epic is
parked until "heddle epic validate".`,
		Example: `  heddle epic verdict app-e1 --met --summary "Shipped as designed"
  heddle epic verdict app-e1 --gap "Expire old sessions" --gap "Document the cookie"
  heddle epic verdict app-e1 --file verdict.json`,
		Args: console.Args(1, 1),
		RunE: c.writing(func(s *session, args []string) (err error) {
			switch {
			case file != "":
				verdict, err = c.readVerdict(file)
				if err != nil {
					return err
				}
			case verdict.Met == (notMet || len(gaps) > 0):
				return errors.New("give one verdict: --met, or --gap for each thing missing, or --not-met, or --file")
			default:
				verdict.Gaps = lists.Map(gaps, func(title string) client.Gap { return client.Gap{Title: title} })
				verdict.Structural = lists.Map(findings, func(title string) client.Finding { return client.Finding{Title: title} })
			}
			return s.updateEpic(args[0], func(id string) (epicReply, error) {
				return s.api.PostVerdictWithResponse(s.ctx, s.project, id, nil, verdict)
			})
		}),
	}
	flags := cmd.Flags()
	flags.BoolVar(&verdict.Met, "met", false, "the epic met its goals")
	flags.BoolVar(&notMet, "not-met", false, "the epic did not meet its goals")
	flags.StringArrayVar(&gaps, "gap", nil, "the `title` of work that is missing; repeat it for each")
	flags.StringArrayVar(&findings, "structural", nil, "the `title` of a structural finding, which does not keep the epic open")
	flags.StringVar(&verdict.Summary, "summary", "", "record this `text` as the verdict's summary")
	flags.StringVarP(&file, "file", "f", "", "read the whole verdict from this JSON or YAML `file`; - is stdin")
	for _, name := range []string{"met", "not-met", "gap", "structural", "summary"} {
		cmd.MarkFlagsMutuallyExclusive("file", name)
	}
	return cmd
}

func (c commands) readVerdict(path string) (client.Verdict, error) {
	var file struct {
		client.Verdict
		Met *bool `json:"met"`
	}
	text, err := c.con.ReadText(path)
	if err != nil {
		return client.Verdict{}, err
	}
	doc, err := yamldoc.Parse(strings.TrimPrefix(path, "-"), []byte(text))
	if err != nil {
		return client.Verdict{}, err
	}
	if err := doc.Decode(&file); err != nil {
		return client.Verdict{}, err
	}
	if file.Met == nil {
		return client.Verdict{}, doc.Locate(problem.Invalidf("it is required, and is true or false").At("met"))
	}
	file.Verdict.Met = *file.Met
	return file.Verdict, nil
}

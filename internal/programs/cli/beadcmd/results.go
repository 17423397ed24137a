package beadcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/clients/sweeptext"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/sweep"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (c commands) results() *cobra.Command {
	var format, sortBy string
	var reverse bool
	cmd := &cobra.Command{
		Use:   "results [ID]",
		Short: "Show a table of beads' parameters and outputs",
		Long: `Show a row for each bead that has parameters or an output: in the whole project,
or under one bead, such as a matrix. The columns are the parameters and then the
outputs. A closed bead shows the parameters that it ran with.`,
		Example:           "  heddle results train --sort loss\n  heddle results --format csv > results.csv",
		Args:              console.Args(0, 1),
		ValidArgsFunction: c.anyID(),
		PreRunE: func(*cobra.Command, []string) error {
			if c.con.JSON && format != "" && format != "json" {
				return fmt.Errorf("--json and --format %s do not go together: give one of them", format)
			}
			c.con.JSON = c.con.JSON || format == "json"
			return nil
		},
		RunE: c.reading(func(s *session, args []string) error {
			root, err := s.resultsRoot(args)
			if err != nil {
				return err
			}
			rows, err := client.Collect(s.api.Results(s.ctx, s.project, client.ListResultsParams{Bead: root, Limit: new(client.MaxLimit)}), 0)
			if err != nil {
				return err
			}
			table := sweeptext.Table(rows)
			if err := sortResults(table, sortBy, reverse); err != nil {
				return err
			}
			if format == "csv" {
				return table.WriteCSV(s.Out)
			}
			return s.printResults(table, root)
		}),
	}
	console.ChoiceFlag(cmd, &format, "format", "", "print in this `format`", console.Choices("table", "csv", "json"))
	cmd.Flags().StringVar(&sortBy, "sort", "", "sort by this `column`, lowest first")
	cmd.Flags().BoolVarP(&reverse, "reverse", "r", false, "with --sort: reverse the order")
	return cmd
}

// resultsRoot returns the id of the bead that was named, or nil for the whole project.
func (s *session) resultsRoot(args []string) (*string, error) {
	if len(args) == 0 {
		return nil, nil
	}
	b, err := s.find(args[0])
	return &b.ID, err
}

func (s *session) printResults(table sweep.Table, root *string) error {
	var stale *client.Stale // The rows say what is stale, but not what to rerun: that may lie outside the table.
	if !s.JSON && slices.ContainsFunc(table.Lines, func(l sweep.Line) bool { return len(l.Stale) > 0 }) {
		reply, err := s.api.GetStaleWithResponse(s.ctx, s.project, &client.GetStaleParams{Bead: root})
		if err != nil {
			return err
		}
		stale = reply.JSON200
	}
	rows := lists.Map(table.Lines, func(l sweep.Line) client.ResultRow {
		return client.ResultRow{ID: l.ID, Title: l.Title, Status: l.Status, Params: l.Params, Output: l.Output, Stale: l.Stale}
	})
	return s.Result(rows, func() {
		beadview.Results(s.Console, table)
		beadview.Stale(s.Console, stale, "")
	})
}

func sortResults(table sweep.Table, column string, reverse bool) error {
	switch {
	case column == "" && reverse:
		return errors.New("--reverse needs --sort")
	case column == "" || len(table.Lines) == 0 || table.SortBy(column, reverse):
		return nil
	}
	names := lists.Map(table.Columns, func(c sweep.Column) string { return c.Name })
	return fmt.Errorf("--sort: there is no column %q; the table has %s", column, strings.Join(append([]string{"id", "status"}, names...), ", "))
}

func (c commands) rerun() *cobra.Command {
	var request client.RerunRequest
	cmd := &cobra.Command{
		Use:   "rerun ID… | --stale",
		Short: "Run closed beads again, with all that depends on them",
		Long: `Reopen beads and all that depends on them, and give them their attempts back. A
matrix or an epic stands for all that is under it. A bead that is running starts
again. Earlier attempts and their files stay.

The beads run when the project next dispatches, as it does during "heddle run".`,
		Example:           "  heddle rerun train\n  heddle rerun --stale --dry-run",
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.Closed)}}),
		Args:              argsUnless("stale", console.Unlimited),
		RunE: c.writing(func(s *session, typed []string) error {
			for _, id := range typed {
				b, err := s.find(id)
				if err != nil {
					return err
				}
				request.Ids = append(request.Ids, b.ID)
			}
			if request.Stale {
				if err := s.refuseUnapplied(); err != nil {
					return err
				}
			}
			reply, err := s.api.RerunBeadsWithResponse(s.ctx, s.project, nil, request)
			if err != nil {
				return err
			}
			return s.Result(reply.JSON200, func() { s.confirmRerun(request, reply.JSON200.Ids) })
		}),
	}
	cmd.Flags().BoolVar(&request.Stale, "stale", false, "rerun every bead whose worker, parameters, uploads or inputs have changed")
	cmd.Flags().BoolVar(&request.DryRun, "dry-run", false, "change nothing: show what would be reopened")
	return cmd
}

// refuseUnapplied fails if the folder has edits to its beads or workers, and a bead is stale with or without them. The
// controller knows nothing of those edits, so a rerun would miss beads, or run them as they were.
// Workers count only with an admin's token, since no other can apply them.
func (s *session) refuseUnapplied() error {
	file, err := projectfile.LoadNearest()
	if own := err == nil && s.IsOwn(file); !own {
		return nil
	}
	plan, err := file.Plan()
	if err != nil {
		return err
	}
	file.Name, plan.DryRun = s.project, true
	result, err := file.Apply(s.ctx, s.api, plan)
	if err != nil || !projectfile.ChangesWork(result) {
		return err
	}
	if result.Stale == nil { // The edits may undo what made beads stale.
		stored, err := s.api.GetStaleWithResponse(s.ctx, s.project, nil)
		if err != nil || stored.JSON200.Count == 0 {
			return err
		}
	}
	return fmt.Errorf("%s or its uploads have changed since they were applied: run `heddle apply`, and then this again", projectfile.Display(file.Path))
}

func (s *session) confirmRerun(request client.RerunRequest, ids []string) {
	const maxShown = 20
	switch {
	case len(ids) == 0 && len(request.Ids) == 0:
		s.Infof("No bead is stale, as the project was last applied.")
		return
	case len(ids) == 0:
		s.Infof("Nothing to reopen: %s and what depends on it are not closed.", strings.Join(request.Ids, ", "))
		return
	case request.DryRun:
		s.Printf("Would reopen %s:\n", console.Count(len(ids), "bead"))
	case s.Quiet:
		return
	default:
		s.Confirmf("Reopened %s", console.Count(len(ids), "bead"))
	}
	for _, id := range ids[:min(len(ids), maxShown)] {
		s.Printf("  %s\n", s.Paint(console.Cyan, id))
	}
	if len(ids) > maxShown {
		s.Printf("  and %d more, which --json lists\n", len(ids)-maxShown)
	}
}

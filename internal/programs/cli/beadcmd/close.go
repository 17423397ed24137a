package beadcmd

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// closeOptions holds the flags of `close`.
type closeOptions struct {
	reasons                   []string
	reasonFile                *string
	force, suggest, claimNext bool
}

func (c commands) close() *cobra.Command {
	var o closeOptions
	var cmd *cobra.Command
	cmd = &cobra.Command{
		Use:               "close ID…",
		Aliases:           []string{"done"},
		Short:             "Close beads, releasing those that wait on them",
		Example:           `  heddle close app-a1b app-k7q --reason "Fixed" --reason "A duplicate"`,
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.liveID(),
		RunE: c.writing(func(s *session, ids []string) error {
			if o.reasonFile != nil {
				text, err := c.con.ReadText(*o.reasonFile)
				if err != nil {
					return fmt.Errorf("the reason: %w", err)
				}
				o.reasons = []string{text}
			}
			if last := len(ids) - 1; cmd.CalledAs() == "done" && last > 0 && len(o.reasons) == 0 {
				ids, o.reasons = ids[:last], ids[last:] // This is bd's form `done ID REASON`.
			}
			return s.close(ids, o)
		}),
	}
	flags := cmd.Flags()
	console.RepeatableFlag(flags, "reason", "r", "record this `text` as the reason: give one for all ids, or one for each (default \"Closed\")", func(text string) error {
		reason, err := parseUTF8(text)
		o.reasons = append(o.reasons, reason)
		return err
	})
	console.OptionalFlag(flags, &o.reasonFile, "reason-file", "", "read the reason from this `file`; - is stdin", parseUTF8)
	flags.BoolVarP(&o.force, "force", "f", false, "close it even if it is blocked, or is an epic with open children")
	flags.BoolVar(&o.suggest, "suggest-next", false, "list the beads that this makes ready")
	flags.BoolVar(&o.claimNext, "claim-next", false, "then claim the most urgent ready bead that is unassigned")
	synonym(flags, "reason", "message", "m")
	aliases(flags, map[string]string{"resolution": "reason", "comment": "reason"})
	cmd.MarkFlagsMutuallyExclusive("reason", "reason-file")
	return cmd
}

// closing is a bead's id, as it was typed, with the reason to close it.
type closing struct{ id, reason string }

// pairReasons gives each id its reason.
func pairReasons(ids, reasons []string) ([]closing, error) {
	if len(reasons) == 0 {
		reasons = []string{tracker.DefaultCloseReason}
	}
	if len(reasons) != 1 && len(reasons) != len(ids) {
		return nil, fmt.Errorf("there are %d reasons for %s: give one for all, or one for each", len(reasons), console.Count(len(ids), "bead"))
	}
	pairs := make([]closing, len(ids))
	for i, id := range ids {
		pairs[i] = closing{id, reasons[i%len(reasons)]}
	}
	return pairs, nil
}

func (s *session) close(ids []string, o closeOptions) error {
	closings, err := pairReasons(ids, o.reasons)
	if err != nil {
		return err
	}
	closed, failure := console.Each(s.ctx, s.Console, closings, func(c closing) (beadview.Issue, error) {
		b, err := s.find(c.id)
		if err != nil {
			return beadview.Issue{}, err
		}
		after, err := withForceHint(beadOf(s.api.CloseBeadWithResponse(s.ctx, s.project, b.ID, client.CloseRequest{Reason: c.reason, Force: o.force})))
		if err == nil && b.ChangeID != "" {
			s.reportChange(b.ChangeID)
		}
		return beadview.NewIssue(ptr.OrZero(after)), err
	})
	if failure != nil {
		return console.PrintEach(s.Console, closed, failure, s.confirmClosed)
	}
	result := closeResult{Closed: closed}
	if o.suggest {
		result.Unblocked, err = s.unblockedBy(closed)
	}
	if o.claimNext && err == nil {
		result.Claimed, err = s.claimAfterClose()
	}
	return errors.Join(s.printClosed(result), err)
}

// reportChange says what has become of the change of a bead that was just closed, since one that is being pushed may still land.
func (s *session) reportChange(id string) {
	change, err := s.tracker().Change(s.ctx, id)
	if err != nil {
		s.Hintf("Change %s was on its way, and could not be read: %s", id, err)
		return
	}
	s.Hintf("%s: %s", change.BeadID, change.Detail)
}

type closeResult struct {
	Closed    []beadview.Issue `json:"closed"`
	Unblocked []beadview.Issue `json:"unblocked,omitempty"`
	Claimed   *beadview.Issue  `json:"claimed,omitempty"`
}

func (s *session) printClosed(r closeResult) error {
	var shape any = r.Closed // As in bd, the JSON is a plain list unless there is more to report.
	if len(r.Unblocked) > 0 || r.Claimed != nil {
		shape = r
	}
	return s.Result(shape, func() {
		for _, i := range r.Closed {
			s.confirmClosed(i)
		}
		for _, i := range r.Unblocked {
			s.Printf("Now ready: %s\n", beadview.Summary(s.Console, i))
		}
		if r.Claimed != nil {
			s.confirm("Claimed", *r.Claimed)
		}
	})
}

func (s *session) confirmClosed(i beadview.Issue) {
	if bead.Status(i.Status) != bead.Closed && i.ID == workerBeadID() {
		s.Confirmf("Recorded the reason; %s closes when this worker exits 0", i.ID)
	} else {
		s.confirm("Closed", i)
	}
}

func (s *session) unblockedBy(closed []beadview.Issue) (unblocked []beadview.Issue, _ error) {
	seen := map[string]bool{}
	for _, i := range closed {
		holders, err := s.dependents(client.Bead{ID: i.ID})
		if err != nil {
			return nil, err
		}
		for _, holder := range holders {
			if holder.Ready && bead.EdgeType(beadview.EdgeType(holder, i.ID)).Waits() && !seen[holder.ID] {
				seen[holder.ID] = true
				unblocked = append(unblocked, beadview.NewIssue(holder))
			}
		}
	}
	return unblocked, nil
}

// claimAfterClose returns nil, and says why, if there is nothing to claim.
func (s *session) claimAfterClose() (*beadview.Issue, error) {
	none := "A worker does one bead, so no other was claimed."
	if workerBeadID() == "" {
		reply, err := s.api.ClaimNextWithResponse(s.ctx, s.project, nil, client.ClaimNextRequest{})
		if err != nil {
			return nil, fmt.Errorf("the beads are closed, but the claim failed: %w", err)
		}
		if reply.JSON200 != nil {
			return new(beadview.NewIssue(*reply.JSON200)), nil
		}
		none = "No unassigned bead is ready, so none was claimed."
	}
	if !s.JSON {
		s.Hintf("%s", none)
	}
	return nil, nil
}

func (c commands) reopen() *cobra.Command {
	var request client.Reason
	cmd := &cobra.Command{
		Use:   "reopen ID…",
		Short: "Reopen beads, and clear their assignees",
		Long: `Set beads back to open, and clear their assignees. To also reopen what depends
on them, use "heddle rerun".`,
		Args:              console.Args(1, console.Unlimited),
		ValidArgsFunction: c.completeIDs(client.ListBeadsParams{Status: &[]string{string(bead.Closed)}}),
		RunE: c.writing(func(s *session, ids []string) error {
			return s.change("Reopened", ids, func(b client.Bead) (*client.Bead, error) {
				return beadOf(s.api.ReopenBeadWithResponse(s.ctx, s.project, b.ID, nil, request))
			})
		}),
	}
	reasonFlag(cmd.Flags(), &request.Reason, "record this `text` as the reason")
	return cmd
}

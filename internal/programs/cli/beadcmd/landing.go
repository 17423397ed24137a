package beadcmd

import (
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) changes() *cobra.Command {
	var beadID func(args []string) (*string, error)
	var limit int
	var states []string
	cmd := &cobra.Command{
		Use:   "changes [ID]",
		Short: "List the changes that workers have made",
		Long: `List the changes that workers have made, oldest first.

A change on its way is saving, reviewing, awaiting-approval, queued, testing or
passed. It ends as landed, rejected (sent back to a worker), withdrawn, or saved
(its attempt did not succeed).`,
		Example: `  heddle changes --state queued,testing
  heddle changes app-a1b`,
		Args:              console.Args(0, 1),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, args []string) error {
			id, err := beadID(args)
			if err != nil {
				return err
			}
			if err := s.tracker().ResolveEvenIfDeleted(s.ctx, id); err != nil {
				return err
			}
			params := client.ListChangesParams{Bead: id, State: ptr.NilIfZero(strings.Join(states, ",")), NewestFirst: new(true), Limit: new(client.MaxLimit)}
			changes, err := client.Collect(s.api.Changes(s.ctx, s.project, params), limit)
			if err != nil {
				return err
			}
			slices.Reverse(changes)
			return s.Result(changes, func() {
				if len(changes) == 0 {
					s.Printf("No changes.\n")
				}
				beadview.Changes(s.Console, changes)
			})
		}),
	}
	beadID = beadFlag(cmd.Flags())
	console.LimitFlag(cmd.Flags(), &limit, "the latest changes")
	listFlag(cmd.Flags(), &states, "state", "", "only changes in any of these `states`")
	return cmd
}

// changeDiff is the shape of `diff`.
type changeDiff struct {
	client.Change
	Diff string `json:"diff"`
}

func (c commands) diff() *cobra.Command {
	var id string
	cmd := &cobra.Command{
		Use:   "diff ID | --change CHANGE",
		Short: "Print a bead's latest change, as a unified diff",
		Long: `Print what a bead's latest change does to the commit that its worker started
from. Into a pipe or a file, the diff goes byte for byte. A diff of over 4 MiB
is cut short, and its last line says so.

For the edits of a bead itself, see "heddle history".`,
		Example: `  heddle diff app-a1b
  heddle diff --change 7 | git apply`,
		Args:              argsUnless("change", 1),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, args []string) error {
			change, err := s.changeToShow(args, id)
			if err != nil {
				return err
			}
			return s.printDiff(change)
		}),
	}
	cmd.Flags().StringVar(&id, "change", "", "print the change with this `id`, as \"heddle changes\" lists it")
	return cmd
}

// changeToShow returns the change with the id, or else the latest of the bead that args name.
func (s *session) changeToShow(args []string, id string) (*client.Change, error) {
	if len(args) == 0 {
		return s.tracker().Change(s.ctx, id)
	}
	b, err := s.find(args[0])
	if err != nil {
		return nil, err
	}
	return s.tracker().ChangeOf(s.ctx, b.ID, id)
}

func (s *session) printDiff(change *client.Change) error {
	if s.JSON {
		reply, err := s.api.GetChangeDiffWithResponse(s.ctx, s.project, change.ID)
		if err != nil {
			return err
		}
		return s.Result(changeDiff{*change, string(reply.Body)}, nil)
	}
	reply, err := s.api.GetChangeDiff(s.ctx, s.project, change.ID)
	if err != nil {
		return err
	}
	defer reply.Body.Close()
	return beadview.Diff(s.Console, reply.Body)
}

// currentBranch is fetchBranch, and looks at the remote itself where the stack has no host to do so.
func (s *session) currentBranch() (*client.Branch, error) {
	b, err := s.fetchBranch()
	if err != nil {
		return nil, err
	}
	controller, err := s.Controller(s.ctx)
	if err != nil || controller.LookAtRemote == nil {
		return b, err
	}
	remote := client.GitRemote{URL: b.URL, Branch: b.Name, Head: landing.PinnedHead(b.URL, b.Name, b.Exists, b.Head)}
	if seen, err := controller.LookAtRemote(s.ctx, remote); err == nil {
		b.Red, b.Stale = b.Red && seen.Tip == b.Tip, false
		b.Exists, b.Tip, b.Head, b.Ahead, b.Behind, b.FetchedAt = seen.Exists, seen.Tip, seen.Head, seen.Ahead, seen.Behind, time.Now().UTC()
	} else if !beadview.IsUnreachable(*b) { // Otherwise the inbox says the same.
		s.Warnf("the remote could not be read just now: %s", console.Text(err.Error()))
	}
	return b, nil
}

// fetchBranch has a host look at the remote. A token that may not ask for that gets what was seen last.
func (s *session) fetchBranch() (*client.Branch, error) {
	fetched, err := s.api.FetchBranchWithResponse(s.ctx, s.project)
	if err == nil {
		return fetched.JSON200, nil
	} else if console.Status(err) != http.StatusForbidden {
		return nil, err
	}
	stored, err := s.api.GetBranchWithResponse(s.ctx, s.project)
	if err != nil {
		return nil, err
	}
	return stored.JSON200, nil
}

func (c commands) catchUp() *cobra.Command {
	return &cobra.Command{
		Use:   "catch-up",
		Short: "Merge the remote's default branch into the landing branch",
		Long: `Merge the remote's HEAD into the branch that changes land on. This files a chore
whose change is the merge, and which passes the gate and lands as any change
does. If the merge conflicts or fails the gate, the chore goes to a worker.

With nothing to merge, it says so and succeeds; --json then prints null.`,
		Args: console.NoArgs,
		RunE: c.writing(func(s *session, _ []string) error {
			branch, err := s.api.GetBranchWithResponse(s.ctx, s.project)
			if err != nil {
				return err
			}
			chore, err := beadOf(s.api.CatchUpBranchWithResponse(s.ctx, s.project))
			if client.Code(err) == "not_behind" {
				return s.Result(nil, func() { s.Infof("Nothing to merge: %s is not behind the remote's HEAD.", branch.JSON200.Name) })
			} else if err != nil {
				return err
			}
			project, err := s.api.GetProjectWithResponse(s.ctx, s.project)
			if err != nil {
				return err
			}
			issue := beadview.NewIssue(*chore)
			return s.Result(issue, func() {
				s.confirm("Catching up in", issue)
				if p := project.JSON200; !p.Dispatch.Enabled && p.Lease == nil {
					s.Hintf("Dispatch is off, so it lands with the next `heddle run`.")
				}
			})
		}),
	}
}

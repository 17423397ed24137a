package beadcmd

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/audit"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

func (c commands) audit() *cobra.Command {
	return &cobra.Command{
		Use:   "audit [EPIC]",
		Short: "Find what would keep the open beads from running well",
		Long: `Find the beads that no worker will get, that lack acceptance criteria or a
footprint, or that conflict with no order between them. Also show how many can
run at once, and which files the landed changes touched.

The audit needs no model and no worker, changes nothing, and exits 0 whatever it
finds.`,
		Example:           "  heddle audit\n  heddle audit app-12 --json",
		Args:              console.Args(0, 1),
		ValidArgsFunction: c.liveID(),
		RunE: c.reading(func(s *session, args []string) error {
			subject, params := s.project, &client.GetAuditParams{}
			if len(args) > 0 {
				b, err := s.find(args[0])
				if err != nil {
					return err
				}
				subject, params.Epic = b.ID, &b.ID
			}
			reply, err := s.api.GetAuditWithResponse(s.ctx, s.project, params)
			if err != nil {
				return err
			}
			return s.Result(reply.JSON200, func() {
				beadview.Audit(s.Console, subject, *reply.JSON200)
				s.suggestReplan(reply.JSON200.Findings, ptr.OrZero(params.Epic))
			})
		}),
	}
}

// suggestReplan names the command, if the project has a planner and that could fix one of the findings.
func (s *session) suggestReplan(findings []client.AuditFinding, epic string) {
	if !slices.ContainsFunc(findings, func(f client.AuditFinding) bool { return audit.Kind(f.Kind).Replannable() }) {
		return
	}
	project, err := s.api.GetProjectWithResponse(s.ctx, s.project)
	if err != nil || project.JSON200.Planning.Worker == "" { // The audit is whole without the suggestion.
		return
	}
	s.Printf("\n`%s` has the planner propose types, footprints and edges.\n", strings.TrimSpace("heddle replan "+epic))
}

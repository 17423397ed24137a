package beadcmd

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/lists"
)

func (c commands) label() *cobra.Command {
	cmd := &cobra.Command{Use: "label", Short: "Add, remove and list labels"}
	add := c.relabel("added", "Added label %s to %s", func(labels []string) client.BeadPatch { return client.BeadPatch{AddLabels: labels} })
	add.Use, add.Short = "add ID… LABEL", "Add a label to beads"
	remove := c.relabel("removed", "Removed label %s from %s", func(labels []string) client.BeadPatch { return client.BeadPatch{RemoveLabels: labels} })
	remove.Use, remove.Short, remove.Aliases = "remove ID… LABEL", "Remove a label from beads", []string{"rm"}
	cmd.AddCommand(add, remove, c.labelList(), c.labelListAll())
	return cmd
}

func (c commands) relabel(status, confirmation string, patch func([]string) client.BeadPatch) *cobra.Command {
	type relabelled struct {
		Status  string `json:"status"`
		IssueID string `json:"issue_id"`
		Label   string `json:"label"`
	}
	return &cobra.Command{
		Args:              console.Args(2, console.Unlimited),
		ValidArgsFunction: c.anyID(),
		RunE: c.writing(func(s *session, args []string) error {
			ids, label := args[:len(args)-1], args[len(args)-1]
			if len(split(label)) == 0 {
				return fmt.Errorf("%q is not a valid label", label)
			}
			results, failure := each(s, ids, func(b client.Bead) (relabelled, error) {
				_, err := s.patch(b, patch(split(label)))
				return relabelled{status, b.ID, label}, err
			})
			return console.PrintEach(s.Console, results, failure, func(r relabelled) { s.Confirmf(confirmation, r.Label, r.IssueID) })
		}),
	}
}

func (c commands) labelList() *cobra.Command {
	return &cobra.Command{
		Use:               "list ID",
		Short:             "List a bead's labels",
		Args:              console.Args(1, 1),
		ValidArgsFunction: c.anyID(),
		RunE: c.reading(func(s *session, args []string) error {
			b, err := s.find(args[0])
			if err != nil {
				return err
			}
			if len(b.Labels) == 0 && !s.JSON {
				s.Hintf("%s has no labels.", b.ID)
			}
			return console.PrintEach(s.Console, b.Labels, nil, func(label string) { s.Printf("%s\n", label) })
		}),
	}
}

func (c commands) labelListAll() *cobra.Command {
	type used struct {
		Label string `json:"label"`
		Count int    `json:"count"`
	}
	return &cobra.Command{
		Use:   "list-all",
		Short: "List the labels in use, and how many beads have each",
		Args:  console.NoArgs,
		RunE: c.reading(func(s *session, _ []string) error {
			q := query{all: true}
			counts, err := q.count(s, "label")
			if err != nil {
				return err
			}
			delete(counts.Groups, "") // These beads have no label.
			groups := namedGroups(counts.Groups, "label")
			return s.Result(lists.Map(groups, func(g group) used { return used{g.Group, g.Count} }), func() {
				if len(groups) == 0 {
					s.Hintf("No labels.")
				}
				s.Table(nil, lists.Map(groups, group.row))
			})
		}),
	}
}

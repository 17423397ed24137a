package beadcmd

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/cli/beadview"
)

// draft is a new bead as flags describe it.
type draft struct {
	fields
	id, waitsFor, gate string
	labels, deps       []string
	noInherit          bool
}

func (c commands) create() *cobra.Command {
	var d draft
	var silent bool
	cmd := &cobra.Command{
		Use:     "create TITLE",
		Aliases: []string{"new"},
		Short:   "Create a bead",
		Example: `  heddle create "Rotate the signing key" -t chore -p 1 -l security
  heddle create "Fix the flaky test" -t bug --deps discovered-from:app-a1b --silent`,
		Args:              takes(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
		RunE: c.writing(func(s *session, args []string) error {
			// koryph pipes in every description, an empty one too, and a new bead has no text to lose.
			if err := c.readFiles(&d.fields, true); err != nil {
				return err
			}
			if d.descriptionFile != nil && *d.description == "" {
				s.Warnf("%s is empty, so the bead has no description", inputName(*d.descriptionFile))
			}
			b, err := d.newBead(args)
			if err != nil {
				return err
			}
			created, err := s.createBead(b)
			if err != nil {
				return err
			}
			s.warnOfType(b.Type)
			return s.Result(created, func() {
				if silent || s.Quiet {
					s.Printf("%s\n", created.ID)
				} else {
					s.confirm("Created issue", created)
				}
			})
		}),
	}
	flags := cmd.Flags()
	c.fieldFlags(cmd, &d.fields)
	listFlag(flags, &d.labels, "labels", "l", "its `labels`")
	listFlag(flags, &d.deps, "deps", "", "its `edges`: ID (it waits on that bead), blocks:ID (that bead waits on it) or TYPE:ID")
	aliases(flags, map[string]string{"label": "labels", "depends-on": "deps"})
	flags.StringVar(&d.id, "id", "", "its `id`, in place of a generated one")
	flags.StringVar(&d.waitsFor, "waits-for", "", "wait for the children of this `id`")
	choice(cmd, &d.gate, "waits-for-gate", "", "`which` of them must close", map[string]string{
		"all-children": "", "any-children": `{"gate":"any-children"}`,
	})
	flags.BoolVar(&d.noInherit, "no-inherit-labels", false, "do not take the parent's labels")
	flags.BoolVar(&silent, "silent", false, "print only the id")
	return cmd
}

func (d *draft) newBead(args []string) (client.NewBead, error) {
	b := client.NewBead{
		ID: d.id, Title: orZero(d.title), Type: orZero(d.kind), Priority: d.priority, Labels: d.labels, Parent: orZero(d.parent),
		Description: orZero(d.description), Design: orZero(d.design), AcceptanceCriteria: orZero(d.acceptance), Notes: orZero(d.notes),
		ExternalRef: orZero(d.external), Assignee: orZero(d.assignee), EstimatedMinutes: d.estimate,
		DeferUntil: orZero(d.deferUntil), DueAt: orZero(d.due),
	}
	switch {
	case len(args) == 0 && d.title == nil:
		return b, errors.New(`a bead needs a title: create "TITLE"`)
	case len(args) > 0 && d.title != nil && args[0] != b.Title:
		return b, fmt.Errorf("there are two titles: %q and --title %q", args[0], b.Title)
	case d.gate != "" && d.waitsFor == "":
		return b, errors.New("--waits-for-gate needs --waits-for")
	case len(args) > 0:
		b.Title = args[0]
	}
	if d.noInherit {
		b.InheritLabels = new(false)
	}
	if d.waitsFor != "" {
		b.Dependencies = append(b.Dependencies, client.NewDependency{ID: d.waitsFor, Type: string(bead.WaitsFor), Metadata: d.gate})
	}
	for _, dep := range d.deps {
		switch kind, id, typed := strings.Cut(dep, ":"); {
		case !typed || kind == "external":
			b.Dependencies = append(b.Dependencies, client.NewDependency{ID: dep})
		case bead.ParseEdgeType(kind) == bead.Blocks:
			b.Blocks = append(b.Blocks, strings.TrimSpace(id))
		default:
			b.Dependencies = append(b.Dependencies, client.NewDependency{ID: strings.TrimSpace(id), Type: parseEdgeType(kind)})
		}
	}
	_, err := verbatim(b.Title)
	return b, err
}

func (s *session) createBead(b client.NewBead) (beadview.Issue, error) {
	ids := []*string{&b.Parent}
	for i := range b.Dependencies {
		ids = append(ids, &b.Dependencies[i].ID)
	}
	for i := range b.Blocks {
		ids = append(ids, &b.Blocks[i])
	}
	if err := s.resolve(ids...); err != nil {
		return beadview.Issue{}, err
	}
	reply, err := s.api.CreateBeadWithResponse(s.ctx, s.project, nil, b)
	if err != nil {
		return beadview.Issue{}, err
	}
	return beadview.NewIssue(*reply.JSON201), nil
}

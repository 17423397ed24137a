package beadcmd

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// draft holds the flags that describe a new bead.
type draft struct {
	fields
	id, waitsFor, gate string
	labels, deps       []string
	noInherit          bool
}

// createOptions are the flags that go with every way to create beads.
type createOptions struct{ dryRun, silent bool }

func (c commands) create() *cobra.Command {
	var d draft
	var o createOptions
	var graph, markdown *string
	cmd := &cobra.Command{
		Use:     "create TITLE",
		Aliases: []string{"new"},
		Short:   "Create a bead, or several from a file",
		Long: `Create a bead, or several from a Markdown or JSON file. If the project
dispatches, a worker may start on the bead at once, so give its edges now.

Times are written as 2026-03-01, 2026-03-01T09:30, +2d, -6h or tomorrow. As in
bd, +2m means two months, and +2min two minutes.`,
		Example: `  heddle create "Rotate the signing key" -t chore -p 1 -l security
  heddle create "Fix the flaky test" -t bug --deps discovered-from:app-a1b --silent
  heddle create --graph plan.json --dry-run`,
		Args:              console.Args(0, 1),
		ValidArgsFunction: cobra.NoFileCompletions,
	}
	cmd.RunE = c.writing(func(s *session, args []string) error {
		path, createFrom := markdown, s.createFromMarkdown
		if graph != nil {
			path, createFrom = graph, s.createFromGraph
			if *graph == console.StdinPath && len(args) > 0 { // A flag whose value is optional leaves the next word as an argument.
				path, args = &args[0], nil
			}
		}
		if path == nil {
			return c.createOne(s, &d, args, o)
		}
		if err := refuseFieldFlagsWithFile(cmd, args); err != nil {
			return err
		}
		text, err := c.con.ReadText(*path)
		if err != nil {
			return err
		}
		return createFrom(console.InputName(*path), text, o)
	})
	flags := cmd.Flags()
	c.fieldFlags(cmd, &d.fields)
	listFlag(flags, &d.labels, "labels", "l", "its `labels`")
	listFlag(flags, &d.deps, "deps", "", "its `edges`: ID (it waits on that bead), blocks:ID (that bead waits on it) or TYPE:ID")
	aliases(flags, map[string]string{"label": "labels", "depends-on": "deps"})
	flags.StringVar(&d.id, "id", "", "its `id`, in place of a generated one")
	flags.StringVar(&d.waitsFor, "waits-for", "", "wait for the children of this `bead`")
	console.ChoiceFlag(cmd, &d.gate, "waits-for-gate", "", "with --waits-for: the `rule` for which must close", map[string]string{
		"all-children": "", "any-children": `{"gate":"any-children"}`,
	})
	flags.BoolVar(&d.noInherit, "no-inherit-labels", false, "do not take the parent's labels")
	flags.BoolVar(&o.silent, "silent", false, "print only the id")
	flags.BoolVar(&o.dryRun, "dry-run", false, "change nothing: show what would be created")
	console.OptionalFlag(flags, &markdown, "file", "f", "create a bead for each \"## TITLE\" in this Markdown `file`; - is stdin", parseUTF8)
	console.OptionalFlag(flags, &graph, "graph", "", "create the nodes and edges of this JSON `file`, or of stdin", parseUTF8)
	flags.Lookup("graph").NoOptDefVal = console.StdinPath // koryph pipes the graph in, and names no file.
	cmd.MarkFlagsMutuallyExclusive("file", "graph")
	return cmd
}

// refuseFieldFlagsWithFile refuses the flags that describe one bead, since a file of beads would ignore them.
func refuseFieldFlagsWithFile(cmd *cobra.Command, args []string) (err error) {
	if len(args) > 0 {
		return fmt.Errorf("give either a title or a file of beads, and not both: %q", args[0])
	}
	cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
		if flag.Changed && !slices.Contains([]string{"file", "graph", "dry-run", "silent"}, flag.Name) {
			err = fmt.Errorf("--%s does not go with a file of beads; give each bead its fields in the file", flag.Name)
		}
	})
	return err
}

func (c commands) createOne(s *session, d *draft, args []string, o createOptions) error {
	// koryph pipes in every description, an empty one too, and a new bead has no text to lose.
	if err := c.readFiles(&d.fields, true); err != nil {
		return err
	}
	if d.descriptionFile != nil && *d.description == "" {
		s.Warnf("%s is empty, so the bead has no description", console.InputName(*d.descriptionFile))
	}
	b, err := d.newBead(args)
	if err != nil {
		return err
	}
	created, err := s.createBead(b, o.dryRun)
	if err != nil {
		return err
	}
	return s.Result(created, func() { s.printCreated([]beadview.Issue{created}, o) })
}

func (d *draft) newBead(args []string) (client.NewBead, error) {
	b := client.NewBead{
		ID: d.id, Title: ptr.OrZero(d.title), Type: ptr.OrZero(d.beadType), Priority: d.priority, Labels: d.labels, Parent: ptr.OrZero(d.parent),
		Description: ptr.OrZero(d.description), Design: ptr.OrZero(d.design), AcceptanceCriteria: ptr.OrZero(d.acceptance), Notes: ptr.OrZero(d.notes),
		ExternalRef: ptr.OrZero(d.external), Assignee: ptr.OrZero(d.assignee), EstimatedMinutes: d.estimate,
		DeferUntil: ptr.OrZero(d.deferUntil), DueAt: ptr.OrZero(d.due), SpecID: ptr.OrZero(d.spec), Metadata: d.metadata.object(), Params: client.Params(d.params),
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
	for _, text := range d.deps {
		if kind, id, typed := strings.Cut(text, ":"); typed && bead.ParseEdgeType(kind) == bead.Blocks {
			b.Blocks = append(b.Blocks, strings.TrimSpace(id))
		} else {
			b.Dependencies = append(b.Dependencies, parseDependency(text))
		}
	}
	_, err := parseUTF8(b.Title)
	return b, err
}

// parseDependency reads ID or TYPE:ID.
func parseDependency(text string) client.NewDependency {
	kind, id, typed := strings.Cut(text, ":")
	if !typed || kind == "external" {
		return client.NewDependency{ID: text}
	}
	return client.NewDependency{ID: strings.TrimSpace(id), Type: parseEdgeType(kind)}
}

func (s *session) createBead(b client.NewBead, dryRun bool) (beadview.Issue, error) {
	if err := s.tracker().ResolveEdges(s.ctx, &b); err != nil {
		return beadview.Issue{}, err
	}
	if dryRun {
		checked, err := s.createAll([]client.KeyedBead{{Bead: b}}, true)
		if err != nil {
			_, err = splitBatchError(err)
			return beadview.Issue{}, err
		}
		return checked[0], nil
	}
	reply, err := s.api.CreateBeadWithResponse(s.ctx, s.project, nil, b)
	if err != nil {
		return beadview.Issue{}, err
	}
	s.warnUnknownType(b.Type)
	return beadview.NewIssue(*reply.JSON201), nil
}

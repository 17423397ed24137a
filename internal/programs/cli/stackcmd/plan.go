package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/clients/tracker"
	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/planning"
)

// PlanCommands returns the commands that need a planner, and so a fleet.
func PlanCommands(con *console.Console) []*cobra.Command {
	return []*cobra.Command{planCommand(con), replanCommand(con)}
}

func planCommand(con *console.Console) *cobra.Command {
	var request client.PlanRequest
	cmd := &cobra.Command{
		Use:   "plan [FILE…]",
		Short: "Have the planner turn a design, a roadmap or a prompt into beads",
		Long: `Have the project's planner turn the files, or a prompt on standard input, into
beads. Its answer is checked and audited, and stored all or nothing. The beads are
held until "heddle approve" is given the plan's id.

Planning the same text again shows the plan that it has, and runs no planner. It
applies heddle.yaml first, as "heddle run" does, and needs no dispatch. It exits 0
once the plan is stored. Ctrl-C stops the planner.`,
		Example: `  heddle plan docs/design.md
  echo "Add a dark mode" | heddle plan`,
		RunE: func(cmd *cobra.Command, paths []string) (err error) {
			if request.Documents, err = readDocuments(con, paths); err != nil {
				return err
			}
			return runPlanner(cmd.Context(), con, func(ctx context.Context, api *client.Client, project string) (*client.PlanProposal, error) {
				reply, err := api.CreatePlanWithResponse(ctx, project, request)
				if err != nil {
					return nil, err
				}
				return reply.JSON200, nil
			})
		},
	}
	cmd.Flags().BoolVar(&request.Again, "again", false, "run the planner although this text has a plan; no bead is filed twice")
	return cmd
}

func replanCommand(con *console.Console) *cobra.Command {
	return &cobra.Command{
		Use:   "replan [EPIC]",
		Short: "Have the planner propose better types, footprints and edges for open beads",
		Long: `Have the project's planner propose changes to the types, footprints and edges of
the open beads, or of those in an epic. It shows them, with the width before and
after. Nothing changes until "heddle approve" is given the plan's id, and what is
then running or closed is left alone.`,
		Args: console.Args(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return runPlanner(cmd.Context(), con, func(ctx context.Context, api *client.Client, project string) (*client.PlanProposal, error) {
				var request client.ReplanRequest
				if len(args) > 0 {
					epic, err := tracker.Project{API: api, Name: project, Writes: true}.Find(ctx, args[0])
					if err != nil {
						return nil, err
					}
					request.Epic = epic.ID
				}
				reply, err := api.CreateReplanWithResponse(ctx, project, request)
				if err != nil {
					return nil, err
				}
				return reply.JSON200, nil
			})
		},
	}
}

// readDocuments reads all of them before any stack starts, so that a misspelt name costs nothing.
func readDocuments(con *console.Console, paths []string) (documents []client.PlanDocument, err error) {
	if len(paths) == 0 {
		if console.IsTerminal(con.In) {
			return nil, errors.New("name the files to plan, or pipe a prompt in: echo \"Add a dark mode\" | heddle plan")
		}
		paths = []string{console.StdinPath}
	}
	for _, path := range paths {
		text, err := con.ReadText(path)
		switch {
		case errors.Is(err, os.ErrNotExist):
			return nil, fmt.Errorf("there is no file %q; a prompt goes on standard input", path)
		case errors.Is(err, syscall.EISDIR):
			return nil, fmt.Errorf("%s is a folder: name its files, as with %s", path, filepath.Join(path, "*.md"))
		case err != nil:
			return nil, err
		case strings.ContainsRune(text, 0):
			return nil, fmt.Errorf("%s is not a text file: save it as Markdown or plain text", console.InputName(path))
		}
		documents = append(documents, client.PlanDocument{Name: documentName(path), Text: text})
	}
	return documents, nil
}

// documentName is the same from every folder of the project, and in every clone. A pipe has none.
func documentName(path string) string {
	if info, err := os.Stat(path); path == console.StdinPath || err != nil || !info.Mode().IsRegular() || strings.HasPrefix(path, "/dev/") {
		return ""
	}
	if project, err := projectfile.FindProject(); err == nil {
		absolute, _ := filepath.Abs(path) // Finding the project needed the current folder too.
		if relative, err := filepath.Rel(filepath.Dir(project), absolute); err == nil && filepath.IsLocal(relative) {
			return filepath.ToSlash(relative)
		}
	}
	return filepath.Base(path)
}

type planRequester func(ctx context.Context, api *client.Client, project string) (*client.PlanProposal, error)

// runPlanner asks for a plan, waits for its planner, and shows what came of it.
func runPlanner(ctx context.Context, con *console.Console, request planRequester) error {
	ctx = ignoreTerminalClose(ctx)
	conn := &connection{con: con, onlyPlans: true}
	return conn.explain(ctx, makePlan(ctx, conn, request))
}

func makePlan(ctx context.Context, conn *connection, request planRequester) error {
	file, err := projectfile.LoadNearest()
	if named := conn.con.NamedProject(); err != nil && named == "" {
		return err
	} else if err != nil || named != "" && named != file.Name {
		file = nil
	}
	ctx, cancel, err := conn.connect(ctx)
	if err != nil {
		return err
	}
	defer cancel()
	p := newProjectRun(conn, file, runOptions{})
	if err := p.openForPlanner(ctx); err != nil {
		return err
	}
	plan, err := request(ctx, conn.api, p.name)
	if err != nil {
		return err
	}
	if plan.State == string(planning.Planning) {
		if plan, err = p.awaitPlanner(ctx, plan); err != nil {
			return err
		}
	}
	syncErr := p.sync(ctx) // A file that cannot be written must not hide the plan.
	return errors.Join(syncErr, conn.con.Result(plan, func() {
		conn.printBlankLine()
		beadview.Plan(conn.con, *plan, false)
	}))
}

// openForPlanner applies the folder, if there is one, so that the planner is the one that heddle.yaml names and knows all of its beads.
// A member may apply no settings, and plans with those that are stored.
func (p *projectRun) openForPlanner(ctx context.Context) (err error) {
	if p.file == nil {
		_, p.name, err = p.con.OpenProject(ctx, p.con.Writer)
		return err
	}
	plan, err := p.file.Plan()
	if err != nil {
		return err
	}
	if plan, err = p.adapt(ctx, plan); err != nil {
		return err
	}
	if err = p.store(ctx, plan); client.Code(err) == "forbidden" && p.exists {
		return p.sync(ctx)
	}
	return err
}

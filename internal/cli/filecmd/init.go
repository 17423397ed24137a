package filecmd

import (
	"cmp"
	"context"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/cli/console"
	"github.com/heddle-run/heddle/internal/projectfile"
)

// starter follows the name in a new heddle.yaml. It is all comments, so applying it changes no setting.
//
//go:embed starter.yaml
var starter string

const (
	beadsDir      = ".beads"
	mergeRulePath = beadsDir + "/.gitattributes"
	mergeRule     = "# Keep both sides' lines; heddle sync then keeps the newer line of each bead.\nissues.jsonl merge=union\n"
)

// initialised is what init did.
type initialised struct {
	Project        string               `json:"project"`
	Prefix         string               `json:"prefix"`
	CreatedProject bool                 `json:"createdProject"`
	CreatedFile    bool                 `json:"createdFile"`
	MergeRule      bool                 `json:"createdMergeRule"`
	Import         *client.ImportResult `json:"import,omitempty"`
}

func initCommand(con *console.Console) *cobra.Command {
	var prefix string
	var example bool
	cmd := &cobra.Command{
		Use:   "init",
		Short: "Make this folder a project, taking in its .beads/issues.jsonl",
		Long: `Create the project, import .beads/issues.jsonl if there is one, and write a
starter heddle.yaml. It starts no work, and changes neither a heddle.yaml nor the
settings of a project that exists, so it is safe in a second clone.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if example {
				return writeExample(con)
			}
			done, err := initialise(cmd.Context(), con, prefix)
			if err != nil {
				if done.CreatedFile {
					err = errors.Join(err, os.Remove(projectfile.Name))
				}
				return err
			}
			if done.MergeRule, err = writeMergeRule(); err != nil {
				return err
			}
			warnOfBdsDatabase(con)
			return con.Result(done, func() { done.print(con) })
		},
	}
	cmd.Flags().StringVarP(&prefix, "prefix", "p", "", "the `text` that starts new beads' ids (default: the one that bd used, else the project's name)")
	cmd.Flags().BoolVar(&example, "example", false, "write a small project that is ready to run, and do nothing else")
	cmd.MarkFlagsMutuallyExclusive("example", "prefix")
	for _, always := range []string{"from-jsonl", "non-interactive", "skip-hooks", "skip-agents"} { // bd's, for what Heddle does anyway
		cmd.Flags().Bool(always, true, "")
		cmd.Flags().Lookup(always).Hidden = true
	}
	return cmd
}

func initialise(ctx context.Context, con *console.Console, prefix string) (done initialised, err error) {
	api, err := con.Writer(ctx)
	if err != nil {
		return done, err
	}
	prefix = strings.TrimSuffix(prefix, "-")
	if done.CreatedFile, err = writeStarter(con.NamedProject(), cmp.Or(prefix, bdsPrefix())); err != nil {
		return done, err
	}
	project, err := projectfile.Load(".")
	if err != nil {
		return done, err
	}
	project.Name = cmp.Or(con.NamedProject(), project.Name)
	issues, err := projectfile.ReadIssues(project.IssuesPath())
	if err != nil {
		return done, err
	}

	existing, err := api.GetProjectWithResponse(ctx, project.Name)
	switch done.CreatedProject = client.Code(err) == "project_not_found"; {
	case done.CreatedProject:
		settings := project.Settings
		settings.Dispatch.Enabled, settings.Prefix = false, cmp.Or(prefix, settings.Prefix)
		if _, err := project.Apply(ctx, api, client.Plan{Settings: &settings}); err != nil {
			return done, err
		}
	case err != nil:
		return done, err
	case prefix != "" && prefix != existing.JSON200.Prefix:
		return done, fmt.Errorf("project %s exists, with the prefix %s; leave out --prefix to join it, or name a new one with --project", project.Name, existing.JSON200.Prefix)
	case done.CreatedFile && con.NamedProject() == "":
		if err := refuseNamesake(ctx, api, project.Name, issues); err != nil {
			return done, err
		}
	}
	// The file goes apart from the settings, because an import may be larger than a plan.
	if len(issues.Text) > 0 {
		imported, err := issues.Import(ctx, api, project.Name)
		if done.CreatedProject && console.Status(err) == http.StatusBadRequest {
			_, undoErr := api.DeleteProjectWithResponse(ctx, project.Name)
			err = errors.Join(err, undoErr)
		}
		if err != nil {
			return done, err
		}
		done.Import = &imported
	}
	if existing, err = api.GetProjectWithResponse(ctx, project.Name); err == nil {
		done.Project, done.Prefix = project.Name, existing.JSON200.Prefix
	}
	return done, err
}

// refuseNamesake keeps two repositories that only share a folder's name from
// mixing their beads, which no command could sort out again.
func refuseNamesake(ctx context.Context, api *client.Client, name string, issues *projectfile.Issues) error {
	stats, err := api.GetStatsWithResponse(ctx, name)
	if err != nil || stats.JSON200.Total == 0 {
		return err
	}
	trial, err := issues.TryImport(ctx, api, name)
	if err != nil || trial.Updated+trial.Unchanged+trial.Skipped > 0 {
		return err
	}
	return fmt.Errorf("project %s exists, and this folder has none of its beads: join it with --project %[1]s, or give a new one another name", name)
}

func writeStarter(name, prefix string) (created bool, err error) {
	if _, err := os.Lstat(projectfile.Name); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	dir, err := os.Getwd()
	if err != nil {
		return false, err
	}
	name = cmp.Or(name, projectfile.DefaultName(dir))
	if err := projectfile.CheckName(name); err != nil {
		return false, err
	}
	head, err := yaml.Marshal(struct {
		Name   string `yaml:"name"`
		Prefix string `yaml:"prefix,omitempty"`
	}{name, prefix})
	if err != nil {
		return false, err
	}
	err = projectfile.Replace(projectfile.Name, strings.NewReader(string(head)+starter), nil)
	return err == nil, err
}

// bdsPrefix is the prefix that bd's configuration states, or "".
func bdsPrefix() string {
	var config struct {
		Prefix string `yaml:"issue-prefix"`
	}
	if text, err := os.ReadFile(filepath.Join(beadsDir, "config.yaml")); err != nil || yaml.Unmarshal(text, &config) != nil {
		return "" // the file is bd's, and the ids tell as much
	}
	return strings.TrimSuffix(config.Prefix, "-")
}

// writeMergeRule spares git's users a conflict whenever two branches change neighbouring lines.
func writeMergeRule() (created bool, err error) {
	if _, err := os.Lstat(mergeRulePath); !errors.Is(err, fs.ErrNotExist) {
		return false, err
	}
	err = projectfile.Replace(mergeRulePath, strings.NewReader(mergeRule), nil)
	return err == nil, err
}

func (done initialised) print(con *console.Console) {
	if done.CreatedProject {
		con.Confirmf("Created project %s, with dispatch off; new beads' ids start with %s-", done.Project, done.Prefix)
	} else {
		con.Confirmf("Joined project %s, which exists; its settings are as they were", done.Project)
	}
	if done.Import != nil {
		printImport(con, "Imported", projectfile.IssuesName, *done.Import)
	}
	if done.CreatedFile {
		con.Confirmf("Wrote %s; commit it", projectfile.Name)
	}
	if done.MergeRule {
		con.Confirmf("Wrote %s, which lets git merge the beads; commit it", mergeRulePath)
	}
	if !con.Quiet {
		con.Printf("\nNext: `heddle ready` lists work, `heddle create` files it, and `heddle apply` stores what %s plans.\n", projectfile.Name)
	}
}

const movingOver = `%s is bd's own database. %s is only an export of it, and may be stale.
To move over, so that there are never two trackers:
  1. Stop everyone who uses bd here. With the real bd, run: bd export -o %[2]s
  2. Take that in: heddle sync
  3. Remove bd's git hooks (bd hooks uninstall), and move %[1]s out of the repository.
  4. Put Heddle first on PATH as bd: ln -s "$(command -v heddle)" ~/.local/bin/bd`

func warnOfBdsDatabase(con *console.Console) {
	entries, _ := os.ReadDir(beadsDir) // no folder, no database
	for _, entry := range entries {
		if name := entry.Name(); name == "dolt" || name == "embeddeddolt" || filepath.Ext(name) == ".db" {
			con.Warnf(movingOver, filepath.Join(beadsDir, name), projectfile.IssuesName)
			return
		}
	}
}

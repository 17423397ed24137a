package filecmd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/examples"
	"github.com/heddle-run/heddle/internal/clients/binding"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// initRun holds the state of one `heddle init`.
type initRun struct {
	con *console.Console
	api *client.Client

	prefix, remote            string
	ifMissing, empty, stealth bool
	setup                     setupOptions

	dir    string
	folder *projectfile.BdFolder
	issues *projectfile.Issues
	stored int // It is how many beads the project had.
	done   initResult
}

func initCommand(con *console.Console) *cobra.Command {
	in := &initRun{con: con}
	var example bool
	cmd := &cobra.Command{
		Use:   "init [--example [NAME]]",
		Short: "Make this folder a project, with its bd backlog if it has one",
		Long: `Create the project, import the bd file in .beads if there is one, write a starter
heddle.yaml, and have git track and merge that file. It starts no work. If bd keeps
its beads only in a database, it says how to export them.

In a git repository, with claude, codex or gemini on PATH, a new project gets that
coder and a gate, so that ` + "`heddle run`" + ` lands its beads. A terminal is asked about
them. Otherwise the starter only proposes a repository section, in comments.

It never changes the settings of a project that exists, so it is safe in a second
clone. Only --coder, --gate and --dockerfile add to a heddle.yaml that has no workers.`,
		Example: `  heddle init --gate 'make test'
  heddle init --example coding   # scripts stand in for coders, and their changes land
  heddle init --example matrix   # a sweep over two parameters`,
		Args: func(cmd *cobra.Command, args []string) error {
			if example {
				return console.Args(0, 1)(cmd, args)
			}
			return console.NoArgs(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			if example {
				return writeExample(cmd.Context(), con, append(args, examples.Names[0])[0])
			}
			in.prefix = strings.TrimSuffix(in.prefix, "-")
			if err := in.completeSetup(cmd); err != nil {
				return err
			}
			if err := in.run(cmd.Context()); err != nil {
				return err
			}
			warnOfOtherBeads(con, in.folder)
			return con.Result(in.done, func() { in.done.print(con) })
		},
	}
	flags := cmd.Flags()
	flags.StringVarP(&in.prefix, "prefix", "p", "", "the `text` that starts new beads' ids (default: the one that bd used, else the project's name)")
	flags.BoolVar(&example, "example", false, "only write a small project that is ready to run; NAME is primes (the default), coding or matrix")
	flags.StringVar(&in.setup.coder, "coder", "", "the `tool` that works on beads: claude, codex, gemini or none (default: the first on PATH, or none if HEDDLE_INIT_NO_CODER is set)")
	flags.StringVar(&in.setup.gate, "gate", "", "the shell `command` that must pass before a change lands, or none (default: guessed from the folder's files)")
	flags.BoolVar(&in.setup.dockerfile, "dockerfile", false, "write "+dockerfileName+", an image for the coder and the gate to run in")
	flags.BoolVar(&in.empty, "empty", false, "go on with no beads, although a tracker of bd's may hold some")
	flags.BoolVar(&in.stealth, "stealth", false, "keep .beads and heddle.yaml out of git, in this clone only")
	flags.BoolVar(&in.ifMissing, "init-if-missing", false, "as in bd: join a project that exists, whatever its prefix")
	flags.StringVar(&in.remote, "remote", "", "as in bd: a git `URL`; nothing is cloned, and init fails if bd keeps beads there")
	flags.Lookup("remote").Hidden = true
	for _, other := range []string{"prefix", "stealth", "coder", "gate", "dockerfile"} {
		cmd.MarkFlagsMutuallyExclusive("example", other)
	}
	console.AcceptBdFlags(flags, "from-jsonl", "non-interactive", "skip-hooks", "skip-agents")
	return cmd
}

// completeSetup decides whether init may look for a coder and ask about it. As bd, it only makes a tracker.
func (in *initRun) completeSetup(cmd *cobra.Command) error {
	con, setup := in.con, &in.setup
	setup.gate = strings.TrimSpace(setup.gate)
	if cmd.Flags().Changed("gate") && setup.gate == "" {
		return errors.New("--gate needs a command, or none")
	}
	setup.detect = cmd.Root().Name() != "bd" && os.Getenv("HEDDLE_INIT_NO_CODER") == ""
	setup.ask = console.IsTerminal(con.In) && console.IsTerminal(con.Err) && !con.JSON && !con.Quiet && !cmd.Flags().Changed("non-interactive") && setup.gate == ""
	return setup.check()
}

func (in *initRun) run(ctx context.Context) (err error) {
	in.dir, err = folderToInitialise()
	if err != nil {
		return err
	}
	in.folder = projectfile.ReadBdFolder(in.dir)
	in.issues, err = projectfile.ReadIssues(in.folder.IssuesPath())
	if err != nil {
		return err
	}
	in.done = initResult{IssuesFile: projectfile.Display(in.issues.Path), Written: []string{}}
	request := binding.Request{Dir: in.dir, Name: projectfile.DefaultName(in.dir)}
	path := filepath.Join(in.dir, projectfile.Name)
	file, err := projectfile.Load(in.dir)
	if err == nil {
		request.Name, request.Explicit = file.Name, file.Named
	} else if _, statErr := os.Lstat(path); !errors.Is(statErr, fs.ErrNotExist) {
		return err
	}
	in.api, err = in.con.Writer(ctx)
	if err != nil {
		return err
	}
	match, err := in.con.FindProject(ctx, in.api, request)
	if err != nil {
		return err
	}
	if err := in.check(ctx, match, file == nil && in.con.NamedProject() == ""); err != nil {
		return err
	}
	if err := in.writeFiles(ctx, match, file); err != nil {
		return err
	}
	if err := in.store(ctx, match); err != nil {
		if in.done.CreatedFile {
			err = errors.Join(err, os.Remove(path))
		}
		return err
	}
	in.done.shared = whyShared(match)
	if in.done.shared == "" && in.done.CreatedFile && in.stored > 0 && !in.issues.HasBeads() {
		in.done.shared = console.Sprintf("  It has %s, which this folder lacks. To start with none, put another name: in %s, and run `heddle init` again.\n",
			console.Count(in.stored, "bead"), projectfile.Name)
	}
	in.con.SayIfMoved(match)
	if file != nil && in.con.NamedProject() != "" && file.Name != match.Name {
		in.con.Warnf("later commands here will ask for project %s, not %s: put name: %[2]s in %s, or pass --project %[2]s to each",
			file.Name, match.Name, projectfile.Display(path))
	}
	if err := in.prepareFolder(ctx); err != nil {
		return err
	}
	if in.done.Coder != nil {
		in.done.firstReady, err = in.firstReady(ctx)
		if err != nil {
			return err
		}
	}
	for i, written := range in.done.Written {
		if !filepath.IsAbs(written) {
			in.done.Written[i] = projectfile.Display(filepath.Join(in.dir, written))
		}
	}
	return nil
}

func (in *initRun) firstReady(ctx context.Context) (string, error) {
	reply, err := in.api.ListReadyWithResponse(ctx, in.done.Project, &client.ListReadyParams{Dispatchable: new(true), Limit: new(1)})
	if err != nil || len(reply.JSON200.Items) == 0 {
		return "", err
	}
	return reply.JSON200.Items[0].ID, nil
}

// folderToInitialise is the working folder, unless BEADS_DIR names another.
func folderToInitialise() (string, error) {
	if os.Getenv("BEADS_DIR") != "" {
		return projectfile.NearestFolder()
	}
	return os.Getwd()
}

// whyShared says why a folder has another's project, and how it could have its own; or "".
func whyShared(match *binding.Match) console.Safe {
	var why string
	switch match.Relation() {
	case binding.Home:
		return ""
	case binding.Clone:
		why = "their repositories have a first commit or a remote in common"
	case binding.Stranger:
		why = "it asks for that name"
	}
	return console.Sprintf("  It belongs to %s, and this folder shares its beads because %s.\n  To stay apart, put another name: in %s, and run `heddle init` again.\n",
		binding.Describe(*match.Project.Folder), why, projectfile.Name)
}

// statedPrefix is --prefix, unless the project has its own already.
func (in *initRun) statedPrefix(match *binding.Match) string {
	if in.prefix != "" && match.Project != nil {
		return match.Project.Prefix
	}
	return in.prefix
}

// check runs the checks that must pass before anything is written.
func (in *initRun) check(ctx context.Context, match *binding.Match, namedByFolder bool) error {
	if project := match.Project; project != nil {
		if in.prefix != "" && in.prefix != project.Prefix && !in.ifMissing {
			return fmt.Errorf("project %s exists, with the prefix %s; leave out --prefix to join it, or name a new one with --project", project.Name, project.Prefix)
		}
		stats, err := in.api.GetStatsWithResponse(ctx, project.Name)
		if err != nil {
			return err
		}
		in.stored = stats.JSON200.Total
	}
	switch {
	case in.stored == 0 && !in.issues.HasBeads() && !in.empty:
		if err := refuseToLeaveBeadsBehind(ctx, in.folder, in.remote); err != nil || match.Project != nil {
			return err
		}
		return refuseBelowTracker(in.folder)
	case in.stored > 0 && namedByFolder && match.Project.Folder == nil:
		return in.refuseUnrelatedProject(ctx, match.Name)
	}
	return nil
}

// refuseUnrelatedProject keeps a new folder from taking an older project, which belongs
// to no folder yet, by its name alone. No command could sort their beads out again.
func (in *initRun) refuseUnrelatedProject(ctx context.Context, name string) error {
	dryRunResult, err := in.issues.TryImport(ctx, in.api, name)
	if err != nil || dryRunResult.Updated+dryRunResult.Unchanged+dryRunResult.Skipped > 0 {
		return err
	}
	return fmt.Errorf("project %s exists, and this folder has none of its beads: join it with --project %[1]s, or give a new one another name", name)
}

// store creates or joins the project, and imports the file.
func (in *initRun) store(ctx context.Context, match *binding.Match) (err error) {
	in.done.CreatedProject = match.Project == nil
	if in.done.CreatedProject {
		err = in.create(ctx, match)
	} else {
		err = in.con.Bind(ctx, match)
	}
	if err != nil {
		return err
	}
	// The file goes apart from the settings, because an import may be larger than a plan.
	if len(in.issues.Text) > 0 {
		imported, err := in.issues.Import(ctx, in.api, match.Name)
		if in.done.CreatedProject && console.Status(err) == http.StatusBadRequest {
			err = errors.Join(err, in.undoCreate(ctx, match.Name))
		}
		if err != nil {
			return err
		}
		in.done.Import = &imported
	}
	reply, err := in.api.GetProjectWithResponse(ctx, match.Name)
	if err == nil {
		in.done.Project, in.done.Prefix = match.Name, reply.JSON200.Prefix
	}
	return err
}

func (in *initRun) create(ctx context.Context, match *binding.Match) error {
	file, err := projectfile.Load(in.dir)
	if err != nil {
		return err
	}
	folder, err := match.Folder(ctx)
	if err != nil {
		return err
	}
	file.Name = match.Name
	settings := file.Settings
	settings.Dispatch.Enabled, settings.Prefix = false, cmp.Or(in.prefix, settings.Prefix)
	_, err = file.Apply(ctx, in.api, client.Plan{Settings: &settings, Folder: folder})
	return err
}

// undoCreate deletes the new project, unless someone else has put beads in it meanwhile.
func (in *initRun) undoCreate(ctx context.Context, name string) error {
	stats, err := in.api.GetStatsWithResponse(ctx, name)
	if err == nil && stats.JSON200.Total == 0 {
		_, err = in.api.DeleteProjectWithResponse(ctx, name)
	}
	return err
}

// prepareFolder writes what other tools need: the mark of a workspace, and git's rules.
func (in *initRun) prepareFolder(ctx context.Context) error {
	if written, err := in.folder.WriteMetadata(); err != nil {
		return err
	} else if written {
		in.done.Written = append(in.done.Written, projectfile.MetadataName)
	}
	rules, err := projectfile.NewGitRules(ctx, in.dir)
	if err != nil {
		in.con.Warnf("git was not asked whether it tracks and merges %s: %v", in.done.IssuesFile, err)
	}
	in.done.Stealth = in.stealth || rules.IsStealthy()
	if in.done.Stealth {
		return in.keepOutOfGit(ctx, rules)
	}
	attributes, err := rules.EnsureUnionMerge(ctx)
	if err != nil {
		return err
	}
	tracking, err := rules.EnsureTracked(ctx)
	if err != nil {
		return err
	}
	if tracking.FolderIgnored {
		in.con.Warnf("git ignores this whole folder, so its beads will not reach the repository; `git check-ignore -v .` names the rule")
	}
	in.done.MergeRule, in.done.unhidden = len(attributes) > 0, tracking.Unhidden
	in.done.Written = append(in.done.Written, slices.Concat(attributes, tracking.Written)...)
	return nil
}

func (in *initRun) keepOutOfGit(ctx context.Context, rules *projectfile.GitRules) error {
	written, exposed, err := rules.EnsureStealth(ctx)
	in.done.Written = append(in.done.Written, written...)
	if !rules.CanExclude() {
		in.con.Warnf("no git repository was told to ignore the beads; run `heddle init --stealth` again once %s is in one", projectfile.BeadsDir)
	}
	if len(exposed) > 0 {
		in.con.Warnf("stealth does not hide what git tracks already, or what a .gitignore makes an exception for: %s", problem.Few(exposed))
	}
	return err
}

package cli

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// alternative says what to do in place of some commands or flags of bd's.
// Names are separated by commas, and leave out the program.
type alternative struct{ names, advice string }

const useEpics = "Heddle has no molecules or formulas; write the steps as an epic's children in heddle.yaml and run `bd apply`, or use `bd create --graph FILE`"

var alternatives = []alternative{
	{"dolt,vc,branch,federation", "there is no database to push or pull, as every change is stored at once; `bd sync` writes .beads/issues.jsonl for you to commit"},
	{"backup,restore", "`bd export -o FILE` writes all beads, and `bd import FILE` reads them"},
	{"bootstrap", "`bd init` joins the project in a new clone"},
	{"migrate --inspect,upgrade,compact,flatten,gc,admin", "the controller migrates and prunes its own database; `bd doctor` checks it"},
	{"sql,query", "use the filters of `bd list`, with --json"},
	{"mol,formula,cook,swarm,promote,ready --mol,ready --mol-type,list --mol-type,create --mol-type,close --continue", useEpics},
	{"gate", "make the work wait on a bead with the label no-dispatch, and close that bead to let it go"},
	{"merge-slot", "label the beads res:NAME, and they run one at a time"},
	{"github,gitlab,jira,linear,notion,ado,mail", "Heddle has no integrations; file an issue with `bd create TITLE --external-ref REF`, and find it with `bd list --external-ref REF`"},
	{"hooks install,hooks list", "Heddle needs no git hooks; run `bd sync` before you commit and after you pull"},
	{"hooks uninstall", "bd's hooks are harmless here; to be rid of them, delete the BEADS INTEGRATION section of each file in .git/hooks, or where core.hooksPath points"},
	{"setup", "have your coding agent run `bd prime --hook-json` when a session starts. `heddle mcp --help` shows how to give it tools"},
	{"onboard", "`bd prime` teaches the commands"},
	{"repair-deps,doctor --check", "`bd inbox` lists the beads that an absent bead or a cycle holds up, and `bd dep remove` takes an edge away"},
	{"context", "use `bd info`"},
	{"human", "use `bd inbox`, or `bd label add ID human`"},
	{"claim", "use `bd update ID --claim`"},
	{"edit", "use `bd update ID --description TEXT`, or --body-file"},
	{"note", "use `bd update ID --append-notes TEXT`"},
	{"assign", "use `bd update ID --assignee NAME`"},
	{"priority", "use `bd update ID --priority N`"},
	{"tag", "use `bd label add ID LABEL`"},
	{"link", "use `bd dep add ID OTHER`"},
	{"relate,unrelate", "use `bd dep relate ID OTHER`, or `bd dep unrelate`"},
	{"supersede,duplicate", "use `bd dep add ID OTHER --type supersedes` (or duplicates), and `bd close`"},
	{"q", "use `bd create TITLE --silent`"},
	{"stale", "use `bd list --updated-before -30d`"},
	{"lint,create --validate", "Heddle has no templates to check a bead against; `bd list --json` gives the descriptions and acceptance criteria"},
	{"orphans", "compare `bd list` with `git log --grep ID`; `bd changes` lists what Heddle has landed"},
	{"preflight", "run your repository's own checks; `bd doctor` checks Heddle, and `bd inbox` lists what needs a person"},
	{"config list,config show,config unset,config set-many,config validate,config apply,config drift", "bd's settings are in .beads/config.yaml and Heddle's in heddle.yaml; read or edit those, or use `bd config get KEY`"},
	{"duplicates,find-duplicates", "use `bd search TEXT`"},
	{"audit --kind,audit --label", "Heddle's audit checks the backlog; for a record of who did what, use `bd history ID`, or `bd events`"},
	{"batch,create-form,todo", "use `bd create`, with --graph FILE for many beads"},
	{"prune,purge", "use `bd delete ID --force`"},
	{"kv", "use `bd remember --key KEY TEXT` and `bd recall KEY`"},
	{"state,set-state", "use `bd label`"},
	{"statuses,types", "`bd update --help` lists them"},
	{"rename,rename-prefix", "a bead keeps its id, and a project its prefix; change a title with `bd update ID --title TEXT`"},
	{"ping", "use `bd doctor`"},
	{"worktree", "use `git worktree`; a worktree shares its repository's project"},
	{"repo,ship", "a project has one folder; `bd projects` lists them, and --project NAME reaches another"},
	{"forget", "replace the memory with `bd remember --key KEY TEXT`"},
}

// adviceFor returns the full name of a subcommand or flag of cmd, and what to do in its place, or "".
func adviceFor(cmd *cobra.Command, word string) (name, advice string) {
	name = strings.Join(append(strings.Fields(cmd.CommandPath())[1:], word), " ")
	for _, a := range alternatives {
		if slices.Contains(strings.Split(a.names, ","), name) {
			return name, a.advice
		}
	}
	return name, ""
}

func noSuchCommand(parent *cobra.Command, args []string) error {
	if len(args) > 0 {
		if name, advice := adviceFor(parent, args[0]); advice != "" {
			return fmt.Errorf("bd's command %q is not in Heddle: %s", name, advice)
		}
	}
	return console.NoSuchCommand(parent, args)
}

func refuseUnknownCommands(parent *cobra.Command) {
	for _, child := range parent.Commands() {
		refuseUnknownCommands(child)
	}
	if !parent.Runnable() {
		parent.Args, parent.RunE = cobra.ArbitraryArgs, noSuchCommand
	}
}

// takesOnlyCommands reports whether a word after cmd can only name a subcommand.
func takesOnlyCommands(cmd *cobra.Command) bool {
	return cmd.HasSubCommands() && cmd.Use == cmd.Name()
}

// helpTopic returns the command that words name below parent.
func helpTopic(parent *cobra.Command, words []string) (*cobra.Command, error) {
	topic, rest, err := parent.Find(words)
	if err == nil && len(rest) > 0 && takesOnlyCommands(topic) {
		err = noSuchCommand(topic, rest)
	}
	return topic, err
}

// execute runs root, and fails where cobra would answer `ABSENT --help` with the
// parent's help. Tools learn from that exit code whether a command exists.
func execute(root *cobra.Command) error {
	var absent error
	printHelp := root.HelpFunc()
	root.SetHelpFunc(func(cmd *cobra.Command, args []string) {
		cmd, absent = helpTopic(cmd, cmd.Flags().Args())
		if absent == nil {
			printHelp(cmd, args)
		}
	})
	root.InitDefaultHelpCmd()
	if help, _, err := root.Find([]string{"help"}); err == nil {
		help.Args = func(_ *cobra.Command, words []string) error {
			_, err := helpTopic(root, words)
			return err
		}
	}
	if err := root.Execute(); err != nil {
		return err
	}
	return absent
}

func explainFlagError(cmd *cobra.Command, err error) error {
	if repeated, ok := errors.AsType[*repeatedFlagError](err); ok {
		return repeated
	}
	unknown, ok := errors.AsType[*pflag.NotExistError](err)
	if !ok {
		return err
	}
	if args := cmd.Flags().Args(); len(args) > 0 && takesOnlyCommands(cmd) {
		return noSuchCommand(cmd, args)
	}
	err = fmt.Errorf("%w; `%s --help` lists the flags that Heddle has", err, cmd.CommandPath())
	if _, advice := adviceFor(cmd, "--"+unknown.GetSpecifiedName()); advice != "" {
		err = fmt.Errorf("%w\n%s", err, advice)
	}
	return err
}

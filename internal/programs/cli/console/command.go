package console

import (
	"fmt"
	"math"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/clients/tracker"
)

// Unlimited is the maximum for a command that takes any number of arguments.
const Unlimited = math.MaxInt

// NoArgs refuses any argument.
var NoArgs = Args(0, 0)

// Args accepts from least to most arguments. Its error shows the command's usage.
func Args(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch {
		case len(args) < least:
			return UsageErrorf(cmd, "an argument is missing")
		case len(args) > most:
			return UsageErrorf(cmd, "%q is one argument too many", args[most])
		}
		return nil
	}
}

// IDArgs is Args for arguments that go into a URL's path, where an empty one or ".." would name another route.
func IDArgs(least, most int) cobra.PositionalArgs {
	return cobra.MatchAll(Args(least, most), func(cmd *cobra.Command, args []string) error {
		for _, arg := range args {
			if err := tracker.CheckPathSegment("id", arg); err != nil {
				return UsageErrorf(cmd, "%v", err)
			}
		}
		return nil
	})
}

// UsageErrorf returns an error about a command's arguments, which ends with its usage line.
func UsageErrorf(cmd *cobra.Command, format string, args ...any) error {
	return fmt.Errorf("%s; usage: %s", fmt.Sprintf(format, args...), strings.TrimSuffix(cmd.UseLine(), " [flags]"))
}

// Noun completes the command for a kind of thing, such as agents, so that all such commands behave alike. The
// noun alone runs list, which is also ls. A verb that only another noun has is answered with this one's.
func Noun(noun, list *cobra.Command, others ...*cobra.Command) *cobra.Command {
	noun.Args = cobra.ArbitraryArgs
	noun.RunE = func(cmd *cobra.Command, args []string) error {
		if len(args) > 0 {
			return NoSuchCommand(cmd, args)
		}
		return list.RunE(cmd, args)
	}
	list.Aliases, list.Args = []string{"ls"}, NoArgs
	noun.Flags().AddFlagSet(list.Flags())
	noun.AddCommand(append(others, list)...)
	for _, cmd := range others {
		for _, verbs := range relatedVerbs {
			if slices.Contains(verbs, cmd.Name()) {
				cmd.SuggestFor = verbs
			}
		}
	}
	return noun
}

var relatedVerbs = [][]string{
	{"create", "add", "start", "new"},
	{"delete", "remove", "rm", "revoke", "forget", "dismiss", "stop"},
	{"show", "get", "view"},
}

// NoSuchCommand runs in place of a command that only has subcommands. Left
// alone, cobra would answer a misspelt one with the help and exit 0, and a
// script would go on.
func NoSuchCommand(parent *cobra.Command, args []string) error {
	if len(args) == 0 {
		return parent.Help()
	}
	parent.SuggestionsMinimumDistance = 2
	if near := parent.SuggestionsFor(args[0]); len(near) > 0 {
		return fmt.Errorf("%s has no command %q; did you mean %s?", parent.CommandPath(), args[0], strings.Join(near, " or "))
	}
	return fmt.Errorf("%s has no command %q; see `%[1]s --help`", parent.CommandPath(), args[0])
}

// AcceptBdFlags adds, unlisted, the flags of bd's that ask for what a command does anyway.
func AcceptBdFlags(flags *pflag.FlagSet, names ...string) {
	for _, name := range names {
		flags.Bool(name, true, "")
		flags.Lookup(name).Hidden = true
	}
}

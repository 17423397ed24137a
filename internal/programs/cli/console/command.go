package console

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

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

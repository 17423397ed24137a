package cli

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// dashedText matches text such as a Markdown bullet or rule. No flag has a space after its dashes.
var dashedText = lazyregexp.New(`^-+\s`)

// protectText keeps pflag from taking dashed text for a flag. It moves
// that text, and the arguments after it, behind the flags and a "--".
func protectText(root *cobra.Command, args []string) []string {
	if !slices.ContainsFunc(args, dashedText().MatchString) {
		return args
	}
	cmd, _, err := root.Find(args)
	if err != nil || cmd == root || cmd.DisableFlagParsing {
		return args
	}
	flags := cmd.Flags()
	flags.AddFlagSet(cmd.InheritedFlags())
	var front, back []string
	isValue := false
	for i, arg := range args {
		switch {
		case isValue:
			front, isValue = append(front, arg), false
		case arg == "--":
			return slices.Concat(front, []string{"--"}, back, args[i+1:])
		case len(arg) > 1 && arg[0] == '-' && !dashedText().MatchString(arg):
			front, isValue = append(front, arg), takesNext(flags, arg)
		case len(back) > 0 || dashedText().MatchString(arg):
			back = append(back, arg)
		default:
			front = append(front, arg)
		}
	}
	if isValue { // The last flag lacks its value, and must not be given the "--".
		return front
	}
	return slices.Concat(front, []string{"--"}, back)
}

// takesNext reports whether a flag, or a run of shorthands, has its value in the next argument.
func takesNext(flags *pflag.FlagSet, arg string) bool {
	needsValue := func(flag *pflag.Flag) bool { return flag != nil && flag.NoOptDefVal == "" }
	if name, isLong := strings.CutPrefix(arg, "--"); isLong {
		return needsValue(flags.Lookup(name))
	}
	for i := 1; i < len(arg); i++ {
		if needsValue(flags.ShorthandLookup(arg[i : i+1])) {
			return i == len(arg)-1
		}
	}
	return false
}

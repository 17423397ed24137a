package beadcmd

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// listFlag defines a flag that may be repeated, or have commas between its items.
func listFlag(flags *pflag.FlagSet, target *[]string, name, short, usage string) {
	console.RepeatableFlag(flags, name, short, usage, func(text string) error {
		*target = append(*target, split(text)...)
		return nil
	})
}

// aliases lets flags be typed under bd's other names for them.
func aliases(flags *pflag.FlagSet, names map[string]string) {
	earlier := flags.GetNormalizeFunc()
	flags.SetNormalizeFunc(func(set *pflag.FlagSet, name string) pflag.NormalizedName {
		return earlier(set, cmp.Or(names[name], name))
	})
}

// synonym is an alias that needs a shorthand of its own. It may be repeated if the flag that it stands for may.
func synonym(flags *pflag.FlagSet, of, name, short string) {
	console.RepeatableFlag(flags, name, short, "", func(text string) error { return flags.Set(of, text) })
	flags.Lookup(name).Hidden = true
}

// parseUTF8 refuses invalid UTF-8, which JSON would silently replace.
func parseUTF8(text string) (string, error) {
	if !utf8.ValidString(text) {
		return "", errors.New("the text is not UTF-8")
	}
	return text, nil
}

// typeNames are the short names that bd takes.
var typeNames = map[bead.Type]bead.Type{
	"feat": "feature", "enhancement": "feature", "mr": "merge-request", "mol": "molecule", "dec": "decision", "adr": "decision",
}

// typeName expands a short name. Like parseEdgeType it keeps the text's case, since the controller could not mask a worker's secret in another case.
func typeName(text string) string {
	return cmp.Or(string(typeNames[bead.ParseType(text)]), text, string(bead.Task))
}

func parseType(text string) (string, error) { return typeName(text), nil }

func parseTypes(text string) []string { return lists.Map(split(text), typeName) }

func parseEdgeType(text string) string {
	if t := bead.ParseEdgeType(text); t != "depends-on" && t != "blocked-by" {
		return strings.TrimSpace(text)
	}
	return string(bead.Blocks)
}

func leaseFlag(flags *pflag.FlagSet, target *string) {
	flags.Func("lease", "with --claim: let the claim lapse after this `duration`, unless it is renewed", func(text string) error {
		lease, err := console.ParseDuration(text)
		if err == nil && lease == 0 {
			return errors.New("a lease must be longer than 0s")
		}
		*target = lease.String()
		return err
	})
}

// reasonFlag defines --reason and -r.
func reasonFlag(flags *pflag.FlagSet, target *string, usage string) {
	flags.FuncP("reason", "r", usage, func(text string) (err error) {
		*target, err = parseUTF8(text)
		return err
	})
}

// beadFlag defines --bead for a command that also takes the bead as its argument. It returns the function that gives
// the id from either, or nil.
func beadFlag(flags *pflag.FlagSet) func(args []string) (*string, error) {
	var id *string
	console.OptionalFlag(flags, &id, "bead", "", "the bead's `id`, in place of the argument", parseUTF8)
	return func(args []string) (*string, error) {
		switch {
		case len(args) == 0:
			return id, nil
		case id != nil:
			return nil, errors.New("name the bead once: as the argument, or with --bead")
		}
		return &args[0], nil
	}
}

var errLeaseAlone = errors.New("--lease needs --claim")

// stdinFlag defines --stdin, which is short for giving "-" to fileFlag.
func stdinFlag(flags *pflag.FlagSet, fileFlag, usage string) {
	flags.BoolFunc("stdin", usage, func(text string) error {
		if on, err := strconv.ParseBool(text); !on {
			return err
		}
		return flags.Set(fileFlag, console.StdinPath)
	})
}

// argsUnless accepts from one to most arguments, or none if the flag is given a value in their place.
func argsUnless(flag string, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		least := 1
		if f := cmd.Flags().Lookup(flag); f.Value.String() != f.DefValue {
			least = 0
		}
		return console.Args(least, most)(cmd, args)
	}
}

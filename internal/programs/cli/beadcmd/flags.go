package beadcmd

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/programs/cli/beadview"
	"github.com/heddle-run/heddle/internal/rules/bead"
)

// nilIfZero returns nil for a zero value, which leaves a parameter out.
func nilIfZero[T comparable](value T) *T {
	var zero T
	if value == zero {
		return nil
	}
	return &value
}

// orZero is the reverse of given.
func orZero[T any](value *T) T { return *cmp.Or(value, new(T)) }

// optional defines a flag whose target stays nil unless it is typed. A word in
// backquotes in usage names its value in the help.
func optional[T any](flags *pflag.FlagSet, target **T, name, short, usage string, parse func(string) (T, error)) {
	flags.FuncP(name, short, usage, func(text string) error {
		value, err := parse(text)
		*target = &value
		return err
	})
}

// collector is the value of a flag that takes in every value that it is given.
// Its type's name tells the root command and the shell that it may be repeated.
type collector func(string) error

func (c collector) Set(text string) error { return c(text) }
func (collector) String() string          { return "" }
func (collector) Type() string            { return "stringArray" }

// repeatable defines a flag that may be repeated. Any other refuses a second value.
func repeatable(flags *pflag.FlagSet, name, short, usage string, add func(string) error) {
	flags.VarP(collector(add), name, short, usage)
}

// listFlag defines a flag that may be repeated, or have commas between its items.
func listFlag(flags *pflag.FlagSet, target *[]string, name, short, usage string) {
	repeatable(flags, name, short, usage, func(text string) error {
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
	repeatable(flags, name, short, "", func(text string) error { return flags.Set(of, text) })
	flags.Lookup(name).Hidden = true
}

// choice defines a flag that picks one of options.
func choice[T any](cmd *cobra.Command, target *T, name, short, usage string, options map[string]T) {
	names := slices.Sorted(maps.Keys(options))
	cmd.Flags().FuncP(name, short, usage+": "+strings.Join(names, ", "), func(text string) error {
		var ok bool
		*target, ok = options[text]
		if !ok {
			return fmt.Errorf("choose one of %s", strings.Join(names, ", "))
		}
		return nil
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
}

// argCount accepts from least to most arguments. Its error shows the command's usage.
func argCount(least, most int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		switch form := cmd.Parent().CommandPath() + " " + cmd.Use; {
		case len(args) < least:
			return fmt.Errorf("an argument is missing: %s", form)
		case len(args) > most:
			return fmt.Errorf("%q is one argument too many: %s", args[most], form)
		}
		return nil
	}
}

const unlimited = 1 << 30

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

func parseTypes(text string) []string { return beadview.Each(split(text), typeName) }

func parseEdgeType(text string) string {
	if t := bead.ParseEdgeType(text); t != "depends-on" && t != "blocked-by" {
		return strings.TrimSpace(text)
	}
	return string(bead.Blocks)
}

func parseLease(text string) (string, error) {
	if lease, err := time.ParseDuration(text); err != nil || lease <= 0 {
		return "", errors.New("write a length of time, such as 90s, 30m or 2h")
	}
	return text, nil
}

func leaseFlag(flags *pflag.FlagSet, target *string) {
	flags.Func("lease", "with --claim: let the claim lapse after this `duration`, unless it is claimed again", func(text string) (err error) {
		*target, err = parseLease(text)
		return err
	})
}

var errLeaseAlone = errors.New("--lease needs --claim")

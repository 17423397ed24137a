package console

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// In the usage of each of these flags, a word in backquotes names the value in the help.

// OptionalFlag defines a flag whose target stays nil unless the flag is given.
func OptionalFlag[T any](flags *pflag.FlagSet, target **T, name, short, usage string, parse func(string) (T, error)) {
	flags.FuncP(name, short, usage, func(text string) error {
		value, err := parse(text)
		*target = &value
		return err
	})
}

// RepeatableFlag defines a flag that may be repeated. Any other flag refuses a second value.
func RepeatableFlag(flags *pflag.FlagSet, name, short, usage string, add func(string) error) {
	flags.VarP(collector(add), name, short, usage)
}

// collector is the value of a repeatable flag. Its type's name tells the root command and the shell that it is one.
type collector func(string) error

func (c collector) Set(text string) error { return c(text) }
func (collector) String() string          { return "" }
func (collector) Type() string            { return "stringArray" }

// ChoiceFlag defines a flag that picks one of options by its name. The help, the error and the shell list the names.
func ChoiceFlag[T any](cmd *cobra.Command, target *T, name, short, usage string, options map[string]T) {
	names := slices.Sorted(maps.Keys(options))
	cmd.Flags().FuncP(name, short, usage+": "+strings.Join(names, ", "), func(text string) error {
		value, known := options[text]
		if !known {
			return fmt.Errorf("choose one of %s", strings.Join(names, ", "))
		}
		*target = value
		return nil
	})
	cobra.CheckErr(cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(names, cobra.ShellCompDirectiveNoFileComp)))
}

// Choices makes the options of a ChoiceFlag whose values are their own names.
func Choices[T ~string](values ...T) map[string]T {
	options := map[string]T{}
	for _, value := range values {
		options[string(value)] = value
	}
	return options
}

// NumberFlag defines a flag for a whole number that is at least least. The target's value is the default.
func NumberFlag(flags *pflag.FlagSet, target *int, name, short, usage string, least int) {
	flags.FuncP(name, short, usage, func(text string) (err error) {
		*target, err = ParseNumber(text, least)
		return err
	})
	flags.Lookup(name).DefValue = strconv.Itoa(*target)
}

// ParseNumber reads a whole number that is at least least.
func ParseNumber(text string, least int) (int, error) {
	n, err := strconv.Atoi(text)
	if err != nil || n < least {
		return 0, fmt.Errorf("write a whole number, %d or more", least)
	}
	return n, nil
}

// LimitFlag defines --limit and -n for a list of things. The target's value is the default.
func LimitFlag(flags *pflag.FlagSet, target *int, things string) {
	NumberFlag(flags, target, "limit", "n", "list at most this `number` of "+things+"; 0 for all", 0)
}

// DurationFlag defines a flag for a length of time.
func DurationFlag(flags *pflag.FlagSet, target *time.Duration, name, usage string) {
	flags.Func(name, usage, func(text string) (err error) {
		*target, err = ParseDuration(text)
		return err
	})
}

var wholeDays = lazyregexp.New(`^(\d{1,5})d$`)

// ParseDuration reads a length of time as heddle.yaml has them, or a number of days, as in 30d.
func ParseDuration(text string) (time.Duration, error) {
	if match := wholeDays().FindStringSubmatch(text); match != nil {
		days, _ := strconv.Atoi(match[1]) // The pattern allows only a few digits.
		text = fmt.Sprintf("%dh", 24*days)
	}
	length, err := duration.Parse(text)
	if err != nil {
		return 0, errors.New("write a length of time of up to ten years, such as 90s, 30m, 2h or 7d")
	}
	return length.Std(), nil
}

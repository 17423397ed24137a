package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

// refuseRepeatedFlags makes every flag of cmd and its subcommands refuse a second,
// different value, which pflag would let replace the first. A flag that
// collects its values is known by its type's name, as cobra's completion knows it.
func refuseRepeatedFlags(cmd *cobra.Command) {
	guard := func(flag *pflag.Flag) {
		_, guarded := flag.Value.(*singleValue) // Commands may share a flag.
		if kind := flag.Value.Type(); guarded || strings.HasSuffix(kind, "Array") || strings.HasSuffix(kind, "Slice") {
			return
		}
		if flag.DefValue == "0s" { // The help leaves out a zero duration only if it knows the value's type.
			flag.DefValue = "0"
		}
		flag.Value = &singleValue{Value: flag.Value, name: flag.Name}
	}
	cmd.PersistentFlags().VisitAll(guard)
	cmd.Flags().VisitAll(guard)
	for _, child := range cmd.Commands() {
		refuseRepeatedFlags(child)
	}
}

// singleValue is a flag's value that can be set once.
type singleValue struct {
	pflag.Value
	name  string
	first *string
}

func (v *singleValue) Set(text string) error {
	switch {
	case v.first == nil:
		v.first = &text
		return v.Value.Set(text)
	case *v.first != text:
		return &repeatedFlagError{v.name, *v.first, text}
	}
	return nil
}

type repeatedFlagError struct{ name, first, second string }

func (e *repeatedFlagError) Error() string {
	return fmt.Sprintf("--%s takes one value, and was given both %.60q and %.60q", e.name, e.first, e.second)
}

package cli

import (
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func TestNoFlagOfAnyCommandDropsItsFirstValue(t *testing.T) {
	checked := 0
	var walk func(*cobra.Command)
	walk = func(cmd *cobra.Command) {
		cmd.LocalFlags().VisitAll(func(flag *pflag.Flag) {
			if strings.HasSuffix(flag.Value.Type(), "Array") {
				return
			}
			checked++
			_ = flag.Value.Set("first") // The flag need not like this value to remember that it had one.
			if _, refused := errors.AsType[*repeatedFlagError](flag.Value.Set("second")); !refused {
				t.Errorf("%s --%s takes a second value", cmd.CommandPath(), flag.Name)
			}
		})
		for _, child := range cmd.Commands() {
			walk(child)
		}
	}
	walk(newRoot("heddle", console.New(nil, io.Discard, io.Discard)))
	if checked < 100 {
		t.Errorf("only %d flags were checked", checked)
	}
}

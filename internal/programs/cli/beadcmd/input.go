package beadcmd

import (
	"strconv"

	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// stdinFlag defines --stdin, which is short for giving "-" to fileFlag.
func stdinFlag(flags *pflag.FlagSet, fileFlag, usage string) {
	flags.BoolFunc("stdin", usage, func(text string) error {
		if on, err := strconv.ParseBool(text); !on {
			return err
		}
		return flags.Set(fileFlag, console.StdinPath)
	})
}

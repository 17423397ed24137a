package cli

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/spf13/cobra"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

// shellWord matches a word of an example, which may be in quotes.
var shellWord = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)

func TestEachExampleInTheHelpHasFlagsAndArgumentsThatItsCommandTakes(t *testing.T) {
	for _, line := range examplesOf(newRoot("heddle", console.New(nil, io.Discard, io.Discard))) {
		var args []string
		for _, word := range shellWord.FindAllString(line, -1)[1:] {
			if slices.Contains([]string{"#", "|", "<", ">", "&"}, word) {
				break
			}
			args = append(args, strings.Trim(word, `"'`))
		}
		cmd, rest, err := newRoot("heddle", console.New(nil, io.Discard, io.Discard)).Find(args)
		if err == nil {
			err = errors.Join(cmd.ParseFlags(rest), cmd.ValidateArgs(cmd.Flags().Args()), cmd.ValidateFlagGroups())
		}
		if err != nil {
			t.Errorf("%s: %v", line, err)
		}
	}
}

func examplesOf(cmd *cobra.Command) (lines []string) {
	for line := range strings.Lines(cmd.Example) {
		if strings.HasPrefix(line, "  heddle ") {
			lines = append(lines, strings.TrimSpace(line))
		}
	}
	for _, child := range cmd.Commands() {
		lines = append(lines, examplesOf(child)...)
	}
	return lines
}

package cli

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

func TestTheHelpDescribesADozenCommandsAndNamesTheRestOnOneScreen(t *testing.T) {
	for _, program := range []string{"heddle", "bd"} {
		var printed strings.Builder
		if exit := Run(t.Context(), []string{program, "--help"}, console.New(nil, &printed, io.Discard)); exit != 0 {
			t.Fatalf("%s --help exited %d", program, exit)
		}
		help, described := printed.String(), 0
		for _, cmd := range newRoot(program, console.New(nil, io.Discard, io.Discard)).Commands() {
			if regexp.MustCompile(`(?m)^  ` + cmd.Name() + ` +` + regexp.QuoteMeta(cmd.Short) + `$`).MatchString(help) {
				described++
			} else if !cmd.Hidden && !regexp.MustCompile(`(?m) `+cmd.Name()+`(,|$)`).MatchString(help) {
				t.Errorf("the help of %s does not name %s", program, cmd.Name())
			}
		}
		if lines := strings.Count(help, "\n"); described != 12 || lines > 50 {
			t.Errorf("the help describes %d commands, and has %d lines:\n%s", described, lines, help)
		}
	}
}

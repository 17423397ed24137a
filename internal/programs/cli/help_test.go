package cli

import (
	"io"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/creack/pty"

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

func TestTheHelpFitsANarrowTerminal(t *testing.T) {
	const columns = 72
	for _, args := range [][]string{{"--help"}, {"run", "--help"}, {"up", "--help"}} {
		terminal, tty, err := pty.Open()
		if err != nil {
			t.Fatal(err)
		}
		if err := pty.Setsize(tty, &pty.Winsize{Cols: columns, Rows: 24}); err != nil {
			t.Fatal(err)
		}
		go func() {
			defer tty.Close()
			Run(t.Context(), append([]string{"heddle"}, args...), console.New(nil, tty, tty))
		}()
		printed, _ := io.ReadAll(terminal) // On Linux, the end of a terminal's output is an error.
		terminal.Close()
		examples := regexp.MustCompile(`(?s)Examples:.*?\r\n\r\n`) // A command line must not be broken.
		for line := range strings.SplitSeq(examples.ReplaceAllString(string(printed), ""), "\r\n") {
			if utf8.RuneCountInString(line) > columns {
				t.Errorf("%s: this line is too long: %s", args, line)
			}
		}
		if !strings.Contains(string(printed), "--json") {
			t.Errorf("%s printed:\n%s", args, printed)
		}
	}
}

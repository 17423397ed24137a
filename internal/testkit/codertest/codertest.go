// Package codertest stands in for Claude Code, Codex and the Gemini CLI. Its program takes the tool's flags and prints its format,
// calls no model, and does what a script in its task says. A bead's description is the place for that:
//
//	@coder cost 0.25
//	@coder [once] rate-limit 2s
//	@coder [!has=Use blue] run bd ask "Which colour?"
//	@coder [!has=Use blue] stop
//	@coder [attempt=1] write colour.txt red
//	@coder [attempt=2] write colour.txt blue
//	@review say {"approve": true}
//
// It follows the lines that start with @coder, or with @ and the value of RoleVariable. With none, it writes a file named
// after its bead. A step is taken if all of its conditions hold, and ! negates one:
//
//	[attempt=N] [bead=ID]  HEDDLE_ATTEMPT or HEDDLE_BEAD_ID is that. A task may quote other beads, and their scripts
//	[has=TEXT]             the task has the text, outside of scripts
//	[sh=COMMAND]           the command exits 0
//	[once]                 no earlier run for this bead came to this line; it needs a Ledger
//
//	say TEXT               a message; the last one is the answer. Here and in write, \n is a line end
//	write PATH TEXT        writes the text and a line end. Variables in the path are expanded
//	run COMMAND            runs it as the coder, if its mode allows that. A failure does not end the script
//	sh COMMAND             runs it whatever the mode, and prints nothing
//	no-change              says so in the result file
//	cost USD               adds to the cost, which only claude prints. At its cap, it stops
//	tokens IN OUT          adds to the tokens
//	sleep DURATION, hang   prints nothing for that long, or for ever
//	stop                   ends with success, as the end of the script does
//	rate-limit [DURATION]  ends with a limit, which resets after that time
//	bad-login, error TEXT  end with that failure. After an error, the exit code is 0
//	crash                  exits 1 with no result
//
// On SIGINT claude prints its result and its cost, and on SIGTERM it does not. The other two print no result on either.
package codertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// The variables that a worker's env may set.
const (
	// RoleVariable names the lines of the script to follow, such as "review".
	RoleVariable = "CODERTEST_ROLE"
	// LedgerVariable is a Ledger's folder, as the coder sees it.
	LedgerVariable = "CODERTEST_LEDGER"
)

var tools = []string{"claude", "codex", "gemini"}

// Bin returns a folder that has claude, codex and gemini, for PATH.
func Bin(tb testing.TB) string {
	tb.Helper()
	testkit.SkipIfShort(tb, "it builds a program")
	dir, err := testkit.Common("coders", tb.TempDir(), func(dir string) error {
		if err := testkit.Build(runtime.GOOS, dir, "github.com/heddle-run/heddle/internal/testkit/codertest/standin"); err != nil {
			return err
		}
		for _, tool := range tools {
			if err := os.Symlink("standin", filepath.Join(dir, tool)); err != nil {
				return err
			}
		}
		return nil
	})
	if err != nil {
		tb.Fatal(err)
	}
	return dir
}

// Image returns a new image that is like dockertest.Busybox's, and also has the three tools. Call it before starting agents.
func Image(tb testing.TB) string {
	tb.Helper()
	programs, bin := map[string]string{}, Bin(tb)
	for _, tool := range tools {
		programs[tool] = filepath.Join(bin, tool)
	}
	return dockertest.BusyboxWith(tb, programs)
}

// Ledger is a folder in which stand-ins record the usage that they print. A container needs it mounted.
type Ledger struct{ Dir string }

// Entry is the usage that one run printed. Only claude prints a cost.
type Entry struct {
	Tool, Role, Bead, Attempt, Peer string
	CostUSD                         float64
	InputTokens, OutputTokens       int64
}

// NewLedger makes one that any user may write to.
func NewLedger(tb testing.TB) Ledger {
	tb.Helper()
	dir := tb.TempDir()
	if err := os.Chmod(dir, 0o777); err != nil {
		tb.Fatal(err)
	}
	return Ledger{Dir: dir}
}

// Entries returns what was recorded so far, in order.
func (l Ledger) Entries(tb testing.TB) []Entry {
	tb.Helper()
	text, err := os.ReadFile(filepath.Join(l.Dir, "ledger.jsonl"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		tb.Fatal(err)
	}
	var entries []Entry
	for line := range bytes.Lines(text) {
		var entry Entry
		if err := json.Unmarshal(line, &entry); err != nil {
			tb.Fatal(err)
		}
		entries = append(entries, entry)
	}
	return entries
}

// CostUSD sums the entries' costs.
func (l Ledger) CostUSD(tb testing.TB) (total float64) {
	tb.Helper()
	for _, entry := range l.Entries(tb) {
		total += entry.CostUSD
	}
	return total
}

package console

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"os"
	"strings"
	"testing"
	"testing/iotest"
	"time"

	"github.com/creack/pty"

	"github.com/heddle-run/heddle/internal/testkit"
)

const hostile = "a\x1b]0;x\a\r\u009b2J\u202eb\xff\n"

func TestPrintedTextCannotDriveATerminal(t *testing.T) {
	t.Parallel()
	type named string
	const spelt = `a\x1b]0;x\a\r\u009b2J\u202eb` + "\uFFFD" + `\n`
	for _, arg := range []any{hostile, named(hostile), errors.New(hostile)} {
		if got := Sprintf("%v", arg); got != spelt {
			t.Errorf("%T: got %s", arg, got)
		}
	}
	if got := Sprintf("%03d %s %s", 7, time.Second, Indent("> ", "a\r\n\tb\n")); got != "007 1s > a\n> \tb\n" {
		t.Errorf("got %q", got)
	}
}

func TestJSONKeepsItsValueAndCannotDriveATerminal(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	want, got := "\x1b\x7f\u009b\u202e<é>", ""
	if err := New(nil, &out, nil).PrintJSONLine(want); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(out.String()), &got); err != nil || got != want || out.String() != `"\u001b\u007f\u009b\u202e<é>"`+"\n" {
		t.Errorf("printed %q: %v", out.String(), err)
	}
}

func TestALogLosesItsColoursHoweverItIsCut(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	err := copyLog(&out, iotest.OneByteReader(strings.NewReader("\x1b[31mé\x1b[0m\r\n1%\r2%\x00")))
	if want := "é\n1%\n2%" + `\x00`; err != nil || out.String() != want {
		t.Errorf("got %q, %v", out.String(), err)
	}
}

func TestColumnsLineUpAroundWideCharacters(t *testing.T) {
	t.Parallel()
	var out strings.Builder
	New(nil, &out, nil).Table([]string{"ID", "UNUSED", "N"}, [][]any{{"日本語", "", 1}, {"a", "", 22}})
	if want := "ID      N\n日本語  1\na       22\n"; out.String() != want {
		t.Errorf("got\n%s", out.String())
	}
}

func TestColourNeedsATerminalAndYieldsToNoColor(t *testing.T) {
	main, terminal, err := pty.Open()
	if err != nil {
		testkit.Lacks(t, "a pseudo-terminal", err)
	}
	defer main.Close()
	defer terminal.Close()
	t.Setenv("TERM", "xterm")
	for _, c := range []struct {
		out     io.Writer
		noColor string
		want    Safe
	}{{terminal, "", "\x1b[31mx\x1b[m"}, {terminal, "1", "x"}, {io.Discard, "", "x"}} {
		t.Setenv("NO_COLOR", c.noColor)
		if got := New(nil, c.out, nil).Paint(Red, "x"); got != c.want {
			t.Errorf("%T, NO_COLOR=%s: got %q", c.out, c.noColor, got)
		}
	}
}

func TestOutputThatWasLostFailsTheCommand(t *testing.T) {
	t.Parallel()
	r, w := io.Pipe()
	r.CloseWithError(os.ErrClosed)
	con := New(nil, w, nil)
	con.Printf("lost")
	if err := con.Close(); !errors.Is(err, os.ErrClosed) {
		t.Errorf("got %v", err)
	}
}

func TestTheLocalStackIsStartedOnceAndClosedAtTheEnd(t *testing.T) {
	t.Setenv("HEDDLE_URL", "")
	var started, closed int
	con := New(nil, io.Discard, io.Discard)
	con.Local = func(context.Context) (Controller, error) {
		started++
		return Controller{URL: "http://127.0.0.1:1", Close: func() error { closed++; return nil }}, nil
	}
	_, readErr := con.Reader(t.Context())
	_, writeErr := con.Writer(t.Context())
	if err := errors.Join(readErr, writeErr, con.Close()); err != nil || started != 1 || closed != 1 {
		t.Errorf("started %d times and closed %d: %v", started, closed, err)
	}
}

package console

import (
	"io"
	"strings"
	"testing"

	"github.com/creack/pty"
)

// onTerminal returns what is printed on a terminal of that width.
func onTerminal(t *testing.T, columns uint16, printTo func(*Console)) string {
	t.Helper()
	screen, terminal, err := pty.Open()
	if err != nil {
		t.Fatal(err)
	}
	defer screen.Close()
	if err := pty.Setsize(terminal, &pty.Winsize{Rows: 24, Cols: columns}); err != nil {
		t.Fatal(err)
	}
	con := New(nil, terminal, terminal)
	con.colour = false
	printTo(con)
	terminal.Close()
	shown, _ := io.ReadAll(screen) // A closed terminal ends with an error.
	return strings.ReplaceAll(string(shown), "\r\n", "\n")
}

func TestANarrowTerminalCutsTitlesAndNeverDetails(t *testing.T) {
	t.Parallel()
	rows := [][]any{{"a", "Write the server, and all of its routes", "the gate is testing it at last"}, {"b", "Fix", ""}}
	for columns, want := range map[uint16]string{
		80: `
ID  TITLE                                    DETAIL
a   Write the server, and all of its routes  the gate is testing it at last
b   Fix
`,
		60: `
ID  TITLE                     DETAIL
a   Write the server, and a…  the gate is testing it at last
b   Fix
`,
		30: `
ID  TITLE
a   Write the server, and all…
      the gate is testing it
      at last
b   Fix
`,
	} {
		got := onTerminal(t, columns, func(con *Console) { con.DetailTable([]string{"ID", "TITLE", "DETAIL"}, rows) })
		if "\n"+got != want {
			t.Errorf("at %d columns, got\n%swant%s", columns, got, want)
		}
	}
}

func TestAWideTableGoesOnBelowAndCutsNothing(t *testing.T) {
	t.Parallel()
	got := onTerminal(t, 20, func(c *Console) {
		c.WideTable([]string{"ID", "loss", "accuracy", "note"}, [][]any{{"a", "0.25", "0.9", "longer than the terminal"}})
	})
	if want := "ID  loss  accuracy\na   0.25  0.9\n\nID  note\na   longer than the terminal\n"; got != want {
		t.Errorf("got:\n%s\nwant:\n%s", got, want)
	}
}

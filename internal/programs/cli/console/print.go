package console

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"reflect"

	"github.com/charmbracelet/x/ansi"
	"golang.org/x/term"
)

// Sprintf is fmt.Sprintf with every argument that is text passed through Line,
// unless it is Safe already. All the console's printing goes through it, so a
// command cannot forget to.
func Sprintf(format string, args ...any) Safe {
	safe := make([]any, len(args))
	for i, arg := range args {
		safe[i] = arg
		if _, ok := arg.(Safe); ok || arg == nil {
			continue
		}
		if v := reflect.ValueOf(arg); !v.CanInt() && !v.CanUint() && !v.CanFloat() {
			safe[i] = Line(fmt.Sprint(arg))
		}
	}
	return Safe(fmt.Sprintf(format, safe...))
}

// Printf prints a result.
func (c *Console) Printf(format string, args ...any) { c.write([]byte(Sprintf(format, args...))) }

// Confirmf says that something was done, unless --quiet is set.
func (c *Console) Confirmf(format string, args ...any) {
	if !c.Quiet {
		c.Printf("%s %s\n", c.Paint(Green, "✓"), Sprintf(format, args...))
	}
}

// Infof prints a line that stands in for a confirmation, such as that there was nothing to do, unless --quiet is set.
func (c *Console) Infof(format string, args ...any) {
	if !c.Quiet {
		c.Printf("%s\n", Sprintf(format, args...))
	}
}

// Notef prints a message on stderr, apart from the result.
func (c *Console) Notef(format string, args ...any) { fmt.Fprint(c.Err, Sprintf(format, args...)) }

// Hintf prints a line on stderr that a person may want to act on, unless --quiet is set.
func (c *Console) Hintf(format string, args ...any) {
	if !c.Quiet {
		c.Notef("%s\n", Sprintf(format, args...))
	}
}

// Warnf prints one warning on stderr.
func (c *Console) Warnf(format string, args ...any) {
	c.Notef("Warning: %s\n", Sprintf(format, args...))
}

// Result prints value if --json is set, and otherwise calls printText.
func (c *Console) Result(value any, printText func()) error {
	if c.JSON {
		return c.printJSON(value, "  ")
	}
	printText()
	return nil
}

// PrintJSONLine prints one value of a stream.
func (c *Console) PrintJSONLine(value any) error { return c.printJSON(value, "") }

func (c *Console) printJSON(value any, indent string) error {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	if err := encoder.Encode(value); err != nil {
		return err
	}
	c.write(SafeJSON(out.Bytes()))
	return nil
}

func (c *Console) write(text []byte) {
	if _, err := c.Out.Write(text); err != nil {
		c.writeErr.CompareAndSwap(nil, &err)
	}
}

// Terminal reports whether the output goes to a terminal.
func (c *Console) Terminal() bool { return IsTerminal(c.Out) }

// IsTerminal reports whether a stream is a terminal.
func IsTerminal(stream any) bool {
	file, ok := stream.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// Width returns the terminal's columns, or 0 if the output goes elsewhere.
func (c *Console) Width() (columns int) {
	if file, ok := c.Out.(*os.File); ok {
		columns, _, _ = term.GetSize(int(file.Fd()))
	}
	return max(columns, 0)
}

// Wrap breaks the lines of text, which is to be printed after a margin of so many columns, to fit a terminal.
func (c *Console) Wrap(text Safe, margin int) string {
	if width := c.Width(); width > margin {
		return ansi.Wrap(string(text), width-margin, "")
	}
	return string(text)
}

// Colour is a way to set text off.
type Colour string

// Each colour is the parameter of an SGR sequence.
const (
	Plain  Colour = ""
	Bold   Colour = "1"
	Dim    Colour = "2"
	Red    Colour = "31"
	Green  Colour = "32"
	Yellow Colour = "33"
	Cyan   Colour = "36"
)

// Paint makes a value safe, and colours it on a terminal unless NO_COLOR is set.
func (c *Console) Paint(colour Colour, value any) Safe {
	text := Sprintf("%v", value)
	if !c.colour || colour == Plain || text == "" {
		return text
	}
	return Safe("\x1b["+colour+"m") + text + ansi.ResetStyle
}

// Count puts a number before a noun whose plural ends in s: 1 bead, 2 beads.
func Count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

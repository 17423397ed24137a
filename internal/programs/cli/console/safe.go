package console

import (
	"bufio"
	"bytes"
	"errors"
	"fmt"
	"io"
	"strings"

	"github.com/charmbracelet/x/ansi"

	"github.com/heddle-run/heddle/internal/support/inert"
)

// Safe is text that may go to a terminal as it is.
type Safe string

// Line makes text safe, and keeps it on one line. What a terminal would obey
// is spelt out, as in \x1b, so that nothing is hidden from the reader.
func Line(s string) Safe { return escape(s, "") }

// Text is Line for text that keeps its line breaks and tabs.
func Text(s string) Safe { return escape(strings.ReplaceAll(s, "\r\n", "\n"), "\n\t") }

// Indent is Text with a prefix on each line, and a line break at its end.
func Indent(prefix, s string) Safe {
	var out strings.Builder
	for line := range strings.Lines(string(Text(strings.TrimRight(s, "\r\n")))) {
		out.WriteString(strings.TrimRight(prefix+line, " \n") + "\n")
	}
	return Safe(out.String())
}

// Log is Text for a program's output, whose colours are dropped rather than
// spelt out, and whose redrawn lines come one under another.
func Log(s string) Safe {
	s = ansi.Strip(strings.ToValidUTF8(s, "\uFFFD"))
	return Text(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(s))
}

func escape(s, keep string) Safe { return Safe(inert.Escape(s, keep)) }

// SafeJSON escapes, in valid JSON, the characters that JSON allows in a string
// and a terminal would obey. The value stays the same.
func SafeJSON(text []byte) []byte {
	risky := func(r rune) bool { return r > ' ' && inert.IsControl(r) }
	if !bytes.ContainsFunc(text, risky) {
		return text
	}
	var out bytes.Buffer
	for _, r := range string(text) {
		if risky(r) {
			fmt.Fprintf(&out, `\u%04x`, r)
		} else {
			out.WriteRune(r)
		}
	}
	return out.Bytes()
}

// CopyLog prints a program's output as it arrives: as Log does on a terminal,
// and byte for byte into a pipe or a file.
func (c *Console) CopyLog(r io.Reader) error {
	if !c.Terminal() {
		_, err := io.Copy(c.Out, r)
		return err
	}
	return copyLog(c.Out, r)
}

// copyLog goes a line at a time, so that a read cuts no character or escape sequence in two.
func copyLog(w io.Writer, r io.Reader) error {
	lines := bufio.NewReaderSize(r, 64<<10)
	for {
		line, readErr := lines.ReadSlice('\n')
		if _, err := io.WriteString(w, string(Log(string(line)))); err != nil {
			return err
		}
		switch {
		case errors.Is(readErr, io.EOF):
			return nil
		case readErr != nil && !errors.Is(readErr, bufio.ErrBufferFull):
			return readErr
		}
	}
}

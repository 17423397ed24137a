package console

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strings"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/rules/beadsfile"
)

const (
	// StdinPath stands for standard input where a file is named.
	StdinPath = "-"
	// maxTextBytes is what a request can hold.
	maxTextBytes = 1 << 20
)

// ErrEmpty refuses an empty input, whose usual cause is a command that failed earlier in a pipe.
var ErrEmpty = errors.New("is empty")

// InputName is what messages call a file.
func InputName(path string) string {
	if path == StdinPath {
		return "stdin"
	}
	return path
}

// ReadText returns the text of a file, or of stdin for "-". Commands call it
// after their flags are parsed, so that -C counts wherever it stands.
func (c *Console) ReadText(path string) (string, error) {
	source := c.In
	if path != StdinPath {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		defer file.Close()
		source = file
	}
	text, err := io.ReadAll(io.LimitReader(beadsfile.Decode(source), maxTextBytes+1))
	switch {
	case err != nil:
		return "", err
	case len(text) > maxTextBytes:
		return "", fmt.Errorf("%s is over the limit of %d MiB", InputName(path), maxTextBytes>>20)
	case strings.TrimSpace(string(text)) == "":
		return "", fmt.Errorf("%s %w", InputName(path), ErrEmpty)
	case !utf8.Valid(text):
		return "", fmt.Errorf("%s: the text is not UTF-8; save it as plain text in that encoding", InputName(path))
	}
	return strings.ReplaceAll(string(text), "\r\n", "\n"), nil
}

package beadcmd

import (
	"errors"
	"fmt"
	"io"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/heddle-run/heddle/internal/rules/beadsfile"
)

const (
	// maxTextBytes is what a request can hold.
	maxTextBytes = 1 << 20
	stdinPath    = "-"
)

// errEmpty refuses an empty input, whose usual cause is a command that failed earlier in a pipe.
var errEmpty = errors.New("is empty")

// inputName is what messages call a file.
func inputName(path string) string {
	if path == stdinPath {
		return "stdin"
	}
	return path
}

// readText returns the text of a file, or of stdin for "-". Commands call it
// after their flags are parsed, so that -C counts wherever it stands.
func (c commands) readText(path string) (string, error) {
	source := c.con.In
	if path != stdinPath {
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
		return "", fmt.Errorf("%s is over the limit of %d MiB", inputName(path), maxTextBytes>>20)
	case strings.TrimSpace(string(text)) == "":
		return "", fmt.Errorf("%s %w", inputName(path), errEmpty)
	}
	return parseUTF8(strings.ReplaceAll(string(text), "\r\n", "\n"))
}

// stdinFlag defines --stdin, which is short for giving "-" to fileFlag.
func stdinFlag(flags *pflag.FlagSet, fileFlag, usage string) {
	flags.BoolFunc("stdin", usage, func(text string) error {
		if on, err := strconv.ParseBool(text); !on {
			return err
		}
		return flags.Set(fileFlag, stdinPath)
	})
}

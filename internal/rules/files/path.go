package files

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// These limit a path, and each name in it, to what Linux and macOS can create.
const (
	MaxPathBytes = 1000
	MaxNameBytes = 255
)

// CheckPath refuses a path that could leave its folder on any system, that has another
// spelling, or that could not be shown as it is in a terminal or a header.
func CheckPath(path string) error {
	if cause := pathFault(path); cause != "" {
		return problem.Invalidf("the path %.200q %s", path, cause)
	}
	return nil
}

func pathFault(path string) string {
	switch {
	case path == "":
		return "is empty"
	case len(path) > MaxPathBytes:
		return fmt.Sprintf("is longer than %d bytes", MaxPathBytes)
	case path[0] == '/':
		return "is absolute"
	case !utf8.ValidString(path):
		return "is not UTF-8"
	case strings.ContainsFunc(path, isUnsafe):
		return "has a backslash or a control character"
	}
	for name := range strings.SplitSeq(path, "/") {
		switch {
		case name == "" || name == "." || name == "..":
			return fmt.Sprintf("has %q as one of its names", name)
		case len(name) > MaxNameBytes:
			return fmt.Sprintf("has a name that is longer than %d bytes", MaxNameBytes)
		}
	}
	return ""
}

// isUnsafe includes the backslash because Windows unpacks it as a separator.
func isUnsafe(r rune) bool { return r == '\\' || unicode.IsControl(r) }

// EscapePath writes as %XX each byte that CheckPath refuses, so that a file with an odd name can still be kept.
func EscapePath(path string) string {
	var escaped strings.Builder
	for path != "" {
		r, size := utf8.DecodeRuneInString(path)
		if isUnsafe(r) || r == utf8.RuneError && size == 1 {
			for _, b := range []byte(path[:size]) {
				fmt.Fprintf(&escaped, "%%%02X", b)
			}
		} else {
			escaped.WriteString(path[:size])
		}
		path = path[size:]
	}
	return escaped.String()
}

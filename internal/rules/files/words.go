package files

import (
	"fmt"
	"strings"

	"github.com/docker/go-units"
)

// Size writes a number of bytes for people, such as "1.5 MiB".
func Size(bytes int64) string {
	size := units.CustomSize("%.1f %s", float64(bytes), 1024, []string{"B", "KiB", "MiB", "GiB", "TiB", "PiB", "EiB"})
	return strings.Replace(size, ".0 ", " ", 1)
}

// String gives the totals for people, such as "3 files, 1.5 MiB".
func (s Summary) String() string {
	if s.Count == 1 {
		return "1 file, " + Size(s.Bytes)
	}
	return fmt.Sprintf("%d files, %s", s.Count, Size(s.Bytes))
}

// FolderName returns the name of the folder for a bead's id, or for any other text. That is
// the text itself, unless it would be no name or several, as an id from a bd file may.
func FolderName(id string) string {
	if id == "." || id == ".." {
		return strings.Repeat("%2E", len(id))
	}
	return strings.ReplaceAll(EscapePath(id), "/", "%2F")
}

// CodeElsewhere is the code of a refusal for a bead whose files are on another controller.
const CodeElsewhere = "files_elsewhere"

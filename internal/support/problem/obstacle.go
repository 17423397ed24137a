package problem

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// Obstacle is a reason that work is not starting. It is not an error, and may clear by itself.
type Obstacle struct {
	Code   string `json:"code"`
	Detail string `json:"detail"`
}

// Obstacles is a list being gathered.
type Obstacles []Obstacle

// Add appends an obstacle whose detail is formatted as by fmt.Sprintf.
func (o *Obstacles) Add(code, format string, args ...any) {
	*o = append(*o, Obstacle{Code: code, Detail: fmt.Sprintf(format, args...)})
}

// Has reports whether any of the obstacles has one of the codes.
func (o Obstacles) Has(codes ...string) bool {
	return slices.ContainsFunc(o, func(obstacle Obstacle) bool { return slices.Contains(codes, obstacle.Code) })
}

// Details joins the obstacles' details into one line.
func (o Obstacles) Details() string {
	details := make([]string, len(o))
	for i, obstacle := range o {
		details[i] = obstacle.Detail
	}
	return strings.Join(details, "; ")
}

// Time writes an instant for a message.
func Time(t time.Time) string { return t.UTC().Format(time.RFC3339) }

// name leaves the length to CheckName, since a counted repeat is slow to compile, and every command would pay for that.
var name = lazyregexp.New(`^[A-Za-z0-9][A-Za-z0-9._-]*$`)

// CheckName refuses what cannot name a project, a worker, a group or a job.
func CheckName(noun, value string) error {
	if len(value) <= 63 && name().MatchString(value) {
		return nil
	}
	return Invalidf("%.100q cannot name a %s: use up to 63 letters, digits, dots, hyphens and underscores, starting with a letter or digit", value, noun)
}

// Clean makes text from an agent or a worker fit to store: valid UTF-8, with
// no NUL, and cut to about limit bytes.
func Clean(text string, limit int) string {
	if len(text) > limit {
		text = text[:limit] + "…"
	}
	return strings.ReplaceAll(strings.ToValidUTF8(text, "\uFFFD"), "\x00", "\uFFFD")
}

// Few names the first items of a list, for a message.
func Few(items []string) string {
	const shown = 8
	if len(items) <= shown {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %d more", strings.Join(items[:shown], ", "), len(items)-shown)
}

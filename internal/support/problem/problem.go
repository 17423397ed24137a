// Package problem owns the errors that a user can act on: each has a stable
// code and names its cause. It knows nothing of HTTP; the api package turns a
// Kind into a status, once. Any other error is a fault of Heddle's own.
package problem

import (
	"errors"
	"fmt"
	"strings"
)

// Kind says who must do what about a problem.
type Kind int

// The kinds of problem.
const (
	Invalid Kind = iota + 1
	Unauthenticated
	Forbidden
	NotFound
	Conflict
	TooLarge
	Unavailable
)

// Error is a problem as the user is told it.
type Error struct {
	Kind   Kind
	Code   string // stable, for programs
	Detail string // a sentence, for people
	Field  Path   // the part of the input at fault, where there is one

	// Mistakes lists the first of a document's mistakes, and MistakeCount counts them all. Detail then tells of each.
	Mistakes     []Mistake
	MistakeCount int
}

// Mistake is one thing that is wrong at a line of a document.
type Mistake struct {
	Line   int
	Field  Path
	Detail string
}

func (e *Error) Error() string {
	if len(e.Field) == 0 {
		return e.Detail
	}
	return e.Field.String() + ": " + e.Detail
}

// New makes a problem whose detail is formatted as by fmt.Sprintf.
func New(kind Kind, code, format string, args ...any) *Error {
	return &Error{Kind: kind, Code: code, Detail: fmt.Sprintf(format, args...)}
}

// Invalidf reports input that no state of the system would make acceptable.
func Invalidf(format string, args ...any) *Error {
	return New(Invalid, "invalid", format, args...)
}

// Missing reports that the named thing does not exist.
func Missing(noun, name string) *Error {
	return New(NotFound, noun+"_not_found", "there is no %s %q", noun, name)
}

// At returns the problem placed under the given keys and list indexes.
func (e *Error) At(steps ...any) *Error {
	placed := *e
	placed.Field = append(PathOf(steps...), e.Field...)
	return &placed
}

// Under is At for any error, and for each that errors.Join has joined. nil, and errors that are not an *Error, are unchanged.
func Under(err error, steps ...any) error {
	parts := Split(err)
	for i, part := range parts {
		if p, ok := errors.AsType[*Error](part); ok {
			parts[i] = p.At(steps...)
		}
	}
	if len(parts) == 1 {
		return parts[0]
	}
	return errors.Join(parts...)
}

// Split lists the problems that errors.Join has joined in err, at any depth. Any other error is a list of one, and nil of none.
func Split(err error) (parts []error) {
	switch joined, ok := err.(interface{ Unwrap() []error }); {
	case err == nil:
	case ok && Code(err) != "":
		for _, part := range joined.Unwrap() {
			parts = append(parts, Split(part)...)
		}
	default:
		parts = []error{err}
	}
	return parts
}

// Code returns the code of the problem in err's chain, or "".
func Code(err error) string {
	if p, ok := errors.AsType[*Error](err); ok {
		return p.Code
	}
	return ""
}

// Path leads into a document by keys and list indexes.
type Path []string

// PathOf makes a path of keys and list indexes.
func PathOf(steps ...any) Path {
	path := make(Path, len(steps))
	for i, step := range steps {
		path[i] = fmt.Sprint(step)
	}
	return path
}

// String gives the path as people write it: workers.default.command.0.
func (p Path) String() string { return strings.Join(p, ".") }

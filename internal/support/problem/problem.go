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
	placed.Field = make(Path, 0, len(steps)+len(e.Field))
	for _, step := range steps {
		placed.Field = append(placed.Field, fmt.Sprint(step))
	}
	placed.Field = append(placed.Field, e.Field...)
	return &placed
}

// Under is At for any error. nil, and errors that are not an *Error, are returned unchanged.
func Under(err error, steps ...any) error {
	if p, ok := errors.AsType[*Error](err); ok {
		return p.At(steps...)
	}
	return err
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

// String gives the path as people write it: workers.default.command.0.
func (p Path) String() string { return strings.Join(p, ".") }

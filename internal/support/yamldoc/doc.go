// Package yamldoc owns the strict reading of YAML and JSON that people write,
// and tells them of each mistake by file, line and key. It knows nothing of
// what any document means.
//
// Every error about a document is a *problem.Error whose message starts
// "name:line: ", or "line N: " if the document has no name.
//
// The parser is go.yaml.in/yaml/v3, and the decoding is this package's own.
// goccy/go-yaml (v1.19.2) can replace neither: its decoder reads the text 1.10
// as "1.1" and takes 1.5 for the integer 1, and its parser drops a tab inside
// plain text and allocates 1.6 GiB for 20,000 keys, where this one needs 9 MiB.
package yamldoc

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// The limits of a document.
const (
	// MaxBytes bounds a document, and also what its aliases add to it.
	MaxBytes = 16 << 20
	// MaxDepth bounds how deep lists and mappings nest.
	MaxDepth = 100
)

// Doc is a well-formed document.
type Doc struct {
	name string
	root *value
}

// Parse reads one YAML or JSON document, in UTF-8 or, with a byte order mark,
// UTF-16. The name is for messages, and may be empty.
func Parse(name string, data []byte) (*Doc, error) {
	root, e := parse(data)
	doc := &Doc{name: name, root: root}
	if e != nil {
		return nil, doc.report(e)
	}
	return doc, nil
}

// Line gives the line of a key or list item, or of its nearest ancestor that
// the document has.
func (d *Doc) Line(path problem.Path) int { return d.root.lineOf(path) }

// Locate puts the file and line into a problem that names a field. Any other
// error, and nil, passes through.
func (d *Doc) Locate(err error) error {
	p, ok := errors.AsType[*problem.Error](err)
	if !ok || len(p.Field) == 0 {
		return err
	}
	return d.report(&lineError{line: d.Line(p.Field), problem: p})
}

// lineError is a problem at a line of the document.
type lineError struct {
	line    int
	problem *problem.Error
}

func invalid(line int, format string, args ...any) *lineError {
	return &lineError{line, problem.Invalidf(format, args...)}
}

func tooLarge(line int, format string, args ...any) *lineError {
	return &lineError{line, problem.New(problem.TooLarge, "too_large", format, args...)}
}

// under prefixes the error's path with a key or list index. A limit applies to
// the whole document, so an error about one gets no path.
func (e *lineError) under(step any) *lineError {
	if e.problem.Kind == problem.TooLarge {
		return e
	}
	return &lineError{e.line, e.problem.At(step)}
}

// shorten cuts a user's text to a length that suits a message.
func shorten(text string) string {
	if short := fmt.Sprintf("%.80s", text); short != text {
		return short + "…"
	}
	return text
}

func quote(text string) string { return strconv.Quote(shorten(text)) }

// printable escapes the characters that a terminal would act on.
func printable(text string) string {
	var b strings.Builder
	for _, r := range text {
		if strconv.IsPrint(r) {
			b.WriteRune(r)
		} else {
			b.WriteString(strings.Trim(strconv.QuoteRune(r), "'"))
		}
	}
	return b.String()
}

package yamldoc

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	// MaxListed bounds the mistakes that one error lists.
	MaxListed = 50
	// maxExamined bounds the work on a document that is nothing but mistakes.
	maxExamined = 10_000
	// maxDetailBytes bounds one mistake, which may quote a large value.
	maxDetailBytes = 2000
)

// Mistakes gathers all that is wrong with a document: first what cannot be decoded, and then what its reader adds.
type Mistakes struct {
	doc      *Doc
	limit    int
	examined int
	found    []*lineError

	unread   map[string]bool // by path, the values that could not be decoded
	refused  map[string]bool // by path, the values that the reader has refused
	repeated map[origin]bool
}

// origin tells one mistake from another. The aliases of an anchor share its values, so a mistake there is listed once.
type origin struct {
	value       *value
	key, detail string
}

// Check is Decode that goes on after a mistake. A misspelt key is taken for the one that was surely meant, so that
// the reader's own checks do not also miss it.
func (d *Doc) Check(target any) *Mistakes { return d.decode(target, maxExamined) }

// Mistakes returns an empty list, for the later checks of a document that has been decoded.
func (d *Doc) Mistakes() *Mistakes {
	return &Mistakes{doc: d, limit: maxExamined, unread: map[string]bool{}, refused: map[string]bool{}, repeated: map[origin]bool{}}
}

func (d *Doc) decode(target any, limit int) *Mistakes {
	m := d.Mistakes()
	m.limit = limit
	(&decoder{mistakes: m}).decode(d.root, reflect.ValueOf(target).Elem())
	return m
}

func (m *Mistakes) full() bool { return m.examined >= m.limit }

func pathKey(path problem.Path) string { return strings.Join(path, "\x00") }

// Unread reports whether the value at these keys and indexes, or one around it, could not be decoded.
func (m *Mistakes) Unread(steps ...any) bool { return m.isUnread(problem.PathOf(steps...)) }

func (m *Mistakes) isUnread(path problem.Path) bool {
	for n := range len(path) + 1 {
		if m.unread[pathKey(path[:n])] {
			return true
		}
	}
	return false
}

// Add adds the problems that err holds or joins, whose fields lead from the given keys and indexes. It leaves out those
// about a value that could not be decoded or is already refused, which would only repeat the cause.
func (m *Mistakes) Add(err error, steps ...any) {
	for _, one := range problem.Split(err) {
		p, ok := errors.AsType[*problem.Error](one)
		if !ok {
			p = problem.Invalidf("%v", one)
		}
		p = p.At(steps...)
		if m.full() || m.isUnread(p.Field) || m.refused[pathKey(p.Field)] {
			continue
		}
		m.refused[pathKey(p.Field)] = true
		m.record(&lineError{m.doc.Line(p.Field), p})
	}
}

func (m *Mistakes) record(e *lineError) {
	if m.full() {
		return
	}
	m.examined++
	at, _, missing := m.doc.root.follow(e.problem.Field)
	if from := (origin{cmp.Or(at.anchor, at), pathKey(missing), e.problem.Detail}); !m.repeated[from] {
		m.repeated[from] = true
		m.found = append(m.found, e)
	}
}

// Err returns nil, or one problem that lists the mistakes by line. Its detail has a line of text for each.
func (m *Mistakes) Err() error {
	if len(m.found) == 0 {
		return nil
	}
	slices.SortStableFunc(m.found, func(a, b *lineError) int { return cmp.Compare(a.line, b.line) })
	return m.doc.report(m.found...)
}

// report moves the fields' paths into the message, so that the file and line come first and a second Locate changes nothing.
func (d *Doc) report(found ...*lineError) error {
	all := &problem.Error{Kind: found[0].problem.Kind, Code: found[0].problem.Code, MistakeCount: len(found)}
	var lines []string
	for _, e := range found[:min(len(found), MaxListed)] {
		shown := problem.Error{Detail: printable(problem.Clean(e.problem.Detail, maxDetailBytes))}
		for _, step := range e.problem.Field {
			shown.Field = append(shown.Field, shorten(step))
		}
		place := fmt.Sprintf("%s:%d: ", d.name, e.line)
		if d.name == "" {
			place = fmt.Sprintf("line %d: ", e.line)
		}
		lines = append(lines, printable(place+shown.Error()))
		all.Mistakes = append(all.Mistakes, problem.Mistake{Line: e.line, Field: shown.Field, Detail: shown.Detail})
	}
	if more := len(found) - MaxListed; more > 0 {
		lines = append(lines, fmt.Sprintf("and %d more", more))
	}
	all.Detail = strings.Join(lines, "\n")
	return all
}

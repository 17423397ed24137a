package yamldoc

import (
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
)

type kind int

const (
	null   kind = iota
	bare        // a scalar with no quotes: what it means depends on what is wanted
	quoted      // a scalar that can only be text
	list
	mapping
)

// value is a part of a document, with aliases and merges resolved.
type value struct {
	kind    kind
	line    int
	text    string
	items   []*value
	entries []entry
	anchor  *value // what it is an alias of, if it is one

	size   int // roughly its bytes, were every alias in it written out
	height int // levels of lists and mappings
}

type entry struct{ key, value *value }

func (v *value) isScalar() bool { return v.kind == bare || v.kind == quoted }

// describe says what was found where something else was expected.
func (v *value) describe() string {
	switch v.kind {
	case null:
		return "nothing"
	case bare:
		return quote(v.text)
	case quoted:
		return "the text " + quote(v.text)
	case list:
		return "a list"
	default:
		return "a mapping"
	}
}

func (v *value) lineOf(path problem.Path) int {
	_, line, _ := v.follow(path)
	return line
}

// follow goes as far along a path as the document does, and returns the steps that are left.
func (v *value) follow(path problem.Path) (_ *value, line int, _ problem.Path) {
	line = v.line
	for len(path) > 0 {
		child, at, steps := v.child(path)
		if child == nil {
			break
		}
		v, line, path = child, at, path[steps:]
	}
	return v, line, path
}

// child follows the start of a path. It may take several steps for one key,
// since a path that travelled as text was split at the dots in its keys too.
func (v *value) child(path problem.Path) (child *value, line, steps int) {
	if i, err := strconv.Atoi(path[0]); err == nil && i >= 0 && i < len(v.items) {
		return v.items[i], v.items[i].line, 1
	}
	for steps := 1; steps <= len(path); steps++ {
		key := strings.Join(path[:steps], ".")
		for _, e := range v.entries {
			if e.key.text == key {
				return e.value, e.key.line, steps
			}
		}
	}
	return nil, 0, 0
}

package yamldoc

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	nullTag  = "!!null"
	textTag  = "!!str"
	mergeTag = "!!merge"

	// valueOverhead is counted for each value on top of its text, so that aliases
	// cannot add more than about a million of them.
	valueOverhead = 16
)

var knownTags = []string{nullTag, textTag, mergeTag, "!!bool", "!!int", "!!float", "!!timestamp", "!!seq", "!!map"}

// resolver turns the library's nodes into values. An alias shares its anchor's
// value, so the cost of expanding it is known without doing so.
type resolver struct {
	anchored map[*yaml.Node]*value
	added    int // the expanded size of all aliases so far
}

func resolve(root *yaml.Node) (*value, *lineError) {
	r := resolver{anchored: map[*yaml.Node]*value{}}
	return r.node(root, 0)
}

func (r *resolver) node(n *yaml.Node, depth int) (v *value, err *lineError) {
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains(knownTags, n.ShortTag()):
		return nil, invalid(n.Line, "unknown tag %s; put text that starts with ! in quotes", quote(n.Tag))
	case n.Kind == yaml.AliasNode:
		return r.alias(n, depth)
	case n.Kind == yaml.ScalarNode:
		v, err = scalar(n)
	case depth == MaxDepth:
		return nil, tooDeep(n)
	case n.Kind == yaml.SequenceNode:
		v, err = r.list(n, depth)
	default:
		v, err = r.mapping(n, depth)
	}
	if n.Anchor != "" {
		r.anchored[n] = v
	}
	return v, err
}

func tooDeep(n *yaml.Node) *lineError {
	return tooLarge(n.Line, "lists and mappings nest deeper than the limit of %d", MaxDepth)
}

func (r *resolver) alias(n *yaml.Node, depth int) (*value, *lineError) {
	target := r.anchored[n.Alias]
	if target == nil {
		return nil, invalid(n.Line, "the alias %s is inside its own anchor", quote("*"+n.Value))
	}
	r.added += target.size
	if r.added > MaxBytes {
		return nil, tooLarge(n.Line, "aliases add more to the document than the limit of %d MiB", MaxBytes>>20)
	}
	if depth+target.height > MaxDepth {
		return nil, tooDeep(n)
	}
	here := *target
	here.line, here.anchor = n.Line, target
	return &here, nil
}

func scalar(n *yaml.Node) (*value, *lineError) {
	if strings.ContainsRune(n.Value, 0) {
		return nil, invalid(n.Line, "text cannot hold a NUL character")
	}
	v := &value{kind: bare, line: n.Line, text: n.Value, size: valueOverhead + len(n.Value)}
	switch tag := n.ShortTag(); {
	case tag == nullTag:
		v.kind = null
	case tag == textTag && n.Style != 0:
		v.kind = quoted
	}
	return v, nil
}

// child resolves a child of parent, and counts it towards parent's size.
func (r *resolver) child(parent *value, n *yaml.Node, depth int) (*value, *lineError) {
	child, err := r.node(n, depth+1)
	if err == nil {
		parent.size += child.size
		parent.height = max(parent.height, child.height+1)
	}
	return child, err
}

func (r *resolver) list(n *yaml.Node, depth int) (*value, *lineError) {
	v := &value{kind: list, line: n.Line, size: valueOverhead, height: 1}
	for i, node := range n.Content {
		item, err := r.child(v, node, depth)
		if err != nil {
			return nil, err.under(i)
		}
		v.items = append(v.items, item)
	}
	return v, nil
}

func (r *resolver) mapping(n *yaml.Node, depth int) (*value, *lineError) {
	v := &value{kind: mapping, line: n.Line, size: valueOverhead, height: 1}
	lines := map[string]int{}
	var merged *value
	for pair := range slices.Chunk(n.Content, 2) {
		key, err := r.child(v, pair[0], depth)
		if err != nil {
			return nil, err
		}
		if key.kind == list || key.kind == mapping {
			return nil, invalid(key.line, "a key must be text, not %s; put text that starts with { or [ in quotes", key.describe())
		}
		if first, seen := lines[key.text]; seen {
			return nil, invalid(key.line, "duplicate key %s (first on line %d)", quote(key.text), first)
		}
		lines[key.text] = key.line
		item, err := r.child(v, pair[1], depth)
		if err != nil {
			return nil, err.under(key.text)
		}
		if pair[0].ShortTag() == mergeTag {
			merged = item
		} else {
			v.entries = append(v.entries, entry{key, item})
		}
	}
	if merged == nil {
		return v, nil
	}
	return v, v.merge(merged, lines)
}

// merge adds the keys that v lacks from a mapping, or from the first in a list
// of mappings that has them.
func (v *value) merge(from *value, lines map[string]int) *lineError {
	sources := []*value{from}
	if from.kind == list {
		sources = from.items
	}
	for _, source := range sources {
		if source.kind != mapping {
			return invalid(source.line, "<< merges a mapping or a list of mappings, found %s", source.describe())
		}
		for _, e := range source.entries {
			if _, seen := lines[e.key.text]; !seen {
				lines[e.key.text] = e.key.line
				v.entries = append(v.entries, e)
			}
		}
	}
	return nil
}

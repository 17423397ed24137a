package yamldoc

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// FromJSON writes valid JSON as YAML that Parse reads as the same document. Keys keep their order, and numbers their digits.
func FromJSON(text []byte) ([]byte, error) {
	root, err := readJSON(string(text))
	if err != nil {
		return nil, err.problem
	}
	restyle(root)
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := encoder.Encode(root); err != nil {
		return nil, err
	}
	// The library leaves as they are some characters that a terminal would act on. They are all in double quotes.
	var escaped []byte
	for _, r := range out.String() {
		if r == '\n' || strconv.IsPrint(r) {
			escaped = append(escaped, string(r)...)
		} else {
			escaped = append(escaped, strings.Trim(strconv.QuoteRuneToASCII(r), "'")...)
		}
	}
	return escaped, nil
}

// restyle drops the quotes that text does not need, and puts a list of scalars on one line.
func restyle(n *yaml.Node) {
	for _, child := range n.Content {
		restyle(child)
	}
	switch {
	case n.Kind == yaml.SequenceNode && !slices.ContainsFunc(n.Content, func(item *yaml.Node) bool { return item.Kind != yaml.ScalarNode }):
		n.Style = yaml.FlowStyle
	case n.Kind != yaml.ScalarNode:
	case n.Style != yaml.DoubleQuotedStyle:
		n.Tag = ""
	case printable(n.Value) == n.Value && n.Value != "<<" && !isConflictMarker(n.Value):
		n.Style, n.Tag = 0, textTag
	}
}

package yamldoc

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"sort"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

func parse(data []byte) (*value, *lineError) {
	text, bad := toText(data)
	if bad != nil {
		return nil, bad
	}
	// JSON is read separately, because the YAML library refuses some of its escapes and tabs.
	if json.Valid([]byte(text)) {
		root, bad := readJSON(text)
		if bad != nil {
			return nil, bad
		}
		return resolve(root)
	}
	docs, err := readYAML(text)
	switch {
	case err != nil:
		return nil, explainSyntax(text, err)
	case len(docs) == 0:
		return &value{line: 1}, nil
	case len(docs) > 1:
		return nil, invalid(docs[1].Line, "a second document starts here; only one is allowed")
	}
	return resolve(docs[0].Content[0])
}

var newlines = strings.NewReplacer("\r\n", "\n", "\r", "\n")

// toText gives UTF-8 with plain line ends, and refuses what is not a document
// whatever its syntax.
func toText(data []byte) (string, *lineError) {
	if len(data) > MaxBytes {
		return "", tooLarge(1, "the document is larger than the limit of %d MiB", MaxBytes>>20)
	}
	data, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	if err != nil {
		return "", invalid(1, "this is not text: %v", err)
	}
	text := newlines.Replace(string(data))
	number := 0
	for line := range strings.Lines(text) {
		number++
		switch {
		case !utf8.ValidString(line) || strings.ContainsRune(line, 0):
			return "", invalid(number, "this is not UTF-8 text; save the file as UTF-8")
		case isConflictMarker(line):
			return "", invalid(number, "this is a git conflict marker; resolve the conflict first")
		}
	}
	return text, nil
}

func isConflictMarker(line string) bool {
	marker, _, _ := strings.Cut(strings.TrimSuffix(line, "\n"), " ")
	return marker == "<<<<<<<" || marker == "=======" || marker == ">>>>>>>" || marker == "|||||||"
}

// readYAML gives the documents that are not empty, stopping at the second.
func readYAML(text string) ([]*yaml.Node, error) {
	var docs []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for len(docs) < 2 {
		var doc yaml.Node
		if err := decoder.Decode(&doc); errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, err
		}
		if doc.Content[0].ShortTag() != nullTag {
			docs = append(docs, &doc)
		}
	}
	return docs, nil
}

var (
	startsAsJSON = lazyregexp.New(`^\s*(\[\s*)?\{\s*"`)
	// libraryError takes apart the YAML library's errors, which have no fields.
	libraryError = lazyregexp.New(`(?s)^(?:yaml: )?(?:line (\d+): )?(.*)`)
)

// explainSyntax makes the error for text that is neither JSON nor YAML.
func explainSyntax(text string, err error) *lineError {
	if startsAsJSON().MatchString(text) {
		if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal([]byte(text), new(json.RawMessage))); ok {
			return invalid(1+strings.Count(text[:max(syntax.Offset-1, 0)], "\n"), "not valid JSON: %v", syntax)
		}
	}
	parts := libraryError().FindStringSubmatch(err.Error())
	lines := strings.SplitAfter(text, "\n")
	number, _ := strconv.Atoi(parts[1])
	if len(text) <= bisectUpTo {
		number = firstBadLine(lines)
	}
	number = min(max(number, 1), len(lines))

	line := lines[number-1]
	if indent := line[:len(line)-len(strings.TrimLeft(line, " \t"))]; strings.Contains(indent, "\t") {
		return invalid(number, "this line is indented with a tab; YAML needs spaces")
	}
	return invalid(number, "not valid YAML: %s, in %s", shorten(parts[2]), quote(strings.TrimSpace(line)))
}

// bisectUpTo is the largest text that is worth parsing many times over.
const bisectUpTo = 256 << 10

// firstBadLine finds the shortest prefix of a document that fails as the whole
// does. The library's own line is often that of the enclosing block, or none.
func firstBadLine(lines []string) int {
	failure := func(lines []string) string {
		// A blank line goes first. For a block that starts on line one, the library
		// reports the line where the text ends, which differs with each prefix.
		if _, err := readYAML("\n" + strings.Join(lines, "")); err != nil {
			return err.Error()
		}
		return ""
	}
	whole := failure(lines)
	return sort.Search(len(lines), func(n int) bool { return failure(lines[:n]) == whole })
}

// readJSON turns valid JSON into the nodes that the YAML library would give.
func readJSON(text string) (*yaml.Node, *lineError) {
	data := []byte(text)
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	top := &yaml.Node{}
	open := []*yaml.Node{top}
	line, counted := 1, int64(0)
	for len(top.Content) == 0 || len(open) > 1 {
		token, err := decoder.Token()
		if err != nil {
			return nil, invalid(line, "not valid JSON: %v", err)
		}
		line += bytes.Count(data[counted:decoder.InputOffset()], []byte("\n"))
		counted = decoder.InputOffset()
		if token == json.Delim('}') || token == json.Delim(']') {
			open = open[:len(open)-1]
			continue
		}
		node, parent := tokenNode(token), open[len(open)-1]
		node.Line = line
		parent.Content = append(parent.Content, node)
		if node.Kind != yaml.ScalarNode {
			open = append(open, node)
		}
	}
	return top.Content[0], nil
}

func tokenNode(token json.Token) *yaml.Node {
	switch token := token.(type) {
	case json.Delim:
		if token == '{' {
			return &yaml.Node{Kind: yaml.MappingNode}
		}
		return &yaml.Node{Kind: yaml.SequenceNode}
	case string:
		return &yaml.Node{Kind: yaml.ScalarNode, Style: yaml.DoubleQuotedStyle, Value: token}
	case json.Number:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!float", Value: token.String()}
	case bool:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(token)}
	default:
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: nullTag, Value: "null"}
	}
}

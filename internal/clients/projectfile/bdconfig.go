package projectfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// NoGitOps is the key of bd's that tells coding agents to keep beads out of git.
const NoGitOps = "no-git-ops"

// BdConfig is bd's .beads/config.yaml.
type BdConfig struct {
	path string
	text []byte
	doc  yaml.Node // It has no content if the file is absent, or holds only comments.
}

// LoadBdConfig reads the file in a .beads folder, neither of which need exist.
func LoadBdConfig(dir string) (f BdConfig, err error) {
	f.path = filepath.Join(dir, "config.yaml")
	f.text, err = os.ReadFile(f.path)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if err := yaml.Unmarshal(f.text, &f.doc); err != nil {
		return f, fmt.Errorf("%s: %w", Display(f.path), err)
	}
	if len(f.doc.Content) > 0 && f.doc.Content[0].Tag == "!!null" {
		f.doc.Content = nil
	}
	if len(f.doc.Content) > 0 && f.doc.Content[0].Kind != yaml.MappingNode {
		return f, fmt.Errorf("%s must hold keys and values", Display(f.path))
	}
	return f, nil
}

// lookUp finds a key's value. bd takes sync.remote both as one key and as remote under sync.
func lookUp(mapping *yaml.Node, key string) *yaml.Node {
	if mapping.Kind != yaml.MappingNode {
		return nil
	}
	for pair := range slices.Chunk(mapping.Content, 2) {
		if pair[0].Value == key {
			return pair[1]
		}
		if rest, nested := strings.CutPrefix(key, pair[0].Value+"."); nested {
			if value := lookUp(pair[1], rest); value != nil {
				return value
			}
		}
	}
	return nil
}

// Get returns a key's value, with commas between the items of a list, or "".
func (f BdConfig) Get(key string) string {
	if len(f.doc.Content) == 0 {
		return ""
	}
	node := cmp.Or(lookUp(f.doc.Content[0], key), &yaml.Node{})
	if node.Tag == "!!null" {
		return ""
	}
	if node.Kind != yaml.SequenceNode {
		return node.Value
	}
	var items []string
	for _, item := range node.Content {
		items = append(items, item.Value)
	}
	return strings.Join(items, ",")
}

// Set writes the file with one key changed. Its other keys and its comments stay.
func (f BdConfig) Set(key string, value yaml.Node) error {
	var out bytes.Buffer
	if len(f.doc.Content) == 0 { // The parser drops the comments of a file that has nothing else, such as bd's starter file.
		for line := range strings.Lines(strings.TrimRight(string(f.text), "\n")) {
			if text := strings.Trim(line, "\ufeff \t\r\n"); text == "" || text[0] == '#' {
				fmt.Fprintln(&out, strings.TrimSuffix(line, "\n"))
			}
		}
		f.doc = yaml.Node{Kind: yaml.DocumentNode, Content: []*yaml.Node{{Kind: yaml.MappingNode}}}
	}
	root := f.doc.Content[0]
	if old := lookUp(root, key); old != nil {
		value.LineComment = old.LineComment
		*old = value
	} else {
		root.Content = append(root.Content, &yaml.Node{Kind: yaml.ScalarNode, Value: key}, &value)
	}
	encoder := yaml.NewEncoder(&out)
	encoder.SetIndent(2)
	if err := errors.Join(encoder.Encode(&f.doc), encoder.Close()); err != nil {
		return err
	}
	if yaml.Unmarshal(out.Bytes(), &yaml.Node{}) != nil { // An alias may have referred to the old value.
		return fmt.Errorf("%s is not in a form that Heddle can edit: set %s in it yourself", Display(f.path), key)
	}
	return Replace(f.path, &out, nil)
}

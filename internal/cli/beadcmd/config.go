package beadcmd

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle/internal/projectfile"
)

const (
	issuePrefix = "issue_prefix"
	noGitOps    = "no-git-ops"
)

// settableKeys are those that `config set` stores. Heddle reads only the first; other tools look for the rest.
var settableKeys = []string{noGitOps, "sync.remote", "types.custom"}

func isPrefixKey(key string) bool { return strings.ReplaceAll(key, "-", "_") == issuePrefix }

type setting struct {
	Key   string `json:"key"`
	Value string `json:"value"`
}

func (c commands) config() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "config",
		Short: "Read and write the few settings of bd's that tools ask for",
		Long:  "Read and write bd's settings in .beads/config.yaml. Heddle's own settings are in heddle.yaml.",
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "get KEY",
		Short: "Print issue_prefix, or a key of .beads/config.yaml",
		Args:  takes(1, 1),
		RunE: c.reading(func(s *session, args []string) error {
			value, err := s.setting(args[0])
			if err != nil {
				return err
			}
			return s.Result(setting{args[0], value}, func() { s.Printf("%s\n", cmp.Or(value, args[0]+" (not set)")) })
		}),
	}, &cobra.Command{
		Use:       "set KEY VALUE",
		Short:     "Store one of " + strings.Join(settableKeys, ", "),
		Args:      takes(2, 2),
		ValidArgs: settableKeys,
		RunE: c.writing(func(s *session, args []string) error {
			stored, err := storeSetting(args[0], args[1])
			if err != nil {
				return err
			}
			return s.Result(stored, func() {
				var note string
				if stored.Key != noGitOps {
					note = ", for other tools: Heddle does not need it"
				}
				s.Confirmf("Set %s = %s in .beads/config.yaml%s", stored.Key, stored.Value, note)
			})
		}),
	})
	return cmd
}

func (s *session) setting(key string) (string, error) {
	if isPrefixKey(key) {
		return s.prefix()
	}
	config, err := loadConfig()
	if errors.Is(err, errNoFolder) {
		return "", nil
	}
	return config.get(key), err
}

func storeSetting(key, value string) (setting, error) {
	switch {
	case isPrefixKey(key):
		return setting{}, errors.New("a project's prefix is chosen when it is made, with `init --prefix`")
	case !slices.Contains(settableKeys, key):
		return setting{}, fmt.Errorf("%q has no meaning to Heddle, whose settings are in heddle.yaml; config sets only %s", key, strings.Join(settableKeys, ", "))
	}
	node := yaml.Node{Kind: yaml.ScalarNode, Tag: "!!str", Value: value, Style: yaml.DoubleQuotedStyle}
	if key == noGitOps {
		on, err := strconv.ParseBool(value)
		if err != nil {
			return setting{}, fmt.Errorf("%s is true or false, not %q", key, value)
		}
		node = yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(on)}
	} else if _, err := verbatim(value); err != nil {
		return setting{}, err
	}
	config, err := loadConfig()
	if err != nil {
		return setting{}, err
	}
	return setting{key, node.Value}, config.set(key, node)
}

// configFile is bd's .beads/config.yaml.
type configFile struct {
	path string
	text []byte
	doc  yaml.Node // It has no content if the file is absent, or holds only comments.
}

func loadConfig() (f configFile, err error) {
	dir, err := beadsDir()
	if err != nil {
		return f, err
	}
	f.path = filepath.Join(dir, "config.yaml")
	if f.text, err = os.ReadFile(f.path); err != nil && !errors.Is(err, fs.ErrNotExist) {
		return f, err
	}
	if err := yaml.Unmarshal(f.text, &f.doc); err != nil {
		return f, fmt.Errorf("%s: %w", projectfile.Display(f.path), err)
	}
	if len(f.doc.Content) > 0 && f.doc.Content[0].Tag == "!!null" {
		f.doc.Content = nil
	}
	if len(f.doc.Content) > 0 && f.doc.Content[0].Kind != yaml.MappingNode {
		return f, fmt.Errorf("%s must hold keys and values", projectfile.Display(f.path))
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

// get returns a key's value, with commas between the items of a list, or "".
func (f configFile) get(key string) string {
	if len(f.doc.Content) == 0 {
		return ""
	}
	node := orZero(lookUp(f.doc.Content[0], key))
	if node.Kind != yaml.SequenceNode {
		return node.Value
	}
	var items []string
	for _, item := range node.Content {
		items = append(items, item.Value)
	}
	return strings.Join(items, ",")
}

// set writes the file with one key changed. Its other keys and its comments stay.
func (f configFile) set(key string, value yaml.Node) error {
	var out bytes.Buffer
	if len(f.doc.Content) == 0 { // The parser keeps no comment of a file that has nothing else, as bd's starter has.
		if comments := bytes.TrimRight(f.text, "\n"); len(comments) > 0 {
			fmt.Fprintf(&out, "%s\n", comments)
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
	return projectfile.Replace(f.path, &out, nil)
}

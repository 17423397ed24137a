package beadcmd

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
)

const (
	issuePrefix = "issue_prefix"
	noGitOps    = projectfile.NoGitOps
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
		Short: "Read and write the settings of bd's that other tools ask for",
		Long: `Read and write bd's settings in .beads/config.yaml. Heddle's own settings are in
heddle.yaml.`,
	}
	cmd.AddCommand(&cobra.Command{
		Use:   "get KEY",
		Short: "Print issue_prefix, or a key of .beads/config.yaml",
		Args:  console.Args(1, 1),
		RunE: c.reading(func(s *session, args []string) error {
			value, err := s.setting(args[0])
			if err != nil {
				return err
			}
			if value == "" && projectfile.IsSetting(args[0]) {
				return fmt.Errorf("%s is a setting of %s, and config reads only bd's; `heddle projects --json` shows it as it was applied", args[0], projectfile.Name)
			}
			return s.Result(setting{args[0], value}, func() { s.Printf("%s\n", cmp.Or(value, args[0]+" (not set)")) })
		}),
	}, &cobra.Command{
		Use:       "set KEY VALUE",
		Short:     "Store one of " + strings.Join(settableKeys, ", "),
		Args:      console.Args(2, 2),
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
		return s.tracker().Prefix(s.ctx)
	}
	config, err := loadConfig()
	if errors.Is(err, errNoFolder) {
		return "", nil
	}
	return config.Get(key), err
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
	} else if _, err := parseUTF8(value); err != nil {
		return setting{}, err
	}
	config, err := loadConfig()
	if err != nil {
		return setting{}, err
	}
	return setting{key, node.Value}, config.Set(key, node)
}

func loadConfig() (projectfile.BdConfig, error) {
	dir, err := beadsDir()
	if err != nil {
		return projectfile.BdConfig{}, err
	}
	return projectfile.LoadBdConfig(dir)
}

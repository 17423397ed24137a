package filecmd

import (
	"bytes"
	_ "embed"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle/internal/clients/projectfile"
)

//go:embed starter.yaml.tmpl
var starterText string

// writeStarter writes a new heddle.yaml. All but its name and prefix is in comments, so applying it changes no setting.
// The proposal may be nil.
func writeStarter(dir, name, prefix string, proposal *projectfile.Proposal) error {
	head, err := yaml.Marshal(struct {
		Name   string `yaml:"name"`
		Prefix string `yaml:"prefix,omitempty"`
	}{name, prefix})
	if err != nil {
		return err
	}
	// Go's quoting is valid in YAML, and keeps a value on its line, which a comment's end would otherwise cut.
	starter := template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote, "list": quoteList}).Parse(starterText))
	text := bytes.NewBuffer(head)
	if err := starter.Execute(text, proposal); err != nil {
		return err
	}
	return projectfile.Replace(filepath.Join(dir, projectfile.Name), text, nil)
}

func quoteList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

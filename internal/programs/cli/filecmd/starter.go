package filecmd

import (
	_ "embed"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"text/template"

	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle/internal/clients/projectfile"
)

var (
	//go:embed starter.yaml.tmpl
	starterText string
	//go:embed coder.yaml.tmpl
	coderText string
)

// editorHint takes the place of a line that names a schema. A path would need another file beside heddle.yaml, and a
// URL a controller that is always up.
const editorHint = "# To have your editor complete and check this file, see `heddle schema --help`.\n"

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
	body, err := render(starterText, proposal)
	if err != nil {
		return err
	}
	return projectfile.Replace(filepath.Join(dir, projectfile.Name), strings.NewReader(editorHint+string(head)+body), nil)
}

// addCoder adds a repository and workers to a heddle.yaml that has neither. They take the place of the starter's comments,
// if those are still as they were written for the guess. All else in the file stays.
func addCoder(dir string, setup *coderSetup, guess, proposal *projectfile.Proposal) error {
	path := filepath.Join(dir, projectfile.Name)
	before, readErr := os.ReadFile(path)
	starter, starterErr := render(starterText, guess)
	section, err := render(coderText, struct {
		*coderSetup
		*projectfile.Proposal
	}{setup, proposal})
	if err := errors.Join(readErr, starterErr, err); err != nil {
		return err
	}
	text := string(before)
	if strings.Contains(text, "\r\n") {
		starter, section = strings.ReplaceAll(starter, "\n", "\r\n"), strings.ReplaceAll(section, "\n", "\r\n")
	}
	if err := projectfile.Replace(path, strings.NewReader(strings.Replace(text, starter, "", 1)+section), nil); err != nil {
		return err
	}
	if file, err := projectfile.Load(dir); err != nil || len(file.Settings.Workers) == 0 {
		return errors.Join(fmt.Errorf("%s is written in a way that cannot be added to, and is left as it was; give it these:\n%s", projectfile.Display(path), section),
			projectfile.Replace(path, strings.NewReader(text), nil))
	}
	return nil
}

func render(source string, data any) (string, error) {
	// Go's quoting is valid in YAML, and keeps a value on its line, which a comment's end would otherwise cut.
	parsed := template.Must(template.New("").Funcs(template.FuncMap{"quote": strconv.Quote, "list": quoteList}).Parse(source))
	var text strings.Builder
	err := parsed.Execute(&text, data)
	return text.String(), err
}

func quoteList(items []string) string {
	quoted := make([]string, len(items))
	for i, item := range items {
		quoted[i] = strconv.Quote(item)
	}
	return "[" + strings.Join(quoted, ", ") + "]"
}

package main

import (
	"bytes"
	"cmp"
	_ "embed"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"text/template"

	"github.com/heddle-run/heddle/agentd"
	"github.com/heddle-run/heddle/internal/clients/fileschema"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/support/envvars"
)

//go:embed settings.md.tmpl
var pageTemplate string

func renderPage() ([]byte, error) {
	page, err := template.New("settings.md").Funcs(template.FuncMap{
		"sections": sections, "keys": keyTable, "variants": variantTable, "variables": variableTable,
	}).Parse(pageTemplate)
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	err = page.Execute(&text, map[string]any{
		"Project": fileschema.Project(), "Scenario": fileschema.Scenario(),
		"Controller": controller.Variables(), "Agentd": agentd.Variables(), "DefaultListen": controller.DefaultListen,
	})
	return text.Bytes(), err
}

// objectIn returns the object that a key holds, directly or as the item of a list or a map, or else nil. path is how
// the manual writes the way to that object.
func objectIn(k *fileschema.Key) (object *fileschema.Key, path string) {
	object, path = k, k.Name
	switch k.Type {
	case fileschema.List:
		object, path = k.Item, k.Name+"[]"
	case fileschema.Map:
		object, path = k.Item, k.Name+".NAME"
	default:
	}
	if object == nil || object.Type != fileschema.Object {
		return nil, ""
	}
	return object, path
}

// sections describes a file: a table of its plain keys, and a section for each of the others.
func sections(root *fileschema.Key) string {
	plain := &fileschema.Key{}
	var rest []string
	for _, k := range root.Keys {
		if object, path := objectIn(k); object != nil {
			rest = append(rest, "### "+code(path), k.Description, keyTable(object))
		} else {
			plain.Keys = append(plain.Keys, k)
		}
	}
	return keyTable(plain) + "\n\n" + strings.Join(rest, "\n\n")
}

func keyTable(object *fileschema.Key) string {
	return table([]string{"Key", "Type", "Default", "Meaning"}, keyRows("", object))
}

// keyRows lists an object's keys, each followed by those within it.
func keyRows(prefix string, object *fileschema.Key) (rows [][]string) {
	for _, k := range object.Keys {
		row := []string{code(prefix + k.Name), typeName(k), k.Default, k.Description}
		if k.Required {
			row[2] = "required"
		}
		rows = append(rows, row)
		switch inner, path := objectIn(k); {
		case k.Name == "peer": // A worker's keys are listed once, under heddle.yaml.
			row[1] = "[worker](#workersname)"
		case inner != nil:
			rows = append(rows, keyRows(prefix+path+".", inner)...)
		}
	}
	return rows
}

func typeName(k *fileschema.Key) string {
	switch {
	case k.Choices != nil:
		return codeList(k.Choices)
	case k.Type == fileschema.Span:
		return "[span](#spans)"
	case k.Type == fileschema.Object:
		return "mapping"
	case k.Type == fileschema.Priority:
		return "integer"
	default:
		return string(k.Type)
	}
}

// variantTable says which keys go with each value of an object's first key.
func variantTable(object *fileschema.Key) string {
	var rows [][]string
	for _, v := range object.Variants {
		rows = append(rows, []string{code(v.Name), codeList(v.Required), codeList(v.Optional)})
	}
	return table([]string{code(object.Keys[0].Name), "Needs", "May have"}, rows)
}

var (
	// A struct's tag can hold no backtick, so it has code in single quotes. Variables' names need none.
	quotedCode   = regexp.MustCompile(`(^| )'([^']+)'`)
	variableName = regexp.MustCompile(`\b([A-Z][A-Z0-9]*(_[A-Z0-9]+)+|PORT)\b`)
)

func variableTable(variables []envvars.Variable) string {
	var rows [][]string
	for _, v := range variables {
		name := code(v.Name)
		if v.Flag != "" {
			name += "<br>" + code("--"+v.Flag)
		}
		meaning := variableName.ReplaceAllString(quotedCode.ReplaceAllString(v.Description, "$1`$2`"), "`$0`")
		rows = append(rows, []string{name, v.Type, cmp.Or(v.Unset, code(v.Default)), meaning})
	}
	return table([]string{"Variable", "Type", "Default", "Meaning"}, rows)
}

func table(head []string, rows [][]string) string {
	line := func(cells []string) string { return fmt.Sprintf("| %s |", strings.Join(cells, " | ")) }
	lines := []string{line(head), "|" + strings.Repeat("---|", len(head))}
	for _, row := range rows {
		lines = append(lines, line(row))
	}
	return strings.Join(lines, "\n")
}

func code(text string) string {
	if text == "" {
		return ""
	}
	return "`" + text + "`"
}

func codeList(words []string) string {
	quoted := slices.Clone(words)
	for i, word := range words {
		quoted[i] = code(word)
	}
	return strings.Join(quoted, ", ")
}

package task

import (
	"embed"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"text/template"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// MaxBytes bounds a task. Heddle's own wording stays below it, whatever the bead.
const MaxBytes = 1 << 20

//go:embed wording/*.tmpl
var wordingFiles embed.FS

// wording is Heddle's own. Each kind has the templates KIND.context and KIND.instructions.
var wording = sync.OnceValue(func() *template.Template {
	return template.Must(template.New("").Funcs(template.FuncMap{
		"fenced":   fenced,
		"join":     strings.Join,
		"json":     bead.EncodeJSON,
		"noChange": func() string { return NoChange },
	}).ParseFS(wordingFiles, "wording/*.tmpl"))
})

// fenced sets a program's output apart, in a fence that nothing in it can close.
func fenced(text string) string {
	longest, run := 2, 0
	for _, r := range text {
		run++
		if r != '`' {
			run = 0
		}
		longest = max(longest, run)
	}
	fence := strings.Repeat("`", longest+1)
	if longest > maxLineBytes { // Such a fence would triple the text, and an indent does as well.
		return "    " + cut(strings.ReplaceAll(text, "\n", "\n    "), len(text))
	}
	return fence + "\n" + text + "\n" + fence
}

// Check refuses a kind of attempt that no coder makes.
func (k Kind) Check() error {
	if !slices.Contains(Kinds, k) {
		return problem.Invalidf("%.100q has no task: use %s, %s, %s or %s", k, Work, Review, Validate, Plan)
	}
	return nil
}

// Write gives the task for a kind of attempt. The data's texts are only ever copied, and never read as a template.
func (t Templates) Write(kind Kind, data Data) (text string, err error) {
	if err := kind.Check(); err != nil {
		return "", err
	}
	d := data.bounded()
	d.Context, err = execute(wording().Lookup(string(kind)+".context"), d)
	if err != nil {
		return "", err
	}
	d.Instructions, err = execute(wording().Lookup(string(kind)+".instructions"), d)
	if err != nil {
		return "", err
	}
	d.Default = d.Context + "\n" + d.Instructions
	if t.of(kind) == "" {
		return d.Default, nil
	}
	parsed, err := parseTemplate(t.of(kind))
	if err == nil {
		text, err = execute(parsed, d)
	}
	if err == nil {
		err = checkWritten(text)
	}
	if err != nil {
		return "", problem.New(problem.Conflict, "bad_template", "templates.%s: %s", kind, explain(err))
	}
	return text, nil
}

func checkWritten(text string) error {
	if strings.TrimSpace(text) == "" {
		return errors.New("it gives an empty task")
	}
	return nil
}

func execute(t *template.Template, d *Data) (string, error) {
	var out boundedText
	err := t.Execute(&out, d)
	return out.text.String(), err
}

// boundedText stops a template that writes more than a task may have.
type boundedText struct{ text strings.Builder }

func (b *boundedText) Write(p []byte) (int, error) {
	if b.text.Len()+len(p) > MaxBytes {
		return 0, fmt.Errorf("it gives a task that is over the limit of %d MiB", MaxBytes>>20)
	}
	return b.text.Write(p)
}

// Package task owns what a coder is told, and what its answer means as a result file.
// Values go in and text comes out; it knows no tool, SQL, HTTP or clock.
package task

import (
	"cmp"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// MaxTemplateBytes bounds each of a project's templates.
const MaxTemplateBytes = 64 << 10

// Templates replace the wording of tasks, for each kind of attempt. They are stored in this form.
type Templates struct {
	Work     string `json:"work,omitempty"`
	Review   string `json:"review,omitempty"`
	Validate string `json:"validate,omitempty"`
	Plan     string `json:"plan,omitempty"`
}

func (t Templates) of(kind Kind) string {
	return map[Kind]string{Work: t.Work, Review: t.Review, Validate: t.Validate, Plan: t.Plan}[kind]
}

// Check refuses a template that cannot be read, that could run for long, or that fails on a bead with everything or with nothing.
func (t Templates) Check() error {
	for _, kind := range Kinds {
		if t.of(kind) == "" {
			continue
		}
		parsed, err := parseTemplate(t.of(kind))
		if err == nil {
			empty, emptyErr := execute(parsed, &Data{})
			text, fullErr := execute(parsed, sample())
			err = cmp.Or(emptyErr, fullErr, checkWritten(text))
			if err == nil && text == empty {
				err = errors.New("it gives every bead the same task. A template is the wording itself, not a file's name: put {{.Default}}, or fields such as {{.Title}}, in it")
			}
		}
		if err != nil {
			return problem.Invalidf("%s", explain(err)).At(string(kind))
		}
	}
	return nil
}

// sample has a value in every field, so that a template takes the branches that an empty bead does not.
func sample() *Data {
	var fill func(v reflect.Value)
	fill = func(v reflect.Value) {
		switch v.Kind() {
		case reflect.Struct:
			for _, field := range v.Fields() {
				fill(field)
			}
		case reflect.Slice:
			v.Set(reflect.MakeSlice(v.Type(), 1, 1))
			fill(v.Index(0))
		case reflect.String:
			v.SetString("x")
		case reflect.Bool:
			v.SetBool(true)
		default:
			v.SetInt(2)
		}
	}
	var d Data
	fill(reflect.ValueOf(&d).Elem())
	return &d
}

const templateName = "task"

// errorPlace matches how text/template begins an error.
var errorPlace = lazyregexp.New(`^template: ` + templateName + `:(\d+)(:\d+)?: (executing "` + templateName + `" )?`)

func explain(err error) string {
	return problem.Clean(errorPlace().ReplaceAllString(err.Error(), "line $1: "), 500)
}

func parseTemplate(text string) (*template.Template, error) {
	if len(text) > MaxTemplateBytes {
		return nil, fmt.Errorf("it is over the limit of %d KiB", MaxTemplateBytes>>10)
	}
	parsed, err := template.New(templateName).Parse(normalise(text))
	switch {
	case err != nil:
		return nil, err
	case len(parsed.Templates()) > 1:
		return nil, errors.New("define and block are not allowed")
	}
	return parsed, checker{tree: parsed.Tree}.check(parsed.Root)
}

// functions are those that a template may call. None makes a value that is larger than its arguments.
var functions = []string{"and", "or", "not", "eq", "ne", "lt", "le", "gt", "ge", "len"}

// fields has the name of every field in Data, at any depth, and says which are lists.
var fields = listFields(reflect.TypeFor[Data](), map[string]bool{})

func listFields(t reflect.Type, isList map[string]bool) map[string]bool {
	if t.Kind() == reflect.Slice {
		t = t.Elem()
	}
	if t.Kind() == reflect.Struct {
		for _, f := range reflect.VisibleFields(t) {
			isList[f.Name] = f.Type.Kind() == reflect.Slice
			listFields(f.Type, isList)
		}
	}
	return isList
}

// checker allows no calls of templates, and only loops over one list at a time. So a template's steps are at most its length times the longest list's.
type checker struct {
	tree   *parse.Tree
	inLoop bool
}

func (c checker) check(node parse.Node) error {
	switch n := node.(type) {
	case *parse.ListNode:
		if n != nil {
			return checkEach(c, n.Nodes)
		}
	case *parse.ActionNode:
		return c.check(n.Pipe)
	case *parse.PipeNode:
		return checkEach(c, n.Cmds)
	case *parse.CommandNode:
		return checkEach(c, n.Args)
	case *parse.IfNode:
		return checkEach(c, []parse.Node{n.Pipe, n.List, n.ElseList})
	case *parse.WithNode:
		return checkEach(c, []parse.Node{n.Pipe, n.List, n.ElseList})
	case *parse.RangeNode:
		return c.checkLoop(n)
	case *parse.TemplateNode:
		return c.refuse(n, "template and block are not allowed: {{.Default}} gives Heddle's own wording")
	case *parse.IdentifierNode:
		if !slices.Contains(functions, n.Ident) {
			return c.refuse(n, "the function %s is not allowed: use %s", n.Ident, strings.Join(functions, ", "))
		}
	case *parse.ChainNode:
		return cmp.Or(c.check(n.Node), c.checkFields(n, n.Field))
	default:
		return c.checkFields(n, fieldPath(n))
	}
	return nil
}

func checkEach[N parse.Node](c checker, nodes []N) error {
	for _, n := range nodes {
		if err := c.check(n); err != nil {
			return err
		}
	}
	return nil
}

// fieldPath gives the names in .A.B or $x.A.B, and none for any other node.
func fieldPath(node parse.Node) []string {
	switch n := node.(type) {
	case *parse.FieldNode:
		return n.Ident
	case *parse.VariableNode:
		return n.Ident[1:]
	}
	return nil
}

func (c checker) checkFields(node parse.Node, path []string) error {
	for _, name := range path {
		if _, known := fields[name]; !known {
			return c.refuse(node, "there is no field .%s: docs/coders.md lists them, such as .ID, .Title, .Description and .Default", name)
		}
	}
	return nil
}

func (c checker) checkLoop(n *parse.RangeNode) error {
	if err := c.check(n.Pipe); err != nil {
		return err
	}
	path := fieldPath(n.Pipe.Cmds[0].Args[0])
	switch {
	case c.inLoop:
		return c.refuse(n, "a range cannot be inside another")
	case len(n.Pipe.Cmds) > 1 || len(path) == 0 || !fields[path[len(path)-1]]:
		return c.refuse(n, "range takes the name of a list, such as .Comments")
	}
	return cmp.Or(checker{c.tree, true}.check(n.List), c.check(n.ElseList))
}

func (c checker) refuse(node parse.Node, format string, args ...any) error {
	place, _ := c.tree.ErrorContext(node)
	return fmt.Errorf("template: %s: %s", place, fmt.Sprintf(format, args...))
}

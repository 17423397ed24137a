// Package reference owns what the API's reference says: it turns the loaded openapi.yaml
// into operations, each with a curl line, error codes and schemas. It knows nothing of HTML.
package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/support/openapi"
)

// API is the whole reference.
type API struct {
	Description string
	Topics      []Topic
	Codes       []Code
	Schemas     []Schema
}

// Topic is the operations that share a tag.
type Topic struct {
	Name, Description string
	Operations        []Operation
}

// Operation is one method on one path.
type Operation struct {
	ID, Method, Path     string
	Summary, Description string
	Roles                []string // every role that may call it
	Parameters           []Field
	Body                 []Field // named by media type
	Replies              []Field // named by status
	Errors               []Refusal
	Curl                 string
}

// Refusal is the codes that an operation may give with one status.
type Refusal struct {
	Status string
	Codes  []string
}

// Code is a kind of error.
type Code struct {
	Name, Meaning string
	Status        int
	Detail        string // an example
}

// Schema is a named type.
type Schema struct {
	Field
	Fields []Field
}

// Field is a named value: a parameter, a property, a body or a reply.
type Field struct {
	Name, Description string
	Type              Type
	Required          bool
	Example           string
}

// Type is a type in words, such as "list of Bead".
type Type []Word

// Word is part of a Type.
type Word struct {
	Text   string
	Schema bool // it names one
}

// New makes the reference from an OpenAPI document, which it does not change.
func New(spec *openapi.Document) *API {
	byTag := map[string][]Operation{}
	for route, item := range spec.Paths.All() {
		for method, op := range item.Operations.All() {
			o := describe(op)
			o.Method, o.Path = method, route
			o.Curl = curl(method, spec.Servers[0].URL+route, op.RequestBody)
			byTag[op.Tags[0]] = append(byTag[op.Tags[0]], o)
		}
	}
	api := &API{Description: spec.Info.Description}
	for _, tag := range spec.Tags {
		api.Topics = append(api.Topics, Topic{tag.Name, tag.Description, byTag[tag.Name]})
	}
	for name, e := range spec.Components.Examples.All() {
		problem, _ := e.Value.(map[string]any)
		status, _ := problem["status"].(int)
		detail, _ := problem["detail"].(string)
		api.Codes = append(api.Codes, Code{name, e.Summary, status, detail})
	}
	for name, s := range spec.Components.Schemas.All() {
		named := Field{Name: name, Description: s.Description, Type: words(s)}
		if s.Example != nil {
			text, _ := json.MarshalIndent(s.Example, "", "  ") // A decoded value always encodes.
			named.Example = string(text)
		}
		api.Schemas = append(api.Schemas, Schema{named, fields(s)})
	}
	return api
}

func describe(op *openapi.Operation) Operation {
	o := Operation{ID: op.ID, Summary: op.Summary, Description: op.Description, Roles: append([]string{"admin"}, op.Roles...)}
	for _, p := range op.Parameters {
		o.Parameters = append(o.Parameters, Field{Name: p.Name, Description: p.Description, Type: append(words(p.Schema), Word{Text: "(" + p.In + ")"}), Required: p.Required})
	}
	if op.RequestBody != nil {
		description := op.RequestBody.Description
		if op.MaxBodyMiB > 0 {
			description = fmt.Sprintf("Up to %d MiB.", op.MaxBodyMiB)
		}
		for mediaType, media := range op.RequestBody.Content.All() {
			o.Body = append(o.Body, Field{Name: mediaType, Description: description, Type: words(media.Schema), Example: textExample(media)})
		}
	}
	for status, reply := range op.Responses.All() {
		o.addReply(status, reply)
	}
	return o
}

func (o *Operation) addReply(status string, reply *openapi.Body) {
	if problem := reply.Content.Get("application/problem+json"); problem != nil {
		refusal := Refusal{Status: strings.Replace(status, "default", "other", 1)}
		// An error's examples are named for its codes.
		for code := range problem.Examples.All() {
			refusal.Codes = append(refusal.Codes, code)
		}
		o.Errors = append(o.Errors, refusal)
		return
	}
	f := Field{Name: status, Description: reply.Description}
	for mediaType, media := range reply.Content.All() {
		if len(f.Type) > 0 {
			f.Type = append(f.Type, Word{Text: "or"})
		}
		if mediaType == "application/json" {
			f.Type = append(f.Type, words(media.Schema)...)
		} else {
			f.Type = append(f.Type, Word{Text: mediaType})
			f.Example = textExample(media)
		}
	}
	o.Replies = append(o.Replies, f)
}

// textExample returns the example of a body that is not JSON, or "".
func textExample(media *openapi.Media) string {
	text, _ := media.Example.(string)
	return text
}

// inline returns a schema that is written in place. For a reference it returns an
// empty one, because the page links to a named schema and does not repeat it.
func inline(s *openapi.Schema) *openapi.Schema {
	if s.Name != "" {
		return &openapi.Schema{}
	}
	return s
}

func fields(s *openapi.Schema) []Field {
	var all []Field
	for _, part := range s.AllOf {
		all = append(all, fields(inline(part))...)
	}
	for name, p := range s.Properties.All() {
		all = append(all, Field{Name: name, Description: inline(p).Description, Type: words(p), Required: slices.Contains(s.Required, name)})
	}
	return all
}

func words(s *openapi.Schema) Type {
	var t Type
	switch {
	case s.Name != "":
		return Type{{s.Name, true}}
	case s.Items != nil:
		t = append(Type{{Text: "list of"}}, words(s.Items)...)
	case s.Additional.Schema != nil:
		t = append(Type{{Text: "map of"}}, words(s.Additional.Schema)...)
	case s.AllOf != nil:
		t = join(s.AllOf, "and")
	case s.OneOf != nil:
		t = join(s.OneOf, "or")
	case s.Enum != nil:
		t = Type{{Text: strings.Join(s.Enum, " | ")}}
	case s.Format == "date-time":
		t = Type{{Text: "time"}}
	case s.Format == "binary":
		t = Type{{Text: "text"}}
	case s.Format == "byte":
		t = Type{{Text: "base64"}}
	default:
		t = Type{{Text: cmp.Or(s.Type, "any")}}
	}
	if s.Nullable {
		t = append(t, Word{Text: "or null"})
	}
	return t
}

func join(parts []*openapi.Schema, conjunction string) Type {
	t := words(parts[0])
	for _, part := range parts[1:] {
		t = slices.Concat(t, Type{{Text: conjunction}}, words(part))
	}
	return t
}

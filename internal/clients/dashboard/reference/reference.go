// Package reference owns what the API's reference says: it turns the loaded openapi.yaml
// into operations, each with a curl line, error codes and schemas. It knows nothing of HTML.
package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/getkin/kin-openapi/openapi3"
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

// New makes the reference from an OpenAPI document, which it does not change. The
// document must have been loaded with IncludeOrigin, which keeps its order.
func New(spec *openapi3.T) *API {
	byTag := map[string][]Operation{}
	for route, item := range inOrder(spec.Paths.Map(), func(p *openapi3.PathItem) *openapi3.Origin { return p.Origin }) {
		for method, op := range inOrder(item.Operations(), func(o *openapi3.Operation) *openapi3.Origin { return o.Origin }) {
			o := describe(op, item.Parameters)
			o.Method, o.Path = method, route
			o.Curl = curl(method, spec.Servers[0].URL+route, op.RequestBody)
			byTag[op.Tags[0]] = append(byTag[op.Tags[0]], o)
		}
	}
	api := &API{Description: spec.Info.Description}
	for _, tag := range spec.Tags {
		api.Topics = append(api.Topics, Topic{tag.Name, tag.Description, byTag[tag.Name]})
	}
	for name, e := range examplesInOrder(spec.Components.Examples) {
		problem, _ := e.Value.Value.(map[string]any)
		status, _ := problem["status"].(float64)
		detail, _ := problem["detail"].(string)
		api.Codes = append(api.Codes, Code{name, e.Value.Summary, int(status), detail})
	}
	for name, s := range schemasInOrder(spec.Components.Schemas) {
		named := Field{Name: name, Description: inline(s).Description, Type: words(s)}
		if example := inline(s).Example; example != nil {
			text, _ := json.MarshalIndent(example, "", "  ") // A decoded value always encodes.
			named.Example = string(text)
		}
		api.Schemas = append(api.Schemas, Schema{named, fields(s)})
	}
	return api
}

// describe takes an operation and the parameters that it shares with the others on its path.
func describe(op *openapi3.Operation, shared openapi3.Parameters) Operation {
	o := Operation{ID: op.OperationID, Summary: op.Summary, Description: op.Description, Roles: []string{"admin"}}
	roles, _ := op.Extensions["x-roles"].([]any)
	for _, role := range roles {
		o.Roles = append(o.Roles, fmt.Sprint(role))
	}
	for _, ref := range slices.Concat(shared, op.Parameters) {
		p := ref.Value
		o.Parameters = append(o.Parameters, Field{Name: p.Name, Description: p.Description, Type: append(words(p.Schema), Word{Text: "(" + p.In + ")"}), Required: p.Required})
	}
	if op.RequestBody != nil {
		description := op.RequestBody.Value.Description
		if mib, ok := op.Extensions["x-max-body-mib"].(float64); ok {
			description = fmt.Sprintf("Up to %d MiB.", int(mib))
		}
		for mediaType, media := range contentInOrder(op.RequestBody.Value.Content) {
			o.Body = append(o.Body, Field{Name: mediaType, Description: description, Type: words(media.Schema), Example: textExample(media)})
		}
	}
	for status, reply := range inOrder(op.Responses.Map(), func(r *openapi3.ResponseRef) *openapi3.Origin { return r.Origin }) {
		o.addReply(status, reply.Value)
	}
	return o
}

func (o *Operation) addReply(status string, reply *openapi3.Response) {
	if problem, ok := reply.Content["application/problem+json"]; ok {
		refusal := Refusal{Status: strings.Replace(status, "default", "other", 1)}
		// An error's examples are named for its codes.
		for code := range examplesInOrder(problem.Examples) {
			refusal.Codes = append(refusal.Codes, code)
		}
		o.Errors = append(o.Errors, refusal)
		return
	}
	f := Field{Name: status}
	if reply.Description != nil {
		f.Description = *reply.Description
	}
	for mediaType, media := range contentInOrder(reply.Content) {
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
func textExample(media *openapi3.MediaType) string {
	text, _ := media.Example.(string)
	return text
}

// inline returns a schema that is written in place. For a reference it returns an
// empty one, because the page links to a named schema and does not repeat it.
func inline(ref *openapi3.SchemaRef) *openapi3.Schema {
	if ref.Ref != "" {
		return &openapi3.Schema{}
	}
	return ref.Value
}

func fields(ref *openapi3.SchemaRef) []Field {
	s := inline(ref)
	var all []Field
	for _, part := range s.AllOf {
		all = append(all, fields(part)...)
	}
	for name, p := range schemasInOrder(s.Properties) {
		all = append(all, Field{Name: name, Description: inline(p).Description, Type: words(p), Required: slices.Contains(s.Required, name)})
	}
	return all
}

func words(ref *openapi3.SchemaRef) Type {
	if ref.Ref != "" {
		return Type{{path.Base(ref.Ref), true}}
	}
	var t Type
	s := ref.Value
	switch {
	case s.Items != nil:
		t = append(Type{{Text: "list of"}}, words(s.Items)...)
	case s.AdditionalProperties.Schema != nil:
		t = append(Type{{Text: "map of"}}, words(s.AdditionalProperties.Schema)...)
	case s.AllOf != nil:
		t = join(s.AllOf, "and")
	case s.OneOf != nil:
		t = join(s.OneOf, "or")
	case s.Enum != nil:
		values := make([]string, len(s.Enum))
		for i, value := range s.Enum {
			values[i] = fmt.Sprint(value)
		}
		t = Type{{Text: strings.Join(values, " | ")}}
	case s.Format == "date-time":
		t = Type{{Text: "time"}}
	case s.Format == "binary":
		t = Type{{Text: "text"}}
	case s.Format == "byte":
		t = Type{{Text: "base64"}}
	default:
		t = Type{{Text: cmp.Or(strings.Join(s.Type.Slice(), " or "), "any")}}
	}
	if s.Nullable {
		t = append(t, Word{Text: "or null"})
	}
	return t
}

func join(parts openapi3.SchemaRefs, conjunction string) Type {
	t := words(parts[0])
	for _, part := range parts[1:] {
		t = slices.Concat(t, Type{{Text: conjunction}}, words(part))
	}
	return t
}

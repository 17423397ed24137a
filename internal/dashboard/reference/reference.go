// Package reference owns what the API's reference says: it turns openapi.yaml
// into operations, each with a curl line, error codes and schemas. It knows nothing of HTML.
package reference

import (
	"cmp"
	"encoding/json"
	"fmt"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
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

// Read makes the reference from the text of an OpenAPI document.
func Read(text []byte) (*API, error) {
	var doc document
	if err := yaml.Unmarshal(text, &doc); err != nil {
		return nil, err
	}
	byTag := map[string][]Operation{}
	for _, item := range doc.Paths {
		var shared []parameter
		for _, part := range item.Value {
			var op operation
			var err error
			if part.Key == "parameters" {
				err = part.Value.Decode(&shared)
			} else if err = part.Value.Decode(&op); err == nil {
				op.Parameters = slices.Concat(shared, op.Parameters)
				byTag[op.Tags[0]] = append(byTag[op.Tags[0]], doc.describe(strings.ToUpper(part.Key), item.Key, &op))
			}
			if err != nil {
				return nil, fmt.Errorf("%s: %w", item.Key, err)
			}
		}
	}
	api := &API{Description: doc.Info.Description}
	for _, tag := range doc.Tags {
		api.Topics = append(api.Topics, Topic{tag.Name, tag.Description, byTag[tag.Name]})
	}
	for _, e := range doc.Components.Examples {
		api.Codes = append(api.Codes, Code{e.Key, e.Value.Summary, e.Value.Value.Status, e.Value.Value.Detail})
	}
	for _, s := range doc.Components.Schemas {
		named := Field{Name: s.Key, Description: s.Value.Description, Type: s.Value.words()}
		if s.Value.Example != nil {
			text, _ := json.MarshalIndent(s.Value.Example, "", "  ") // it was read from YAML
			named.Example = string(text)
		}
		api.Schemas = append(api.Schemas, Schema{named, s.Value.fields()})
	}
	return api, nil
}

func (doc *document) describe(method, route string, op *operation) Operation {
	o := Operation{ID: op.ID, Method: method, Path: route, Summary: op.Summary, Description: op.Description, Roles: append([]string{"admin"}, op.Roles...)}
	for _, p := range op.Parameters {
		if p.Ref != "" {
			p = doc.Components.Parameters[path.Base(p.Ref)]
		}
		o.Parameters = append(o.Parameters, Field{Name: p.Name, Description: p.Description, Type: append(p.Schema.words(), Word{Text: "(" + p.In + ")"}), Required: p.Required})
	}
	var body message
	if op.RequestBody != nil {
		body = op.RequestBody.resolve(doc.Components.RequestBodies)
	}
	if op.MaxBodyMiB > 0 {
		body.Description = fmt.Sprintf("Up to %d MiB.", op.MaxBodyMiB)
	}
	for _, media := range body.Content {
		o.Body = append(o.Body, Field{Name: media.Key, Description: body.Description, Type: media.Value.Schema.words(), Example: media.Value.Example})
	}
	for _, r := range op.Responses {
		o.addReply(r.Key, r.Value.resolve(doc.Components.Responses))
	}
	o.Curl = doc.curl(method, route, body)
	return o
}

func (o *Operation) addReply(status string, reply message) {
	if problem := reply.Content.get("application/problem+json"); problem.Schema != nil {
		refusal := Refusal{Status: strings.Replace(status, "default", "other", 1)}
		for _, code := range problem.Examples {
			refusal.Codes = append(refusal.Codes, code.Key)
		}
		o.Errors = append(o.Errors, refusal)
		return
	}
	f := Field{Name: status, Description: reply.Description}
	for i, media := range reply.Content {
		if i > 0 {
			f.Type = append(f.Type, Word{Text: "or"})
		}
		if media.Key == "application/json" {
			f.Type = append(f.Type, media.Value.Schema.words()...)
		} else {
			f.Type, f.Example = append(f.Type, Word{Text: media.Key}), media.Value.Example
		}
	}
	o.Replies = append(o.Replies, f)
}

func (m message) resolve(shared map[string]message) message {
	if m.Ref != "" {
		return shared[path.Base(m.Ref)]
	}
	return m
}

func (s *schema) fields() []Field {
	var fields []Field
	for _, part := range s.AllOf {
		fields = append(fields, part.fields()...)
	}
	for _, p := range s.Properties {
		fields = append(fields, Field{Name: p.Key, Description: p.Value.Description, Type: p.Value.words(), Required: slices.Contains(s.Required, p.Key)})
	}
	return fields
}

func (s *schema) words() Type {
	var t Type
	var values schema
	switch {
	case s.Ref != "":
		t = Type{{path.Base(s.Ref), true}}
	case s.Items != nil:
		t = append(Type{{Text: "list of"}}, s.Items.words()...)
	case s.Values.Kind == yaml.MappingNode && s.Values.Decode(&values) == nil:
		t = append(Type{{Text: "map of"}}, values.words()...)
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

func join(parts []*schema, conjunction string) Type {
	t := parts[0].words()
	for _, part := range parts[1:] {
		t = slices.Concat(t, Type{{Text: conjunction}}, part.words())
	}
	return t
}

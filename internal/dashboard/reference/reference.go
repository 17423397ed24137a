// Package reference owns what the API's reference says: it turns openapi.yaml
// into operations and schemas, each operation with a curl line. It knows nothing of HTML.
package reference

import (
	"cmp"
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
	Curl                 string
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
	for _, s := range doc.Components.Schemas {
		api.Schemas = append(api.Schemas, Schema{Field{Name: s.Key, Description: s.Value.Description, Type: s.Value.words()}, s.Value.fields()})
	}
	return api, nil
}

func (doc *document) describe(method, route string, op *operation) Operation {
	o := Operation{ID: op.ID, Method: method, Path: route, Summary: op.Summary, Description: op.Description, Roles: append([]string{"admin"}, op.Roles...)}
	for _, p := range op.Parameters {
		if p.Ref != "" {
			p = doc.Components.Parameters[path.Base(p.Ref)]
		}
		o.Parameters = append(o.Parameters, Field{p.Name, p.Description, append(p.Schema.words(), Word{Text: "(" + p.In + ")"}), p.Required})
	}
	var body message
	if op.RequestBody != nil {
		body = op.RequestBody.resolve(doc.Components.RequestBodies)
	}
	if op.MaxBodyMiB > 0 {
		body.Description = fmt.Sprintf("Up to %d MiB.", op.MaxBodyMiB)
	}
	for _, media := range body.Content {
		o.Body = append(o.Body, Field{Name: media.Key, Description: body.Description, Type: media.Value.Schema.words()})
	}
	for _, r := range op.Responses {
		reply := r.Value.resolve(doc.Components.Responses)
		f := Field{Name: strings.Replace(r.Key, "default", "error", 1), Description: reply.Description}
		if len(reply.Content) > 0 {
			f.Type = reply.Content[0].Value.Schema.words()
		}
		o.Replies = append(o.Replies, f)
	}
	o.Curl = doc.curl(method, route, body)
	return o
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
		fields = append(fields, Field{p.Key, p.Value.Description, p.Value.words(), slices.Contains(s.Required, p.Key)})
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

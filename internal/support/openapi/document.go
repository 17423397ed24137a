// Package openapi owns reading an OpenAPI 3.0 document, and checking values against its schemas. It knows only the
// keywords that Heddle's API uses, and refuses a schema that has any other.
//
// The libraries for this compile JSON Schema's own meta-schemas when a program starts, which was over a third of the time
// of every heddle command. The API's tests hold this package's verdicts to those of one such library, kin-openapi.
package openapi

import (
	"errors"
	"fmt"
	"iter"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Document is a whole description of an API. Each reference in it has been replaced by what it refers to.
type Document struct {
	Info       struct{ Description string }
	Servers    []struct{ URL string }
	Tags       []struct{ Name, Description string }
	Paths      Ordered[*Path]
	Components struct {
		Parameters    Ordered[*Parameter]
		RequestBodies Ordered[*Body] `yaml:"requestBodies"`
		Responses     Ordered[*Body]
		Examples      Ordered[*Example]
		Schemas       Ordered[*Schema]
	}
}

// Path holds the operations on one route, by their HTTP methods.
type Path struct{ Operations Ordered[*Operation] }

// UnmarshalYAML gives each operation the parameters that they all share.
func (p *Path) UnmarshalYAML(node *yaml.Node) error {
	var shared struct{ Parameters []*Parameter }
	if err := node.Decode(&shared); err != nil {
		return err
	}
	for pair := range slices.Chunk(node.Content, 2) {
		if pair[0].Value == "parameters" {
			continue
		}
		operation := &Operation{}
		if err := pair[1].Decode(operation); err != nil {
			return err
		}
		operation.Parameters = slices.Concat(shared.Parameters, operation.Parameters)
		p.Operations = append(p.Operations, Entry[*Operation]{strings.ToUpper(pair[0].Value), operation})
	}
	return nil
}

// Operation is one method on one route.
type Operation struct {
	ID                   string `yaml:"operationId"`
	Summary, Description string
	Tags                 []string
	// Parameters include those of its Path.
	Parameters  []*Parameter
	RequestBody *Body `yaml:"requestBody"`
	Responses   Ordered[*Body]

	Roles         []string `yaml:"x-roles"`
	IgnoredFields []string `yaml:"x-ignored-fields"`
	MaxBodyMiB    int64    `yaml:"x-max-body-mib"`
	MaxAtOnce     int64    `yaml:"x-max-at-once"`
	Transfer      bool     `yaml:"x-transfer"`
	StreamedBody  bool     `yaml:"x-streamed-body"`
}

// Parameter returns the one of that name in a place such as "query", or nil.
func (o *Operation) Parameter(in, name string) *Parameter {
	if i := slices.IndexFunc(o.Parameters, func(p *Parameter) bool { return p.In == in && p.Name == name }); i >= 0 {
		return o.Parameters[i]
	}
	return nil
}

// Parameter is a value in a request's path, query or headers.
type Parameter struct {
	Ref                   string `yaml:"$ref"`
	Name, In, Description string
	Required              bool
	Schema                *Schema
}

// Body is the body of a request, or a response.
type Body struct {
	Ref         string `yaml:"$ref"`
	Description string
	Required    bool
	Content     Ordered[*Media]
}

// Media is a body in one media type.
type Media struct {
	Schema   *Schema
	Example  any
	Examples Ordered[*Example]
}

// Example is a named example of a body. Only those among the components have their Summary and Value.
type Example struct {
	Summary string
	Value   any
}

// Ordered is a mapping in the order in which the document has it.
type Ordered[T any] []Entry[T]

// Entry is a key of a mapping, and its value.
type Entry[T any] struct {
	Key   string
	Value T
}

// UnmarshalYAML implements yaml.Unmarshaler.
func (o *Ordered[T]) UnmarshalYAML(node *yaml.Node) error {
	for pair := range slices.Chunk(node.Content, 2) {
		entry := Entry[T]{Key: pair[0].Value}
		if err := pair[1].Decode(&entry.Value); err != nil {
			return err
		}
		*o = append(*o, entry)
	}
	return nil
}

// All yields the keys and their values.
func (o Ordered[T]) All() iter.Seq2[string, T] {
	return func(yield func(string, T) bool) {
		for _, entry := range o {
			if !yield(entry.Key, entry.Value) {
				return
			}
		}
	}
}

// Get returns the zero value for a key that is absent.
func (o Ordered[T]) Get(key string) (value T) {
	if i := slices.IndexFunc(o, func(e Entry[T]) bool { return e.Key == key }); i >= 0 {
		return o[i].Value
	}
	return value
}

// Load reads a document in YAML.
func Load(text []byte) (*Document, error) {
	doc := &Document{}
	if err := yaml.Unmarshal(text, doc); err != nil {
		return nil, err
	}
	r := &resolver{doc: doc}
	for _, schema := range doc.Components.Schemas.All() {
		r.schema(schema)
	}
	for _, route := range doc.Paths.All() {
		for _, operation := range route.Operations.All() {
			r.operation(operation)
		}
	}
	return doc, r.err
}

// resolver overwrites each reference with a shallow copy of its target, so that the two share what is below them.
type resolver struct {
	doc *Document
	err error
}

func replace[T any](r *resolver, value *T, ref string, components Ordered[*T]) {
	if target := components.Get(path.Base(ref)); target != nil {
		*value = *target
	} else {
		r.err = errors.Join(r.err, fmt.Errorf("%s does not exist", ref))
	}
}

func (r *resolver) operation(o *Operation) {
	for _, p := range o.Parameters {
		if p.Ref != "" {
			replace(r, p, p.Ref, r.doc.Components.Parameters)
		}
		r.schema(p.Schema)
	}
	if o.RequestBody != nil {
		r.body(o.RequestBody, r.doc.Components.RequestBodies)
	}
	for _, response := range o.Responses.All() {
		r.body(response, r.doc.Components.Responses)
	}
}

func (r *resolver) body(b *Body, components Ordered[*Body]) {
	if b.Ref != "" {
		replace(r, b, b.Ref, components)
	}
	for _, media := range b.Content.All() {
		r.schema(media.Schema)
	}
}

func (r *resolver) schema(s *Schema) {
	switch {
	case s == nil, s.Name != "":
	case s.Ref != "":
		name := path.Base(s.Ref)
		replace(r, s, s.Ref, r.doc.Components.Schemas)
		if s.Ref != "" {
			r.err = errors.Join(r.err, fmt.Errorf("the schema %s is only a reference to another", name))
		}
		s.Name = name
	default:
		for _, property := range s.Properties.All() {
			r.schema(property)
		}
		for _, part := range slices.Concat(s.AllOf, s.OneOf, []*Schema{s.Items, s.Additional.Schema}) {
			r.schema(part)
		}
	}
}

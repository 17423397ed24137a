package reference

import "go.yaml.in/yaml/v3"

// The parts of an OpenAPI document that the reference shows. Mappings keep the
// order that they were written in, which an OpenAPI library would lose.

type document struct {
	Info    struct{ Description string }
	Servers []struct{ URL string }
	Tags    []struct{ Name, Description string }
	Paths   ordered[ordered[yaml.Node]]

	Components struct {
		Parameters    map[string]parameter
		RequestBodies map[string]message `yaml:"requestBodies"`
		Responses     map[string]message
		Schemas       ordered[*schema]
		Examples      ordered[errorExample]
	}
}

type operation struct {
	ID                   string `yaml:"operationId"`
	Tags                 []string
	Summary, Description string
	Roles                []string `yaml:"x-roles"`
	MaxBodyMiB           int      `yaml:"x-max-body-mib"`
	Parameters           []parameter
	RequestBody          *message `yaml:"requestBody"`
	Responses            ordered[message]
}

type parameter struct {
	Ref                   string `yaml:"$ref"`
	Name, In, Description string
	Required              bool
	Schema                *schema
}

// message is a request's body or a reply.
type message struct {
	Ref         string `yaml:"$ref"`
	Description string
	Content     ordered[media]
}

type media struct {
	Schema   *schema
	Example  string             // of a body that is not JSON
	Examples ordered[yaml.Node] // of an error, named for its codes
}

type errorExample struct {
	Summary string
	Value   struct {
		Status int
		Detail string
	}
}

type schema struct {
	Ref                       string `yaml:"$ref"`
	Type, Format, Description string
	Nullable                  bool
	Enum, Required            []string
	Example                   any
	Minimum                   int
	Items                     *schema
	Properties                ordered[*schema]
	Values                    yaml.Node `yaml:"additionalProperties"` // false, or a schema
	AllOf                     []*schema `yaml:"allOf"`
	OneOf                     []*schema `yaml:"oneOf"`
}

type ordered[T any] []entry[T]

type entry[T any] struct {
	Key   string
	Value T
}

func (o *ordered[T]) UnmarshalYAML(mapping *yaml.Node) error {
	for i := 0; i+1 < len(mapping.Content); i += 2 {
		e := entry[T]{Key: mapping.Content[i].Value}
		if err := mapping.Content[i+1].Decode(&e.Value); err != nil {
			return err
		}
		*o = append(*o, e)
	}
	return nil
}

func (o ordered[T]) get(key string) (value T) {
	for _, e := range o {
		if e.Key == key {
			return e.Value
		}
	}
	return value
}

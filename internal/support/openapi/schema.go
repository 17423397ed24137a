package openapi

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Schema describes a JSON value.
type Schema struct {
	Ref string `yaml:"$ref"`
	// Name is that of the component which the document refers to here. It is "" for a schema that is written in place.
	Name string `yaml:"-"`

	Type, Format, Description string
	Nullable                  bool
	Enum                      []string
	Example, Default          any

	Minimum, Maximum *float64
	MinLength        *int `yaml:"minLength"`
	MaxLength        *int `yaml:"maxLength"`
	Pattern          *regexp.Regexp

	Items    *Schema
	MinItems *int `yaml:"minItems"`
	MaxItems *int `yaml:"maxItems"`

	Properties Ordered[*Schema]
	Required   []string
	Additional Additional `yaml:"additionalProperties"`

	AllOf []*Schema `yaml:"allOf"`
	OneOf []*Schema `yaml:"oneOf"`
}

// UnmarshalYAML refuses a keyword that Check would ignore.
func (s *Schema) UnmarshalYAML(node *yaml.Node) error {
	type keywords Schema
	var all struct {
		Known keywords             `yaml:",inline"`
		Other map[string]yaml.Node `yaml:",inline"`
	}
	if err := node.Decode(&all); err != nil {
		return err
	}
	for keyword, value := range all.Other {
		if !strings.HasPrefix(keyword, "x-") {
			return fmt.Errorf("line %d: the keyword %s is not supported", value.Line, keyword)
		}
	}
	*s = Schema(all.Known)
	return nil
}

// Additional says what an object may have besides its Properties. The zero value allows anything.
type Additional struct {
	Forbidden bool
	Schema    *Schema
}

// UnmarshalYAML takes a boolean or a schema.
func (a *Additional) UnmarshalYAML(node *yaml.Node) error {
	if node.Kind != yaml.ScalarNode {
		return node.Decode(&a.Schema)
	}
	var allowed bool
	err := node.Decode(&allowed)
	a.Forbidden = !allowed
	return err
}

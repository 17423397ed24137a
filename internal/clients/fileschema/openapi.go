package fileschema

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/heddle-run/heddle"
)

// spec holds the schemas of openapi.yaml by name. They are read as YAML nodes, which keep the order of properties.
type spec map[string]yaml.Node

// apiSchema is as much of an OpenAPI schema as the files use.
type apiSchema struct {
	Ref                  string      `yaml:"$ref"`
	Type                 string      `yaml:"type"`
	Format               string      `yaml:"format"`
	Description          string      `yaml:"description"`
	Enum                 []string    `yaml:"enum"`
	Required             []string    `yaml:"required"`
	Items                yaml.Node   `yaml:"items"`
	Properties           yaml.Node   `yaml:"properties"`
	AdditionalProperties yaml.Node   `yaml:"additionalProperties"`
	OneOf                []yaml.Node `yaml:"oneOf"`
	Bounds               bounds      `yaml:",inline"`
}

func loadSpec() spec {
	var doc struct {
		Components struct {
			Schemas spec `yaml:"schemas"`
		} `yaml:"components"`
	}
	check(yaml.Unmarshal(heddle.OpenAPI, &doc))
	return doc.Components.Schemas
}

func check(err error) {
	if err != nil {
		panic("fileschema: " + err.Error())
	}
}

// key converts the named schema. Each call gives a copy of its own, with all that it refers to written out.
func (s spec) key(name string) *Key { return s.convert(new(s[name])) }

func (s spec) convert(node *yaml.Node) *Key {
	var schema apiSchema
	check(node.Decode(&schema))
	if schema.Ref != "" {
		return s.key(path.Base(schema.Ref))
	}
	k := &Key{Type: Type(schema.Type), Choices: schema.Enum, bounds: schema.Bounds}
	k.describe(schema.Description)
	switch {
	case schema.Format == "go-duration":
		k.Type, k.Description = Duration, ""
	case schema.Format == "date-time":
		k.Type = Time
	case schema.Type == "string":
		k.Type = Text
	case len(schema.OneOf) > 0: // Only Span has alternatives.
		k.Type, k.Description, k.Item = Span, "", s.key("Distribution")
	case schema.Type == "array":
		k.Type, k.Item = List, s.convert(&schema.Items)
	case !schema.Properties.IsZero():
		s.addProperties(k, &schema)
	case !schema.AdditionalProperties.IsZero():
		k.Type, k.Item = Map, s.convert(&schema.AdditionalProperties)
	case schema.Type == "object":
		k.Type = Map
	}
	return k
}

// addProperties fills in an object's keys. OpenAPI 3.0 allows no description beside a $ref, so a paragraph of the
// object's own description that starts "`name`: " describes that property.
func (s spec) addProperties(object *Key, schema *apiSchema) {
	for pair := range slices.Chunk(schema.Properties.Content, 2) {
		child := s.convert(pair[1])
		child.Name, child.Required = pair[0].Value, slices.Contains(schema.Required, pair[0].Value)
		object.Keys = append(object.Keys, child)
	}
	var own []string
	for paragraph := range strings.SplitSeq(schema.Description, "\n\n") {
		if label, text, found := strings.Cut(paragraph, "`: "); found && strings.LastIndex(label, "`") == 0 {
			object.Child(label[1:]).describe(text)
		} else {
			own = append(own, paragraph)
		}
	}
	object.describe(strings.Join(own, " "))
}

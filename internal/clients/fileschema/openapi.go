package fileschema

import (
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/support/openapi"
)

// spec holds the schemas of openapi.yaml by name.
type spec map[string]*openapi.Schema

func loadSpec() spec {
	doc, err := openapi.Load(heddle.OpenAPI)
	check(err)
	return maps.Collect(doc.Components.Schemas.All())
}

func check(err error) {
	if err != nil {
		panic("fileschema: " + err.Error())
	}
}

// key converts the named schema. Each call gives a copy of its own, with all that it refers to written out.
func (s spec) key(name string) *Key { return s.convert(s[name]) }

func (s spec) convert(schema *openapi.Schema) *Key {
	k := &Key{Type: Type(schema.Type), Choices: slices.Clone(schema.Enum), bounds: bounds{
		Minimum: schema.Minimum, Maximum: schema.Maximum, MaxLength: schema.MaxLength, MinItems: schema.MinItems, MaxItems: schema.MaxItems,
	}}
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
		k.Type, k.Item = List, s.convert(schema.Items)
	case schema.Properties != nil:
		s.addProperties(k, schema)
	case schema.Additional.Schema != nil:
		k.Type, k.Item = Map, s.convert(schema.Additional.Schema)
	case schema.Type == "object":
		k.Type = Map
	}
	return k
}

// addProperties fills in an object's keys. OpenAPI 3.0 allows no description beside a $ref, so a paragraph of the
// object's own description that starts "`name`: " describes that property.
func (s spec) addProperties(object *Key, schema *openapi.Schema) {
	for name, property := range schema.Properties.All() {
		child := s.convert(property)
		child.Name, child.Required = name, slices.Contains(schema.Required, name)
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

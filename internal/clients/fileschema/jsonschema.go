package fileschema

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/google/jsonschema-go/jsonschema"
	"go.yaml.in/yaml/v3"
)

// draft is the newest that every release of yaml-language-server reads.
const draft = "http://json-schema.org/draft-07/schema#"

// An editor reads YAML 1.2, in which yes, 1_000 and 2026-01-31 are strings. These patterns let through the strings that
// Heddle reads as something else. They must mean the same in Go and in JavaScript.
const (
	groupedDigitsPattern = `^[-+]?[0-9]+(_[0-9]+)+(\.[0-9]*)?$`
	durationPattern      = `^[ +]*(0 *|([0-9.][0-9. ]*(ns|us|µs|μs|ms|s|m|h) *)+)$`
	timePattern          = `^ *[0-9]{4}[-/][0-9]{1,2}[-/][0-9]{1,2}([Tt ].*)?$`
	priorityPattern      = `^ *[Pp]?[0-4] *$`
	namePattern          = `^[A-Za-z0-9][A-Za-z0-9._-]{0,62}$`

	nameAdvice = "Use up to 63 letters, digits, dots, hyphens and underscores, starting with a letter or digit."
)

func encode(title string, root *Key) []byte {
	schema := root.schema()
	schema.Schema, schema.Title, schema.Comment = draft, title, "Generated from openapi.yaml by go generate. Do not edit."
	if !slices.ContainsFunc(root.Keys, func(k *Key) bool { return k.Required }) {
		allowNull(schema) // A file may hold nothing but comments.
	}
	text, err := json.MarshalIndent(schema, "", "  ")
	check(err)
	return append(text, '\n')
}

func (k *Key) schema() *jsonschema.Schema {
	s := k.valueSchema()
	s.Minimum, s.ExclusiveMinimum, s.Maximum = k.Minimum, k.ExclusiveMinimum, k.Maximum
	s.MaxLength, s.MinItems, s.MaxItems = k.MaxLength, k.MinItems, k.MaxItems
	s.Description = k.Description
	if k.Default != "" {
		s.Description += " Default: " + k.Default + "."
	}
	if text, ok := k.literalDefault(); ok {
		var value any
		err := yaml.Unmarshal([]byte(text), &value)
		check(err)
		s.Default, err = json.Marshal(value)
		check(err)
	}
	return s
}

func (k *Key) valueSchema() *jsonschema.Schema {
	switch k.Type {
	case Text:
		return k.textSchema()
	case Integer:
		return matching(groupedDigitsPattern, "Write a whole number.", "integer", "string")
	case Number:
		return matching(groupedDigitsPattern, "Write a number.", "number", "string")
	case Boolean:
		return matching(anyCasePattern("yes", "no", "on", "off"), "Write true or false.", "boolean", "string")
	case Duration:
		return durationSchema()
	case Time:
		return matching(timePattern, "Write it year first, as 2026-01-31 or 2026-01-31T09:30:00Z.", "string")
	case Priority:
		return matching(priorityPattern, "Write 0 to 4, or P0 to P4.", "integer", "string")
	case Span:
		return &jsonschema.Schema{
			Types: []string{"string", "integer", "object"},
			If:    &jsonschema.Schema{Type: "object"}, Then: k.Item.schema(), Else: allowNull(durationSchema()),
		}
	case List:
		return &jsonschema.Schema{Types: []string{"array"}, Items: k.Item.schema()}
	case Map:
		return k.mapSchema()
	case Object:
		return k.objectSchema()
	default:
		panic(fmt.Sprintf("fileschema: %s has the unknown type %q", k.Name, k.Type))
	}
}

// matching returns a schema whose strings must match a pattern. An editor shows the advice for one that does not.
func matching(pattern, advice string, types ...string) *jsonschema.Schema {
	return &jsonschema.Schema{Types: types, Pattern: pattern, Extra: map[string]any{"patternErrorMessage": advice}}
}

// textSchema takes numbers and booleans too, since Heddle reads any scalar as the text that was written.
func (k *Key) textSchema() *jsonschema.Schema {
	var choices []any
	for _, choice := range k.Choices {
		choices = append(choices, choice)
	}
	switch {
	case k.anyCase: // An editor completes examples as it does an enum.
		s := matching(anyCasePattern(k.Choices...), "Write "+strings.Join(k.Choices, " or ")+".", "string")
		s.Examples = choices
		return s
	case choices != nil:
		return &jsonschema.Schema{Types: []string{"string"}, Enum: choices}
	case k.isName:
		return matching(namePattern, nameAdvice, "string", "number", "boolean")
	default:
		return &jsonschema.Schema{Types: []string{"string", "number", "boolean"}}
	}
}

// anyCasePattern matches the words in any case. A schema's pattern can have no flags.
func anyCasePattern(words ...string) string {
	var pattern strings.Builder
	for _, r := range strings.Join(words, "|") {
		if unicode.IsLower(r) {
			fmt.Fprintf(&pattern, "[%c%c]", unicode.ToUpper(r), r)
		} else {
			pattern.WriteRune(r)
		}
	}
	return "^(" + pattern.String() + ")$"
}

// durationSchema takes one number without a unit, which is 0.
func durationSchema() *jsonschema.Schema {
	const advice = "Write a number with its unit, such as 500ms, 90s or 1h30m."
	s := matching(durationPattern, advice, "string", "integer")
	s.If = &jsonschema.Schema{Const: new(any(0))}
	s.Else = &jsonschema.Schema{Types: []string{"string", "null"}, Extra: map[string]any{"errorMessage": advice}}
	return s
}

func (k *Key) mapSchema() *jsonschema.Schema {
	s := &jsonschema.Schema{Types: []string{"object"}}
	if k.Item != nil {
		s.AdditionalProperties = k.Item.schema()
	}
	if k.Item != nil && k.Item.mayBeEmpty {
		allowNull(s.AdditionalProperties)
	}
	if k.isName {
		s.PropertyNames = matching(namePattern, nameAdvice, "string")
	}
	return s
}

// objectSchema lists a variant's keys under the condition that chooses it, so that an editor offers only those.
func (k *Key) objectSchema() *jsonschema.Schema {
	if len(k.Variants) == 0 {
		return closedObject(k.Keys)
	}
	chooser := k.Keys[0]
	s := &jsonschema.Schema{Types: []string{"object"}, Required: []string{chooser.Name}, Properties: map[string]*jsonschema.Schema{chooser.Name: chooser.schema()}}
	for _, variant := range k.Variants {
		keys := []*Key{chooser}
		for _, name := range slices.Concat(variant.Required, variant.Optional) {
			key := *k.Child(name)
			key.Required = slices.Contains(variant.Required, name)
			keys = append(keys, &key)
		}
		chosen := &jsonschema.Schema{Required: s.Required, Properties: map[string]*jsonschema.Schema{chooser.Name: {Const: new(any(variant.Name))}}}
		s.AllOf = append(s.AllOf, &jsonschema.Schema{If: chosen, Then: closedObject(keys)})
	}
	return s
}

// closedObject returns the schema of a mapping that has no other keys.
func closedObject(keys []*Key) *jsonschema.Schema {
	never := &jsonschema.Schema{Not: &jsonschema.Schema{}}
	s := &jsonschema.Schema{Types: []string{"object"}, Properties: map[string]*jsonschema.Schema{}, AdditionalProperties: never}
	for _, key := range keys {
		s.Properties[key.Name] = key.schema()
		s.PropertyOrder = append(s.PropertyOrder, key.Name)
		if key.Required {
			s.Required = append(s.Required, key.Name)
		} else {
			allowNull(s.Properties[key.Name])
		}
	}
	return s
}

// allowNull lets a key have nothing after it, which Heddle reads as if the key were left out.
func allowNull(s *jsonschema.Schema) *jsonschema.Schema {
	s.Types = append(s.Types, "null")
	if s.Enum != nil {
		s.Enum = append(s.Enum, nil)
	}
	return s
}

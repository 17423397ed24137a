package fileschema

import (
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/scenario"
)

// Type is a kind of value, by the name that the manual gives it.
type Type string

// The types.
const (
	Text     Type = "text"
	Integer  Type = "integer"
	Number   Type = "number"
	Boolean  Type = "boolean"
	Duration Type = "duration"
	Time     Type = "time"
	Priority Type = "priority"
	Span     Type = "span" // a duration, or a distribution
	List     Type = "list"
	Map      Type = "map"    // a mapping whose keys the user chooses
	Object   Type = "object" // a mapping with fixed keys
)

// Key describes a key of a file, and its value. The top of a file, and the items of a list or a map, have no Name.
type Key struct {
	Name        string
	Type        Type
	Description string
	// Default is a value in backticks, or words, or empty.
	Default  string
	Required bool
	// Choices are all the values that a Text may have, if they are limited.
	Choices []string

	// Keys are an Object's keys. If it has Variants, the first key chooses one of those, and so which others it takes.
	Keys     []*Key
	Variants []scenario.Variant
	// Item describes the values in a List or a Map, or a Span's distribution. It is nil in a Map that takes any value.
	Item *Key

	bounds
	anyCase    bool // Its Choices may be written in any case.
	mayBeEmpty bool // As a Map's Item, it may have nothing after its key.
	isName     bool // Its text, or each key of its Map, is a name.
}

// bounds are the limits that OpenAPI and JSON Schema both have.
type bounds struct {
	Minimum          *float64
	ExclusiveMinimum *float64
	Maximum          *float64
	MaxLength        *int
	MinItems         *int
	MaxItems         *int
}

// Child returns one of an Object's keys, which must exist.
func (k *Key) Child(name string) *Key {
	i := slices.IndexFunc(k.Keys, func(child *Key) bool { return child.Name == name })
	if i < 0 {
		panic("fileschema: openapi.yaml has no property " + name + " where one is expected")
	}
	return k.Keys[i]
}

// describe sets the description, whose last sentence may state the default.
func (k *Key) describe(text string) {
	text, fallback, _ := strings.Cut(strings.Join(strings.Fields(text), " "), " Default: ")
	k.Description, k.Default = text, strings.TrimSuffix(fallback, ".")
}

// literalDefault returns the default as YAML, if it is a value and not words.
func (k *Key) literalDefault() (text string, ok bool) {
	text = strings.Trim(k.Default, "`")
	return text, k.Default == "`"+text+"`" && !strings.Contains(text, "`")
}

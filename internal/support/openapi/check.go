package openapi

import (
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/support/duration"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Check returns the first thing that is wrong with a value that encoding/json has decoded, or nil. The problem
// names the field, and quotes a value only if that is meant to be a time or a duration, since others may be confidential.
func (s *Schema) Check(value any) *problem.Error {
	if value == nil && s.Nullable {
		return nil
	}
	for _, part := range s.AllOf {
		if wrong := part.Check(value); wrong != nil {
			return wrong
		}
	}
	if len(s.OneOf) > 0 {
		return s.checkAlternatives(value)
	}
	if !s.allowsTypeOf(value) {
		return problem.Invalidf("must be %s", typeNames[s.Type])
	}
	switch value := value.(type) {
	case string:
		return s.checkText(value)
	case float64:
		return s.checkNumber(value)
	case []any:
		return s.checkList(value)
	case map[string]any:
		return s.checkObject(value)
	}
	return nil
}

var typeNames = map[string]string{
	"": "other than null", "string": "a string", "integer": "an integer", "number": "a number", "boolean": "a boolean", "array": "an array", "object": "an object",
}

func (s *Schema) allowsTypeOf(value any) bool {
	var actual string
	switch value := value.(type) {
	case nil:
		return s.Type == "" && len(s.AllOf) > 0 // Its parts have allowed it.
	case string:
		actual = "string"
	case bool:
		actual = "boolean"
	case []any:
		actual = "array"
	case map[string]any:
		actual = "object"
	case float64:
		actual = "number"
		if s.Type == "integer" && value == math.Trunc(value) {
			actual = "integer"
		}
	}
	return s.Type == "" || s.Type == actual
}

// checkAlternatives tells them apart by their types, which must differ.
func (s *Schema) checkAlternatives(value any) *problem.Error {
	var names []string
	for _, alternative := range s.OneOf {
		if alternative.allowsTypeOf(value) {
			return alternative.Check(value)
		}
		names = append(names, typeNames[alternative.Type])
	}
	return problem.Invalidf("must be %s", strings.Join(names, " or "))
}

func (s *Schema) checkText(text string) *problem.Error {
	switch {
	case s.Enum != nil && !slices.Contains(s.Enum, text):
		return problem.Invalidf("must be one of %s", strings.Join(s.Enum, ", "))
	case s.MinLength != nil && utf8.RuneCountInString(text) < *s.MinLength:
		return problem.Invalidf("must have a length of at least %d", *s.MinLength)
	case s.MaxLength != nil && utf8.RuneCountInString(text) > *s.MaxLength:
		return problem.Invalidf("must have a length of at most %d", *s.MaxLength)
	case s.Pattern != nil && !s.Pattern.MatchString(text):
		return problem.Invalidf("must match %s", s.Pattern)
	case s.Format == "date-time":
		if _, err := time.Parse(time.RFC3339, text); err != nil {
			return problem.Invalidf("%.100q is not a time such as 2030-01-31T09:00:00Z", text)
		}
	case s.Format == "go-duration":
		if _, err := duration.Parse(text); err != nil {
			return problem.Invalidf("%v", err)
		}
	}
	return nil
}

func (s *Schema) checkNumber(number float64) *problem.Error {
	switch {
	case s.Minimum != nil && number < *s.Minimum:
		return problem.Invalidf("must be at least %s", strconv.FormatFloat(*s.Minimum, 'f', -1, 64))
	case s.Maximum != nil && number > *s.Maximum:
		return problem.Invalidf("must be at most %s", strconv.FormatFloat(*s.Maximum, 'f', -1, 64))
	}
	return nil
}

func (s *Schema) checkList(items []any) *problem.Error {
	switch {
	case s.MinItems != nil && len(items) < *s.MinItems:
		return problem.Invalidf("the number of items must be at least %d", *s.MinItems)
	case s.MaxItems != nil && len(items) > *s.MaxItems:
		return problem.Invalidf("the number of items must be at most %d", *s.MaxItems)
	case s.Items == nil:
		return nil
	}
	for i, item := range items {
		if wrong := s.Items.Check(item); wrong != nil {
			return wrong.At(i)
		}
	}
	return nil
}

func (s *Schema) checkObject(fields map[string]any) *problem.Error {
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		schema := s.Properties.Get(name)
		if schema == nil && s.Additional.Forbidden {
			return problem.Invalidf("the field %.100q is unknown", name)
		}
		if schema == nil {
			schema = s.Additional.Schema
		}
		if schema == nil {
			continue
		}
		if wrong := schema.Check(fields[name]); wrong != nil {
			return wrong.At(name)
		}
	}
	for _, name := range s.Required {
		if _, given := fields[name]; !given {
			return problem.Invalidf("is required, and is missing").At(name)
		}
	}
	return nil
}

// Check returns what is wrong with the values that a request gives for the parameter, or nil.
func (p *Parameter) Check(texts []string) *problem.Error {
	switch {
	case len(texts) == 0 && p.Required:
		return problem.Invalidf("is required, and is missing")
	case len(texts) == 0:
		return nil
	case p.Schema.Type != "array":
		return p.Schema.Check(p.Schema.parse(texts[0]))
	}
	items := make([]any, len(texts))
	for i, text := range texts {
		items[i] = p.Schema.Items.parse(text)
	}
	return p.Schema.Check(items)
}

// parse returns a parameter's text as a value of the schema's type. If it is not one, it stays text, which Check refuses.
func (s *Schema) parse(text string) any {
	if number, err := strconv.ParseInt(text, 10, 64); err == nil && s.Type == "integer" {
		return float64(number)
	}
	if truth, err := strconv.ParseBool(text); err == nil && s.Type == "boolean" {
		return truth
	}
	return text
}

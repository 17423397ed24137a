package yamldoc

import (
	"encoding/json"
	"errors"
	"reflect"
	"strings"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// decodeAsJSON fills a type that unmarshals its own JSON. Such a type does not say
// what it accepts, so a bare 30 is offered as a number first, and then as text.
func decodeAsJSON(v *value, unmarshal func([]byte) error) []*lineError {
	err := unmarshal(v.appendJSON(nil))
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && v.kind == bare && wrong.Type.Kind() == reflect.String {
		err = unmarshal(appendString(nil, v.text))
	}
	return unmarshalErrors(v, err)
}

// unmarshalErrors adds the line to each error of a type that unmarshaled v itself.
func unmarshalErrors(v *value, err error) (located []*lineError) {
	for _, one := range problem.Split(err) {
		located = append(located, unmarshalError(v, one))
	}
	return located
}

func unmarshalError(v *value, err error) *lineError {
	if p, ok := errors.AsType[*problem.Error](err); ok {
		return &lineError{v.lineOf(p.Field), p}
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		// The library's message names Go types, which mean nothing to the document's author.
		e := invalid(v.line, "expected %s", expectation(wrong.Type))
		if wrong.Field != "" {
			e.problem.Field = strings.Split(wrong.Field, ".")
			e.line = v.lineOf(e.problem.Field)
		}
		return e
	}
	return invalid(v.line, "%.300s", err)
}

func (v *value) appendJSON(b []byte) []byte {
	switch v.kind {
	case null:
		return append(b, "null"...)
	case bare:
		return v.appendBare(b)
	case quoted:
		return appendString(b, v.text)
	case list:
		b = append(b, '[')
		for i, item := range v.items {
			b = item.appendJSON(appendComma(b, i))
		}
		return append(b, ']')
	default:
		b = append(b, '{')
		for i, e := range v.entries {
			b = e.value.appendJSON(append(appendString(appendComma(b, i), e.key.text), ':'))
		}
		return append(b, '}')
	}
}

// appendBare follows YAML 1.2: with no type to go by, "no" is text.
func (v *value) appendBare(b []byte) []byte {
	if lower := strings.ToLower(v.text); lower == "true" || lower == "false" {
		return append(b, lower...)
	}
	n, ok := v.number()
	switch {
	case !ok:
		return appendString(b, v.text)
	case json.Valid([]byte(v.text)):
		return append(b, v.text...)
	default:
		digits, _ := n.FloatPrec()
		return append(b, n.FloatString(digits)...)
	}
}

func appendComma(b []byte, index int) []byte {
	if index == 0 {
		return b
	}
	return append(b, ',')
}

func appendString(b []byte, text string) []byte {
	encoded, _ := json.Marshal(text) // a string always encodes
	return append(b, encoded...)
}

package param

import (
	"encoding/json"
	"strings"
	"unicode/utf8"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// Value is a number, a truth value or a text, as JSON. A number keeps the spelling that it was written with.
type Value string

// Text makes a value that is text, whatever it looks like.
func Text(text string) Value {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(text) // A string always encodes.
	return Value(strings.TrimSuffix(out.String(), "\n"))
}

// Bare reads a value that was written without quotes. It is a number or a truth value only if JSON spells one
// that way. Anything else, such as 010, is text, since making a number of it would change what the worker is given.
func Bare(text string) Value {
	if text == "true" || text == "false" || IsNumber(text) {
		return Value(text)
	}
	return Text(text)
}

// IsNumber reports whether the text is a number as JSON writes one.
func IsNumber(text string) bool {
	return text != "" && strings.Trim(text, "0123456789+-.eE") == "" && json.Valid([]byte(text))
}

// String gives the value as a worker's variable has it.
func (v Value) String() string {
	var text string
	if json.Unmarshal([]byte(v), &text) != nil {
		return string(v)
	}
	return text
}

// MarshalJSON writes the value as it was read.
func (v Value) MarshalJSON() ([]byte, error) {
	if v == "" {
		return []byte("null"), nil
	}
	return []byte(v), nil
}

// UnmarshalJSON takes any JSON. What is no value is refused by the checks, which know its name.
func (v *Value) UnmarshalJSON(data []byte) error {
	*v = Value(data)
	if strings.HasPrefix(string(data), `"`) { // One text has many spellings, which must compare equal.
		*v = Text(v.String())
	}
	return nil
}

// UnmarshalScalar reads a scalar of a YAML document.
func (v *Value) UnmarshalScalar(text string, quoted bool) {
	*v = Bare(text)
	if quoted {
		*v = Text(text)
	}
}

func (v Value) check() *problem.Error {
	switch text := v.String(); {
	case v == "" || v == "null":
		return problem.Invalidf(`it has no value: write "" for an empty text`)
	case v[0] == '[' || v[0] == '{':
		return problem.Invalidf("a value is a number, true, false or text: put this in quotes, or list the values to try under matrix")
	case strings.ContainsRune(text, 0):
		return problem.Invalidf("contains a NUL character, which no variable can hold")
	case !utf8.ValidString(text):
		return problem.Invalidf("is not UTF-8")
	case len(text) > MaxValueBytes:
		return problem.Invalidf("a value may have at most %d KiB: upload the rest as a file", MaxValueBytes>>10)
	}
	return nil
}

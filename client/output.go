package client

import (
	"bytes"
	"encoding/json"
	"regexp"
	"strconv"
	"strings"
)

// Each of these methods decodes into a type that has the same fields and no
// methods, under a field that takes the place of its Output.

// UnmarshalJSON decodes a bead without altering the numbers in its output.
func (b *Bead) UnmarshalJSON(data []byte) error {
	type fields Bead
	return json.Unmarshal(data, &struct {
		*fields
		Output output `json:"output"`
	}{(*fields)(b), output{&b.Output, &b.OutputJSON}})
}

// UnmarshalJSON decodes a bead file without altering the numbers in its outputs.
func (f *BeadFile) UnmarshalJSON(data []byte) error {
	type fields BeadFile
	return json.Unmarshal(data, &struct {
		*fields
		Output output `json:"output"`
	}{(*fields)(f), output{&f.Output, &f.OutputJSON}})
}

// UnmarshalJSON decodes a result without altering the numbers in its output.
func (r *BeadResult) UnmarshalJSON(data []byte) error {
	type fields BeadResult
	return json.Unmarshal(data, &struct {
		*fields
		Output output `json:"output"`
	}{(*fields)(r), output{value: &r.Output}})
}

// UnmarshalJSON decodes an earlier success without altering the numbers in its output.
func (s *LastSuccess) UnmarshalJSON(data []byte) error {
	type fields LastSuccess
	return json.Unmarshal(data, &struct {
		*fields
		Output output `json:"output"`
	}{(*fields)(s), output{value: &s.Output}})
}

// output says where a worker's output is decoded to.
type output struct {
	value *any
	text  *json.RawMessage // nil if the type does not keep it
}

func (o *output) UnmarshalJSON(data []byte) error {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if err := decoder.Decode(&value); err != nil {
		return err
	}
	*o.value = withFloats(value)
	switch {
	case o.text == nil:
	case value == nil:
		*o.text = nil
	default:
		*o.text = jsonString.ReplaceAllFunc(data, unescaped)
	}
	return nil
}

// withFloats replaces, in place, each json.Number that a float64 holds unaltered.
func withFloats(value any) any {
	switch v := value.(type) {
	case json.Number:
		if f, err := v.Float64(); err == nil && isExact(f, v.String()) {
			return f
		}
	case []any:
		for i, item := range v {
			v[i] = withFloats(item)
		}
	case map[string]any:
		for key, item := range v {
			v[key] = withFloats(item)
		}
	}
	return value
}

// isExact reports whether f, the float64 nearest to a number, prints as the same
// value. An integer must also be exact, since a program may convert it to one.
func isExact(f float64, number string) bool {
	integer := !strings.ContainsAny(number, ".eE")
	if integer && strconv.FormatFloat(f, 'f', 0, 64) != number {
		return false
	}
	return significantDigits(strconv.FormatFloat(f, 'e', -1, 64)) == significantDigits(number)
}

func significantDigits(number string) string {
	mantissa, _, _ := strings.Cut(strings.ToLower(number), "e")
	return strings.Trim(strings.Replace(mantissa, ".", "", 1), "-0")
}

var jsonString = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// unescaped rewrites a JSON string with only the escapes that it needs, as the
// controller sends \u003c for < and many workers write \u00e9 for é.
func unescaped(literal []byte) []byte {
	var text string
	if !bytes.Contains(literal, []byte(`\u`)) || json.Unmarshal(literal, &text) != nil {
		return literal
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(text); err != nil {
		return literal
	}
	return bytes.TrimSpace(out.Bytes())
}

package peer

import (
	"bytes"
	"encoding/json"
	"errors"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// escapes matches an escaped backslash too, so that `\\u0000` is not taken for a NUL.
var escapes = lazyregexp.New(`\\\\|\\u0000|\x00`)

// ResultText gives a result file as UTF-8, as far as it is valid, with no byte-order mark.
func ResultText(file []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), file)
	return text, err
}

// Storable replaces, in JSON text, what Postgres cannot hold (NUL, invalid UTF-8) with U+FFFD.
func Storable(text []byte) []byte {
	return escapes().ReplaceAllFunc(bytes.ToValidUTF8(text, []byte("\uFFFD")), func(match []byte) []byte {
		if string(match) == `\\` {
			return match
		}
		return []byte("\uFFFD")
	})
}

// notANumber is how Python, NumPy and C spell a float that JSON cannot hold. The parser takes the n of nan for the start of null.
var notANumber = lazyregexp.New(`^(NaN|an\b|[Ii]nf)`)

// DecodeResult reads the JSON that a worker wrote, made Storable. An empty file leaves v as it is.
func DecodeResult(file []byte, v any) error {
	text, err := ResultText(file)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return err
	}
	return UnmarshalResult(Storable(text), v)
}

// UnmarshalResult is json.Unmarshal for the text of a result file, with errors that are worded for the worker's author.
func UnmarshalResult(text []byte, v any) error {
	err := json.Unmarshal(text, v)
	if bad, ok := errors.AsType[*json.SyntaxError](err); ok && notANumber().Match(text[max(bad.Offset-1, 0):]) {
		return problem.Invalidf(`it is not valid JSON, which has no NaN or Infinity: write null, or text such as "NaN"`)
	}
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return problem.Invalidf("it must be a JSON object, not a JSON %s", wrong.Value)
		}
		return problem.Invalidf("cannot be a JSON %s", wrong.Value).At(wrong.Field)
	}
	if err != nil && problem.Code(err) == "" {
		return problem.Invalidf("it is not valid JSON: %v", err)
	}
	return err
}

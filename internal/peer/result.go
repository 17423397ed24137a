package peer

import (
	"bytes"
	"encoding/json"
	"errors"
	"regexp"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heddle-run/heddle/internal/problem"
)

// escapes matches an escaped backslash too, so that `\\u0000` is not taken for a NUL.
var escapes = regexp.MustCompile(`\\\\|\\u0000|\x00`)

// DecodeResult reads the JSON that a worker wrote. What Postgres cannot hold
// (NUL, invalid UTF-8) becomes U+FFFD, and an empty file leaves v as it is.
func DecodeResult(file []byte, v any) error {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	if err != nil || len(bytes.TrimSpace(text)) == 0 {
		return err
	}
	text = escapes.ReplaceAllFunc(bytes.ToValidUTF8(text, []byte("\uFFFD")), func(match []byte) []byte {
		if string(match) == `\\` {
			return match
		}
		return []byte("\uFFFD")
	})
	err = json.Unmarshal(text, v)
	if wrong, ok := errors.AsType[*json.UnmarshalTypeError](err); ok {
		if wrong.Field == "" {
			return problem.Invalidf("it must be a JSON object, not a JSON %s", wrong.Value)
		}
		return problem.Invalidf("cannot be a JSON %s", wrong.Value).At(wrong.Field)
	}
	if err != nil {
		return problem.Invalidf("it is not valid JSON: %v", err)
	}
	return nil
}

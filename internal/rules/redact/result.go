package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

var (
	errInOutput  = errors.New("its output holds one of the worker's secrets, and an output is never altered")
	errNotInText = errors.New("it holds one of the worker's secrets outside any string, where masking would change what it means")
)

// Result returns a worker's result file with the secrets in its text masked. A file that holds none is returned as it is.
// The error says, without the value, why a file may not leave its host.
func Result(file []byte, mask Mask) ([]byte, error) {
	text, err := decode(file)
	if err != nil {
		return nil, err
	}
	if !json.Valid(text) {
		return maskInvalid(file, text, mask)
	}
	masked, err := maskFields(text, mask)
	if err != nil {
		return nil, err
	}
	// A secret that is left once every value is masked spans several values, as when it is itself JSON.
	rest, err := maskAll(masked, mask)
	switch {
	case err != nil:
		return nil, err
	case !isCoincidence(string(rest), string(mask(rest))):
		return nil, errNotInText
	case bytes.Equal(masked, text):
		return file, nil
	}
	return masked, nil
}

func maskFields(document []byte, mask Mask) ([]byte, error) {
	titles, err := maskedTitles(document, mask)
	if err != nil {
		return nil, err
	}
	return rewrite(document, mask, func(s scalar, masked string) (string, error) {
		_, known := roles[strings.ToLower(s.text)]
		switch {
		case len(s.fields) > 0 && strings.EqualFold(s.fields[0], "output"):
			return "", errInOutput
		case known && s.kind == kindName:
			return s.text, nil
		case s.at("gaps", "dependsOn") && titles[bead.TitleID("", s.text)]:
			return masked, nil
		}
		// The file is kept whole, so even a reference is stored.
		return maskField(s, masked, mask)
	})
}

// maskedTitles returns the titles of a verdict's gaps that hold a secret. A gap names another
// by its title, and must still name it once that is masked.
func maskedTitles(document []byte, mask Mask) (map[string]bool, error) {
	titles := map[string]bool{}
	_, err := rewrite(document, mask, func(s scalar, _ string) (string, error) {
		if s.at("gaps", "title") {
			titles[bead.TitleID("", s.text)] = true
		}
		return s.text, nil
	})
	return titles, err
}

// decode returns the text that the controller will parse: UTF-8 with no byte-order mark and no NUL.
func decode(file []byte) ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), file)
	return bytes.ReplaceAll(text, []byte{0}, []byte("\uFFFD")), err
}

// maskInvalid masks a file that is not JSON, which the controller will refuse but keep.
func maskInvalid(file, text []byte, mask Mask) ([]byte, error) {
	masked := mask(text)
	switch {
	case bytes.Equal(masked, text):
		return mask(file), nil // A wrong byte-order mark may have made decoding hide a secret.
	case json.Valid(masked):
		// A secret with a quote in it was written unescaped. Masked, the file would pass with an altered output.
		return nil, errors.New("it is not valid JSON, at a place that holds one of the worker's secrets")
	}
	return masked, nil
}

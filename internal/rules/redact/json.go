package redact

import (
	"bytes"
	"encoding/json"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"
)

type scalarKind int

const (
	kindString scalarKind = iota
	kindName
	kindNumber
)

// scalar is a string, a number or a field's name in a JSON document.
type scalar struct {
	kind scalarKind
	// text is decoded, so it is the same however a string was escaped.
	text string
	// fields is the path of field names that leads to the scalar. For a field's name, it excludes that name.
	fields []string
}

// at reports whether the scalar is a value whose path ends in the fields. Their case does not count, as in encoding/json.
func (s scalar) at(fields ...string) bool {
	last := s.fields[max(0, len(s.fields)-len(fields)):]
	return s.kind != kindName && slices.EqualFunc(last, fields, strings.EqualFold)
}

// masked returns the scalar's text with its secrets masked, and whether it had any.
func (s scalar) masked(mask Mask) (string, bool) {
	masked := mask.Text(s.text)
	if masked != s.text || s.kind != kindNumber || !strings.ContainsAny(s.text, "eE") {
		return masked, masked != s.text
	}
	// A reader may print a number without its exponent.
	value, err := strconv.ParseFloat(s.text, 64)
	plain := strconv.FormatFloat(value, 'f', -1, 64)
	if err != nil || mask.Text(plain) == plain {
		return s.text, false
	}
	return mask.Text(plain), true
}

// rewrite calls replace, with the masked text, for each scalar of a valid JSON document that holds a secret. If replace
// returns a different text, that replaces the scalar, as a string. All other bytes stay as they are.
func rewrite(document []byte, mask Mask, replace func(s scalar, masked string) (string, error)) ([]byte, error) {
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.UseNumber()
	var place position
	var out []byte
	copied := 0
	for {
		from := int(decoder.InputOffset())
		token, err := decoder.Token()
		if errors.Is(err, io.EOF) {
			return append(out, document[copied:]...), nil
		}
		if err != nil {
			return nil, err
		}
		s, isScalar := place.next(token)
		if !isScalar {
			continue
		}
		masked, holds := s.masked(mask)
		if !holds {
			continue
		}
		text, err := replace(s, masked)
		if err != nil {
			return nil, err
		}
		if text != s.text {
			start := len(document) - len(bytes.TrimLeft(document[from:], " \t\r\n,:"))
			out = append(append(out, document[copied:start]...), `"`+escape(text, false)+`"`...)
			copied = int(decoder.InputOffset())
		}
	}
}

// maskAll masks every scalar of a valid JSON document, names and numbers included.
func maskAll(document []byte, mask Mask) ([]byte, error) {
	return rewrite(document, mask, func(_ scalar, masked string) (string, error) { return masked, nil })
}

// position follows a decoder's tokens through a document.
type position struct {
	inObject []bool   // for each open object or array
	fields   []string // for each open object, the name that was read last
	atName   bool
}

// next moves past a token, and returns it if it is a scalar.
func (p *position) next(token json.Token) (s scalar, isScalar bool) {
	switch token := token.(type) {
	case json.Delim:
		p.nest(token)
	case json.Number:
		s, isScalar = scalar{kindNumber, string(token), p.fields}, true
	case string:
		if p.atName {
			last := len(p.fields) - 1
			p.fields[last], p.atName = token, false
			return scalar{kindName, token, p.fields[:last]}, true
		}
		s, isScalar = scalar{kindString, token, p.fields}, true
	}
	p.atName = len(p.inObject) > 0 && p.inObject[len(p.inObject)-1]
	return s, isScalar
}

func (p *position) nest(delimiter json.Delim) {
	switch delimiter {
	case '{':
		p.inObject = append(p.inObject, true)
		p.fields = append(p.fields, "")
	case '[':
		p.inObject = append(p.inObject, false)
	case '}':
		p.inObject = p.inObject[:len(p.inObject)-1]
		p.fields = p.fields[:len(p.fields)-1]
	default:
		p.inObject = p.inObject[:len(p.inObject)-1]
	}
}

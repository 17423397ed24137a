package beadsfile

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// object is a JSON object as it was written: its members in order, each with
// its own spelling. encoding/json would lose both, and would match keys
// whatever their case.
type object []member

type member struct {
	name       string
	key, value string // JSON text
}

// parseLine appends the members of a line to o.
func parseLine(o object, source []byte) (object, error) {
	if !utf8.Valid(source) {
		return nil, errors.New("it is not UTF-8; save the file as UTF-8")
	}
	if !json.Valid(source) {
		for _, marker := range []string{"<<<<<<<", "=======", "|||||||", ">>>>>>>"} {
			if bytes.HasPrefix(source, []byte(marker)) {
				return nil, errors.New("it is a git conflict marker; remove the markers and keep both sides, and their lines will be merged")
			}
		}
		return nil, fmt.Errorf("it is not JSON (the file has one object a line): %w", json.Unmarshal(source, new(any)))
	}
	line := string(bytes.TrimSpace(source))
	if line[0] != '{' {
		return nil, errors.New("it is not a JSON object (the file has one object a line)")
	}
	return parseObject(o, line), nil
}

// parseObject appends the members of a valid JSON value to o: none, unless it is an object.
func parseObject(o object, raw string) object {
	if strings.HasPrefix(raw, "{") {
		for key, value := range gjson.Parse(raw).All() {
			o = append(o, member{name: key.Str, key: key.Raw, value: value.Raw})
		}
	}
	return o
}

// elements returns the items of a valid JSON value: none, unless it is an array.
func elements(raw string) (items []string) {
	if strings.HasPrefix(raw, "[") {
		for item := range gjson.Parse(raw).Values() {
			items = append(items, item.Raw)
		}
	}
	return items
}

// array writes a JSON array of the items, or "" if there are none.
func array(items []string) string {
	if len(items) == 0 {
		return ""
	}
	return "[" + strings.Join(items, ",") + "]"
}

// get returns a member's JSON text, or "" if it is absent or null. Of two
// members with one name the last counts, as it does for bd.
func (o object) get(name string) string {
	for _, m := range slices.Backward(o) {
		if m.name == name {
			if m.value == "null" {
				return ""
			}
			return m.value
		}
	}
	return ""
}

// set gives a member a value, or removes it if that is "". A new member goes
// after those that order puts before it, or last if order does not name it.
func (o *object) set(name, value string, order []string) {
	named := func(m member) bool { return m.name == name }
	switch {
	case value == "":
		*o = slices.DeleteFunc(*o, named)
	case slices.ContainsFunc(*o, named):
		for i := range *o {
			if named((*o)[i]) {
				(*o)[i].value = value
			}
		}
	case !slices.Contains(order, name):
		*o = append(*o, member{name: name, key: bead.EncodeJSON(name), value: value})
	default:
		before, at := order[:slices.Index(order, name)], len(*o)
		for at > 0 && !slices.Contains(before, (*o)[at-1].name) {
			at--
		}
		*o = slices.Insert(*o, at, member{name: name, key: bead.EncodeJSON(name), value: value})
	}
}

func (o object) String() string {
	members := make([]string, len(o))
	for i, m := range o {
		members[i] = m.key + ":" + m.value
	}
	return "{" + strings.Join(members, ",") + "}"
}

// scalar returns a string's or a number's text, fit to be stored: NUL and lone
// surrogates become U+FFFD.
func scalar(raw string) (text string, ok bool) {
	switch {
	case raw == "":
		return "", true
	case raw[0] != '"':
		if raw[0] == '-' || '0' <= raw[0] && raw[0] <= '9' {
			return raw, true
		}
		return "", false
	case !strings.Contains(raw, `\`):
		return raw[1 : len(raw)-1], true
	case !strings.Contains(raw, `\u`):
		return gjson.Parse(raw).Str, true
	}
	var decoded string
	err := json.Unmarshal([]byte(raw), &decoded)
	return strings.ReplaceAll(decoded, "\x00", "\uFFFD"), err == nil
}

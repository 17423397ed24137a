package beadcmd

import (
	"encoding/json"
	"errors"
	"fmt"
	"strings"
)

// metadata is a bead's own keys, each with any JSON value.
type metadata map[string]json.RawMessage

// readMetadata reads --metadata, which is a JSON object, or @ and a file that holds one.
func (c commands) readMetadata(text string) (m metadata, err error) {
	if path, isFile := strings.CutPrefix(text, "@"); isFile {
		text, err = c.con.ReadText(path)
		if err != nil {
			return nil, fmt.Errorf("--metadata: %w", err)
		}
	}
	var value json.RawMessage
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		return nil, fmt.Errorf("--metadata is not JSON: %w", err)
	}
	if err := json.Unmarshal(value, &m); err != nil || m == nil {
		return nil, fmt.Errorf(`--metadata must be a JSON object, such as {"team": "web"}, and not %.40s`, value)
	}
	return m, nil
}

// setPair parses and stores KEY=VALUE. As in bd, a number, true, false and null keep their type, and all else is text.
func (m metadata) setPair(pair string) error {
	key, value, found := strings.Cut(pair, "=")
	if !found || key == "" {
		return errors.New("write KEY=VALUE")
	}
	if _, err := parseUTF8(pair); err != nil {
		return err
	}
	typed := jsonString(value)
	if json.Valid([]byte(value)) && !strings.ContainsAny(value, "\"{[ \t\r\n") {
		typed = json.RawMessage(value)
	}
	if earlier, set := m[key]; set && string(earlier) != string(typed) {
		return fmt.Errorf("%s is already set to %s", key, earlier)
	}
	m[key] = typed
	return nil
}

func jsonString(text string) json.RawMessage {
	quoted, _ := json.Marshal(text) // A string always has a JSON form.
	return quoted
}

// object returns the metadata as a JSON object, or nil if it is empty.
func (m metadata) object() json.RawMessage {
	if len(m) == 0 {
		return nil
	}
	object, _ := json.Marshal(m) // Each value was checked when it was read.
	return object
}

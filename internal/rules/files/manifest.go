package files

import (
	"bytes"
	"encoding/json"
	"errors"
)

// Manifest is the document by which a set is sent to be stored.
type Manifest struct {
	Files Set `json:"files"`
}

// UnmarshalJSON reads a file at a time and stops one past MaxFiles, which Check then refuses.
// A list of `{}` would otherwise take thirty times its size in memory.
func (m *Manifest) UnmarshalJSON(document []byte) error {
	errShape := errors.New(`the body must be {"files": [...]}`)
	decoder := json.NewDecoder(bytes.NewReader(document))
	decoder.DisallowUnknownFields()
	expect := func(tokens ...json.Token) error {
		for _, want := range tokens {
			if got, err := decoder.Token(); err != nil || got != want {
				return errShape
			}
		}
		return nil
	}
	if err := expect(json.Delim('{'), "files", json.Delim('[')); err != nil {
		return err
	}
	for m.Files = (Set{}); decoder.More(); {
		var f File
		if err := decoder.Decode(&f); err != nil {
			return err
		}
		m.Files = append(m.Files, f)
		if len(m.Files) > MaxFiles {
			return nil
		}
	}
	return expect(json.Delim(']'), json.Delim('}'))
}

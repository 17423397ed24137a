package planning

import (
	"encoding/json"
	"slices"
)

// mark is the part of a bead's metadata that says which text it was planned from. It travels in the bd file, so every clone knows.
type mark struct {
	Source struct {
		Digest    string   `json:"digest"`
		Documents []string `json:"documents,omitempty"`
	} `json:"plannedFrom"`
}

// Mark returns the metadata of a bead that is planned from the request's text.
func (r Request) Mark() json.RawMessage {
	var m mark
	m.Source.Digest, m.Source.Documents = r.Digest(), r.Names()
	text, _ := json.Marshal(m) // Strings always encode.
	return text
}

// Marked returns a test of a bead's metadata: whether it was planned from the same text, or from a document with one of the same names.
func (r Request) Marked() func(metadata []byte) bool {
	digest, names := r.Digest(), r.Names()
	return func(metadata []byte) bool {
		m := markOf(metadata)
		return m.Source.Digest == digest || slices.ContainsFunc(m.Source.Documents, func(name string) bool { return slices.Contains(names, name) })
	}
}

func markOf(metadata []byte) (m mark) {
	_ = json.Unmarshal(metadata, &m) // Another tool's metadata may have any shape, and is then no mark.
	return m
}

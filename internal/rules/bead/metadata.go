package bead

import (
	"encoding/json"
	"maps"

	"github.com/heddle-run/heddle/internal/support/problem"
)

// ReservedMetadataKey is the key of a line's metadata under which Heddle keeps its own data.
const ReservedMetadataKey = "heddle"

// members reads a JSON object. Empty input counts as an empty object.
func members(object json.RawMessage) (m map[string]json.RawMessage, isObject bool) {
	if len(object) > 0 && json.Unmarshal(object, &m) != nil {
		return nil, false
	}
	if m == nil {
		m = map[string]json.RawMessage{}
	}
	return m, true
}

// objectOf writes the members by key, with their numbers as they were written. With none, it gives nil.
func objectOf(m map[string]json.RawMessage) json.RawMessage {
	if len(m) == 0 {
		return nil
	}
	return json.RawMessage(EncodeJSON(m))
}

// EditMetadata sets the keys that an object has, and removes the others named.
func (b *Bead) EditMetadata(set json.RawMessage, unset []string) error {
	added, isObject := members(set)
	switch {
	case !isObject:
		return problem.Invalidf("must be a JSON object")
	case added[ReservedMetadataKey] != nil:
		return problem.Invalidf("the key %q is reserved", ReservedMetadataKey)
	case len(added)+len(unset) == 0:
		return nil
	}
	m, isObject := members(b.Metadata)
	if !isObject {
		return problem.Invalidf("the metadata of %s is not an object, so it has no keys: correct its line in the file", b.ID)
	}
	maps.Copy(m, added)
	for _, key := range unset {
		delete(m, key)
	}
	b.Metadata = objectOf(m)
	if len(added) > 0 && len(b.Metadata) > MaxBeadMetadataBytes {
		return full("a bead's metadata may have at most %d MiB", MaxBeadMetadataBytes>>20)
	}
	return nil
}

package beadsfile

import (
	"crypto/sha256"
	"fmt"

	"github.com/heddle-run/heddle/internal/bead"
)

// MemoryPrefix starts the key of every record that is a memory.
const MemoryPrefix = "memory:"

// Record is a line that is no bead.
type Record struct {
	// Key is MemoryPrefix and the memory's key, or else "line:" and a hash of the line's value.
	Key    string
	Line   int
	Source []byte
}

// MemoryRecord returns the line that bd writes for `bd remember`.
func MemoryRecord(key, value string) Record {
	return Record{
		Key:    MemoryPrefix + key,
		Source: fmt.Appendf(nil, `{"_type":"memory","key":%s,"value":%s}`, quote(key), quote(value)),
	}
}

// Memory returns what the record remembers, if it is a memory.
func (r Record) Memory() (key, value string, ok bool) {
	o, err := parseLine(nil, r.Source)
	if err != nil {
		return "", "", false
	}
	return memory(o)
}

func memory(o object) (key, value string, ok bool) {
	kind, _ := scalar(o.get("_type"))
	key, _ = scalar(o.get("key"))
	value, ok = scalar(o.get("value"))
	if kind != "memory" || key == "" || len(key) > bead.MaxIDBytes || !ok {
		return "", "", false
	}
	return key, value, true
}

func recordKey(o object, source []byte) string {
	if key, _, ok := memory(o); ok {
		return MemoryPrefix + key
	}
	return fmt.Sprintf("line:%.16x", sha256.Sum256(canonical(source)))
}

// isBead tells beads from lines of another _type, and from the header that
// some exports begin with.
func isBead(o object) bool {
	if kind, _ := scalar(o.get("_type")); kind != "" {
		return kind == "issue"
	}
	return o.get("_schema") == "" || o.get("id") != ""
}

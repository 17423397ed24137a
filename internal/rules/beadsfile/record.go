package beadsfile

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
)

// MemoryPrefix starts the key of every record that is a memory.
const MemoryPrefix = "memory:"

// Record is a line that is not a bead.
type Record struct {
	// Key is MemoryPrefix and the memory's key, or else "line:" and a hash of the line's value.
	Key    string
	Line   int
	Source []byte
}

// Memory is what `bd remember` stores.
type Memory struct {
	Key, Value string
	Stamp      bead.Stamp // If the line has no stamp, this one says that the value has not changed.
}

// Record returns the memory's line: the one that bd writes, and a stamp.
func (m Memory) Record() Record {
	return Record{
		Key:    MemoryPrefix + m.Key,
		Source: fmt.Appendf(nil, `{"_type":"memory","key":%s,"value":%s,"stamp":%s}`, bead.EncodeJSON(m.Key), bead.EncodeJSON(m.Value), bead.EncodeJSON(m.Stamp)),
	}
}

// Memory returns what the record remembers, if it is a memory.
func (r Record) Memory() (m Memory, ok bool) {
	o, err := parseLine(nil, r.Source)
	if err != nil {
		return m, false
	}
	return memory(o)
}

func memory(o object) (m Memory, ok bool) {
	kind, _ := scalar(o.get("_type"))
	m.Key, _ = scalar(o.get("key"))
	m.Value, ok = scalar(o.get("value"))
	if kind != "memory" || m.Key == "" || len(m.Key) > bead.MaxIDBytes || !ok {
		return Memory{}, false
	}
	if stamp, _ := scalar(o.get("stamp")); m.Stamp.UnmarshalText([]byte(stamp)) != nil {
		m.Stamp = bead.Stamp{Value: bead.DigestOf(m.Value)}
	}
	return m, true
}

func recordKey(o object, source []byte) string {
	if m, ok := memory(o); ok {
		return MemoryPrefix + m.Key
	}
	return fmt.Sprintf("line:%.16x", sha256.Sum256(bead.CanonicalJSON(source)))
}

// isBead tells beads from lines of another _type, and from the header that
// some exports begin with.
func isBead(o object) bool {
	if kind, _ := scalar(o.get("_type")); kind != "" {
		return kind == "issue"
	}
	return o.get("_schema") == "" || o.get("id") != ""
}

// Deletion is an entry of deletions.jsonl, in which older versions of bd listed what was deleted.
type Deletion struct {
	ID, By, Reason string
	At             time.Time
}

const deletionType = `"deletion"`

// DeletionLine turns a line of deletions.jsonl into one for a bd file. An import applies that, and does not store it.
func DeletionLine(source []byte) ([]byte, error) {
	o, err := parseLine(nil, source)
	if err != nil {
		return nil, err
	}
	o.set("_type", deletionType, beadKeys)
	if _, ok := deletion(o); !ok {
		return nil, errors.New(`the deletion has no "id"`)
	}
	return []byte(o.String()), nil
}

func deletion(o object) (Deletion, bool) {
	var d decoder
	entry := Deletion{ID: d.text(o, "id"), By: d.text(o, "by"), Reason: d.text(o, "reason"), At: d.time(o, "ts")}
	return entry, o.get("_type") == deletionType && strings.TrimSpace(entry.ID) != ""
}

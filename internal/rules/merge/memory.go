package merge

import (
	"bytes"
	"cmp"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
)

// Record is a stored line that is not a bead.
type Record struct {
	beadsfile.Record
	// HasHistory is false for a record that was stored without stamps.
	HasHistory bool
}

// Memory merges a memory's line into the stored one. A line with no stamp has no time either, so if its value is one
// that the memory never had, it counts as set now.
func Memory(stored Record, line beadsfile.Record, now time.Time) (beadsfile.Record, *Conflict) {
	kept := stored.Record
	ours, _ := kept.Memory()
	theirs, _ := line.Memory()
	value := bead.DigestOf(theirs.Value)
	switch {
	case theirs.Stamp.Value != value: // The value was edited without updating the stamp.
		theirs.Stamp = theirs.Stamp.Next(value, theirs.Stamp.At)
		line = theirs.Record()
	case theirs.Stamp.Changed():
	case theirs.Value == ours.Value || ours.Stamp.Had(value):
		return kept, nil
	case !stored.HasHistory: // The line may come from any earlier commit.
		ours.Stamp = theirs.Stamp.Next(bead.DigestOf(ours.Value), now)
		return ours.Record(), &Conflict{Field: "value", Kept: ours.Value, Lost: theirs.Value, Doubtful: true}
	default:
		theirs.Stamp = bead.Stamp{Value: value, At: ours.Stamp.Next(value, now).At}
	}
	order := cmp.Or(theirs.Stamp.At.Compare(ours.Stamp.At), cmp.Compare(theirs.Value, ours.Value),
		cmp.Compare(len(theirs.Stamp.Was), len(ours.Stamp.Was)), bytes.Compare(line.Source, kept.Source))
	if order > 0 {
		ours, theirs = theirs, ours
		kept = line
	}
	ours.Stamp.Value, theirs.Stamp.Value = bead.DigestOf(ours.Value), bead.DigestOf(theirs.Value)
	if ours.Value == theirs.Value || ours.Stamp.Had(theirs.Stamp.Value) {
		return kept, nil
	}
	ours.Stamp = ours.Stamp.Over(theirs.Stamp)
	return ours.Record(), &Conflict{Field: "value", Kept: ours.Value, Lost: theirs.Value}
}

// AddsToMemory reports whether a line has a value for a memory that another line has never had.
func AddsToMemory(line, other beadsfile.Record) bool {
	mine, _ := line.Memory()
	theirs, _ := other.Memory()
	return mine.Value != theirs.Value && !theirs.Stamp.Had(bead.DigestOf(mine.Value))
}

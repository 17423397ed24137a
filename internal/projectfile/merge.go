package projectfile

import (
	"fmt"
	"time"

	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/beadsfile"
)

// merged is what a file becomes, once the controller has taken what was newer in it.
type merged struct {
	lines          [][]byte
	added, updated []string           // ids, and the keys of lines that are no bead
	rejected       []*beadsfile.Entry // the file's lines that go, and may exist nowhere else
	restamped      [][]byte           // lines that the controller has yet to see
}

// outdates reports whether winner is just a later state of the bead that loser
// describes. It is not if someone edited a line and left updated_at alone, or
// if two controllers gave one id to different beads.
func outdates(winner, loser *beadsfile.Entry) bool {
	namesakes := winner.Title != loser.Title && !winner.CreatedAt.Equal(loser.CreatedAt)
	return loser.UpdatedAt.Before(winner.UpdatedAt) && !namesakes || beadsfile.SameJSON(winner.Source, loser.Source)
}

// repeats sorts the lines that lost to another of the same id, as a union merge leaves them.
func repeats(file *beadsfile.File) (outdated, contested []*beadsfile.Entry) {
	if len(file.Repeats) == 0 {
		return nil, nil
	}
	winners := byID(file)
	for i := range file.Repeats {
		if loser := &file.Repeats[i]; outdates(winners[loser.ID], loser) {
			outdated = append(outdated, loser)
		} else {
			contested = append(contested, loser)
		}
	}
	return outdated, contested
}

func byID(file *beadsfile.File) map[string]*beadsfile.Entry {
	entries := make(map[string]*beadsfile.Entry, len(file.Beads))
	for i := range file.Beads {
		entries[file.Beads[i].ID] = &file.Beads[i]
	}
	return entries
}

// merge takes the stored lines, each in its local spelling where the two are equal as JSON.
func merge(local, stored *beadsfile.File) (m merged, err error) {
	_, m.rejected = repeats(local)
	unmatched := byID(local)
	for i := range stored.Beads {
		if err := m.addBead(unmatched[stored.Beads[i].ID], &stored.Beads[i]); err != nil {
			return m, err
		}
		delete(unmatched, stored.Beads[i].ID)
	}
	if len(unmatched) > 0 {
		return m, fmt.Errorf("%d beads that were just imported are not in the export, so the file is left as it is; sync again", len(unmatched))
	}
	records := make(map[string][]byte, len(local.Records))
	for _, record := range local.Records {
		records[record.Key] = record.Source
	}
	for _, record := range stored.Records {
		m.add(record.Key, records[record.Key], record.Source)
	}
	return m, nil
}

func (m *merged) addBead(mine, stored *beadsfile.Entry) (err error) {
	if mine == nil {
		m.add(stored.ID, nil, stored.Source)
		return nil
	}
	line := stored.Source
	if !outdates(stored, mine) {
		m.rejected = append(m.rejected, mine)
		// The controller that wrote the later line takes only a later one still.
		// Without that, it and this one would write their own back in turn for ever.
		if stored.Status == bead.Tombstone && mine.Status != bead.Tombstone && !mine.UpdatedAt.Before(stored.UpdatedAt) {
			stored.UpdatedAt = mine.UpdatedAt.Add(time.Millisecond)
			if line, err = beadsfile.Format(&stored.Bead, line); err != nil {
				return err
			}
			m.restamped = append(m.restamped, line)
		}
	}
	m.add(stored.ID, mine.Source, line)
	return nil
}

func (m *merged) add(name string, mine, stored []byte) {
	switch {
	case mine == nil:
		m.added = append(m.added, name)
	case beadsfile.SameJSON(mine, stored):
		stored = mine
	default:
		m.updated = append(m.updated, name)
	}
	m.lines = append(m.lines, stored)
}

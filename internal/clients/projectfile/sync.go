package projectfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
)

// syncTries bounds how often a sync starts over for a file that keeps changing.
const syncTries = 5

// Synced is what a sync did.
type Synced struct {
	Import client.ImportResult `json:"import"`
	// Written says whether the file changed.
	Written bool `json:"written"`
	// Added and Updated name the lines that it gained, and those that were rewritten.
	Added   []string `json:"added"`
	Updated []string `json:"updated"`
}

// Sync imports the bd file at path and writes the graph back into it. If the
// file is edited meanwhile, it starts over, so that the edit is taken in too.
func Sync(ctx context.Context, api *client.Client, project, path string) (Synced, error) {
	synced := Synced{Added: []string{}, Updated: []string{}}
	for range syncTries {
		local, err := ReadIssues(path)
		if err != nil {
			return synced, err
		}
		imported, err := local.Import(ctx, api, project)
		if err != nil {
			return synced, err
		}
		earlier := synced.Import
		imported.Created += earlier.Created
		imported.Updated += earlier.Updated
		imported.Memories += earlier.Memories
		imported.Conflicts = append(earlier.Conflicts, imported.Conflicts...)
		imported.Renamed = append(earlier.Renamed, imported.Renamed...)
		synced.Import = imported

		stored, err := export(ctx, api, project)
		if err != nil {
			return synced, err
		}
		next, err := rewrite(local.file, stored, imported)
		if err != nil {
			return synced, err
		}
		err = local.writeBack(next, &synced)
		if !errors.Is(err, errEdited) {
			return synced, err
		}
	}
	return synced, fmt.Errorf("%s keeps changing, so it was imported but not written; sync again once it is still", Display(path))
}

func export(ctx context.Context, api *client.Client, project string) (*beadsfile.Skimmed, error) {
	reply, err := api.ExportBeads(ctx, project)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	stored, err := beadsfile.Skim(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("the controller's export: %w", err)
	}
	return stored, nil
}

// rewritten is what a file becomes, once the controller has merged it.
type rewritten struct {
	lines          [][]byte
	added, updated []string // ids, and the keys of lines that are not beads
}

// rewrite builds the file's new lines from the stored ones. It keeps a local line if it is equal as JSON to the stored
// one, or if it is still waiting to be merged.
func rewrite(local, stored *beadsfile.Skimmed, imported client.ImportResult) (r rewritten, err error) {
	unmatched, records := map[string][][]byte{}, map[string][][]byte{}
	for l, source := range local.Sources(local.Beads) {
		unmatched[l.ID] = append(unmatched[l.ID], source)
	}
	for _, record := range local.Records {
		records[record.Key] = append(records[record.Key], record.Source)
	}
	for l, source := range stored.Sources(stored.Beads) {
		if mine := unmatched[l.ID]; len(mine) > 0 && slices.Contains(imported.Waiting, l.ID) {
			r.lines = append(r.lines, mine...)
		} else {
			r.add(l.ID, mine, source)
		}
		delete(unmatched, l.ID)
	}
	if len(unmatched) > 0 {
		return r, fmt.Errorf("%d beads that were just imported are not in the export, so the file is left as it is; sync again", len(unmatched))
	}
	for _, record := range stored.Records {
		r.add(record.Key, records[record.Key], record.Source)
	}
	return r, nil
}

func (r *rewritten) add(name string, mine [][]byte, stored []byte) {
	switch same := slices.IndexFunc(mine, func(line []byte) bool { return bead.SameJSON(line, stored) }); {
	case len(mine) == 0:
		r.added = append(r.added, name)
	case same >= 0:
		stored = mine[same]
	default:
		r.updated = append(r.updated, name)
	}
	r.lines = append(r.lines, stored)
}

var errEdited = errors.New("the file was edited")

func (i *Issues) writeBack(r rewritten, synced *Synced) error {
	if slices.EqualFunc(r.lines, nonBlankLines(i.Text), bytes.Equal) {
		return nil
	}
	ending := []byte("\n")
	if first, _, _ := bytes.Cut(i.Text, ending); bytes.HasSuffix(first, []byte("\r")) {
		ending = []byte("\r\n")
	}
	if err := Replace(i.Path, bytes.NewReader(bytes.Join(append(r.lines, nil), ending)), func() error {
		now, err := readText(i.Path)
		if err == nil && !bytes.Equal(now, i.Text) {
			return errEdited
		}
		return err
	}); err != nil {
		return err
	}
	synced.Written = true
	synced.Added = append(synced.Added, r.added...)
	synced.Updated = append(synced.Updated, r.updated...)
	return nil
}

func nonBlankLines(text []byte) (lines [][]byte) {
	for line := range bytes.Lines(text) {
		if len(bytes.TrimSpace(line)) > 0 {
			lines = append(lines, bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")))
		}
	}
	return lines
}

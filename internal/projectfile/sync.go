package projectfile

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/beadsfile"
)

// syncTries bounds how often a sync starts over for a file that keeps changing.
const syncTries = 5

// Synced is what a sync did.
type Synced struct {
	Import client.ImportResult `json:"import"`
	// Written says whether the file changed.
	Written bool `json:"written"`
	// Rejected are the beads whose lines were replaced although they were not
	// older than what is stored. Those lines are added to RejectsPath.
	Rejected    []string `json:"rejected"`
	RejectsPath string   `json:"rejectsPath,omitempty"`
}

// Sync imports the bd file at path and writes the graph back into it. If the
// file is edited meanwhile, it starts over, so that the edit is taken in too.
func Sync(ctx context.Context, api *client.Client, project, path string) (Synced, error) {
	synced := Synced{Rejected: []string{}}
	for range syncTries {
		local, err := ReadIssues(path)
		if err != nil {
			return synced, err
		}
		imported, err := local.Import(ctx, api, project)
		if err != nil {
			return synced, err
		}
		imported.Created += synced.Import.Created
		imported.Updated += synced.Import.Updated
		synced.Import = imported

		stored, err := export(ctx, api, project)
		if err != nil {
			return synced, err
		}
		if err := local.writeBack(stored, &synced); !errors.Is(err, errEdited) {
			return synced, err
		}
	}
	return synced, fmt.Errorf("%s keeps changing, so it was imported but not written; sync again once it is still", Display(path))
}

func export(ctx context.Context, api *client.Client, project string) (*beadsfile.File, error) {
	reply, err := api.ExportBeads(ctx, project)
	if err != nil {
		return nil, err
	}
	defer reply.Body.Close()
	stored, err := beadsfile.Read(reply.Body)
	if err != nil {
		return nil, fmt.Errorf("the controller's export: %w", err)
	}
	return stored, nil
}

var errEdited = errors.New("the file was edited")

func (i *Issues) writeBack(stored *beadsfile.File, synced *Synced) error {
	lines, rejected, err := merge(i.file, stored)
	if err != nil || slices.EqualFunc(lines, nonBlankLines(i.Text), bytes.Equal) {
		return err
	}
	ending := []byte("\n")
	if first, _, _ := bytes.Cut(i.Text, ending); bytes.HasSuffix(first, []byte("\r")) {
		ending = []byte("\r\n")
	}
	err = Replace(i.Path, bytes.NewReader(bytes.Join(append(lines, nil), ending)), func() error {
		if now, err := readText(i.Path); err != nil {
			return err
		} else if !bytes.Equal(now, i.Text) {
			return errEdited
		}
		return i.setAside(rejected, synced)
	})
	synced.Written = err == nil
	return err
}

// merge returns the stored lines, each in its local spelling where the two are
// equal as JSON, and the local lines that lose without being older: an edit
// that left updated_at alone, or one to a bead that is running or deleted.
func merge(local, stored *beadsfile.File) (lines [][]byte, rejected []*beadsfile.Entry, err error) {
	beads := make(map[string]*beadsfile.Entry, len(local.Beads))
	for i := range local.Beads {
		beads[local.Beads[i].ID] = &local.Beads[i]
	}
	for i := range stored.Beads {
		line := &stored.Beads[i]
		switch mine := beads[line.ID]; {
		case mine == nil:
		case beadsfile.SameJSON(mine.Source, line.Source):
			line = mine
		case !mine.UpdatedAt.Before(line.UpdatedAt):
			rejected = append(rejected, mine)
		}
		delete(beads, line.ID)
		lines = append(lines, line.Source)
	}
	if len(beads) > 0 {
		return nil, nil, fmt.Errorf("%d beads that were just imported are not in the export, so the file is left as it is; sync again", len(beads))
	}
	records := make(map[string][]byte, len(local.Records))
	for _, record := range local.Records {
		records[record.Key] = record.Source
	}
	for _, record := range stored.Records {
		if mine := records[record.Key]; beadsfile.SameJSON(mine, record.Source) {
			record.Source = mine
		}
		lines = append(lines, record.Source)
	}
	return lines, rejected, nil
}

func nonBlankLines(text []byte) (lines [][]byte) {
	for line := range bytes.Lines(text) {
		if len(bytes.TrimSpace(line)) > 0 {
			lines = append(lines, bytes.TrimSuffix(bytes.TrimSuffix(line, []byte("\n")), []byte("\r")))
		}
	}
	return lines
}

// setAside keeps lines that may exist nowhere else, as patch does with hunks that it cannot apply.
func (i *Issues) setAside(rejected []*beadsfile.Entry, synced *Synced) error {
	if len(rejected) == 0 {
		return nil
	}
	synced.RejectsPath = i.Path + ".rej"
	text, err := readText(synced.RejectsPath)
	if err != nil {
		return err
	}
	for _, entry := range rejected {
		synced.Rejected = append(synced.Rejected, entry.ID)
		text = append(append(text, entry.Source...), '\n')
	}
	return Replace(synced.RejectsPath, bytes.NewReader(text), nil)
}

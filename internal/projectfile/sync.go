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
	// Added and Updated name the lines that it gained, and those that the graph had moved on from.
	Added   []string `json:"added"`
	Updated []string `json:"updated"`
	// Rejected are the beads whose lines were replaced although they were not
	// merely out of date. Those lines are added to RejectsPath.
	Rejected    []string `json:"rejected"`
	RejectsPath string   `json:"rejectsPath,omitempty"`
}

// Sync imports the bd file at path and writes the graph back into it. If the
// file is edited meanwhile, it starts over, so that the edit is taken in too.
func Sync(ctx context.Context, api *client.Client, project, path string) (Synced, error) {
	synced := Synced{Added: []string{}, Updated: []string{}, Rejected: []string{}}
	for range syncTries {
		local, err := ReadIssues(path)
		if err != nil {
			return synced, err
		}
		imported, err := local.withoutOutdated().Import(ctx, api, project)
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
		m, err := merge(local.file, stored)
		if err != nil {
			return synced, err
		}
		switch err = local.writeBack(m, &synced); {
		case errors.Is(err, errEdited):
			continue
		case err == nil && len(m.restamped) > 0:
			_, err = (&Issues{Path: path, Text: bytes.Join(m.restamped, []byte("\n"))}).Import(ctx, api, project)
		}
		return synced, err
	}
	return synced, fmt.Errorf("%s keeps changing, so it was imported but not written; sync again once it is still", Display(path))
}

// withoutOutdated blanks the old lines that a union merge left beside new ones.
// They are routine here, and an import would warn of each.
func (i *Issues) withoutOutdated() *Issues {
	outdated, _ := repeats(i.file)
	if len(outdated) == 0 {
		return i
	}
	lines := bytes.Split(i.Text, []byte("\n"))
	for _, entry := range outdated {
		lines[entry.Line-1] = nil
	}
	return &Issues{Path: i.Path, Text: bytes.Join(lines, []byte("\n"))}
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

func (i *Issues) writeBack(m merged, synced *Synced) error {
	if slices.EqualFunc(m.lines, nonBlankLines(i.Text), bytes.Equal) {
		return nil
	}
	ending := []byte("\n")
	if first, _, _ := bytes.Cut(i.Text, ending); bytes.HasSuffix(first, []byte("\r")) {
		ending = []byte("\r\n")
	}
	if err := Replace(i.Path, bytes.NewReader(bytes.Join(append(m.lines, nil), ending)), func() error {
		if now, err := readText(i.Path); err != nil {
			return err
		} else if !bytes.Equal(now, i.Text) {
			return errEdited
		}
		return i.setAside(m.rejected, synced)
	}); err != nil {
		return err
	}
	synced.Written, synced.Added, synced.Updated = true, append(synced.Added, m.added...), append(synced.Updated, m.updated...)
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

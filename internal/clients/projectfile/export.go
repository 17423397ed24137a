package projectfile

import (
	"bytes"
	"fmt"
	"io"
	"os"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/beadsfile"
	"github.com/heddle-run/heddle/internal/rules/merge"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// WriteExport replaces the file at path with an export. It refuses to replace the project's own bd file while that has
// changes that the export lacks.
func WriteExport(path string, export io.Reader) error {
	target, targetErr := os.Stat(path)
	own, ownErr := os.Stat(FindIssues())
	if targetErr != nil || ownErr != nil || !os.SameFile(target, own) {
		return Replace(path, export, nil)
	}
	local, err := ReadIssues(path)
	if err != nil {
		return err
	}
	exported, err := ParseIssues("the controller's export", export)
	if err != nil {
		return err
	}
	if ahead := unsynced(local.file, exported.file); len(ahead) > 0 {
		return fmt.Errorf("%s has changes to %s that the project lacks, and an export would erase them: run `heddle sync`, which takes them in and then writes the file",
			Display(path), problem.Few(ahead))
	}
	return Replace(path, bytes.NewReader(exported.Text), nil)
}

// unsynced returns the beads and memories for which the local file has changes that the export lacks.
func unsynced(local, exported *beadsfile.Skimmed) (names []string) {
	lines := map[string][]byte{}
	for l, source := range exported.Sources(exported.Beads) {
		lines[l.ID] = source
	}
	for l, source := range local.Sources(local.Beads) {
		if !bead.SameJSON(source, lines[l.ID]) && merge.Adds(source, lines[l.ID]) {
			names = append(names, l.ID)
		}
	}
	records := map[string]beadsfile.Record{}
	for _, record := range exported.Records {
		records[record.Key] = record
	}
	for _, record := range local.Records {
		stored, exists := records[record.Key]
		if !exists || merge.AddsToMemory(record, stored) {
			names = append(names, record.Key)
		}
	}
	return slices.Compact(names)
}

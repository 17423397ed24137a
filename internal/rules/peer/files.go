package peer

import (
	"fmt"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// These bound the notes that are kept of an output folder.
const (
	maxFileNotes     = 50
	maxFileNoteBytes = 1500
)

// FilesReport is what became of an ended peer's output folder.
type FilesReport struct {
	ID      files.SetID `json:"id,omitempty"`      // the set that it was stored as, unless it was empty
	Refusal string      `json:"refusal,omitempty"` // why it, or a part of it, could not be stored
	Notes   []string    `json:"notes,omitempty"`   // what was left out
}

// Empty reports whether there is nothing to record.
func (r *FilesReport) Empty() bool {
	return r == nil || r.ID == "" && r.Refusal == "" && len(r.Notes) == 0
}

// WithoutSet returns the report as it stands if the controller lacks the set that it names.
func (r FilesReport) WithoutSet() *FilesReport {
	r.ID, r.Refusal = "", fmt.Sprintf("the controller does not have the file set %.64q that the agent named", r.ID)
	return &r
}

func (r *FilesReport) failure() string { return "its output files were refused: " + r.Refusal }

// FailsForFiles reports whether the peer exited 0, and left files that could not all be stored.
// It must not count as a success, or its dependents would go on without them.
func (r Report) FailsForFiles() bool {
	return r.ExitCode != nil && *r.ExitCode == 0 && r.Files.refused()
}

func (r *FilesReport) refused() bool { return r != nil && r.Refusal != "" }

// withRefusal adds to a peer's error that its files were refused, if they were.
func (r *FilesReport) withRefusal(cause string) string {
	switch {
	case !r.refused():
		return cause
	case cause == "":
		return r.failure()
	}
	return cause + "; " + r.failure()
}

// FailIfFilesRefused is for a run's peer that the report has just ended. A stop is how such a peer normally ends, and
// nothing runs it again, so it must not end well without its files.
func (o *Observed) FailIfFilesRefused(r Report) {
	if o.Outcome == Stopped && r.Files.refused() {
		o.Outcome, o.Error = Failed, problem.Clean("it was stopped, and "+o.Error, MaxErrorBytes)
	}
}

// KeptNotes returns the notes in a form that can be stored. The refusal comes first, since a peer that
// was declared lost has it nowhere else.
func (r *FilesReport) KeptNotes() []string {
	notes := []string{}
	if r.Refusal != "" {
		notes = append(notes, problem.Clean(r.failure(), MaxErrorBytes))
	}
	for _, note := range r.Notes[:min(len(r.Notes), maxFileNotes)] {
		notes = append(notes, problem.Clean(note, maxFileNoteBytes))
	}
	if rest := len(r.Notes) - maxFileNotes; rest > 0 {
		notes = append(notes, fmt.Sprintf("and %d more", rest))
	}
	return notes
}

// NotesInBrief gives the first note and the number of the others, or "".
func (r *FilesReport) NotesInBrief() string {
	if len(r.Notes) == 0 {
		return ""
	}
	brief := "in its output folder, " + problem.Clean(r.Notes[0], maxFileNoteBytes)
	if rest := len(r.Notes) - 1; rest > 0 {
		brief += fmt.Sprintf("; and %d more", rest)
	}
	return brief
}

// Input is the files of another bead that an attempt was given. It is stored in this form.
type Input struct {
	BeadID string `json:"beadId"`
	files.Summary
}

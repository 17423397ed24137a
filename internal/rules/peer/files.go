package peer

// FilesReport is what became of an ended peer's output folder.
type FilesReport struct {
	ID      string   `json:"id,omitempty"`      // the file set that it was stored as, unless it was empty
	Refusal string   `json:"refusal,omitempty"` // why it could not be stored
	Notes   []string `json:"notes,omitempty"`   // what was left out
}

// FileSummary names a file set, and says how large it is.
type FileSummary struct {
	ID    string `json:"id"`
	Count int    `json:"count"`
	Bytes int64  `json:"bytes"`
}

// Input is the files of another bead that an attempt was given. It is stored in this form.
type Input struct {
	BeadID string `json:"beadId"`
	FileSummary
}

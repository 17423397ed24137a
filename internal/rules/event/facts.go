package event

import "time"

// Facts are what a program needs of an event, so that it need not parse its words. Those that do not apply are zero.
// They are stored as JSON, under the names that the API gives them. openapi.yaml says which kinds have which.
type Facts struct {
	// Outcome says in one word how an attempt, a check, a run or a project's work came out.
	Outcome  string `json:"outcome,omitempty"`
	ExitCode *int   `json:"exitCode,omitempty"`
	Attempt  int    `json:"attempt,omitempty"`
	// AttemptKind is "" for an attempt at the bead's own work.
	AttemptKind string    `json:"attemptKind,omitempty"`
	Worker      string    `json:"worker,omitempty"`
	RetryAt     time.Time `json:"retryAt,omitzero"`

	// Title is that of the bead whose change landed, or the name of a run.
	Title    string `json:"title,omitempty"`
	ChangeID int64  `json:"changeId,omitempty,string"`
	Commit   string `json:"commit,omitempty"`
	Branch   string `json:"branch,omitempty"`

	// Phase is the position of a run's phase, from 1.
	Phase     int    `json:"phase,omitempty"`
	PhaseName string `json:"phaseName,omitempty"`

	// Round is that of an epic's validation.
	Round int `json:"round,omitempty"`
	// Status is the bead's new status, if the event changed it.
	Status string `json:"status,omitempty"`
	// Hold is the kind of hold that a bead was put under.
	Hold string `json:"hold,omitempty"`

	Dependency *Dependency `json:"dependency,omitempty"`
	Counts     *Counts     `json:"counts,omitempty"`
	Item       *Item       `json:"item,omitempty"`
}

// Dependency is the edge that a bead gained or lost.
type Dependency struct {
	ID   string `json:"id"`
	Type string `json:"type"`
}

// Counts say where a project stood when its work finished.
type Counts struct {
	Closed int `json:"closed"`
	Failed int `json:"failed"`
	// Open counts the beads that are neither closed nor failed.
	Open int `json:"open"`
	// Inbox counts the project's items in the inbox.
	Inbox int `json:"inbox"`
	// NewlyClosed and NewlyFailed are those of Closed and Failed that ended so since its work last finished. A canceled bead is in neither.
	NewlyClosed int `json:"newlyClosed"`
	NewlyFailed int `json:"newlyFailed"`
}

// Item is the item that entered the inbox. Its cause is the event's detail, and its ids are the event's.
type Item struct {
	ID       string   `json:"id"`
	Kind     string   `json:"kind"`
	Title    string   `json:"title"`
	Commands []string `json:"commands"`
	// More is set on an item that stands for a crowd: it counts those that entered the inbox together and got no event of their own.
	More int `json:"more,omitempty"`
}

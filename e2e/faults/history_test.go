package faults

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/heddle-run/heddle/internal/testkit"
)

// what is the kind of an entry.
type what string

const (
	// The proxy records these. A call is a sync or, with Seq 0, a registration. It is recorded before a replica can see
	// it, and its answer before the agent can.
	asked    what = "asked"
	answered what = "answered" // with 200
	broke    what = "broke"    // any request got a 500

	// Workers record these.
	started what = "started"
	ended   what = "ended"

	// Clients record these once they are acknowledged, except for closing, canceling and stopping, which are recorded
	// before they are sent.
	created   what = "created"
	commented what = "commented"
	claimed   what = "claimed"
	closing   what = "closing"
	canceling what = "canceling"
	ran       what = "ran"
	stopping  what = "stopping"
	haunted   what = "haunted" // a superseded attempt's token was tried, and got Code

	injected what = "injected"
)

// entry is one line of a history. The order of the lines is the order of events.
type entry struct {
	What what      `json:"what"`
	At   time.Time `json:"at,omitzero"` // workers leave it out

	Call     int64         `json:"call,omitempty"`
	Agent    string        `json:"agent,omitempty"`
	Instance string        `json:"instance,omitempty"`
	Seq      int64         `json:"seq,omitempty"`
	Removed  []int64       `json:"removed,omitempty"` // the peers that a report says are gone
	Faulted  []int64       `json:"faulted,omitempty"` // and those that it says did not run to their own end
	Capacity int           `json:"capacity,omitempty"`
	Revision int64         `json:"revision,omitempty"`
	Slots    []slot        `json:"slots,omitempty"`
	Peer     int64         `json:"peer,omitempty"`
	Code     int           `json:"code,omitempty"`
	Bead     string        `json:"bead,omitempty"`
	Needs    []string      `json:"needs,omitempty"`
	Parent   string        `json:"parent,omitempty"`
	Ending   ending        `json:"ending,omitempty"`  // what a worker that starts means to do
	Inputs   []int64       `json:"inputs,omitempty"`  // and the peers whose outputs are in its bead file
	Resumed  []int64       `json:"resumed,omitempty"` // and those whose work is in its checkout
	Run      string        `json:"run,omitempty"`
	Text     string        `json:"text,omitempty"`
	Took     time.Duration `json:"took,omitempty"` // of a fault that is noted as it ends

	// A worker that starts notes the sum of the files that it leaves, and by bead those of the files that it was given.
	Left  string            `json:"left,omitempty"`
	Given map[string]string `json:"given,omitempty"`
}

// slot is a peer in an assignment.
type slot struct {
	Peer int64  `json:"peer"`
	Bead string `json:"bead,omitempty"` // only while it is to be started
	Kind kind   `json:"kind,omitempty"` // and so is this
	Stop bool   `json:"stop,omitempty"`
}

// kind is what a peer is to its bead, if the bead's project has a repository. It is in the worker's own environment, and
// has the names of the API's Peer.kind.
type kind string

const (
	coder    kind = "work"
	reviewer kind = "review"
	gate     kind = "gate"
)

func (k kind) judges() bool { return k == reviewer || k == gate }

// history is a file that many processes append to, one line with each write.
type history struct{ file *os.File }

func openHistory(path string) history {
	return history{testkit.Must(os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_APPEND|os.O_TRUNC, 0o644))}
}

func (h history) note(e entry) {
	e.At = time.Now()
	testkit.Must(h.file.Write(append(testkit.Must(json.Marshal(e)), '\n')))
}

func (h history) read() (entries []entry) {
	for line := range bytes.Lines(testkit.Must(os.ReadFile(h.file.Name()))) {
		if !bytes.HasSuffix(line, []byte("\n")) {
			break // still being written
		}
		var e entry
		if err := json.Unmarshal(line, &e); err != nil {
			panic(fmt.Errorf("%w, in the line %s", err, line))
		}
		entries = append(entries, e)
	}
	return entries
}

func count(entries []entry, of what) (n int) {
	for i := range entries {
		if entries[i].What == of {
			n++
		}
	}
	return n
}

package bead

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/peer"
)

// Ran is what a successful attempt was given and left, beside its output. It travels in the bead's line, and merges
// as one field with the output, so that no clone pairs one attempt's output with another's parameters or files.
// Params is set even if it equals the bead's own, so that editing those never outdates another clone's output.
type Ran struct {
	Params param.Set   `json:"params,omitempty"`
	Files  files.SetID `json:"files,omitempty"`
	Inputs Inputs      `json:"inputs,omitempty"`
	// Landed says that it made a change, which running it again would not replace. It is set only beside an output, parameters or files.
	Landed bool `json:"landed,omitempty"`
	// Reopened is when the bead was last reopened before this result, in RFC 3339. It is empty for a bead's first result.
	// It tells a result from an earlier one that has the same content, and is only ever compared for equality.
	Reopened string `json:"reopened,omitempty"`
}

// FromAttempt reports whether it shows that an attempt ran. A bead that a person closed may have Reopened too.
func (r Ran) FromAttempt() bool { return r != Ran{Reopened: r.Reopened} }

// Inputs has, by id, the digest of each result that an attempt was given. It is the text of a JSON object, or "" for none.
type Inputs string

// NewInputs encodes the digests.
func NewInputs(digests map[string]Digest) Inputs {
	if len(digests) == 0 {
		return ""
	}
	return Inputs(EncodeJSON(digests))
}

// Digests decodes the inputs.
func (in Inputs) Digests() (digests map[string]Digest, err error) {
	if in == "" {
		return nil, nil
	}
	if json.Unmarshal([]byte(in), &digests) != nil {
		return nil, errors.New("its inputs are not an object of digests")
	}
	for id := range digests {
		if strings.Contains(id, "\x00") {
			return nil, errors.New("the id of one of its inputs has a NUL")
		}
	}
	return digests, nil
}

// Record is what a bead keeps of its attempts' inputs and results. It is stored in this form, and is zero for a plain bead with no inputs.
type Record struct {
	// Ran describes a closed bead's result.
	Ran Ran `json:"ran,omitzero"`
	// Given has the inputs of the attempt that is running.
	Given Inputs `json:"given,omitempty"`
	// Shelved is a live bead's last result. It is never changed in place, so records can be compared with ==.
	Shelved *Success `json:"shelved,omitempty"`
}

// Success is a result that does not close its bead at present. A close by hand restores it, unless a later attempt has failed.
type Success struct {
	Peer peer.ID `json:"peer,omitempty"` // 0 unless an attempt on this controller gave it
	// Output is stored as bytes, since PostgreSQL would reformat its JSON.
	Output []byte `json:"output,omitempty"`
	Ran    Ran    `json:"ran,omitzero"`
}

// HasResult reports whether the bead is closed on what an attempt gave, here or on another controller.
// Its parameters were then those of Record.Ran, even if that is none.
func (t *Tracked) HasResult() bool {
	return t.Status == Closed && (t.ClosedBy != 0 || len(t.Output) > 0 || t.Record.Ran.FromAttempt())
}

// ResultParams gives the parameters that the bead's result came from or, if it has no result, those that it has.
func (t *Tracked) ResultParams() param.Set {
	if t.HasResult() {
		return t.Record.Ran.Params
	}
	return t.Params
}

// EndRecord adds to an ending attempt's Ran what only its bead knows, and clears the bead's note of the attempt's inputs.
// An attempt that made a change is never stale, so its inputs are not kept.
func (t *Tracked) EndRecord(ran Ran, madeChange bool) Ran {
	if !madeChange {
		ran.Inputs = t.Record.Given
	}
	ran.Reopened, t.Record.Given = t.reopenedAt(), ""
	return ran
}

// reopenedAt gives the Ran.Reopened of a live bead's next result. It comes from a stamp, so every clone gives the same.
func (t *Tracked) reopenedAt() string {
	stamp := t.Stamps.Of(FieldClosed)
	if !stamp.Changed() || t.IsMatrix {
		return ""
	}
	return stamp.At.UTC().Format(time.RFC3339Nano)
}

// lastSuccess gives the bead's present result or its shelved one, or nil. A bead that a person closed has an empty result.
func (t *Tracked) lastSuccess() *Success {
	if t.Status != Closed || t.IsMatrix {
		return t.Record.Shelved
	}
	return &Success{Peer: t.ClosedBy, Output: t.Output, Ran: t.Record.Ran}
}

// restoreResult makes a success the result of a bead that has just been closed by hand. s may be nil.
func (t *Tracked) restoreResult(s *Success) {
	if s != nil && !t.IsMatrix {
		t.ClosedBy, t.Output, t.Record = s.Peer, s.Output, Record{Ran: s.Ran}
	}
}

package dispatch

import (
	"encoding/json"

	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/peer"
	"github.com/heddle-run/heddle/internal/problem"
)

// MaxFollowUps bounds the beads that one result may file.
const MaxFollowUps = 100

// Result is what a bead's worker may write to its result file.
type Result struct {
	Reason    string          `json:"reason"`
	Output    json.RawMessage `json:"output"`
	FollowUps []bead.Draft    `json:"followUps"`
}

// ReadResult reads a result file. An empty one says nothing.
func ReadResult(file []byte) (Result, error) {
	var r Result
	if err := peer.DecodeResult(file, &r); err != nil {
		return Result{}, err
	}
	if len(r.FollowUps) > MaxFollowUps {
		return Result{}, problem.Invalidf("a result may file at most %d beads", MaxFollowUps).At("followUps")
	}
	return r, nil
}

package dispatch

import (
	"encoding/json"
	"errors"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/usage"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// MaxPlanned bounds the entries of a planner's answer.
const MaxPlanned = 500

// maxSummaryBytes bounds what is kept of a planner's own words.
const maxSummaryBytes = 4000

// Planning is the planning section of the settings.
type Planning struct {
	Worker string `json:"worker,omitempty"`
}

// Planner names the worker that makes plans, or "" if there is none. The default worker serves
// only if it is a coder, since any other program would take the plan for a piece of work.
func (s *Settings) Planner() string {
	if s.Planning.Worker == "" && s.Workers[bead.DefaultWorker].Coder != "" {
		return bead.DefaultWorker
	}
	return s.Planning.Worker
}

func (s *Settings) checkPlanning() error {
	if s.Planning.Worker == "" {
		return nil
	}
	return problem.Under(s.CheckWorker(s.Planning.Worker), "planning", "worker")
}

// PlanAnswer is what a planner writes to its result file.
type PlanAnswer struct {
	Summary string
	Entries []bead.Draft
}

// ReadPlanAnswer reads all of a planner's result file, or refuses it.
func ReadPlanAnswer(file []byte) (*PlanAnswer, error) {
	missing := problem.Invalidf(`it gave no valid JSON object of the form {"beads": [...]}`)
	if len(file) == 0 {
		return nil, missing
	}
	text, err := objectText(file)
	if err != nil {
		return nil, withPlace(err, file)
	}
	var form struct {
		Beads   []writtenDraft `json:"beads"`
		Reason  string         `json:"reason"`
		Usage   *usage.Stated  `json:"usage"`
		RetryAt any            `json:"retryAt"`
	}
	if err := decodeObject(text, &form); err != nil {
		return nil, err
	}
	switch {
	case form.Beads == nil:
		return nil, missing
	case len(form.Beads) > MaxPlanned:
		return nil, problem.Invalidf("a plan may have at most %d beads", MaxPlanned).At("beads")
	}
	answer := &PlanAnswer{Summary: problem.Clean(strings.TrimSpace(form.Reason), maxSummaryBytes), Entries: draftsOf(form.Beads)}
	return answer, problem.Under(form.Usage.Check(), "usage")
}

// withPlace adds to the error of a file that is not JSON the text up to the fault, since a plan is often one long line.
func withPlace(err error, file []byte) error {
	const shown = 60
	text, _ := peer.ResultText(file) // If it is no text, err says so.
	if syntax, ok := errors.AsType[*json.SyntaxError](json.Unmarshal(text, new(any))); ok && syntax.Offset > 0 {
		return problem.Invalidf("%v, at the end of %q", err, text[max(0, syntax.Offset-shown):syntax.Offset])
	}
	return err
}

// BuildPlanned checks an entry of a plan, be it a file's or a planner's, and makes an open bead of it.
func (s *Settings) BuildPlanned(d *bead.Draft, by string, now time.Time) (bead.Bead, error) {
	planned, err := d.Build(by, now)
	if name := planned.Worker(); err == nil && name != bead.DefaultWorker {
		err = problem.Under(s.CheckWorker(name), "labels")
	}
	return planned, err
}

package landing

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Verdict is how a peer that was making a change's check has ended.
type Verdict struct {
	Peer    peer.ID
	AgentID string
	// Commit is what its host checked out, or "" if it got no checkout.
	Commit string
	// Missing is true if it got none because the remote lacks the commit.
	Missing bool
	Result  Result
	// Cause is how the gate failed, the reviewer's findings, or why there is no verdict.
	Cause string
	// ReviewerFailed is true if there is no verdict, and the reviewer itself is the reason.
	ReviewerFailed bool
}

// Judge applies the verdict of the check that the change was waiting for.
func (q *Queue) Judge(c *Change, v Verdict) {
	check := c.Wants
	if v.Commit != check.Commit && v.Result == Pass { // A pass is evidence only about the commit that it was made on.
		v.Result = NoVerdict
	}
	c.addRun(v.Peer, v.Result)
	c.Bead.Running, c.Wants = 0, Check{}
	defer q.attribute(len(q.Events), v)
	switch {
	case v.ReviewerFailed:
		c.ReviewErrors, c.ReviewError = c.ReviewErrors+1, v.Cause
	case v.Missing && check.Kind == Review: // Its ref was deleted, or the repository has moved. No host will find it.
		c.Location = Deleted
	case v.Result == NoVerdict && v.Commit == "" && check.Kind == Gate && q.Branch.Unreachable[v.AgentID].Count > 0:
		c.Build = nil // Its ref may be what the host could not fetch.
	case v.Result == NoVerdict:
		c.Wants = check
	case check.Kind == Review:
		q.judgeReview(c, v)
	case check.Kind == Gate:
		q.judgeGate(c, v)
	case check.Kind == Baseline:
		q.judgeBaseline(c, v)
	}
}

// attribute names the verdict's peer in the events from the given one on.
func (q *Queue) attribute(from int, v Verdict) {
	for i := from; i < len(q.Events); i++ {
		q.Events[i].Peer, q.Events[i].AgentID = v.Peer, v.AgentID
	}
}

func (q *Queue) judgeReview(c *Change, v Verdict) {
	if v.Result == Fail {
		c.reject(Fault, "the review found: "+v.Cause)
		c.BlamedBy = v.Peer
		return
	}
	c.Reviewed = true
	q.note("change.reviewed", c, "%s", strings.TrimSuffix("the reviewer approved its change: "+v.Cause, ": ")).Outcome = "approved"
}

func (q *Queue) judgeGate(c *Change, v Verdict) {
	b := c.Build
	switch {
	case v.Result == Fail:
		b.Failures = append(b.Failures, Failure{v.Peer, v.AgentID, v.Cause})
		q.note("change.tested", c, "the gate failed on %s: %s", Short(b.Commit), v.Cause).Outcome = "failed"
	case len(b.Failures) > 0:
		b.Passed = true
		q.note("change.tested", c, "the gate passed on %s when it was run again, so it is flaky", Short(b.Commit)).Outcome = "flaky"
	default:
		b.Passed = true
		q.note("change.tested", c, "the gate passed on %s", Short(b.Commit)).Outcome = "passed"
	}
}

func (q *Queue) judgeBaseline(c *Change, v Verdict) {
	b, branch := c.Build, q.Branch
	if v.Result == Pass && branch.IsRed() { // The gate has recovered, so the failures that it gave meanwhile say nothing.
		branch.Red = Trouble{}
		q.dropBuilds()
		q.note("branch.green", nil, "the gate passes on %s again", branch.Name)
		return
	}
	if v.Result == Pass {
		last := b.Failures[len(b.Failures)-1]
		c.reject(Fault, fmt.Sprintf("the gate passes on %s, and failed twice with its change: %s", branch.Name, last.Cause))
		c.BlamedBy = last.Peer
		return
	}
	b.BaselineFailures = slices.Concat(b.BaselineFailures[max(0, len(b.BaselineFailures)-1):], []Failure{{v.Peer, v.AgentID, v.Cause}})
	switch {
	case b.Parent != branch.Seen.Tip: // What has landed since may be the fix.
		c.Build = nil
	case len(b.BaselineFailures) >= failuresToConfirm || branch.IsRed():
		if !branch.IsRed() {
			q.note("branch.red", nil, "the gate fails on %s itself, at %s: %s", branch.Name, Short(b.Parent), v.Cause)
		}
		branch.Red, branch.RedPeer = branch.Red.again(v.Cause, firstRedRetry, maxRedRetry, q.Now), v.Peer
	}
}

// Short abbreviates a commit for people.
func Short(commit string) string { return commit[:min(len(commit), 8)] }

// maxFindingsBytes bounds what is kept of a review.
const maxFindingsBytes = 16 << 10

// Answer is what a reviewer writes to its result file.
type Answer struct {
	Approve  bool
	Findings string
}

// ReadAnswer reads a reviewer's result file, or refuses it.
func ReadAnswer(file []byte) (Answer, error) {
	var form struct {
		Approve  *bool           `json:"approve"`
		Findings json.RawMessage `json:"findings"`
	}
	if err := peer.DecodeResult(file, &form); err != nil {
		return Answer{}, err
	}
	var findings []string
	switch {
	case form.Approve == nil:
		return Answer{}, problem.Invalidf(`it must write {"approve": true or false, "findings": [...]} to HEDDLE_RESULT_FILE; a coder may end its answer with that instead`)
	case form.Findings != nil && json.Unmarshal(form.Findings, &findings) != nil:
		return Answer{}, problem.Invalidf("must be a list of texts").At("findings")
	case len(findings) == 0 && !*form.Approve:
		findings = []string{"the reviewer did not approve it, and gave no findings"}
	}
	return Answer{Approve: *form.Approve, Findings: problem.Clean(strings.Join(findings, "\n"), maxFindingsBytes)}, nil
}

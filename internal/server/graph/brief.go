package graph

import (
	"cmp"
	"context"
	"errors"
	"math"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/epic"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/rules/param"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Brief is what a worker is told of its bead.
type Brief struct {
	Bead
	Attempt     int
	Results     []*bead.Tracked // the closed beads that it has an edge to
	Inputs      []peer.Input    // the files of those that have any
	LastFailure *Failure
	LastSuccess *Success

	Descendants []*bead.Tracked // for a validator, and beside LastSuccess

	// These fields are set only for a validator.
	Rounds []epic.Round
	Round  int

	// These are the results that it waited for, and whose files retention has deleted, or are not on this controller.
	deletedInputs, absentInputs []string
}

// Failure is how an earlier attempt went wrong.
type Failure struct {
	Peer     peer.ID // whose exit it was, or 0 if its change was sent back
	Cause    string
	ExitCode *int
	LogTail  string
}

// Success is what an earlier attempt left that exited 0.
type Success struct {
	Attempt int
	dispatch.Result
	LogTail string
}

// Attempt names an attempt at a bead. One that is yet to start has no peer.
type Attempt struct {
	BeadID string
	Kind   attempt.Kind
	Number int
	Peer   peer.ID
	// Params are those that the peer was started with, whatever the bead has been given since.
	Params param.Set
}

// Brief gathers what goes into the calling worker's bead file.
func (g *Graph) Brief(ctx context.Context) (Brief, error) {
	caller := auth.From(ctx)
	if caller.Role != auth.Worker {
		return Brief{}, problem.New(problem.Conflict, "not_a_worker", "only the token of a bead's peer has a bead file")
	}
	b, err := ReadValue(ctx, g, caller.Project, func(v *View) (Brief, error) {
		return v.Brief(ctx, Attempt{BeadID: caller.BeadID, Kind: caller.Kind, Number: caller.Attempt, Peer: caller.Peer, Params: caller.Params})
	})
	if problem.Code(err) == codeResultsTooLarge {
		return b, g.refuseStart(ctx, err, dispatch.Ending{StartsNowhere: true, Final: true})
	}
	if err != nil {
		return b, err
	}
	return b, g.handOverInputs(ctx, &b)
}

// Brief gathers what an attempt is told.
func (v *View) Brief(ctx context.Context, of Attempt) (b Brief, err error) {
	b.Bead, err = v.presentOne(ctx, of.BeadID)
	if err != nil {
		return b, err
	}
	b.Attempt = of.Number
	if err := v.LoadComments(ctx, []*bead.Tracked{b.Tracked}); err != nil {
		return b, err
	}
	if of.Peer != 0 {
		b.Params = of.Params
	}
	b.Results, err = readClosedTargets(ctx, v, b.Tracked)
	if err == nil {
		err = addInputs(ctx, v, &b)
	}
	if err != nil || of.Kind.Rules().Judges {
		return b, err
	}
	b.LastFailure, err = lastFailure(ctx, v, b.Tracked, of)
	if err != nil {
		return b, err
	}
	if of.Kind == attempt.Validate {
		return b, briefValidator(ctx, v, &b)
	}
	if of.Number == 1 || !of.Kind.Rules().IsWork {
		return b, nil
	}
	b.LastSuccess, err = lastSuccess(ctx, v, b.ID)
	if err != nil || b.LastSuccess == nil {
		return b, err
	}
	b.Descendants, err = readDescendants(ctx, v, b.ID) // It may have waited for children that it filed.
	return b, err
}

// lastFailure tells of the attempt before, also when the bead was since retried by hand.
func lastFailure(ctx context.Context, v *View, t *bead.Tracked, of Attempt) (*Failure, error) {
	before := cmp.Or(int64(of.Peer), math.MaxInt64)
	p, err := v.Tx.PeerLastFailed(ctx, db.PeerLastFailedParams{ProjectID: v.Project.ID, BeadID: t.ID, Before: before, Kind: of.Kind})
	isFirst := errors.Is(err, db.ErrNoRows)
	if err != nil && !isFirst {
		return nil, err
	}
	if rejection, err := lastRejection(ctx, v, t.ID, p.Attempt); rejection != nil || err != nil {
		return rejection, err
	}
	if isFirst || p.Outcome == peer.Succeeded && t.Failure == "" {
		return nil, nil
	}
	tail, err := logTail(ctx, v, p.ID, p.LogEnd)
	failure := &Failure{Peer: p.ID, Cause: t.Failure, ExitCode: p.ExitCode, LogTail: tail}
	if failure.Cause == "" {
		failure.Cause = fleet.Observed(p).Cause()
	}
	return failure, err
}

// rejectionSince returns the bead's last change that was sent back, if the given attempt or a later one made it; or nil.
func rejectionSince(ctx context.Context, v *View, id string, attempt int) (*landing.Progress, error) {
	if v.Project.Settings.Repository == nil {
		return nil, nil
	}
	rows, err := v.Tx.ChangeListOfBead(ctx, id, v.Project.ID)
	rows = slices.DeleteFunc(rows, func(c *db.Change) bool { return c.State != landing.Rejected || c.Attempt < attempt })
	if err != nil || len(rows) == 0 {
		return nil, err
	}
	return &rows[len(rows)-1].Progress, nil
}

// lastRejection tells of that rejection, with the output of the peer that found the fault.
func lastRejection(ctx context.Context, v *View, id string, attempt int) (*Failure, error) {
	rejected, err := rejectionSince(ctx, v, id, attempt)
	if rejected == nil {
		return nil, err
	}
	failure := &Failure{Cause: rejected.Cause}
	judges, err := v.Tx.PeerGetMany(ctx, []int64{int64(rejected.BlamedBy)})
	if err == nil && len(judges) > 0 {
		failure.ExitCode = judges[0].ExitCode
		failure.LogTail, err = logTail(ctx, v, judges[0].ID, judges[0].LogEnd)
	}
	return failure, err
}

// lastSuccess tells a worker what it did before, when its bead runs again after an exit 0.
func lastSuccess(ctx context.Context, v *View, id string) (*Success, error) {
	p, err := v.Tx.PeerLastSucceeded(ctx, id, v.Project.ID)
	if errors.Is(err, db.ErrNoRows) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	success := &Success{Attempt: p.Attempt}
	if result, refusal := dispatch.ReadResult(p.Result); refusal == nil { // A result that came after its bead had moved on was never checked.
		success.Result = result
	}
	success.LogTail, err = logTail(ctx, v, p.ID, p.LogEnd)
	return success, err
}

func logTail(ctx context.Context, v *View, id peer.ID, end int64) (string, error) {
	const lines, bytes = 100, 16 << 10
	output, err := fleet.ReadLog(ctx, v.Tx, id, end-bytes)
	return problem.Clean(string(peer.Tail(output[max(0, len(output)-bytes):], lines)), bytes), err
}

func readDescendants(ctx context.Context, v *View, id string) ([]*bead.Tracked, error) {
	family, err := v.Family(ctx, id)
	if err != nil {
		return nil, err
	}
	return v.All(ctx, db.BeadListParams{IDs: slices.DeleteFunc(family, func(member string) bool { return member == id })})
}

func briefValidator(ctx context.Context, v *View, b *Brief) (err error) {
	b.Descendants, err = readDescendants(ctx, v, b.ID)
	if err != nil {
		return err
	}
	b.Rounds, err = readRounds(ctx, v, b.ID)
	b.Round = len(b.Rounds) + 1
	return err
}

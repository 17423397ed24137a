package settle

import (
	"cmp"
	"context"
	"sync"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/files"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/changes"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// A batch is bounded by its results' number, their bytes and their work, so that the project's lock is soon free again. One result is always taken.
const (
	maxPeers = 4000
	maxBytes = 1 << 20
	maxWork  = 4000
	// Work is counted in plain endings. A result that files beads costs filingWork, and beadWork for each.
	filingWork, beadWork = 50, 5
)

// batchInfo says what a batch covered, so that one which fails can be halved.
type batchInfo struct {
	peers   []peer.ID
	hadWork bool
	more    bool // Another batch may be needed.
}

// ended is an attempt that has ended, with its result read.
type ended struct {
	*db.PeerUpdateListRow
	ending *dispatch.Ending
	filing *attempt.Filing
	// question takes the place of filing if the attempt does not succeed.
	question *attempt.Filing
	refusal  error // of its result file
}

// settleBatch applies the first of a project's updates, up to limit. It fills in taken before any result can fail.
func (s *Settler) settleBatch(ctx context.Context, e *graph.Edit, limit int, taken *batchInfo) error {
	if e.Project.HasExpired() { // This has a batch to itself, so that no result is blamed for its failure.
		*taken = batchInfo{hadWork: true, more: true}
		if err := e.Expire(ctx); err != nil {
			return err
		}
		return s.lander.Advance(ctx, e)
	}
	rows, err := listUpdates(ctx, e.Tx, e.Project.ID, 0, limit, e.Now)
	if err != nil || len(rows) == 0 {
		return err
	}
	var attempts []*ended
	*taken = batchInfo{hadWork: true}
	work, bytes := 0, 0
	for _, row := range rows {
		if work >= maxWork {
			break
		}
		taken.peers = append(taken.peers, row.ID)
		work, bytes = work+1, bytes+len(row.Result)
		if !row.Ended {
			continue
		}
		a := readEnded(row)
		attempts = append(attempts, a)
		if filing := cmp.Or(a.filing, a.question); filing != nil {
			work += filingWork + beadWork*filing.Beads
		}
	}
	taken.more = len(rows) == limit || work >= maxWork || bytes >= maxBytes
	pool := sync.OnceValues(func() (*placement.Pool, error) { return s.fleet.Pool(ctx, e.Tx, e.Now) })
	if err := consume(ctx, e, rows[:len(taken.peers)]); err != nil {
		return err
	}
	if err := noteBudgetCaps(ctx, e, attempts); err != nil {
		return err
	}
	noteRateLimits(e, attempts)
	return apply(ctx, e, s.lander, attempts, pool)
}

func listUpdates(ctx context.Context, tx *db.Tx, projectID int64, first peer.ID, limit int, now time.Time) ([]*db.PeerUpdateListRow, error) {
	return tx.PeerUpdateList(ctx, db.PeerUpdateListParams{ProjectID: projectID, FirstPeer: first, MaxPeers: limit, MaxBytes: maxBytes, Now: now})
}

// consume records the peers' usage and drops their updates, so that each is counted exactly once.
// It also asks for a pass: a peer that has gone frees width and a footprint, even if its bead does not change.
func consume(ctx context.Context, e *graph.Edit, rows []*db.PeerUpdateListRow) error {
	if err := recordUsage(ctx, e, rows); err != nil {
		return err
	}
	e.Project.MarkChanged()
	done := db.PeerUpdateDeleteParams{ProjectID: e.Project.ID, Now: e.Now, LateRead: []int64{}}
	for _, row := range rows {
		done.PeerIDS = append(done.PeerIDS, int64(row.ID))
		if isLate(row) {
			done.LateRead = append(done.LateRead, int64(row.ID))
		}
	}
	return e.Tx.PeerUpdateDelete(ctx, done)
}

// Early gives the graph.Hooks.SettleEarly. The peer's update stays, and changes nothing when its batch comes, since the peer is then no longer its bead's.
func Early(lander *changes.Lander) func(context.Context, *graph.Edit, peer.ID) error {
	return func(ctx context.Context, e *graph.Edit, id peer.ID) error { return settleEarly(ctx, e, lander, id) }
}

func settleEarly(ctx context.Context, e *graph.Edit, lander *changes.Lander, id peer.ID) error {
	rows, err := listUpdates(ctx, e.Tx, e.Project.ID, id, 1, e.Now)
	if err != nil || len(rows) == 0 || rows[0].ID != id || !rows[0].Ended || rows[0].Outcome != peer.Succeeded {
		return err
	}
	defer e.ActAs(events.System)()
	noAgents := func() (*placement.Pool, error) { return placement.NewPool(nil, e.Now), nil } // With none, a refused result is never excused as a host's fault.
	if err := apply(ctx, e, lander, []*ended{readEnded(rows[0])}, noAgents); err != nil {
		return err
	}
	return e.Flush(ctx)
}

func endingOf(row *db.PeerUpdateListRow) *dispatch.Ending {
	observed := peer.Observed{Outcome: row.Outcome, ExitCode: row.ExitCode, Error: row.Error}
	ending := &dispatch.Ending{Outcome: row.Outcome, Cause: observed.Cause(), AgentID: row.AgentID, Change: row.ChangeID, Coder: row.CoderReport}
	ending.Number, ending.ExitCode, ending.LackedInputs = row.Attempt, row.ExitCode, row.LackedInputs
	ending.Ran = bead.Ran{Params: row.Params, Files: files.SetID(row.SetID)}
	if row.Checkout {
		ending.Checkout = cmp.Or(row.CheckoutReport, &peer.CheckoutReport{})
		if ending.Checkout.RemoteError != "" { // The peer's own error has git's words, and the inbox has them once for all peers.
			ending.Cause = "its host could not use the repository"
		}
	}
	return ending
}

// readEnded reads how an attempt ended, and as much of its result file as then counts.
func readEnded(row *db.PeerUpdateListRow) *ended {
	a := &ended{PeerUpdateListRow: row, ending: endingOf(row)}
	anyExit := peer.ReadAnyExitResult(row.Result)
	if row.Outcome == peer.Postponed {
		a.ending.RetryAt, a.ending.BadRetryAt = anyExit.RetryAt, anyExit.BadRetryAt
	}
	if row.Kind.Rules().IsWork {
		a.question = attempt.QuestionFiling(anyExit.Question)
	}
	switch {
	case row.Outcome != peer.Succeeded || row.Kind.Rules().Read == nil:
	case row.ResultError != "":
		a.refusal = problem.Invalidf("%s", row.ResultError)
	default:
		a.filing, a.refusal = row.Kind.Rules().Read(row.Result, a.ending)
	}
	return a
}

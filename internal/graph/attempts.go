package graph

import (
	"context"
	"fmt"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/epic"
	"github.com/heddle-run/heddle/internal/events"
	"github.com/heddle-run/heddle/internal/peer"
	"github.com/heddle-run/heddle/internal/problem"
)

// Ended is a peer that has ended, with what it left.
type Ended struct {
	*db.PeerNewsTakeRow
	// StartsNowhere is true if its worker has failed to start on every agent that could run it.
	StartsNowhere bool
}

func (p *Ended) ending() *dispatch.Ending {
	observed := peer.Observed{Outcome: p.Outcome, ExitCode: p.ExitCode, Error: p.Error}
	return &dispatch.Ending{Outcome: p.Outcome, Cause: observed.Cause(), AgentID: p.AgentID, StartsNowhere: p.StartsNowhere}
}

func (p *Ended) name() string { return "peer " + p.ID.String() }

func (p *Ended) event(kind events.Kind, detail string) events.Event {
	return events.Event{Kind: kind, Actor: p.name(), BeadID: p.BeadID, Peer: p.ID, AgentID: p.AgentID, Detail: detail}
}

// Settle applies the ends of peers to their beads. The end of one that is no longer its
// bead's current attempt changes nothing. From then on, the queue lacks what Released gives.
func (e *Edit) Settle(ctx context.Context, ended []Ended, able Able) error {
	if err := e.applyEnds(ctx, ended, able); err != nil {
		return err
	}
	e.released = map[string]*Queued{}
	return e.Flush(ctx)
}

func (e *Edit) applyEnds(ctx context.Context, ended []Ended, able Able) (err error) {
	endings := make([]*dispatch.Ending, len(ended))
	// Follow-ups come first: one that is a child of an epic must keep that epic from completing.
	for i := range ended {
		if endings[i], err = e.readEnding(ctx, &ended[i]); err != nil {
			return err
		}
	}
	finished, err := e.finish(ctx, ended, endings)
	if err != nil {
		return err
	}
	var others []string
	for _, p := range ended {
		if _, closed := finished[p.ID]; !closed {
			others = append(others, p.BeadID)
		}
	}
	if err := e.takeMany(ctx, others); err != nil {
		return err
	}
	var counted []attemptEnd
	for i := range ended {
		p, ending := &ended[i], endings[i]
		if worker, closed := finished[p.ID]; closed {
			e.noteEvent(p.event("bead.closed", ending.Result.Reason))
			counted = append(counted, attemptEnd{p.BeadID, worker, ending, dispatch.Done})
		} else if t := e.current(p); t != nil && p.Validator {
			e.settleValidator(t, p, ending)
		} else if t != nil {
			fate, err := e.settle(ctx, t, p, ending)
			if err != nil {
				return err
			}
			counted = append(counted, attemptEnd{p.BeadID, t.Worker(), ending, fate})
		}
	}
	return e.countEnds(ctx, counted, able)
}

// finish closes the beads of the plain successes, which most ends are, and gives their workers by peer.
func (e *Edit) finish(ctx context.Context, ended []Ended, endings []*dispatch.Ending) (map[peer.ID]string, error) {
	columns := db.BeadFinishParams{ProjectID: e.Project.ID, Now: e.Now}
	for i, p := range ended {
		if result := &endings[i].Result; endings[i].Outcome == peer.Succeeded && !p.Validator && e.taken[p.BeadID] == nil {
			columns.IDs, columns.PeerIDS = append(columns.IDs, p.BeadID), append(columns.PeerIDS, int64(p.ID))
			columns.Reasons, columns.Outputs = append(columns.Reasons, result.Reason), append(columns.Outputs, result.Output)
		}
	}
	if len(columns.IDs) == 0 {
		return nil, nil
	}
	rows, err := e.Tx.BeadFinish(ctx, columns)
	finished := make(map[peer.ID]string, len(rows))
	for _, row := range rows {
		if _, seen := finished[peer.ID(row.Peer)]; !seen {
			finished[peer.ID(row.Peer)] = row.Worker
			e.ripple.closed = append(e.ripple.closed, row.ID)
		}
		if row.ParentID != nil {
			e.ripple.addChild(*row.ParentID, row.ID)
		}
	}
	return finished, err
}

// settleEarly applies a success that has been acknowledged and awaits its pass,
// so that a change to the bead comes after it, and cannot undo it.
func (e *Edit) settleEarly(ctx context.Context, id string) error {
	if err := e.takeMany(ctx, []string{id}); err != nil || e.get(id) == nil || e.get(id).Peer == 0 {
		return err
	}
	rows, err := e.Tx.PeerListSucceeded(ctx, e.get(id).Peer)
	if err != nil || len(rows) == 0 {
		return err
	}
	defer func(actor string) { e.actor = actor }(e.actor)
	e.actor = events.System
	if err := e.applyEnds(ctx, []Ended{{PeerNewsTakeRow: (*db.PeerNewsTakeRow)(rows[0])}}, unknownFleet); err != nil {
		return err
	}
	return e.Flush(ctx)
}

// current returns the peer's bead, which must have been taken, if the peer is still its attempt.
func (e *Edit) current(p *Ended) *bead.Tracked {
	c := e.taken[p.BeadID]
	if c == nil || c.after.Peer != p.ID {
		return nil
	}
	return c.after
}

// readEnding reads a successful peer's result file, and applies the part that files beads.
// If any of the file is refused, none of it is applied, and the attempt has failed.
func (e *Edit) readEnding(ctx context.Context, p *Ended) (*dispatch.Ending, error) {
	ending := p.ending()
	if p.Outcome != peer.Succeeded {
		return ending, nil
	}
	var refusal, err error
	complaint := "its result file was refused: "
	if p.Validator {
		complaint = "no usable verdict: "
	}
	switch {
	case p.ResultError != "":
		refusal = problem.Invalidf("%s", p.ResultError)
	case p.Validator:
		refusal, err = e.tryVerdict(ctx, p)
	default:
		refusal, err = e.tryResult(ctx, p, &ending.Result)
	}
	if refusal != nil {
		ending.Refuse(problem.Clean(complaint+refusal.Error(), peer.MaxErrorBytes))
		e.orders.Refuse(p.ID, ending.Cause)
	}
	return ending, err
}

func (e *Edit) tryResult(ctx context.Context, p *Ended, result *dispatch.Result) (refusal, err error) {
	*result, refusal = dispatch.ReadResult(p.Result)
	if len(result.FollowUps) == 0 {
		return refusal, nil
	}
	return e.tryAs(ctx, p, func(t *bead.Tracked) error {
		if err := bead.ResolveTitles(result.FollowUps, func() (string, error) { return e.newID(ctx, "") }); err != nil {
			return problem.Under(err, "followUps")
		}
		_, err := e.fileFollowUps(ctx, workerOf(t), result.FollowUps, func(i int) []any { return []any{"followUps", i} })
		return err
	})
}

// tryAs makes a change in the peer's name, if it is still its bead's attempt.
func (e *Edit) tryAs(ctx context.Context, p *Ended, fn func(t *bead.Tracked) error) (refusal, err error) {
	return e.try(ctx, p.name(), func() error {
		if _, err := e.take(ctx, p.BeadID); err != nil || e.current(p) == nil {
			return err
		}
		return fn(e.current(p))
	})
}

func (e *Edit) tryVerdict(ctx context.Context, p *Ended) (refusal, err error) {
	verdict, refusal := epic.ReadVerdict(p.Result)
	if refusal != nil {
		return refusal, nil
	}
	return e.tryAs(ctx, p, func(t *bead.Tracked) error {
		e.dismiss(t)
		return e.applyVerdict(ctx, t, &verdict, e.validatorOf(t))
	})
}

// dismiss says that the bead's peer has ended, so that ending its attempt need not stop it.
func (e *Edit) dismiss(t *bead.Tracked) { e.taken[t.ID].dismissed = true }

func (e *Edit) settleValidator(t *bead.Tracked, p *Ended, ending *dispatch.Ending) {
	e.dismiss(t)
	fate, words := e.Project.Settings.Dispatch.Spend(t, ending, e.Now)
	e.noteEvent(p.event("attempt.ended", words))
	if fate == dispatch.GivenUp {
		e.degrade(t, "its validator failed: "+words)
	}
}

func (e *Edit) settle(ctx context.Context, t *bead.Tracked, p *Ended, ending *dispatch.Ending) (_ dispatch.Fate, err error) {
	e.dismiss(t)
	if dispatch.Asks(t) {
		ending.Comments, err = e.Tx.CommentListLastBy(ctx, db.CommentListLastByParams{ProjectID: e.Project.ID, BeadID: t.ID, Author: p.name(), Since: p.ReservedAt})
		if err != nil {
			return 0, err
		}
	}
	fate, words := e.Project.Settings.Dispatch.Settle(t, ending, e.Now)
	switch fate {
	case dispatch.Done:
		e.noteEvent(p.event("bead.closed", words))
	case dispatch.GivenUp:
		e.noteEvent(p.event("bead.failed", words))
	case dispatch.Again, dispatch.Asked:
		e.noteEvent(p.event("attempt.ended", words))
	case dispatch.Waits:
		// Whoever takes the bead up next reads its comments, a person as well as a worker.
		_, err = e.comment(ctx, t, fmt.Sprintf("Attempt %d exited 0, and the bead was %s", t.LastAttempt, words))
		e.noteEvent(p.event("attempt.ended", words))
	}
	return fate, err
}

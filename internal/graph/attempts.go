package graph

import (
	"context"
	"fmt"
	"slices"
	"time"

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
	return &dispatch.Ending{Outcome: p.Outcome, Cause: observed.Cause(), StartsNowhere: p.StartsNowhere}
}

func (p *Ended) name() string { return "peer " + p.ID.String() }

func (p *Ended) event(kind events.Kind, detail string) events.Event {
	return events.Event{Kind: kind, Actor: p.name(), BeadID: p.BeadID, Peer: p.ID, AgentID: p.AgentID, Detail: detail}
}

// Settle applies the ends of peers to their beads. The end of one that is no longer its
// bead's current attempt changes nothing. From then on, the queue lacks what Released gives.
func (e *Edit) Settle(ctx context.Context, ended []Ended) error {
	if err := e.applyEnds(ctx, ended); err != nil {
		return err
	}
	e.released = map[string]*Queued{}
	return e.Flush(ctx)
}

func (e *Edit) applyEnds(ctx context.Context, ended []Ended) (err error) {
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
		if !finished[p.ID] {
			others = append(others, p.BeadID)
		}
	}
	if err := e.takeMany(ctx, others); err != nil {
		return err
	}
	for i := range ended {
		if p := &ended[i]; finished[p.ID] {
			e.noteEvent(p.event("bead.closed", endings[i].Result.Reason))
			e.count(p.BeadID, endings[i])
		} else if t := e.current(p); t != nil {
			e.settle(t, p, endings[i])
		}
	}
	return nil
}

// finish closes the beads of the plain successes, which most ends are, and tells which peers those were.
func (e *Edit) finish(ctx context.Context, ended []Ended, endings []*dispatch.Ending) (map[peer.ID]bool, error) {
	columns := db.BeadFinishParams{ProjectID: e.Project.ID, Now: e.Now}
	for i, p := range ended {
		if result := &endings[i].Result; p.Outcome == peer.Succeeded && !p.Validator && e.taken[p.BeadID] == nil {
			columns.IDs, columns.PeerIDS = append(columns.IDs, p.BeadID), append(columns.PeerIDS, int64(p.ID))
			columns.Reasons, columns.Outputs = append(columns.Reasons, result.Reason), append(columns.Outputs, result.Output)
		}
	}
	if len(columns.IDs) == 0 {
		return nil, nil
	}
	rows, err := e.Tx.BeadFinish(ctx, columns)
	finished := make(map[peer.ID]bool, len(rows))
	for _, row := range rows {
		if id := peer.ID(row.Peer); !finished[id] {
			finished[id] = true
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
	e.actor = system
	if err := e.applyEnds(ctx, []Ended{{PeerNewsTakeRow: (*db.PeerNewsTakeRow)(rows[0])}}); err != nil {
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
func (e *Edit) readEnding(ctx context.Context, p *Ended) (*dispatch.Ending, error) {
	ending := p.ending()
	if p.Outcome != peer.Succeeded {
		return ending, nil
	}
	if p.Validator {
		refusal, err := e.tryVerdict(ctx, p)
		if refusal != nil {
			ending.Outcome, ending.Cause = peer.Failed, "no usable verdict: "+refusal.Error()
		}
		return ending, err
	}
	var refusal, err error
	if refusal = p.unreadable(); refusal == nil {
		ending.Result, refusal = dispatch.ReadResult(p.Result)
	}
	complaint := "The result file of %s was not used: %v"
	if len(ending.Result.FollowUps) > 0 {
		complaint = "The follow-ups of %s were not filed: %v"
		if refusal, err = e.tryAs(ctx, p, func(t *bead.Tracked) error { return e.fileFollowUps(ctx, t.ID, ending.Result.FollowUps) }); err != nil {
			return nil, err
		}
	}
	if refusal == nil {
		return ending, nil
	}
	// The work is done, so exit 0 still closes the bead. The file stays with the peer.
	if _, err = e.take(ctx, p.BeadID); err == nil && e.current(p) != nil {
		_, err = e.comment(ctx, e.current(p), fmt.Sprintf(complaint, p.name(), refusal))
	}
	return ending, err
}

func (p *Ended) unreadable() error {
	if p.ResultError == "" {
		return nil
	}
	return problem.Invalidf("it could not be read: %s", p.ResultError)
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
	if refusal := p.unreadable(); refusal != nil {
		return refusal, nil
	}
	verdict, refusal := epic.ReadVerdict(p.Result)
	if refusal != nil {
		return refusal, nil
	}
	return e.tryAs(ctx, p, func(t *bead.Tracked) error {
		e.dismiss(t)
		return e.applyVerdict(ctx, t, &verdict)
	})
}

func (e *Edit) fileFollowUps(ctx context.Context, of string, drafts []bead.Draft) error {
	for i, d := range drafts {
		if err := d.FollowUp(of); err != nil {
			return problem.Under(err, "followUps", i)
		}
		if _, err := e.create(ctx, &d, "followUps", i); err != nil {
			return err
		}
	}
	return nil
}

// dismiss says that the bead's peer has ended, so that ending its attempt need not stop it.
func (e *Edit) dismiss(t *bead.Tracked) { e.taken[t.ID].dismissed = true }

func (e *Edit) settle(t *bead.Tracked, p *Ended, ending *dispatch.Ending) {
	policy := &e.Project.Settings.Dispatch
	e.dismiss(t)
	if p.Validator {
		fate, words := policy.Spend(&t.Progress, ending, e.Now)
		e.noteEvent(p.event("attempt.ended", words))
		if fate == dispatch.GivenUp {
			e.degrade(t, "its validator failed: "+words)
		}
		return
	}
	switch fate, words := policy.Settle(t, ending, e.Now); fate {
	case dispatch.Done:
		e.noteEvent(p.event("bead.closed", words))
	case dispatch.GivenUp:
		e.noteEvent(p.event("bead.failed", words))
	case dispatch.Again, dispatch.LeftAsIs:
		e.noteEvent(p.event("attempt.ended", words))
	}
	e.count(t.ID, ending)
}

// count keeps up the project's streak of failures, and pauses the project if that is too long.
func (e *Edit) count(id string, ending *dispatch.Ending) {
	streak, pause := e.Project.Settings.Dispatch.After(e.Project.FailureStreak, id, ending)
	if pause && !e.Paused() {
		failed := append(slices.Clip(e.Project.FailureStreak), id)
		e.pause(fmt.Sprintf("%d different beads failed in a row (%s), the last with %s", len(failed), problem.Few(failed), ending.Cause), time.Time{}, true)
	}
	if len(streak)+len(e.Project.FailureStreak) > 0 {
		e.Project.FailureStreak = streak
	}
}

package graph

import (
	"context"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Ask has the calling worker's bead wait for an answer, once that worker has exited.
func (g *Graph) Ask(ctx context.Context, ref Ref, text string, key db.Key) (Bead, error) {
	if err := bead.CheckMessage(text); err != nil {
		return Bead{}, err
	}
	if auth.From(ctx).Role != auth.Worker {
		return Bead{}, problem.New(problem.Conflict, "not_a_worker", "only a bead's own worker can ask a question about it")
	}
	return g.change(ctx, ref, key, func(e *Edit, t *bead.Tracked) error {
		if !isOwn(ctx, t) {
			return auth.Forbid("a worker can ask only about its own bead, %s", auth.From(ctx).BeadID)
		}
		return ask(ctx, e, t, text)
	})
}

func (f resultFiler) Ask(t *bead.Tracked, question string) error {
	return ask(f.ctx, f.edit, t, question)
}

func ask(ctx context.Context, e *Edit, t *bead.Tracked, question string) error {
	t.Ask(question, e.Now)
	e.note(t, "bead.asked", "it waits for an answer once its worker has exited")
	_, err := e.commentWithinLimits(ctx, t, bead.QuestionPrefix+question)
	return err
}

// Answer records the answer to a bead's question, and has the bead run again.
func (g *Graph) Answer(ctx context.Context, ref Ref, text string, key db.Key) (Bead, error) {
	return g.steer(ctx, ref, text, key, "bead.answered", (*bead.Tracked).Answer)
}

// Nudge stops a bead's attempt, and has the bead run again with the text.
func (g *Graph) Nudge(ctx context.Context, ref Ref, text string, key db.Key) (Bead, error) {
	return g.steer(ctx, ref, text, key, "bead.nudged", (*bead.Tracked).Nudge)
}

// steer restarts a bead by the rule, with a comment that its next attempt reads.
func (g *Graph) steer(ctx context.Context, ref Ref, text string, key db.Key, kind events.Kind, rule func(*bead.Tracked, time.Time) error) (Bead, error) {
	if err := bead.CheckMessage(text); err != nil {
		return Bead{}, err
	}
	return g.change(ctx, ref, key, func(e *Edit, t *bead.Tracked) error {
		if err := rule(t, e.Now); err != nil {
			return err
		}
		e.taken[t.ID].whyStopped = e.actor + " " + kind.Verb() + " " + t.ID
		_, err := e.commentWithinLimits(ctx, t, text)
		e.note(t, kind, "it runs again; no attempt spent")
		return err
	})
}

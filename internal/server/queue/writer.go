// Package queue owns the table of attempts that want a slot. The graph writes it, and a pass reads it and takes from it.
// It does not know why an attempt is wanted.
package queue

import (
	"context"
	"maps"
	"slices"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

// Writer gathers the changes that an edit makes to its project's queue.
type Writer struct {
	tx        *db.Tx
	projectID int64
	locked    bool
	policy    dispatch.Policy // by which the stored entries were given their lanes

	removed []string
	added   map[string]*attempt.Request // by bead
}

// NewWriter is for a transaction that has locked the project. locked says whether it has locked the queue too.
func NewWriter(tx *db.Tx, project *db.Project, locked bool) *Writer {
	return &Writer{tx: tx, projectID: project.ID, locked: locked, policy: project.Settings.Dispatch, added: map[string]*attempt.Request{}}
}

// Locked reports whether passes are kept from starting the project's attempts.
func (w *Writer) Locked() bool { return w.locked }

// Lock waits for a pass that is starting the project's attempts, and keeps out all later ones until the transaction ends.
func (w *Writer) Lock(ctx context.Context) error {
	if w.locked {
		return nil
	}
	w.locked = true
	return w.tx.QueueStateLock(ctx, w.projectID)
}

// Replace notes that a bead which wanted one attempt now wants another. Either may be nil. If the first is not, the queue must be locked.
func (w *Writer) Replace(before, after *attempt.Request) {
	if before.Equal(after) {
		return
	}
	if before != nil {
		delete(w.added, before.BeadID)
		w.removed = append(w.removed, before.BeadID)
	}
	if after != nil {
		w.added[after.BeadID] = after
	}
}

// Checkpoint returns a function that sets the writer back, for a caller that rolls back to a savepoint. That gives up a lock taken since.
func (w *Writer) Checkpoint() (restore func()) {
	locked := w.locked
	return func() {
		w.locked, w.removed = locked, nil
		clear(w.added)
	}
}

// Write stores the changes so far. policy is the project's, which the edit may have changed.
func (w *Writer) Write(ctx context.Context, policy *dispatch.Policy) error {
	if !w.policy.SameFootprints(policy) { // An entry may no longer need the lock that it waits on.
		w.policy = *policy
		if err := w.tx.QueueResetLanes(ctx, w.projectID); err != nil {
			return err
		}
	}
	removed, added := w.removed, slices.SortedFunc(maps.Values(w.added), func(a, b *attempt.Request) int { return a.Compare(b.Rank) })
	w.removed = nil
	clear(w.added)
	if len(removed) > 0 {
		if err := w.tx.QueueDelete(ctx, w.projectID, removed); err != nil {
			return err
		}
	}
	if len(added) == 0 {
		return nil
	}
	rows := make([]db.QueueInsertParams, len(added))
	for i, key := range admit.SharedKeys(policy, added) {
		r := added[i]
		rows[i] = db.QueueInsertParams{
			ProjectID: w.projectID, BeadID: r.BeadID, Kind: r.Kind, Worker: r.Worker, WaitsOn: string(key), Priority: r.Priority, SinceUs: r.SinceUs,
			DeferredUntil: r.DeferredUntil, RetryAt: r.RetryAt, Number: r.Number, Labels: r.Labels, BeadUpdatedAt: r.BeadUpdatedAt,
			FailedOn: r.Failures.On, NoInputsOn: r.Failures.NoInputsOn,
		}
	}
	_, err := w.tx.QueueInsert(ctx, rows)
	return err
}

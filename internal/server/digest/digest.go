// Package digest owns the account of a project's last hours: what was done, what failed, what that cost, and what waits for a person.
// It stores nothing, and reads no peers, so the account outlives them.
package digest

import (
	"cmp"
	"context"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/inbox"
	"github.com/heddle-run/heddle/internal/server/board"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/ledger"
	"github.com/heddle-run/heddle/internal/server/triage"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const (
	defaultPeriod = 24 * time.Hour
	// maxListed bounds each list of a digest, and maxDetailBytes each entry's detail.
	maxListed      = 200
	maxDetailBytes = 2000
)

// Reader makes digests.
type Reader struct {
	Graph  *graph.Graph
	Triage *triage.Triage
}

// Digest is a project's period. Each count includes what its list has no room for.
type Digest struct {
	Since, Until                         time.Time
	Done, Failed                         []*Entry // oldest first
	Waiting                              []inbox.Item
	DoneCount, FailedCount, WaitingCount int
	Usage                                board.Usage
}

// Entry is a bead that was done, or that failed.
type Entry struct {
	BeadID, Title, Detail string
	At                    time.Time
	Landed                bool
	Commit                string
	Retrying              bool
	// Usage is that of the bead's own attempts in the period.
	Usage ledger.Sum
}

// Read gives the digest from since until now. The zero time stands for a day ago.
func (r Reader) Read(ctx context.Context, project string, since time.Time) (Digest, error) {
	d, err := graph.ReadValue(ctx, r.Graph, project, func(v *graph.View) (Digest, error) {
		return readPeriod(ctx, v, cmp.Or(since, v.Now.Add(-defaultPeriod)))
	})
	if err != nil {
		return d, err
	}
	waiting, total, err := r.Triage.List(ctx, triage.Filter{Project: project, WithAgents: true}, db.Paging{Limit: maxListed})
	d.Waiting, d.WaitingCount = waiting.Items, total
	return d, err
}

func readPeriod(ctx context.Context, v *graph.View, since time.Time) (d Digest, err error) {
	d.Since, d.Until = since, v.Now
	d.Done, d.DoneCount, err = listDone(ctx, v, since)
	if err != nil {
		return d, err
	}
	d.Failed, d.FailedCount, err = listFailed(ctx, v, since)
	if err != nil {
		return d, err
	}
	d.Usage, err = board.SumUsage(ctx, v, board.UsageFilter{Since: since})
	if err != nil {
		return d, err
	}
	return d, addUsage(ctx, v, since, slices.Concat(d.Done, d.Failed))
}

func listDone(ctx context.Context, v *graph.View, since time.Time) (entries []*Entry, total int, _ error) {
	rows, err := v.Tx.DigestListDone(ctx, db.DigestListDoneParams{ProjectID: v.Project.ID, Project: v.Project.Name, Since: since, Until: v.Now, PageSize: maxListed})
	for _, row := range slices.Backward(rows) {
		total = row.Total
		entries = append(entries, &Entry{
			BeadID: row.ID, Title: row.Title, Detail: problem.Clean(row.Reason, maxDetailBytes), At: row.At, Landed: row.Landed, Commit: row.Commit,
		})
	}
	return entries, total, err
}

func listFailed(ctx context.Context, v *graph.View, since time.Time) (entries []*Entry, total int, _ error) {
	rows, err := v.Tx.DigestListFailed(ctx, db.DigestListFailedParams{ProjectID: v.Project.ID, Project: v.Project.Name, Since: since, PageSize: maxListed})
	for _, row := range slices.Backward(rows) {
		total = row.Total
		entries = append(entries, &Entry{BeadID: row.ID, Title: row.Title, Detail: problem.Clean(row.Cause, maxDetailBytes), At: row.At, Retrying: row.Retrying})
	}
	return entries, total, err
}

func addUsage(ctx context.Context, v *graph.View, since time.Time, entries []*Entry) error {
	if len(entries) == 0 {
		return nil
	}
	selection := ledger.Selection{ProjectID: v.Project.ID, Since: since, Beads: lists.Map(entries, func(e *Entry) string { return e.BeadID })}
	sums, err := selection.Groups(ctx, v.Tx, ledger.ByBead)
	byBead := lists.Index(sums, func(s *ledger.Sum) string { return s.Key })
	for _, e := range entries {
		if sum := byBead[e.BeadID]; sum != nil {
			e.Usage = *sum
		}
	}
	return err
}

// Package watcher owns the events that no one transaction causes: an item entering the inbox, and a project's work finishing.
// It looks at what the stored state implies, compares that with what was last seen, and stores both the difference and its
// events in one transaction. So each is written once, by whichever replica looks first. It knows nothing of an item's cause.
package watcher

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/server/triage"
	"github.com/heddle-run/heddle/internal/server/wake"
)

const (
	// A round looks at the projects that have new events. The rest before the next is in proportion to the time that it took.
	minRest, restFactor = time.Second, 10
	// A sweep is a round that also looks at every project with work.
	minSweepRest, sweepRestFactor = 3 * time.Second, 30
	maxRest                       = 30 * time.Second
	// An idle replica looks as often as it prunes, in case another died between a change and its look.
	idleRest = 10 * time.Minute
	// maxRetries bounds the rounds that only a failure asks for, so that a lasting one lets the replica go quiet.
	maxRetries = 5
	// lastLookTimeout bounds what a shutdown, or the end of a lease, waits for.
	lastLookTimeout = 5 * time.Second
)

// Watcher watches for one replica.
type Watcher struct {
	db       *db.DB
	hub      *wake.Hub
	feed     *events.Feed
	triage   *triage.Triage
	failures db.FailureLog

	woken chan struct{}
	// wrote is true if this replica has written events that the others have not been told of.
	wrote atomic.Bool
	// active is true once this replica may have changed anything.
	active atomic.Bool
}

// New makes a watcher, which wakes whenever this replica writes events.
func New(database *db.DB, hub *wake.Hub, feed *events.Feed, t *triage.Triage, logger *slog.Logger) *Watcher {
	w := &Watcher{
		db: database, hub: hub, feed: feed, triage: t, woken: make(chan struct{}, 1),
		failures: db.FailureLog{Logger: logger, Message: "new items of the inbox, or finished work, cannot be announced; the next look tries again"},
	}
	database.OnEvents(func() {
		w.wrote.Store(true)
		w.Wake()
	})
	return w
}

// Wake says that something may have changed.
func (w *Watcher) Wake() {
	w.active.Store(true)
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// Run looks soon after it starts, after each hint and when something is due, until ctx ends. In between it leaves the database alone.
func (w *Watcher) Run(ctx context.Context) {
	elsewhere, stop := w.hub.WatchWrites()
	defer stop()
	rest, retries := minRest, 0
	var sweepAt time.Time
	for {
		if w.wrote.Swap(false) { // If this replica dies during its rest, another looks in its place.
			w.hub.Wrote()
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(rest):
		}
		sweep := !time.Now().Before(sweepAt)
		r := w.round(ctx, scope{sweep: sweep})
		w.failures.Record(ctx, r.err)
		rest = restAfter(r.tookForChanges, minRest, restFactor)
		idle := idleRest
		if sweep {
			sweepAt = time.Now().Add(restAfter(r.took, minSweepRest, sweepRestFactor))
		}
		switch {
		case r.err == nil:
			retries = 0
		case retries < maxRetries:
			idle = minRest << retries
			retries++
		}
		if !sweep { // Whatever gave the hint may have written no event.
			idle = min(idle, time.Until(sweepAt)-rest)
		}
		if !r.nextDue.IsZero() {
			idle = min(idle, time.Until(r.nextDue)-rest)
		}
		select {
		case <-ctx.Done():
			return
		case <-w.woken:
		case <-elsewhere:
		case <-time.After(idle):
		}
	}
}

func restAfter(took, least time.Duration, factor int) time.Duration {
	return min(max(least, took*time.Duration(factor)), maxRest)
}

// LastLook announces at once what this replica's changes have led to. It is for a shutdown, since a local stack has no other replica.
func (w *Watcher) LastLook(ctx context.Context) {
	if w.active.Load() {
		w.lookNow(ctx, scope{sweep: true, occasion: atShutdown})
	}
}

// LastLookAt is LastLook for a project whose lease is about to end. Only the lease says which of its work was to be done.
func (w *Watcher) LastLookAt(ctx context.Context, project string) {
	w.lookNow(ctx, scope{sweep: true, occasion: atLeaseEnd, project: project})
}

func (w *Watcher) lookNow(ctx context.Context, s scope) {
	ctx, cancel := context.WithTimeout(ctx, lastLookTimeout)
	defer cancel()
	w.failures.Record(ctx, w.round(ctx, s).err)
}

// occasion says why a round is made. Only after a routine one is another sure to follow, so the others leave nothing for later.
type occasion int

const (
	routine occasion = iota
	atLeaseEnd
	atShutdown
)

// scope says what a round looks at.
type scope struct {
	sweep    bool
	occasion occasion
	project  string // "" stands for all, and the fleet.
}

// roundResult says when the next round should be.
type roundResult struct {
	err error
	// tookForChanges leaves out the looks that only a sweep makes.
	took, tookForChanges time.Duration
	nextDue              time.Time // It is on this replica's clock, and zero if nothing is due.
}

func (w *Watcher) round(ctx context.Context, s scope) (r roundResult) {
	began := time.Now()
	a, err := w.readAgenda(ctx)
	if err != nil {
		return roundResult{err: err}
	}
	if a.agentsOnline {
		w.triage.Scheduler.WakeMonitor() // Their own replica may have died with them.
	}
	if s.project == "" {
		r.err = w.lookAtFleet(ctx, a.position, s)
	}
	var tookForSweep time.Duration
	for _, p := range a.projects {
		changed := p.Position != p.SeenPosition || p.Due
		if s.project != "" && s.project != p.Name || !changed && (!s.sweep || !p.HasWork) {
			continue
		}
		lookBegan := time.Now()
		if err := w.lookAtProject(ctx, p, s.occasion); err != nil { // One project's error keeps no other from its events.
			r.err = cmp.Or(r.err, fmt.Errorf("project %s: %w", p.Name, err))
		}
		if !changed {
			tookForSweep += time.Since(lookBegan)
		}
	}
	r.nextDue, err = w.nextDue(ctx, a.now)
	r.err = errors.Join(r.err, err)
	r.took = time.Since(began)
	r.tookForChanges = r.took - tookForSweep
	return r
}

// agenda is what a round starts from. Every look that follows sees the events up to its positions.
type agenda struct {
	now          time.Time
	position     int64
	projects     []*db.WatchListProjectsRow
	agentsOnline bool
}

func (w *Watcher) readAgenda(ctx context.Context) (a agenda, err error) {
	a.position, err = w.feed.CatchUp(ctx)
	if err != nil {
		return a, err
	}
	err = w.db.Read(ctx, func(tx *db.Tx) error {
		a.now, err = tx.Now(ctx)
		if err != nil {
			return err
		}
		agents, err := tx.WatchAgents(ctx, a.now)
		if err != nil {
			return err
		}
		a.agentsOnline = agents.AnyOnline
		a.projects, err = tx.WatchListProjects(ctx, a.now)
		return err
	})
	return a, err
}

func (w *Watcher) nextDue(ctx context.Context, after time.Time) (due time.Time, err error) {
	err = w.db.Read(ctx, func(tx *db.Tx) error {
		row, err := tx.WatchNextDue(ctx, after)
		if err == nil && !row.DueAt.IsZero() {
			due = time.Now().Add(min(row.DueAt.Sub(row.Now), idleRest))
		}
		return err
	})
	return due, err
}

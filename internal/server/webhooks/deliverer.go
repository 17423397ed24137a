package webhooks

import (
	"cmp"
	"context"
	"log/slog"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/support/lists"
)

const (
	// busyGap is the least time between two looks at the database, and unusedGap is that while there is no webhook.
	busyGap   = 200 * time.Millisecond
	unusedGap = 2 * time.Second
	// hintGap is the least time between two hints to the other replicas.
	hintGap = 2 * time.Second
	// With nothing due, a replica looks again after as long as it has been idle, within these bounds. That
	// finds the events of a replica that died before it could queue them, and still lets the database sleep.
	minIdleWait = time.Second
	maxIdleWait = 10 * time.Minute
)

// Timing fits deliveries to a replica that may not live long.
type Timing struct {
	// Linger is the longest that the replica's end waits for the last calls. None is begun in its second half.
	Linger time.Duration
	// WarmUp is how long the replica must have run before it calls a receiver that gave no answer last time.
	WarmUp time.Duration
}

// Deliverer decides when one replica queues events and calls receivers. All that is due is in Postgres, so it keeps only hints.
type Deliverer struct {
	hooks    *Webhooks
	timing   Timing
	started  time.Time
	failures db.FailureLog
	senders  *senders

	wake chan struct{}
	// unused says that the last look found no webhook.
	unused atomic.Bool
	// These are times since the start: of the last sign of life on any replica, and of the last hint that this one gave.
	activeAt, hintedAt atomic.Int64
}

// NewDeliverer makes a deliverer, which does nothing until it is started.
func NewDeliverer(hooks *Webhooks, timing Timing, logger *slog.Logger) *Deliverer {
	d := &Deliverer{
		hooks: hooks, timing: timing, started: time.Now(), wake: make(chan struct{}, 1),
		failures: db.FailureLog{Logger: logger, Message: "events cannot be queued for webhooks; they stay in the feed until they can"},
	}
	d.hintedAt.Store(int64(-hintGap))
	hooks.db.OnEvents(d.noteEvents)
	d.senders = newSenders(hooks, logger, d.lookSoon)
	return d
}

func (d *Deliverer) lookSoon() {
	select {
	case d.wake <- struct{}{}:
	default:
	}
}

func (d *Deliverer) noteEvents() {
	d.NoteRequest()
	d.lookSoon()
}

// NoteRequest says that this replica has been sent a request. The other replicas are told so before it can
// write anything, and they then watch for a while. So they deliver its events even if it is killed at their commit.
func (d *Deliverer) NoteRequest() {
	now, last := int64(time.Since(d.started)), d.hintedAt.Load()
	d.activeAt.Store(now)
	if time.Duration(now-last) < hintGap || !d.hintedAt.CompareAndSwap(last, now) {
		return
	}
	d.lookSoon()
	if !d.unused.Load() {
		d.hooks.hub.Webhooks()
	}
}

// Start delivers until finish is called. That delivers what is due by then, as far as Timing.Linger allows.
func (d *Deliverer) Start() (finish func()) {
	ctx, stop := context.WithCancel(context.Background())
	var running sync.WaitGroup
	running.Go(func() { d.run(ctx) })
	return func() {
		stop()
		running.Wait()
		d.finish()
	}
}

func (d *Deliverer) run(ctx context.Context) {
	hints, stop := d.hooks.hub.WatchWebhooks()
	defer stop()
	for ctx.Err() == nil {
		wait, err := d.look(ctx)
		d.failures.Record(ctx, err)
		wait, gap := d.pace(wait, time.Now())
		d.sleep(ctx, wait, gap, hints)
	}
}

// sleep returns after wait, or at another replica's hint. One of this replica's own ends it only once gap has passed.
func (d *Deliverer) sleep(ctx context.Context, wait, gap time.Duration, hints <-chan struct{}) {
	due, gapPassed := time.After(wait), time.After(gap)
	var wake <-chan struct{}
	for {
		select {
		case <-gapPassed:
			wake = d.wake
			continue
		case <-hints:
			d.activeAt.Store(int64(time.Since(d.started)))
		case <-wake:
		case <-due:
		case <-ctx.Done():
		}
		return
	}
}

// pace gives the time until the next look if nothing wakes the replica, and the least time until then if something does.
func (d *Deliverer) pace(untilDue time.Duration, now time.Time) (wait, gap time.Duration) {
	if d.unused.Load() {
		return untilDue, unusedGap
	}
	idle := now.Sub(d.started) - time.Duration(d.activeAt.Load())
	return min(untilDue, max(minIdleWait, idle)), busyGap
}

// look queues a page of new events, starts the calls that are due, and returns the time until there is more to do.
func (d *Deliverer) look(ctx context.Context) (wait time.Duration, err error) {
	rows, behind, err := d.read(ctx)
	if err != nil {
		return maxIdleWait, err
	}
	d.unused.Store(len(rows) == 0)
	wait = maxIdleWait
	if behind {
		more, enqueueErr := d.hooks.enqueue(ctx, lists.Map(rows, webhookOf))
		rows, _, err = d.read(ctx)
		err = cmp.Or(enqueueErr, err)
		if more && err == nil {
			wait = 0
		}
	}
	for _, row := range rows {
		next, waiting := queueOf(row).Next(row.Now)
		dueIn := next.At.Sub(row.Now)
		if row.Webhook.Health.Unresponsive {
			dueIn = max(dueIn, d.timing.WarmUp-time.Since(d.started))
		}
		switch {
		case !waiting:
		case dueIn > 0:
			wait = min(wait, dueIn)
		default:
			d.senders.start(row.Webhook.ID)
		}
	}
	return wait, err
}

// read returns the webhooks, and whether the feed has events that one of them has not passed.
func (d *Deliverer) read(ctx context.Context) (rows []*db.WebhookListQueuesRow, behind bool, err error) {
	err = d.hooks.db.Read(ctx, func(tx *db.Tx) error {
		rows, err = tx.WebhookListQueues(ctx, "")
		if err != nil || len(rows) == 0 {
			return err
		}
		feed, err := tx.EventFeedState(ctx)
		behind = feed.Behind || slices.ContainsFunc(rows, func(row *db.WebhookListQueuesRow) bool { return row.Webhook.CursorPosition <= feed.LastPosition })
		return err
	})
	return rows, behind, err
}

// finish leaves what it cannot deliver in time to the next replica that runs.
func (d *Deliverer) finish() {
	ctx, cancel := context.WithTimeout(context.Background(), d.timing.Linger/2)
	defer cancel()
	deadline := time.Now().Add(d.timing.Linger)
	for again := !d.unused.Load(); again; {
		wait, err := d.look(ctx)
		d.failures.Record(ctx, err)
		again = wait == 0
	}
	d.senders.finish(ctx, deadline)
	d.hooks.client.Close()
}

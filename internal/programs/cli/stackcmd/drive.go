package stackcmd

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/programs/localstack"
)

const (
	// leaseDuration is how long dispatch goes on after a run is killed.
	leaseDuration = 15 * time.Second
	renewInterval = 3 * time.Second

	stopTimeout = 2 * time.Minute
)

// ErrWaiting makes a run exit 2: nothing failed, and it has said which work waits for a person.
var ErrWaiting = fmt.Errorf("work waits for a person: %w", console.ErrReported)

// drive has the project dispatched until it is over, tidies up, and reports.
func (p *projectRun) drive(ctx context.Context) error {
	watch, err := p.newWatch(ctx)
	if err != nil {
		return err
	}
	stopRenewing, err := p.lease(ctx)
	if err != nil {
		return err
	}
	if !watch.progress.Settled {
		err = p.conn.startAgents(ctx)
	}
	if err == nil {
		err = watch.waitUntilDone(ctx)
	}
	stopRenewing()
	interrupted := ctx.Err() != nil && (p.conn.stack == nil || !p.conn.stack.Failed())
	if err != nil && !interrupted {
		return err // The lease expires by itself.
	}

	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), 2*stopTimeout)
	defer cancel()
	// Some items are there only while the project dispatches.
	waiting, err := client.Collect(p.api.Inbox(ctx, client.ListInboxParams{Project: &p.name, Only: &p.options.only, WithAgents: new(true), Limit: new(client.MaxLimit)}), 0)
	if err := errors.Join(err, p.release(ctx, interrupted)); err != nil {
		return err
	}
	outcome, err := p.buildOutcome(ctx, watch, interrupted, waiting)
	if err != nil {
		return err
	}
	// A file that cannot be written must not hide how the run went.
	syncErr := p.sync(ctx)
	if err := errors.Join(p.con.Result(outcome, func() { p.printOutcome(outcome) }), syncErr); err != nil {
		return err
	}
	switch {
	case outcome.Waiting:
		return ErrWaiting
	case !outcome.OK:
		return console.ErrReported
	}
	return nil
}

// lease takes the dispatch lease, and renews it on a goroutine of its own, so that a stalled terminal holds up no work.
func (p *projectRun) lease(ctx context.Context) (stop func(), err error) {
	renew := func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, pollTimeout)
		defer cancel()
		_, err := p.api.LeaseDispatchWithResponse(ctx, p.name, client.DispatchLeaseRequest{TTL: leaseDuration.String(), Only: p.options.only, Source: p.file.Source()})
		return err
	}
	if err := renew(ctx); err != nil {
		return nil, err
	}
	// A renewal is never cut short: it could arrive after the release.
	done := make(chan struct{})
	var renewer sync.WaitGroup
	renewer.Go(func() {
		for {
			select {
			case <-done:
				return
			case <-time.After(renewInterval):
				_ = renew(context.WithoutCancel(ctx)) // The watch hits the same error, and reports it.
			}
		}
	})
	return func() { close(done); renewer.Wait() }, nil
}

// release ends the lease. After an interrupt it stops the project's workers,
// unless the project dispatches by itself and would only start them again.
func (p *projectRun) release(ctx context.Context, interrupted bool) error {
	stopPeers := interrupted && !p.dispatches
	if interrupted && p.conn.showsProgress() {
		p.con.Printf("Interrupted: stopping. Ctrl-C again leaves at once.\n")
	}
	if _, err := p.api.ReleaseDispatchWithResponse(ctx, p.name, &client.ReleaseDispatchParams{StopPeers: &stopPeers}); err != nil {
		return err
	}
	switch {
	case interrupted && p.conn.ownsStack():
		return p.conn.stack.StopAgents()
	case stopPeers:
		return p.conn.awaitRemoval(ctx, client.ListPeersParams{Project: &p.name})
	}
	return nil
}

// awaitRemoval waits until none of the given peers holds a slot, except those that their agents cannot remove.
func (c *connection) awaitRemoval(ctx context.Context, peers client.ListPeersParams) error {
	for began, reported := time.Now(), false; ; {
		peer, unremovable, err := localstack.FindLeaving(ctx, c.api, peers)
		if err != nil {
			return err
		}
		switch waited := time.Since(began); {
		case peer == nil:
			if len(unremovable) > 0 && !c.ownsStack() { // A stack says so itself as it ends.
				c.con.Warnf("%s", localstack.DescribeUnremovable(unremovable))
			}
			return nil
		case waited > stopTimeout:
			return fmt.Errorf("agent %s has still not removed peer %s; `heddle agents` shows whether it is online", peer.AgentID, peer.ID)
		case waited > 2*time.Second && !reported:
			reported = true
			c.con.Notef("Waiting for workers to stop, such as peer %s on %s (Ctrl-C stops waiting)\n", peer.ID, peer.AgentID)
		}
		if err := sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

func sleep(ctx context.Context, length time.Duration) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-time.After(length):
		return nil
	}
}

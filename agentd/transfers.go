package agentd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync/atomic"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/transfer"
)

// checkTransferEvery is how often a transfer is asked whether it should go on.
const checkTransferEvery = 100 * time.Millisecond

var (
	errStalled  = errors.New("the controller answers this agent, but its file store has kept failing")
	errUnlisted = errors.New("the controller no longer knows the peer")
)

// stallPolicy says what a transfer does when its requests keep failing although syncs succeed.
type stallPolicy int

const (
	giveUpOnStall stallPolicy = iota // for files that can be fetched again
	waitOutStall                     // for files that only this host has
)

// transfer calls move with a client that repeats each request until it succeeds or is permanently refused. So an outage of
// the controller costs only the parts that were in flight. It gives up with errUnlisted once the controller has
// forgotten the peer, and with errStalled as its stallPolicy says.
func (r *reconciler) transfer(ctx context.Context, stall stallPolicy, move func(context.Context, *transfer.Client) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	watch := &transferWatch{runtime: r.record.Runtime, connected: &r.agent.link.connected}
	go func() { cancel(watch.run(ctx, r.session, r.peer, stall)) }()
	if err := move(ctx, r.agent.transfers.WithRetryRule(watch.tryAgain)); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// transferWatch follows one transfer's requests.
type transferWatch struct {
	runtime   string
	connected *atomic.Bool // syncs get through
	// failure is nil unless the last request failed while syncs got through. A failure during an outage is not the store's.
	failure atomic.Pointer[error]
}

func (w *transferWatch) tryAgain(err error) bool {
	again := client.Transient(err) || isProblem(err) && !isFinal(err)
	if again && w.connected.Load() {
		w.failure.Store(&err)
	} else {
		w.failure.Store(nil)
	}
	return again
}

// isProblem reports whether an error is the controller's answer, as opposed to a failure of this host.
func isProblem(err error) bool {
	_, answered := errors.AsType[*client.Problem](err)
	return answered
}

// run returns the reason to abort the transfer, or nil once ctx has ended. A stalled transfer that must not be aborted makes
// its runtime unfit. That alerts a person, and keeps more peers from ending with files that cannot be stored.
func (w *transferWatch) run(ctx context.Context, s *session, p *peer, stall stallPolicy) error {
	var stalled time.Duration
	recovered := func() {
		if stalled >= s.agent.cfg.Limits.Stall {
			s.agent.fitness.clearStuck(p.id())
		}
		stalled = 0
	}
	defer recovered()
	for warned := false; sleep(ctx, checkTransferEvery); {
		s.mu.Lock()
		desired := p.desired
		s.mu.Unlock()
		failure := w.failure.Load()
		switch {
		case desired == desiredUnlisted:
			return errUnlisted
		case failure == nil:
			recovered()
		case w.connected.Load():
			stalled += checkTransferEvery
		}
		if stalled >= s.agent.cfg.Limits.Stall {
			err := fmt.Errorf("%w: %w", errStalled, *failure)
			if stall == giveUpOnStall {
				return err
			}
			s.agent.fitness.setStuck(p.id(), w.runtime, fmt.Sprintf("peer %s cannot store its files: %s", p.id(), err))
		}
		if stalled >= reportFailingAfter && !warned {
			warned = true
			s.agent.log.Warn("a peer waits for the controller's file store", "peer", p.id(), "error", *failure)
		}
	}
	return nil
}

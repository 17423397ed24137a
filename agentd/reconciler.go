package agentd

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"syscall"
	"time"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/agentd/output"
	"github.com/heddle-run/heddle/client"
)

// reconciler is one peer's goroutine. It does what next decides, until the peer is forgotten or the session ends.
type reconciler struct {
	*session
	peer       *peer
	record     journal.Record
	terminated bool
	killedAt   time.Time
	removed    bool
	forgotten  bool
	// blind means that the runtime has been unreachable since the peer was last seen running.
	blind bool
	watch *watch
	// failingSince is when its steps began to fail though the runtime answers, and is zero while they work.
	failingSince time.Time
}

// watch is a call of Runtime.Watch.
type watch struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func (r *reconciler) run() {
	defer r.stopWatching()
	// A stop is acknowledged at once, though a create that is under way must be waited for.
	defer context.AfterFunc(r.peer.wanted, func() {
		if r.life.Err() == nil {
			r.publish(func(seen *observed) { seen.advance(client.PeerStateStopping) })
		}
	})()
	defer r.stepWorked()
	pauses := newPauses()
	for r.life.Err() == nil && !r.forgotten {
		f, spec, err := r.gather()
		if err == nil {
			err = r.step(f, spec)
		}
		if err == nil || r.life.Err() != nil {
			r.stepWorked()
			pauses.Reset()
			continue
		}
		r.stepFailed(f, err)
		sleep(r.life, pauses.NextBackOff())
	}
}

func (r *reconciler) step(f facts, spec *client.PeerSpec) error {
	switch next(f) {
	case stepWait:
		r.stepWorked() // the wait may be long
		r.wait(f.status, patience(f))
	case stepLaunch:
		r.launch(*spec)
	case stepEnd:
		return r.finish(f)
	case stepTerminate:
		return r.terminate(f)
	case stepKill:
		return r.kill(f)
	case stepRemove:
		return r.remove()
	case stepForget:
		if err := r.journal.Forget(r.peer.ID); err != nil {
			return fmt.Errorf("deleting its folder: %w", err)
		}
		r.drop(r.peer)
		r.forgotten = true
	}
	return nil
}

func (r *reconciler) runtime() host.Runtime { return r.runtimes[r.record.Runtime] }

// call bounds one call of a runtime.
func (r *reconciler) call() (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.life, r.cfg.Budgets.Create)
}

func (r *reconciler) unreachable(ctx context.Context) bool {
	return r.runtime() != nil && r.check(ctx, r.record.Runtime) != nil
}

// gather returns all the facts but the status, even if it fails.
func (r *reconciler) gather() (f facts, spec *client.PeerSpec, err error) {
	if !r.record.StartedAt.IsZero() && r.record.End == nil {
		ctx, cancel := r.call()
		defer cancel()
		if f.status, err = r.inspect(ctx); err != nil {
			f.status, err = host.Status{}, fmt.Errorf("inspecting it: %w", err)
		}
	}
	r.mu.Lock()
	f.want, spec = r.peer.want, r.peer.spec
	nonce := r.peer.knownNonce
	r.mu.Unlock()
	if nonce != r.record.Nonce {
		r.note(func(record *journal.Record) { record.Nonce = nonce })
	}
	f.record, f.terminated, f.removed, f.hasSpec, f.now = r.record, r.terminated, r.removed, spec != nil, time.Now()
	return f, spec, err
}

// inspect looks at a peer that may have been started, and publishes what a running one shows.
func (r *reconciler) inspect(ctx context.Context) (host.Status, error) {
	status, err := r.runtime().Inspect(ctx, r.peer.Peer)
	switch {
	case err != nil:
	case status.Phase == host.Running:
		r.blind = false
		r.publish(func(seen *observed) {
			seen.advance(client.PeerStateRunning)
			seen.address, seen.health = status.Address, status.Health
		})
	case r.blind:
		status.Suspect = "it was first seen after an outage of the runtime, which may have stopped it"
	}
	return status, err
}

// publish changes what the next sync says of the peer.
func (r *reconciler) publish(change func(*observed)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	was := r.peer.seen
	if change(&r.peer.seen); r.peer.seen != was {
		r.news.ring()
	}
}

// save journals a change to the record. If that fails the change is not made.
func (r *reconciler) save(change func(*journal.Record)) error {
	changed := r.record
	change(&changed)
	if err := r.journal.Save(r.peer.ID, changed); err != nil {
		return fmt.Errorf("writing the agent's journal: %w", err)
	}
	r.record = changed
	return nil
}

// note is save for the steps towards a peer's removal. A full disk must not stop those: they may be what frees it.
func (r *reconciler) note(change func(*journal.Record)) {
	err := r.save(change)
	if err == nil {
		return
	}
	change(&r.record)
	if r.checkFolder() == nil { // trouble with the whole folder is logged there, once
		r.log.Error("a restart now could lose this peer's outcome", "peer", r.peer.ID, "error", err)
	}
}

// rewatchAfter keeps a watch that cannot work from becoming a busy loop.
const rewatchAfter = 250 * time.Millisecond

func (r *reconciler) wait(status host.Status, longest time.Duration) {
	var hint <-chan struct{}
	if status.Phase == host.Running {
		hint = r.keepWatching()
	}
	select {
	case <-r.life.Done():
	case <-r.peer.wake:
	case <-hint:
	case <-time.After(longest):
	}
}

func (r *reconciler) keepWatching() <-chan struct{} {
	var pause time.Duration
	if r.watch != nil {
		select {
		case <-r.watch.done:
			pause = rewatchAfter
		default:
			return r.watch.done
		}
	}
	ctx, cancel := context.WithCancel(r.life)
	w, runtime := &watch{cancel: cancel, done: make(chan struct{})}, r.runtime()
	r.watch = w
	go func() {
		defer close(w.done)
		defer cancel()
		if sleep(ctx, pause) {
			runtime.Watch(ctx, r.peer.Peer)
		}
	}()
	return w.done
}

func (r *reconciler) stopWatching() {
	if r.watch != nil {
		r.watch.cancel()
		<-r.watch.done
		r.watch = nil
	}
}

func (r *reconciler) terminate(f facts) error {
	first := r.record.StoppedAt.IsZero()
	if first {
		r.note(func(record *journal.Record) { record.StoppedAt, record.TimedOut = f.now, !f.want.ends() })
	}
	r.publish(func(seen *observed) { seen.advance(client.PeerStateStopping) })
	if r.record.Grace == 0 {
		r.terminated = true
		return nil
	}
	err := r.signal(syscall.SIGTERM)
	if err == nil && first {
		r.note(func(record *journal.Record) { record.StoppedAt = time.Now() }) // a slow signal takes nothing from the grace
	}
	r.terminated = err == nil || time.Since(r.record.StoppedAt) >= r.record.Grace
	return err
}

// killTakes is far longer than a peer takes to end after SIGKILL.
const killTakes = 10 * time.Second

func (r *reconciler) kill(f facts) error {
	if err := r.signal(syscall.SIGKILL); err != nil {
		return err
	}
	r.killedAt = cmp.Or(r.killedAt, time.Now())
	if time.Since(r.killedAt) > killTakes {
		return errors.New("it is still running after SIGKILL")
	}
	r.wait(f.status, time.Second)
	return nil
}

func (r *reconciler) signal(signal syscall.Signal) error {
	ctx, cancel := r.call()
	defer cancel()
	if err := r.runtime().Signal(ctx, r.peer.Peer, signal); err != nil {
		return fmt.Errorf("signalling it: %w", err)
	}
	return nil
}

// finish puts the evidence of a peer's end in the journal.
func (r *reconciler) finish(f facts) error {
	r.stopWatching()
	var result host.Result
	if f.status.Phase == host.Exited {
		err := r.cleanUp(func(ctx context.Context) (err error) {
			result, err = r.runtime().Collect(ctx, r.peer.Peer)
			return err
		})
		switch {
		case errors.Is(err, host.ErrOutputLost):
			f.status.Trouble = err.Error()
		case errors.Is(err, host.ErrGone):
			f.status = host.Status{Phase: host.Missing}
		case err != nil:
			return fmt.Errorf("collecting its output: %w", err)
		}
		_ = output.Spool(r.peer.Dir).Sync() // whatever keeps it from the disk will show in the journal's write
	}
	if f.status.Trouble != "" || (f.status.Phase == host.Missing && !f.record.StartedAt.IsZero()) {
		if err := r.checkFolder(); err != nil {
			f.status.Trouble = cmp.Or(f.status.Trouble, err.Error())
		}
	}
	end := conclude(f)
	end.Result, end.BeforeStop = result, f.endedBeforeStop()
	r.recordEnd(end)
	return nil
}

func (r *reconciler) recordEnd(end journal.End) {
	if end.Fault != "" && end.Error != "" {
		r.log.Warn("a peer did not run to its own end", "peer", r.peer.ID, "fault", end.Fault, "error", end.Error)
	}
	r.note(func(record *journal.Record) { record.End = &end })
}

func (r *reconciler) remove() error {
	r.mu.Lock()
	r.peer.endedAt = cmp.Or(r.peer.endedAt, time.Now())
	r.mu.Unlock()
	err := r.cleanUp(func(ctx context.Context) error {
		if r.record.Runtime == "" {
			return nil
		}
		places := []string{r.record.Runtime}
		if r.record.Runtime == journal.AnyRuntime {
			places = r.cfg.Runtimes
		}
		var errs []error
		for _, name := range places {
			errs = append(errs, r.runtimes[name].Remove(ctx, r.peer.Peer))
		}
		return errors.Join(errs...)
	})
	if r.life.Err() != nil && err != nil {
		return err
	}
	r.removed = err == nil
	r.changeClaim(func() { r.peer.claim.holds = !r.removed })
	r.publish(func(seen *observed) { seen.end, seen.removed = r.record.End, r.removed })
	if err != nil {
		return fmt.Errorf("removing it: %w", err)
	}
	r.log.Debug("removed", "peer", r.peer.ID)
	return nil
}

// cleanUp makes a call in its turn. Its time starts only then.
func (r *reconciler) cleanUp(call func(context.Context) error) error {
	if err := r.cleanups.Acquire(r.life, 1); err != nil {
		return err
	}
	defer r.cleanups.Release(1)
	ctx, cancel := r.call()
	defer cancel()
	return call(ctx)
}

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
	"github.com/heddle-run/heddle/internal/rules/coder"
)

// reconciler is one peer's goroutine. It takes the steps that nextStep chooses, until the peer is forgotten or the
// session ends.
type reconciler struct {
	agent      *agent
	session    *session
	peer       *peer
	record     journal.Record
	terminated bool
	killedAt   time.Time
	removed    bool
	forgotten  bool
	// sawOutage means that the runtime has been unreachable at some time since the peer was last seen running.
	sawOutage bool
	watch     *watch
	// failingSince is when steps began to fail although the runtime is reachable. It is zero while they succeed.
	failingSince time.Time
	// secrets are the values that must not be in the peer's saved work. They are nil if an earlier agentd launched it.
	secrets []string
	// silence is the peer's at silenceCheckedAt, which is zero until this process has checked.
	silence          journal.Silence
	silenceCheckedAt time.Time
}

// watch is a running call of Runtime.Watch.
type watch struct {
	cancel context.CancelFunc
	done   chan struct{}
}

func (r *reconciler) run() {
	defer r.stopWatching()
	// The stopping state is reported at once, even while the loop below waits for a create to finish.
	defer context.AfterFunc(r.peer.launchCtx, func() {
		if r.session.ctx.Err() == nil {
			r.publish(func(seen *observed) { seen.advance(client.PeerStateStopping) })
		}
	})()
	defer r.stepWorked()
	retry := newBackoff()
	for r.session.ctx.Err() == nil && !r.forgotten {
		f, spec, err := r.gather()
		if err == nil {
			err = r.step(f, spec)
		}
		if err == nil || r.session.ctx.Err() != nil {
			r.stepWorked()
			retry.Reset()
			continue
		}
		r.stepFailed(f, err)
		sleep(r.session.ctx, retry.NextBackOff())
	}
}

func (r *reconciler) step(f facts, spec *client.PeerSpec) error {
	switch nextStep(f) {
	case stepWait:
		r.stepWorked() // the wait may be long
		r.wait(f.status, maxWait(f))
	case stepLaunch:
		r.launch(*spec)
	case stepEnd:
		return r.finish(f)
	case stepTerminate:
		return r.terminate(f)
	case stepKill:
		return r.kill(f)
	case stepCollect:
		r.publishExit()
		return r.collect()
	case stepDeliver:
		r.publishExit()
		r.stepWorked() // the wait may be long
		r.deliver()
	case stepStore:
		r.publishExit()
		return r.storeOutput()
	case stepRemove:
		return r.remove()
	case stepForget:
		if err := r.session.journal.Forget(r.peer.id()); err != nil {
			return fmt.Errorf("deleting its folder: %w", err)
		}
		r.session.drop(r.peer)
		r.forgotten = true
	}
	return nil
}

func (r *reconciler) runtime() host.Runtime { return r.agent.runtimes[r.record.Runtime] }

// callContext returns a context with the time-out for one call to a runtime.
func (r *reconciler) callContext() (context.Context, context.CancelFunc) {
	return context.WithTimeout(r.session.ctx, r.agent.cfg.Limits.Create)
}

func (r *reconciler) unreachable(ctx context.Context) bool {
	return r.runtime() != nil && r.agent.checkRuntime(ctx, r.record.Runtime) != nil
}

// gather collects the facts for nextStep. If it fails, every fact but the status is still valid.
func (r *reconciler) gather() (f facts, spec *client.PeerSpec, err error) {
	if !r.record.StartedAt.IsZero() && r.record.End == nil {
		ctx, cancel := r.callContext()
		defer cancel()
		f.status, err = r.inspect(ctx)
		if err == nil && f.status.Phase == host.Running {
			r.checkSilence(ctx)
		}
		if err != nil {
			f.status, err = host.Status{}, fmt.Errorf("inspecting it: %w", err)
		}
	}
	r.session.mu.Lock()
	f.desired, spec = r.peer.desired, r.peer.spec
	nonce, kill := r.peer.knownNonce, r.peer.kill
	f.unreported = r.peer.hasUnreportedUsage()
	r.session.mu.Unlock()
	if nonce != r.record.Nonce {
		r.saveBestEffort(func(record *journal.Record) { record.Nonce = nonce })
	}
	if kill && r.record.Grace > 0 && r.record.End == nil {
		r.saveBestEffort(func(record *journal.Record) { record.Grace = 0 })
	}
	f.record = r.record
	f.terminated = r.terminated || r.record.Signalled
	f.silence = r.silence.Length
	f.removed = r.removed
	f.hasSpec = spec != nil
	f.now = time.Now()
	return f, spec, err
}

// inspect returns the status of a peer that may have been started. If the peer is running, inspect publishes its state,
// address and health.
func (r *reconciler) inspect(ctx context.Context) (host.Status, error) {
	status, err := r.runtime().Inspect(ctx, r.peer.identity)
	if status.ImageID != "" { // It goes with the next report, and is no reason for one.
		r.session.mu.Lock()
		r.peer.seen.imageID = status.ImageID
		r.session.mu.Unlock()
	}
	switch {
	case err != nil:
	case status.Phase == host.Running:
		r.sawOutage = false
		r.publish(func(seen *observed) {
			seen.advance(client.PeerStateRunning)
			seen.address, seen.health = status.Address, status.Health
		})
	case r.sawOutage:
		status.Suspect = "it was first seen after an outage of the runtime, which may have stopped it"
	}
	return status, err
}

// publish changes what the next sync reports about the peer, and wakes the sync loop.
func (r *reconciler) publish(change func(*observed)) {
	r.session.mu.Lock()
	defer r.session.mu.Unlock()
	was := r.peer.seen
	change(&r.peer.seen)
	if r.peer.seen != was {
		r.agent.reportDue.notify()
	}
}

// publishExit reports that the worker has exited, ahead of a step that delays the report of how it ended.
func (r *reconciler) publishExit() {
	if r.record.End.ExitCode != nil {
		r.publish(func(seen *observed) { seen.exit(r.record.End) })
	}
}

// save journals a change to the record. If that fails the change is not made.
func (r *reconciler) save(change func(*journal.Record)) error {
	changed := r.record
	change(&changed)
	if err := r.session.journal.Save(r.peer.id(), changed); err != nil {
		return fmt.Errorf("writing the agent's journal: %w", err)
	}
	r.record = changed
	return nil
}

// saveBestEffort is like save, but applies the change in memory even if the write fails. A full disk must not block the
// steps towards a peer's removal, since they may be what frees it.
func (r *reconciler) saveBestEffort(change func(*journal.Record)) {
	err := r.save(change)
	if err == nil {
		return
	}
	change(&r.record)
	if r.agent.checkFolder() == nil { // checkFolder logs a failure of the whole folder, once
		r.agent.log.Error("a restart now could lose this peer's outcome", "peer", r.peer.id(), "error", err)
	}
}

// rewatchAfter is the delay before a watch is restarted, so that one that keeps failing is not a busy loop.
const rewatchAfter = 250 * time.Millisecond

func (r *reconciler) wait(status host.Status, longest time.Duration) {
	var watchDone <-chan struct{}
	if status.Phase == host.Running {
		watchDone = r.keepWatching()
	}
	select {
	case <-r.session.ctx.Done():
	case <-r.peer.wake:
	case <-watchDone:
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
	ctx, cancel := context.WithCancel(r.session.ctx)
	w := &watch{cancel: cancel, done: make(chan struct{})}
	runtime := r.runtime()
	r.watch = w
	go func() {
		defer close(w.done)
		defer cancel()
		if sleep(ctx, pause) {
			runtime.Watch(ctx, r.peer.identity)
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
		r.saveBestEffort(func(record *journal.Record) {
			record.StoppedAt, record.TimedOut = f.now, !f.desired.shouldEnd() && !f.status.TaskCutShort
			record.Idle = record.TimedOut && f.idle()
		})
	}
	r.publish(func(seen *observed) { seen.advance(client.PeerStateStopping) })
	if r.record.Grace == 0 {
		r.terminated = true
		return nil
	}
	err := r.signal(host.StopSignal(r.record.Coder))
	if err == nil {
		r.saveBestEffort(func(record *journal.Record) {
			record.Signalled = record.Coder != ""
			if first {
				record.StoppedAt = time.Now() // the grace restarts here, so that a slow signal does not shorten it
			}
		})
	}
	r.terminated = err == nil || time.Since(r.record.StoppedAt) >= r.record.Grace
	return err
}

// killTimeout is how long a peer may survive SIGKILL before that is an error. Peers normally end far sooner.
const killTimeout = 10 * time.Second

func (r *reconciler) kill(f facts) error {
	if err := r.signal(syscall.SIGKILL); err != nil {
		return err
	}
	r.killedAt = cmp.Or(r.killedAt, time.Now())
	if time.Since(r.killedAt) > killTimeout {
		return errors.New("it is still running after SIGKILL")
	}
	r.wait(f.status, time.Second)
	return nil
}

func (r *reconciler) signal(signal syscall.Signal) error {
	ctx, cancel := r.callContext()
	defer cancel()
	if err := r.runtime().Signal(ctx, r.peer.identity, signal); err != nil {
		return fmt.Errorf("signalling it: %w", err)
	}
	return nil
}

// finish collects an ended peer's output and result, and journals its end.
func (r *reconciler) finish(f facts) error {
	r.stopWatching()
	var result host.Result
	if f.status.Phase == host.Exited {
		// All of its output must be read, however much that is.
		err := r.cleanUp(r.agent.cfg.Limits.Bulk, func(ctx context.Context) (err error) {
			result, err = r.runtime().Collect(ctx, r.peer.identity)
			return err
		})
		switch {
		case errors.Is(err, host.ErrOutputLost):
			f.status.StorageError = err.Error()
		case errors.Is(err, host.ErrGone):
			f.status = host.Status{Phase: host.Missing}
		case err != nil:
			return fmt.Errorf("collecting its output: %w", err)
		}
		_ = output.Spool(r.peer.identity.Dir).Sync() // a disk error will also fail the journal's write, which reports it
	}
	if f.status.StorageError != "" || (f.status.Phase == host.Missing && !f.record.StartedAt.IsZero()) {
		if err := r.agent.checkFolder(); err != nil {
			f.status.StorageError = cmp.Or(f.status.StorageError, err.Error())
		}
	}
	end := classifyEnd(f)
	end.Result, end.Ran, end.BeforeStop = result, f.status.Ran, f.endedBeforeStop()
	r.recordEnd(end)
	return nil
}

func (r *reconciler) recordEnd(end journal.End) {
	if end.Fault != "" && end.Error != "" {
		r.agent.log.Warn("a peer did not run to its own end", "peer", r.peer.id(), "fault", end.Fault, "error", end.Error)
	}
	if checkout := r.record.Checkout; checkout != nil && end.Checkout == nil {
		end.Checkout = &client.CheckoutReport{Commit: checkout.Tree.Commit}
	}
	if r.record.Coder != "" && end.Result.Coder == nil && !r.record.StartedAt.IsZero() && end.Fault != client.FaultStart {
		end.Result.Coder = &coder.Report{Usage: output.LastUsage(r.peer.identity.Dir)}
		if end.Fault == "" && end.ExitCode != nil {
			// Its output may have told of an error, so an exit 0 is no success.
			end.Result.Coder.Failure, end.Result.Coder.Message = coder.Error, cmp.Or(end.Error, "its output could not be read")
		}
	}
	r.saveBestEffort(func(record *journal.Record) {
		record.End = &end
		if end.Result.NoFiles || !endedAfterStart(*record) {
			record.Output = nil
		}
	})
}

func (r *reconciler) remove() error {
	r.session.mu.Lock()
	r.peer.endedAt = cmp.Or(r.peer.endedAt, time.Now())
	r.session.mu.Unlock()
	err := r.removeFromHost()
	if r.session.ctx.Err() != nil && err != nil {
		return err
	}
	r.removed = err == nil
	r.session.updateAdmission(func() { r.peer.admission.holdsSlot = !r.removed })
	r.publish(func(seen *observed) { seen.end, seen.removed = r.record.End, r.removed })
	if err != nil {
		return fmt.Errorf("removing it: %w", err)
	}
	r.agent.log.Debug("removed", "peer", r.peer.id())
	return nil
}

// removeFromHost removes the peer from each runtime that may have it, and then deletes the folders that it was given.
func (r *reconciler) removeFromHost() error {
	var runtimes []string
	switch r.record.Runtime {
	case "":
	case journal.AnyRuntime:
		runtimes = r.agent.cfg.Runtimes
	default:
		runtimes = []string{r.record.Runtime}
	}
	err := r.cleanUp(r.agent.cfg.Limits.Create, func(ctx context.Context) error {
		var errs []error
		for _, name := range runtimes {
			errs = append(errs, r.agent.runtimes[name].Remove(ctx, r.peer.identity))
		}
		return errors.Join(errs...)
	})
	if err != nil {
		return err
	}
	// On a read-only disk the folders must not hold the slot. They are deleted with the peer's record.
	if err := journal.RemoveTree(foldersDir(r.peer.identity)); !errors.Is(err, syscall.EROFS) {
		return err
	}
	return nil
}

// cleanUp makes a call under the session's limit on concurrent clean-ups. The call's time-out starts after the wait.
func (r *reconciler) cleanUp(budget time.Duration, call func(context.Context) error) error {
	if err := r.session.cleanups.Acquire(r.session.ctx, 1); err != nil {
		return err
	}
	defer r.session.cleanups.Release(1)
	ctx, cancel := context.WithTimeout(r.session.ctx, budget)
	defer cancel()
	return call(ctx)
}

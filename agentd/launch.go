package agentd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"slices"
	"time"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/agentd/output"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/redact"
)

const (
	defaultGrace = 10 * time.Second
	envToken     = "HEDDLE_TOKEN"
)

// launcher takes a peer from its reservation to its start.
type launcher struct {
	*reconciler
	spec         host.Spec
	runtimeName  string
	wantsBead    bool
	timeout      time.Duration
	startTimeout time.Duration
	// spent is the time used of startTimeout. Waiting for a turn or for the bead file uses none.
	spent time.Duration
	// fetch is nil unless the last request for the bead file failed.
	fetch *fetchRetry
}

// launch leaves the peer started, ended, or no longer wanted.
func (r *reconciler) launch(assigned client.PeerSpec) {
	l := &launcher{reconciler: r}
	err := l.prepare(assigned)
	if err == nil {
		err = l.run()
	}
	switch {
	case err == nil:
		r.log.Debug("started", "peer", r.peer.ID)
	case r.peer.wanted.Err() != nil:
	default:
		end := journal.End{Fault: client.FaultHost, Error: string(output.Mask(l.spec.Secrets())([]byte(err.Error())))}
		if _, ofWorker := errors.AsType[*host.WorkerError](err); ofWorker {
			end.Fault = client.FaultStart
		}
		r.recordEnd(end)
	}
}

// prepare resolves the spec against this host. The controller places by the
// same rules, but what may run here is for the agent's owner to say.
func (l *launcher) prepare(assigned client.PeerSpec) error {
	worker := assigned.Worker
	l.runtimeName, l.wantsBead = Docker, assigned.BeadFile
	if worker.Image == "" {
		l.runtimeName = Process
	}
	if !slices.Contains(l.cfg.Runtimes, l.runtimeName) {
		return host.WorkerErrorf("this agent's HEDDLE_AGENT_RUNTIMES does not include %s", l.runtimeName)
	}
	if len(worker.Mounts) > 0 && !l.cfg.BindMounts {
		return host.WorkerErrorf("this agent allows no bind mounts: see HEDDLE_AGENT_BIND_MOUNTS")
	}
	l.spec = host.Spec{Peer: l.peer.Peer, Worker: worker, Env: map[string]string{}, Masked: append([]string{envToken}, worker.Secrets...)}
	maps.Copy(l.spec.Env, worker.Env)
	var secrets []string
	for _, name := range worker.Secrets {
		if !slices.Contains(l.cfg.Secrets, name) {
			return host.WorkerErrorf("this agent's HEDDLE_AGENT_SECRETS does not include %q", name)
		}
		l.spec.Env[name] = os.Getenv(name)
		secrets = append(secrets, l.spec.Env[name])
	}
	maps.Copy(l.spec.Env, assigned.Env)
	l.spec.Env[envToken] = assigned.Token
	// Only a bead's peer can store text.
	if assigned.TakesFingerprints && assigned.BeadFile {
		token, err := redact.AddFingerprints(assigned.Token, secrets)
		if err != nil {
			return &host.WorkerError{Cause: err}
		}
		l.spec.Env[envToken] = token
	}

	var errs [3]error
	l.spec.Grace, errs[0] = host.Duration("stopGrace", worker.StopGrace, defaultGrace)
	l.timeout, errs[1] = host.Duration("timeout", worker.Timeout, 0)
	l.startTimeout, errs[2] = host.Duration("startTimeout", worker.StartTimeout, 0)
	return errors.Join(errs[:]...)
}

// run gives up its turn while it waits for an image or the controller.
func (l *launcher) run() error {
	for l.awaitTurn(l.peer) {
		err := l.createAndStart()
		l.endTurn(l.peer)
		notYet, postponed := errors.AsType[*host.NotYetError](err)
		if !postponed {
			return err
		}
		l.log.Debug(notYet.Error(), "peer", l.peer.ID)
		if err := notYet.Await(l.peer.wanted); err != nil {
			return err
		}
	}
	return l.peer.wanted.Err()
}

func (l *launcher) createAndStart() error {
	wanted, runtime := l.peer.wanted, l.runtimes[l.runtimeName]
	l.publish(func(seen *observed) { seen.advance(client.PeerStateStarting) })
	// Failing before the record is written frees the slot without the runtime's word.
	if err := l.check(wanted, l.runtimeName); err != nil {
		return err
	}
	l.spec.URL = l.link.replica()
	if err := l.fetchBeadFile(); err != nil {
		return err
	}
	if err := wanted.Err(); err != nil {
		return err
	}
	err := l.save(func(record *journal.Record) {
		record.Runtime, record.Timeout, record.Grace = l.runtimeName, l.timeout, l.spec.Grace
	})
	if err != nil {
		return err
	}
	// A stop does not cancel the create: only its result says what there is to remove.
	err = l.within(l.life, l.cfg.Budgets.Create, "creating it", func(ctx context.Context) error { return runtime.Create(ctx, l.spec) })
	if pull, postponed := errors.AsType[*host.NotYetError](err); postponed {
		return &host.NotYetError{For: pull.For, Await: func(ctx context.Context) error {
			return l.within(ctx, 0, pull.Error(), pull.Await)
		}}
	}
	if err != nil {
		return err
	}
	return l.within(wanted, l.cfg.Budgets.Start, "starting it", func(ctx context.Context) error { return l.start(ctx, runtime) })
}

func (l *launcher) start(ctx context.Context, runtime host.Runtime) error {
	stamp := func(record *journal.Record) { record.StartedAt = time.Now() }
	err := runtime.Start(ctx, l.spec, func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return l.save(stamp)
	})
	if err != nil && !errors.Is(err, host.ErrInDoubt) {
		return err
	}
	if err := l.awaitStart(ctx); err != nil {
		return err
	}
	if l.timeout > 0 {
		l.note(stamp) // a slow start takes nothing from the worker's time
	}
	return nil
}

// awaitStart looks until the start shows, and with it the peer's address. A start that got
// no reply is never sent again, since the first could still arrive and run the container twice.
func (l *launcher) awaitStart(ctx context.Context) error {
	for pauses := newPauses(); ; {
		status, err := l.inspect(ctx)
		if err == nil && status.Phase != host.Created {
			return nil
		}
		if err != nil && l.unreachable(ctx) {
			l.blind = true
		}
		if !sleep(ctx, pauses.NextBackOff()) {
			return ctx.Err()
		}
	}
}

// within makes a call under the agent's budget, if there is one, and under what is left of the worker's startTimeout.
func (l *launcher) within(ctx context.Context, budget time.Duration, doing string, call func(context.Context) error) error {
	var cancel context.CancelFunc
	if budget > 0 {
		ctx, cancel = context.WithTimeoutCause(ctx, budget, fmt.Errorf("%s took more than %s", doing, budget))
		defer cancel()
	}
	if l.startTimeout > 0 {
		late := host.WorkerErrorf("its startTimeout of %s ran out while %s", l.startTimeout, doing)
		ctx, cancel = context.WithTimeoutCause(ctx, l.startTimeout-l.spent, late)
		defer cancel()
	}
	began := time.Now()
	err := call(ctx)
	l.spent += time.Since(began)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

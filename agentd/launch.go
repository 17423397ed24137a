package agentd

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"time"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/gpu"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

const (
	defaultGrace = 10 * time.Second
	envToken     = "HEDDLE_TOKEN"
)

// launcher takes a peer from its reservation to its start.
type launcher struct {
	agent      *agent
	session    *session
	reconciler *reconciler
	peer       *peer

	// assigned is the peer as the controller describes it, and spec is what that becomes on this host.
	assigned     client.PeerSpec
	spec         host.Spec
	runtime      host.Runtime
	runtimeName  string
	timeout      time.Duration
	idleTimeout  time.Duration
	startTimeout time.Duration
	// spent is how much of startTimeout has been used. Waiting for a turn, the bead file or other files does not count.
	spent time.Duration
	// fetch is nil unless the last request with the peer's token failed.
	fetch *fetchRetry
	// checkout is nil until the peer has one.
	checkout *client.CheckoutInfo
	// leftoversRemoved means that nothing is left of what an earlier agentd prepared for the peer.
	leftoversRemoved bool
	// results are those in the bead file that was fetched last.
	results []input
	// hasUpload and inputs say which files have been fetched, and fileBytes is their size.
	hasUpload bool
	inputs    []input
	fileBytes int64
	// awaitsStart means that the peer has been created and given its folders.
	awaitsStart bool
}

// launch creates and starts the peer. When it returns, the peer has started, has a recorded end, or is no longer
// wanted.
func (r *reconciler) launch(assigned client.PeerSpec) {
	l := &launcher{agent: r.agent, session: r.session, reconciler: r, peer: r.peer, assigned: assigned}
	err := l.configure()
	if err == nil {
		err = l.run()
	}
	switch {
	case err == nil:
		r.agent.log.Debug("started", "peer", r.peer.id())
		if l.runtimeName == Docker && len(l.spec.Folders) > 0 {
			_ = journal.RemoveTree(foldersDir(r.peer.identity)) // the container has copies, and its removal tries this again
		}
	case r.peer.launchCtx.Err() != nil:
	default:
		r.recordEnd(classifyLaunchError(err, redact.NewMask(l.spec.Secrets()).Text(err.Error())))
	}
}

// classifyLaunchError returns the end of a peer that could not be started. message is the error's text, masked.
func classifyLaunchError(err error, message string) journal.End {
	if exit, ok := errors.AsType[*host.ExitError](err); ok {
		return journal.End{ExitCode: &exit.Code, Error: message, BeforeStop: true}
	}
	if remote, ok := errors.AsType[*gitmirror.RemoteError](err); ok {
		checkout := &client.CheckoutReport{RemoteError: message, Missing: remote.Missing}
		return journal.End{Fault: client.FaultStart, Error: "making its checkout: " + message, Checkout: checkout}
	}
	if _, ok := errors.AsType[*host.WorkerError](err); ok {
		return journal.End{Fault: client.FaultStart, Error: message, LackedInputs: errors.Is(err, errInputs)}
	}
	return journal.End{Fault: client.FaultHost, Error: message}
}

// configure checks the worker against this agent's settings, and builds the host.Spec.
func (l *launcher) configure() error {
	worker := l.assigned.Worker
	l.runtimeName = Docker
	if worker.Image == "" {
		l.runtimeName = Process
	}
	l.runtime = l.agent.runtimes[l.runtimeName]
	if err := l.agent.cfg.checkWorker(worker, l.runtimeName); err != nil {
		return err
	}
	l.spec = host.Spec{Peer: l.peer.identity, Worker: worker, GPUs: l.assigned.Gpus, Masked: append([]string{envToken}, worker.Secrets...)}
	if worker.Coder != "" && l.spec.Tool() == nil {
		return host.WorkerErrorf("this agentd does not know the coder %q", worker.Coder)
	}
	if err := l.claimGPUs(); err != nil {
		return err
	}
	if err := l.configureEnv(); err != nil {
		return err
	}
	return l.configureTimes(worker)
}

func (l *launcher) configureEnv() error {
	env, token := map[string]string{}, l.assigned.Token
	maps.Copy(env, l.assigned.Worker.Env)
	var secrets []string
	for _, name := range l.assigned.Worker.Secrets {
		env[name] = os.Getenv(name)
		secrets = append(secrets, env[name])
	}
	maps.Copy(env, l.assigned.Env)
	// The GPUs come after the worker's own variables, so that it cannot ask for others.
	if len(l.agent.cfg.GPUs) > 0 || l.agent.cfg.HideGPUs {
		delete(env, gpu.EnvCUDA)
		maps.Copy(env, gpuEnv(l.spec.GPUs, l.runtimeName))
	}
	// Only a bead's peer can store text through the API, so only its token needs the secrets' fingerprints.
	if l.assigned.TakesFingerprints && l.assigned.BeadFile {
		var err error
		token, err = redact.AddFingerprints(token, secrets)
		if err != nil {
			return &host.WorkerError{Cause: err}
		}
	}
	env[envToken] = token
	l.spec.Env = env
	return nil
}

func (l *launcher) configureTimes(worker client.Worker) error {
	grace, idleTimeout := defaultGrace, time.Duration(0)
	if worker.Coder != "" {
		grace, idleTimeout = defaultCoderGrace, coder.DefaultIdleTimeout
	}
	var errs [4]error
	l.spec.Grace, errs[0] = host.Duration("stopGrace", worker.StopGrace, grace)
	l.timeout, errs[1] = host.Duration("timeout", worker.Timeout, 0)
	l.startTimeout, errs[2] = host.Duration("startTimeout", worker.StartTimeout, 0)
	l.idleTimeout, errs[3] = host.Duration("idleTimeout", worker.IdleTimeout, idleTimeout)
	l.spec.TracksActivity = l.idleTimeout > 0
	return errors.Join(errs[:]...)
}

// run launches the peer in its turn. It releases the turn while it waits for a checkout, files, an image or the controller.
func (l *launcher) run() error {
	for {
		err := l.session.withTurn(l.peer, l.createAndStart)
		notYet, postponed := errors.AsType[*host.NotYetError](err)
		if !postponed {
			return err
		}
		l.agent.log.Debug(notYet.Error(), "peer", l.peer.id())
		if err := notYet.Await(l.peer.launchCtx); err != nil {
			return err
		}
	}
}

func (l *launcher) createAndStart() error {
	launchCtx := l.peer.launchCtx
	l.reconciler.publish(func(seen *observed) { seen.advance(client.PeerStateStarting) })
	// The check precedes the record: with no runtime recorded, a failure frees the slot without asking the runtime.
	if err := l.agent.checkRuntime(launchCtx, l.runtimeName); err != nil {
		return err
	}
	if !l.awaitsStart {
		if err := l.prepare(); err != nil {
			return err
		}
		if err := l.create(); err != nil {
			return err
		}
		if err := l.putFoldersIn(); err != nil {
			return err
		}
	}
	return l.withStartBudget(launchCtx, l.agent.cfg.Limits.Start, "starting it", l.start)
}

func (l *launcher) create() error {
	if err := l.peer.launchCtx.Err(); err != nil {
		return err
	}
	fingerprints, err := l.fingerprints()
	if err != nil {
		return err
	}
	err = l.reconciler.save(func(record *journal.Record) {
		record.Output = &journal.Output{Fingerprints: fingerprints, Boot: bootID()}
		record.Runtime, record.Timeout, record.Grace = l.runtimeName, l.timeout, l.spec.Grace
		record.Coder, record.IdleTimeout = coder.Name(l.spec.Worker.Coder), l.idleTimeout
		record.GPUs = l.spec.GPUs
	})
	if err != nil {
		return err
	}
	// A stop does not cancel the create, because only the create's result shows whether there is anything to remove.
	err = l.withStartBudget(l.session.ctx, l.agent.cfg.Limits.Create, "creating it", func(ctx context.Context) error { return l.runtime.Create(ctx, l.spec) })
	if pull, postponed := errors.AsType[*host.NotYetError](err); postponed {
		return &host.NotYetError{For: pull.For, Await: func(ctx context.Context) error {
			return l.withStartBudget(ctx, 0, pull.Error(), pull.Await)
		}}
	}
	return err
}

func (l *launcher) start(ctx context.Context) error {
	stamp := func(record *journal.Record) { record.StartedAt = time.Now() }
	err := l.runtime.Start(ctx, l.spec, func() error {
		if err := ctx.Err(); err != nil {
			return err
		}
		return l.reconciler.save(stamp)
	})
	if err != nil && !errors.Is(err, host.ErrInDoubt) {
		return err
	}
	if err := l.awaitStart(ctx); err != nil {
		return err
	}
	if l.timeout > 0 {
		l.reconciler.saveBestEffort(stamp) // so that a slow start does not count against the worker's time-out
	}
	return nil
}

// awaitStart polls until the runtime shows the peer as started, which also publishes its address. A start that got no
// reply is never sent again, since the first could still arrive and run the container twice.
func (l *launcher) awaitStart(ctx context.Context) error {
	for retry := newBackoff(); ; {
		status, err := l.reconciler.inspect(ctx)
		if err == nil && status.Phase != host.Created {
			return nil
		}
		if err != nil && l.reconciler.unreachable(ctx) {
			l.reconciler.sawOutage = true
		}
		if !sleep(ctx, retry.NextBackOff()) {
			return ctx.Err()
		}
	}
}

// withStartBudget makes a call that is bounded by budget, unless that is zero, and by the rest of the worker's
// startTimeout.
func (l *launcher) withStartBudget(ctx context.Context, budget time.Duration, doing string, call func(context.Context) error) error {
	if l.startTimeout > 0 {
		var cancel context.CancelFunc
		late := host.WorkerErrorf("its startTimeout of %s ran out while %s", l.startTimeout, doing)
		ctx, cancel = context.WithTimeoutCause(ctx, l.startTimeout-l.spent, late)
		defer cancel()
	}
	began := time.Now()
	err := withBudget(ctx, budget, doing, call)
	l.spent += time.Since(began)
	return err
}

// withBudget makes a call that is bounded by budget, unless that is zero. If the call is cut short, the error says why.
func withBudget(ctx context.Context, budget time.Duration, doing string, call func(context.Context) error) error {
	if budget > 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeoutCause(ctx, budget, fmt.Errorf("%s took more than %s", doing, budget))
		defer cancel()
	}
	err := call(ctx)
	if err != nil && ctx.Err() != nil {
		return context.Cause(ctx)
	}
	return err
}

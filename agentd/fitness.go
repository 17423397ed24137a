package agentd

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	checkTimeout    = 10 * time.Second
	checkFitEvery   = 5 * time.Second
	checkUnfitEvery = time.Second
	// firstCheckTimeout is how long registration waits for the first checks of the runtimes.
	firstCheckTimeout = 2 * time.Second
	unchecked         = "it has not answered yet"
	// stateFolder is checked as a runtime is. While it cannot be written, every runtime is unfit.
	stateFolder = "state folder"
)

// fitness holds the reasons why offered runtimes cannot be used now.
type fitness struct {
	runtimes []string

	mu sync.Mutex
	// unfit has the error from the check of each runtime, and of stateFolder.
	unfit map[string]string
	stuck map[string]stuckPeer // by id
}

// stuckPeer is a peer whose step keeps failing.
type stuckPeer struct{ runtime, cause string }

func newFitness(runtimes []string) *fitness {
	f := &fitness{runtimes: runtimes, unfit: map[string]string{}, stuck: map[string]stuckPeer{}}
	for _, name := range runtimes {
		f.unfit[name] = unchecked
	}
	return f
}

// snapshot returns one reason for each runtime that has any.
func (f *fitness) snapshot() map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	unfit := map[string]string{}
	for _, name := range f.runtimes {
		if cause := cmp.Or(f.unfit[name], f.unfit[stateFolder], f.stuckIn(name)); cause != "" {
			unfit[name] = cause
		}
	}
	return unfit
}

// stuckIn returns the cause of a peer that is stuck in the runtime, or "". A peer whose own runtime is not offered
// counts against every offered runtime.
func (f *fitness) stuckIn(runtime string) string {
	for _, id := range slices.Sorted(maps.Keys(f.stuck)) {
		if p := f.stuck[id]; p.runtime == runtime || !slices.Contains(f.runtimes, p.runtime) {
			return p.cause
		}
	}
	return ""
}

// record keeps the outcome of a check. It returns the earlier cause, and whether the outcome differs from it. Of a
// run of failures, the first cause is kept.
func (f *fitness) record(checked string, err error) (was string, changed bool) {
	f.mu.Lock()
	defer f.mu.Unlock()
	was = f.unfit[checked]
	switch {
	case err == nil:
		delete(f.unfit, checked)
		return was, was != ""
	case was == "" || was == unchecked:
		f.unfit[checked] = err.Error()
		return was, true
	}
	return was, false
}

// setStuck marks a peer as stuck. If it already is, the first cause is kept.
func (f *fitness) setStuck(id, runtime, cause string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.stuck[id] = cmp.Or(f.stuck[id], stuckPeer{runtime, cause})
}

func (f *fitness) clearStuck(id string) {
	f.mu.Lock()
	defer f.mu.Unlock()
	delete(f.stuck, id)
}

// keepChecking repeats a check until ctx ends, and more often while it fails. It signals checked after the first one.
func keepChecking(ctx context.Context, checked chan<- struct{}, check func() error) {
	err := check()
	checked <- struct{}{}
	for {
		pause := checkFitEvery
		if err != nil {
			pause = checkUnfitEvery
		}
		if !sleep(ctx, pause) {
			return
		}
		err = check()
	}
}

// startProbes keeps checking the state folder and each offered runtime, and measuring the host.
func (a *agent) startProbes(ctx context.Context, probes *sync.WaitGroup) {
	measure := func() error {
		a.meter.measure(ctx, a.cfg.StateDir)
		return nil
	}
	checks := []func() error{a.checkFolder, measure}
	for _, name := range a.cfg.Runtimes {
		checks = append(checks, func() error { return a.checkRuntime(ctx, name) })
	}
	checked := make(chan struct{}, len(checks))
	for _, check := range checks {
		probes.Go(func() { keepChecking(ctx, checked, check) })
	}
	timeout := time.After(firstCheckTimeout)
	for range checks {
		select {
		case <-checked:
		case <-timeout:
			return
		}
	}
}

// checkRuntime asks a runtime whether it works, and passes any change on to the controller and the log.
func (a *agent) checkRuntime(ctx context.Context, name string) error {
	bounded, cancel := context.WithTimeout(ctx, checkTimeout)
	defer cancel()
	err := a.runtimes[name].Check(bounded)
	if ctx.Err() != nil || !slices.Contains(a.cfg.Runtimes, name) {
		return err
	}
	switch was, changed := a.fitness.record(name, err); {
	case !changed:
		return err
	case err != nil:
		a.log.Warn("a runtime cannot be used: it gets no new peers until it can", "runtime", name, "error", err)
	case was != unchecked:
		a.log.Info("a runtime can be used again", "runtime", name)
	}
	a.reportDue.notify()
	return err
}

// checkFolder asks whether the state folder can be written, and passes any change on to the controller and the log.
func (a *agent) checkFolder() error {
	err := a.folder.Check()
	switch _, changed := a.fitness.record(stateFolder, err); {
	case !changed:
		return err
	case err != nil:
		a.log.Warn("the agent gets no new peers until its state folder can be written", "error", err)
	default:
		a.log.Info("the state folder can be written again")
	}
	a.reportDue.notify()
	return err
}

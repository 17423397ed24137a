package agentd

import (
	"context"
	"maps"
	"slices"
	"sync"
	"time"
)

const (
	checkFor        = 10 * time.Second
	checkFitEvery   = 5 * time.Second
	checkUnfitEvery = time.Second
	// firstCheckFor is how long registering waits to learn whether the runtimes work.
	firstCheckFor = 2 * time.Second
	unchecked     = "it has not answered yet"
)

// fitness holds the reason for each offered runtime that cannot be used now.
type fitness struct {
	mu    sync.Mutex
	unfit map[string]string
}

func newFitness(runtimes []string) *fitness {
	f := &fitness{unfit: map[string]string{}}
	for _, name := range runtimes {
		f.unfit[name] = unchecked
	}
	return f
}

func (f *fitness) snapshot() map[string]string {
	f.mu.Lock()
	defer f.mu.Unlock()
	return maps.Clone(f.unfit)
}

// startProbes keeps checking each offered runtime.
func (a *agent) startProbes(ctx context.Context, probes *sync.WaitGroup) {
	checked := make(chan struct{}, len(a.cfg.Runtimes))
	for _, name := range a.cfg.Runtimes {
		probes.Go(func() {
			err := a.check(ctx, name)
			for checked <- struct{}{}; ; err = a.check(ctx, name) {
				pause := checkFitEvery
				if err != nil {
					pause = checkUnfitEvery
				}
				if !sleep(ctx, pause) {
					return
				}
			}
		})
	}
	enough := time.After(firstCheckFor)
	for range a.cfg.Runtimes {
		select {
		case <-checked:
		case <-enough:
			return
		}
	}
}

// check asks a runtime whether it works, and passes any change on to the controller and the log.
func (a *agent) check(ctx context.Context, name string) error {
	bounded, cancel := context.WithTimeout(ctx, checkFor)
	defer cancel()
	err := a.runtimes[name].Check(bounded)
	if ctx.Err() != nil || !slices.Contains(a.cfg.Runtimes, name) {
		return err
	}
	a.fitness.mu.Lock()
	defer a.fitness.mu.Unlock()
	switch was := a.fitness.unfit[name]; {
	case err != nil && (was == "" || was == unchecked):
		a.log.Warn("a runtime cannot be used: it gets no new peers until it can", "runtime", name, "error", err)
		a.fitness.unfit[name] = err.Error()
	case err == nil && was != "":
		if delete(a.fitness.unfit, name); was != unchecked {
			a.log.Info("a runtime can be used again", "runtime", name)
		}
	default:
		return err
	}
	a.news.ring()
	return err
}

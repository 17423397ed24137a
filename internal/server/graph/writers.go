package graph

import (
	"context"
	"sync"
)

// writerLocks makes this replica's writers to one project take turns. The project's row would order
// them too, but each would then wait on a connection that heartbeats need.
type writerLocks struct {
	mu        sync.Mutex
	byProject map[string]*writerLock
}

type writerLock struct {
	held  chan struct{}
	users int // the holder and those who wait
}

func (w *writerLocks) lock(ctx context.Context, project string) (unlock func(), err error) {
	l := w.join(project)
	select {
	case l.held <- struct{}{}:
		return func() {
			<-l.held
			w.leave(project)
		}, nil
	case <-ctx.Done():
		w.leave(project)
		return nil, ctx.Err()
	}
}

func (w *writerLocks) join(project string) *writerLock {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.byProject == nil {
		w.byProject = map[string]*writerLock{}
	}
	if w.byProject[project] == nil {
		w.byProject[project] = &writerLock{held: make(chan struct{}, 1)}
	}
	w.byProject[project].users++
	return w.byProject[project]
}

func (w *writerLocks) leave(project string) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.byProject[project].users--
	if w.byProject[project].users == 0 {
		delete(w.byProject, project)
	}
}

// Package batch owns the sharing of one piece of work among the callers that
// want it at the same time, so that batches grow with load and an idle caller
// waits for nobody. It knows nothing of what the work is.
package batch

import (
	"context"
	"fmt"
	"runtime/debug"
	"sync"
	"time"
)

// patience ends a batch whose database has stopped answering, so that it cannot hold up all later ones.
const patience = 30 * time.Second

// Group runs one batch at a time. A caller joins the next to begin, never one under way.
type Group[In, Out any] struct {
	limit int
	work  func(context.Context, []In) ([]Out, error)

	mu      sync.Mutex
	waiting []*batch[In, Out]
	running bool
}

type batch[In, Out any] struct {
	inputs  []In
	outputs []Out
	err     error
	done    chan struct{}
}

// New makes a group. work gets up to limit inputs, and returns an output for each.
func New[In, Out any](limit int, work func(context.Context, []In) ([]Out, error)) *Group[In, Out] {
	return &Group[In, Out]{limit: limit, work: work}
}

// Do waits for the input's turn. If ctx ends first, the work is done all the same.
func (g *Group[In, Out]) Do(ctx context.Context, input In) (output Out, err error) {
	g.mu.Lock()
	if n := len(g.waiting); n == 0 || len(g.waiting[n-1].inputs) == g.limit {
		g.waiting = append(g.waiting, &batch[In, Out]{done: make(chan struct{})})
	}
	b := g.waiting[len(g.waiting)-1]
	place := len(b.inputs)
	b.inputs = append(b.inputs, input)
	if !g.running {
		g.running = true
		go g.drain()
	}
	g.mu.Unlock()

	select {
	case <-ctx.Done():
		return output, ctx.Err()
	case <-b.done:
		if b.err != nil {
			return output, b.err
		}
		return b.outputs[place], nil
	}
}

func (g *Group[In, Out]) drain() {
	for b := g.next(); b != nil; b = g.next() {
		g.run(b)
	}
}

func (g *Group[In, Out]) next() *batch[In, Out] {
	g.mu.Lock()
	defer g.mu.Unlock()
	if g.running = len(g.waiting) > 0; !g.running {
		return nil
	}
	b := g.waiting[0]
	g.waiting[0], g.waiting = nil, g.waiting[1:]
	return b
}

func (g *Group[In, Out]) run(b *batch[In, Out]) {
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	defer close(b.done)
	defer func() { // as in a handler, a bug fails its callers and not the process
		if cause := recover(); cause != nil {
			b.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	b.outputs, b.err = g.work(ctx, b.inputs)
}

// Package batch owns the sharing of one piece of work among the callers that
// want it at the same time, so that batches grow with load and an idle caller
// waits for nobody. It knows nothing of what the work is.
package batch

import (
	"context"
	"fmt"
	"runtime/debug"
	"slices"
	"sync"
	"time"
)

// workTimeout ends a batch whose database has stopped answering, so that it cannot hold up all later ones.
const workTimeout = 30 * time.Second

// Unlimited is a limit for a group whose work is the same for any number of callers.
const Unlimited = 1 << 30

// Group runs one batch at a time. An input joins the next to begin, never one under way.
type Group[In comparable, Out any] struct {
	limit int
	work  func(context.Context, []In) ([]Out, error)

	mu      sync.Mutex
	waiting []*batch[In, Out]
	running bool
	latest  *batch[In, Out] // the one under way
}

type batch[In, Out any] struct {
	inputs  []In
	weight  int
	began   time.Time
	outputs []Out
	err     error
	done    chan struct{}
}

// New makes a group. work gets up to limit inputs, and returns an output for each.
func New[In comparable, Out any](limit int, work func(context.Context, []In) ([]Out, error)) *Group[In, Out] {
	return &Group[In, Out]{limit: limit, work: work}
}

// Do waits for the input's turn. If ctx ends first, the work is done all the same.
func (g *Group[In, Out]) Do(ctx context.Context, input In) (output Out, err error) {
	return g.DoWeighted(ctx, input, 1)
}

// DoWeighted is Do for an input that counts as several towards the limit. An input over the limit gets a batch of its own.
func (g *Group[In, Out]) DoWeighted(ctx context.Context, input In, weight int) (output Out, err error) {
	g.mu.Lock()
	b, index := g.join(input, weight)
	g.mu.Unlock()
	if err := b.wait(ctx); err != nil {
		return output, err
	}
	return b.outputs[index], nil
}

// DoAfter is Do for a caller who needs only that a batch with such an input began after an instant.
// If the batch under way meets that condition, the caller shares its result.
func (g *Group[In, Out]) DoAfter(ctx context.Context, instant time.Time, input In) (output Out, err error) {
	g.mu.Lock()
	b, index := g.latest, -1
	if b != nil && b.began.After(instant) {
		index = slices.Index(b.inputs, input)
	}
	if index < 0 {
		b, index = g.join(input, 1)
	}
	g.mu.Unlock()
	if err := b.wait(ctx); err != nil {
		return output, err
	}
	return b.outputs[index], nil
}

// Start is Do for a caller who does not wait.
func (g *Group[In, Out]) Start(input In) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.join(input, 1)
}

// Busy reports whether a batch is under way.
func (g *Group[In, Out]) Busy() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return g.running
}

func (g *Group[In, Out]) join(input In, weight int) (b *batch[In, Out], index int) {
	if n := len(g.waiting); n == 0 || g.waiting[n-1].weight+weight > g.limit {
		g.waiting = append(g.waiting, &batch[In, Out]{done: make(chan struct{})})
	}
	b = g.waiting[len(g.waiting)-1]
	b.inputs = append(b.inputs, input)
	b.weight += weight
	if !g.running {
		g.running = true
		go g.drain()
	}
	return b, len(b.inputs) - 1
}

func (b *batch[In, Out]) wait(ctx context.Context) error {
	select {
	case <-ctx.Done():
		return ctx.Err()
	case <-b.done:
		return b.err
	}
}

// Pending reports whether another batch will follow the one under way.
func (g *Group[In, Out]) Pending() bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.waiting) > 0
}

func (g *Group[In, Out]) drain() {
	for b := g.next(); b != nil; b = g.next() {
		g.run(b)
	}
}

func (g *Group[In, Out]) next() *batch[In, Out] {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running = len(g.waiting) > 0
	if !g.running {
		g.latest = nil
		return nil
	}
	g.latest = g.waiting[0]
	g.waiting[0] = nil
	g.waiting = g.waiting[1:]
	g.latest.began = time.Now()
	return g.latest
}

func (g *Group[In, Out]) run(b *batch[In, Out]) {
	ctx, cancel := context.WithTimeout(context.Background(), workTimeout)
	defer cancel()
	defer close(b.done)
	defer func() { // As in a handler, a bug fails its callers and not the process.
		if cause := recover(); cause != nil {
			b.err = fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
		}
	}()
	b.outputs, b.err = g.work(ctx, b.inputs)
}

package webhooks

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/heddle-run/heddle/db"
)

const (
	// maxTransactions is how many of the pool's connections the senders may use together.
	maxTransactions = 2
	// errorPause is how long a sender rests after the database has failed it.
	errorPause = 2 * time.Second
	// recordTimeout is how long a replica that is stopping waits to record the calls that it has cut short.
	recordTimeout = time.Second
)

// senders makes a replica's calls, with a goroutine for each webhook that has any due. So no receiver waits for another.
type senders struct {
	hooks        *Webhooks
	failures     db.FailureLog
	transactions *semaphore.Weighted
	onIdle       func() // It is called when a webhook has no more calls due.

	// A replica that stops first ends claiming, then the calls, and last the transactions that record them.
	closed                 atomic.Bool
	calling, storing       context.Context
	endCalling, endStoring context.CancelFunc

	running sync.WaitGroup
	mu      sync.Mutex
	// again has an entry for each webhook that has a goroutine. It says whether that was asked for since it last looked.
	again map[string]bool
}

func newSenders(hooks *Webhooks, logger *slog.Logger, onIdle func()) *senders {
	s := &senders{
		hooks: hooks, onIdle: onIdle, transactions: semaphore.NewWeighted(maxTransactions), again: map[string]bool{},
		failures: db.FailureLog{Logger: logger, Message: "a webhook's delivery cannot be claimed or recorded; it stays due"},
	}
	s.storing, s.endStoring = context.WithCancel(context.Background())
	s.calling, s.endCalling = context.WithCancel(s.storing)
	return s
}

// start has the webhook's due calls made.
func (s *senders) start(id string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	_, running := s.again[id]
	s.again[id] = running
	if running {
		return
	}
	s.running.Go(func() {
		s.sendAll(id)
		for s.askedAgain(id) {
			s.sendAll(id)
		}
		s.onIdle()
	})
}

// askedAgain reports whether the webhook's goroutine must look once more. If not, that must end.
func (s *senders) askedAgain(id string) bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	if !s.again[id] {
		delete(s.again, id)
		return false
	}
	s.again[id] = false
	return true
}

func (s *senders) sendAll(id string) {
	for !s.closed.Load() {
		called, err := s.sendNext(id)
		s.failures.Record(s.storing, err)
		if err != nil {
			select {
			case <-s.calling.Done():
			case <-time.After(errorPause):
			}
		}
		if err != nil || !called {
			return
		}
	}
}

// sendNext makes the next call, if one is due. It holds no transaction and no connection during the call.
func (s *senders) sendNext(id string) (called bool, err error) {
	var c *claim
	err = s.write(func(tx *db.Tx) error {
		c, err = claimNext(s.storing, tx, id)
		return err
	})
	if err != nil || c == nil {
		return false, err
	}
	result := s.hooks.client.Post(s.calling, c.message)
	return true, s.write(func(tx *db.Tx) error { return c.record(s.storing, tx, result) })
}

func (s *senders) write(fn func(tx *db.Tx) error) error {
	if err := s.transactions.Acquire(s.storing, 1); err != nil {
		return err
	}
	defer s.transactions.Release(1)
	return s.hooks.db.Write(s.storing, db.Short, fn)
}

// finish waits for the senders. They begin no call after ctx has ended, and their calls are cut short at the deadline.
func (s *senders) finish(ctx context.Context, deadline time.Time) {
	defer s.endStoring()
	defer context.AfterFunc(ctx, func() { s.closed.Store(true) })()
	defer time.AfterFunc(time.Until(deadline), s.endCalling).Stop()
	defer time.AfterFunc(time.Until(deadline)+recordTimeout, s.endStoring).Stop()
	s.running.Wait()
}

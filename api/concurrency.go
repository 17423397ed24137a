package api

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// These limit the open streams on one replica. Only the first applies to an admin.
const (
	maxStreams         = 1000
	maxStreamsPerToken = 200
)

// streamLimiter counts the open streams, and refuses those over the limits.
type streamLimiter struct {
	mu       sync.Mutex
	open     int
	byCaller map[string]int
}

func (s *streamLimiter) acquire(caller *auth.Caller) (releaseSlot func(), err error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case s.open >= maxStreams:
		return nil, problem.New(problem.Unavailable, "too_many_streams", "this replica has %d open streams, which is its limit", maxStreams)
	case s.byCaller[caller.ID] >= maxStreamsPerToken && caller.Role != auth.Admin:
		return nil, problem.New(problem.Unavailable, "too_many_streams", "this token has %d open streams on this replica, which is its limit", maxStreamsPerToken)
	}
	s.open++
	s.byCaller[caller.ID]++
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.open--
		s.byCaller[caller.ID]--
		if s.byCaller[caller.ID] == 0 {
			delete(s.byCaller, caller.ID)
		}
	}, nil
}

// slotTimeout is how long a request waits for one of its operation's slots.
const slotTimeout = 10 * time.Second

// acquireSlot limits the concurrent requests to an operation that holds a whole project in memory.
func (s *Server) acquireSlot(ctx context.Context, op *operation) (releaseSlot func(), err error) {
	slots := s.slots[op]
	if slots == nil {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, slotTimeout)
	defer cancel()
	if slots.Acquire(ctx, 1) != nil {
		return nil, problem.New(problem.Unavailable, "busy", "this replica is answering %d such requests, which is its limit: try again", op.maxConcurrent)
	}
	return func() { slots.Release(1) }, nil
}

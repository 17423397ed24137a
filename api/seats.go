package api

import (
	"context"
	"sync"
	"time"

	"github.com/heddle-run/heddle/internal/auth"
	"github.com/heddle-run/heddle/internal/problem"
)

// Open streams on one replica. An admin's are held only to the first.
const (
	maxStreams         = 1000
	maxStreamsPerToken = 200
)

// streamSeats counts the open streams.
type streamSeats struct {
	mu       sync.Mutex
	open     int
	byCaller map[string]int
}

func (s *streamSeats) take(caller *auth.Caller) (leave func(), err error) {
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
		if s.byCaller[caller.ID]--; s.byCaller[caller.ID] == 0 {
			delete(s.byCaller, caller.ID)
		}
	}, nil
}

// turnWait is how long a request waits for one of its operation's turns.
const turnWait = 10 * time.Second

// takeTurn bounds the requests under way to an operation that holds a whole project in memory.
func (s *Server) takeTurn(ctx context.Context, op *operation) (leave func(), err error) {
	turns := s.turns[op]
	if turns == nil {
		return func() {}, nil
	}
	ctx, cancel := context.WithTimeout(ctx, turnWait)
	defer cancel()
	if turns.Acquire(ctx, 1) != nil {
		return nil, problem.New(problem.Unavailable, "busy", "this replica is answering %d such requests, which is its limit: try again", op.maxAtOnce)
	}
	return func() { turns.Release(1) }, nil
}

package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/heddle-run/heddle/internal/auth"
)

const (
	// A stream looks for more this often, and holds no connection in between.
	streamPoll = 250 * time.Millisecond
	// Its token is checked this often, so that revoking one also ends its streams.
	streamRecheck = time.Second
)

// stream is a reply that goes on for as long as there is more.
type stream struct {
	*Server
	ctx         context.Context
	contentType string
	// next writes what there is, and says what follows. Its first call must not need the database.
	next func(ctx context.Context, w io.Writer) (streamState, error)
}

type streamState int

const (
	streamIdle streamState = iota
	streamBehind
	streamOver
)

func (s stream) VisitListEventsResponse(w http.ResponseWriter) error  { return s.serve(w) }
func (s stream) VisitGetPeerLogsResponse(w http.ResponseWriter) error { return s.serve(w) }

func (s stream) serve(w http.ResponseWriter) error {
	leave, err := s.streams.take(auth.From(s.ctx))
	if err != nil {
		return err
	}
	defer leave()
	ctx, cancel := s.whileServing(s.ctx)
	defer cancel()
	w.Header().Set("Content-Type", s.contentType)
	w.Header().Set("X-Accel-Buffering", "no")
	if err := s.pump(ctx, w); err != nil && s.ctx.Err() == nil {
		// The status is sent. Breaking the connection is the one way left to say that this is not the end.
		s.Logger.Debug("a stream broke off", "error", err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

// untilNextPoll makes all streams wake at the same instants, so that they can share their statements.
func untilNextPoll() time.Duration {
	now := time.Now()
	return now.Truncate(streamPoll).Add(streamPoll).Sub(now)
}

func (s stream) pump(ctx context.Context, w http.ResponseWriter) error {
	control := http.NewResponseController(w)
	for checked := time.Now(); ; {
		state, err := s.next(ctx, w)
		if err != nil || state == streamOver {
			return err
		}
		if err := control.Flush(); err != nil {
			return err
		}
		if state == streamIdle {
			select {
			case <-ctx.Done():
				return ctx.Err()
			case <-time.After(untilNextPoll()):
			}
		}
		if time.Since(checked) >= streamRecheck {
			if _, err := s.Auth.Authenticate(ctx, callOf(ctx).secret); err != nil {
				return err
			}
			checked = time.Now()
		}
	}
}

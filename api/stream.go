package api

import (
	"context"
	"io"
	"net/http"
	"time"

	"github.com/heddle-run/heddle/internal/server/auth"
)

const (
	// A stream looks for more this often, and holds no connection in between.
	streamPollInterval = 250 * time.Millisecond
	// A stream's token is checked this often, so that revoking a token also ends its streams.
	tokenCheckInterval = time.Second
)

// stream is a reply that is written piece by piece, until its source ends or the client hangs up.
type stream struct {
	server      *Server
	ctx         context.Context
	contentType string
	// next writes the data that is available, and returns the stream's state. Its first call must not need the database.
	next func(ctx context.Context, w io.Writer) (streamState, error)
}

type streamState int

const (
	streamIdle streamState = iota
	streamHasMore
	streamDone
)

func (s stream) VisitListEventsResponse(w http.ResponseWriter) error    { return s.serve(w) }
func (s stream) VisitGetPeerLogsResponse(w http.ResponseWriter) error   { return s.serve(w) }
func (s stream) VisitExportRunResponse(w http.ResponseWriter) error     { return s.serve(w) }
func (s stream) VisitGetChangeDiffResponse(w http.ResponseWriter) error { return s.serve(w) }

func (s stream) serve(w http.ResponseWriter) error {
	releaseSlot, err := s.server.streams.acquire(auth.From(s.ctx))
	if err != nil {
		return err
	}
	defer releaseSlot()
	ctx, cancel := s.server.withShutdown(s.ctx)
	defer cancel()
	w.Header().Set("Content-Type", s.contentType)
	w.Header().Set("X-Accel-Buffering", "no")
	if err := s.writeUntilDone(ctx, w); err != nil && s.ctx.Err() == nil {
		// The status has been sent, so only a broken connection can tell the client that the stream is incomplete.
		s.server.Logger.Debug("a stream broke off", "error", err)
		panic(http.ErrAbortHandler)
	}
	return nil
}

// untilNextPoll makes all streams wake at the same instants, so that they can share their statements.
func untilNextPoll() time.Duration {
	now := time.Now()
	return now.Truncate(streamPollInterval).Add(streamPollInterval).Sub(now)
}

func (s stream) writeUntilDone(ctx context.Context, w http.ResponseWriter) error {
	control := http.NewResponseController(w)
	for checked := time.Now(); ; {
		state, err := s.next(ctx, w)
		if err != nil || state == streamDone {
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
		if time.Since(checked) >= tokenCheckInterval {
			if _, err := s.server.Auth.Authenticate(ctx, requestInfoOf(ctx).secret); err != nil {
				return err
			}
			checked = time.Now()
		}
	}
}

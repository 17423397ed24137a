package api

import (
	"context"
	"io"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/fleet"
)

func (s *Server) GetPeerLogs(ctx context.Context, req GetPeerLogsRequestObject) (GetPeerLogsResponseObject, error) {
	start, err := s.Fleet.FindTail(ctx, req.Peer, req.Params.Tail, req.Params.TailBytes)
	if err != nil {
		return nil, err
	}
	page, err := s.Fleet.Output(ctx, req.Peer, start)
	reader := &logReader{server: s, peer: req.Peer, follow: req.Params.Follow, page: page, end: page.End}
	return stream{s, ctx, "text/plain; charset=utf-8", reader.next}, err
}

// logReader writes a peer's log, a page at a time.
type logReader struct {
	server *Server
	peer   string
	follow bool
	// end is where the log ended when it was asked for. Only a follower reads on from there.
	end  int64
	page fleet.Output
	sent bool
}

func (r *logReader) next(ctx context.Context, w io.Writer) (state streamState, err error) {
	if position := r.page.Next.Position(); r.sent && position >= r.page.End {
		changed, err := r.server.logChecks.Do(ctx, fleet.LogFollower{Peer: peer.ParseID(r.peer), Position: position})
		if err != nil || !changed {
			return streamIdle, err
		}
	}
	if r.sent {
		r.page, err = r.server.Fleet.Output(ctx, r.peer, r.page.Next)
		if err != nil {
			return streamDone, err
		}
	}
	r.sent = true
	_, err = w.Write(r.page.Data)
	switch position := r.page.Next.Position(); {
	case !r.follow && position >= r.end:
		return streamDone, err
	case position < r.page.End:
		return streamHasMore, err
	case r.page.Final:
		return streamDone, err
	}
	return streamIdle, err
}

package api

import (
	"context"
	"io"

	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/support/logtext"
)

func (s *Server) GetPeerLogs(ctx context.Context, req GetPeerLogsRequestObject) (GetPeerLogsResponseObject, error) {
	output, err := s.Fleet.Output(ctx, req.Peer, logtext.Cursor{})
	if req.Params.Tail > 0 {
		output.Data = peer.Tail(output.Data, req.Params.Tail)
	}
	sent := false
	return stream{s, ctx, "text/plain; charset=utf-8", func(ctx context.Context, w io.Writer) (_ streamState, err error) {
		if sent {
			changed, err := s.logChecks.Do(ctx, fleet.LogFollower{Peer: peer.ParseID(req.Peer), Position: output.Next.Position()})
			if err != nil || !changed {
				return streamIdle, err
			}
			output, err = s.Fleet.Output(ctx, req.Peer, output.Next)
			if err != nil {
				return streamDone, err
			}
		}
		sent = true
		_, err = w.Write(output.Data)
		if output.Final || !req.Params.Follow {
			return streamDone, err
		}
		return streamIdle, err
	}}, err
}

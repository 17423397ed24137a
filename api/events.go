package api

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strconv"
	"strings"
	"time"

	"github.com/heddle-run/heddle/internal/rules/event"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
	"github.com/heddle-run/heddle/internal/support/ptr"
)

// keepAlive is how often a quiet stream sends a comment, so that proxies leave it open.
const keepAlive = 15 * time.Second

func (s *Server) ListEvents(ctx context.Context, req ListEventsRequestObject) (ListEventsResponseObject, error) {
	p := req.Params
	kinds, err := event.ParseKinds(p.Kind)
	if err != nil {
		return nil, err
	}
	runID, err := strconv.ParseInt(cmp.Or(p.Run, "0"), 10, 64)
	if err != nil || p.Run != "" && runID <= 0 {
		return nil, problem.Invalidf("run=%.40q is not a run's id, which is a number such as 7", p.Run)
	}
	query := events.Query{Project: p.Project, BeadID: p.Bead, Kinds: kinds, RunID: runID, Paging: paging(cmp.Or(p.LastEventID, p.After), p.Limit)}
	if p.LastEventID == "" { // A stream that resumes must skip nothing.
		query.Last = p.Last
	}
	page, err := s.Events.Read(ctx, query)
	if err != nil {
		return nil, err
	}
	if strings.Contains(requestInfoOf(ctx).accept, "text/event-stream") {
		return s.eventStream(ctx, query, page), nil
	}
	next := ""
	if page.More {
		next = page.Cursor.String()
	}
	return ListEvents200JSONResponse{Items: lists.Map(page.Entries, eventOf), Next: orNull(next), Cursor: page.Cursor.String()}, nil
}

func (s *Server) eventStream(ctx context.Context, query events.Query, page events.Page) stream {
	var wrote time.Time
	query.Limit = 1000
	return stream{s, ctx, "text/event-stream", func(ctx context.Context, w io.Writer) (_ streamState, err error) {
		if !wrote.IsZero() {
			page, err = s.Events.ReadNext(ctx, query, page)
			if err != nil {
				return streamDone, err
			}
		}
		var text []byte
		for _, entry := range page.Entries {
			data, _ := json.Marshal(eventOf(entry)) // Strings and a time from Postgres always encode.
			text = fmt.Appendf(text, "id: %s\ndata: %s\n\n", entry.Cursor, data)
		}
		if text == nil && time.Since(wrote) > keepAlive {
			text = []byte(":\n\n")
		}
		if text != nil {
			wrote = time.Now()
			_, err = w.Write(text)
		}
		if page.More {
			return streamHasMore, err
		}
		return streamIdle, err
	}}
}

func eventOf(e events.Entry) Event {
	f := ptr.OrZero(e.Facts)
	return Event{
		Cursor: e.Cursor.String(), At: e.At, Kind: string(e.Kind), Actor: e.Actor, Detail: e.Detail, Replaced: e.Replaced,
		Project: e.Project, BeadID: e.BeadID, PeerID: e.Peer.String(), AgentID: e.AgentID, RunID: idText(e.RunID),
		Outcome: f.Outcome, ExitCode: f.ExitCode, Attempt: f.Attempt, AttemptKind: f.AttemptKind, Worker: f.Worker, RetryAt: f.RetryAt,
		Title: f.Title, ChangeID: idText(f.ChangeID), Commit: f.Commit, Branch: f.Branch, Round: f.Round, Status: f.Status, Hold: f.Hold,
		Phase: f.Phase, PhaseName: f.PhaseName, Dependency: f.Dependency, Counts: f.Counts, Item: f.Item,
	}
}

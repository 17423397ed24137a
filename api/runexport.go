package api

import (
	"context"
	"encoding/csv"
	"encoding/json"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/server/fleet"
	"github.com/heddle-run/heddle/internal/server/runs"
	"github.com/heddle-run/heddle/internal/support/inert"
	"github.com/heddle-run/heddle/internal/support/lists"
)

// exportPageSize bounds the peers that an export holds in memory.
const exportPageSize = 1000

func (s *Server) ExportRun(ctx context.Context, req ExportRunRequestObject) (ExportRunResponseObject, error) {
	run, err := s.Runs.Get(ctx, req.Run)
	if err != nil {
		return nil, err
	}
	columns, source := peerColumns, s.exportedPeers(run)
	if req.Params.Rows == ExportRunParamsRowsPhases {
		columns, source = phaseColumns, exportedPhases(run)
	}
	contentType, write := "application/x-ndjson", writeJSONLines
	if req.Params.Format == ExportRunParamsFormatCsv {
		contentType, write = "text/csv; charset=utf-8", csvWriter(columns)
	}
	rows, more, err := source(ctx) // The first page is read here, where a failure can still be a status.
	first := true
	return stream{s, ctx, contentType, func(ctx context.Context, w io.Writer) (_ streamState, err error) {
		if !first {
			if rows, more, err = source(ctx); err != nil {
				return streamDone, err
			}
		}
		first = false
		if more {
			return streamHasMore, write(w, rows)
		}
		return streamDone, write(w, rows)
	}}, err
}

// exportRow is one line of an export. It is encoded as JSON, or gives its cells for CSV.
type exportRow interface{ cells() []string }

// exportSource returns the next page of rows, and whether more follow.
type exportSource func(context.Context) (rows []exportRow, more bool, err error)

func writeJSONLines(w io.Writer, rows []exportRow) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	for _, row := range rows {
		if err := encoder.Encode(row); err != nil {
			return err
		}
	}
	return nil
}

// csvWriter returns a function that writes rows, with the names of the columns before the first.
func csvWriter(columns []string) func(io.Writer, []exportRow) error {
	header := [][]string{columns}
	return func(w io.Writer, rows []exportRow) error {
		records := slices.Concat(header, lists.Map(rows, exportRow.cells))
		header = nil
		return csv.NewWriter(w).WriteAll(records)
	}
}

type exportedPeer struct {
	Peer
	PhaseName string `json:"phaseName,omitempty"`
}

// peerColumns have the names of the fields in JSON. New ones go last, since a script may count them.
var peerColumns = []string{
	"id", "runId", "group", "index", "agentId", "address", "lifetimeMs", "state", "outcome", "exitCode",
	"reservedAt", "startingAt", "runningAt", "stoppingAt", "exitedAt", "removedAt", "stopReason", "error", "phase", "phaseName", "kill",
}

func (p exportedPeer) cells() []string {
	lifetime, kill := "", ""
	if p.Kill {
		kill = "true"
	}
	if p.LifetimeMs > 0 {
		lifetime = strconv.FormatInt(p.LifetimeMs, 10)
	}
	return []string{
		p.ID, p.RunID, p.Group, numberCell(p.Index), p.AgentID, inert.Cell(p.Address), lifetime, string(p.State), string(p.Outcome), numberCell(p.ExitCode),
		timeCell(p.ReservedAt), timeCell(p.StartingAt), timeCell(p.RunningAt), timeCell(p.StoppingAt), timeCell(p.ExitedAt), timeCell(p.RemovedAt),
		inert.Cell(p.StopReason), inert.Cell(p.Error), strconv.Itoa(p.Phase), inert.Cell(p.PhaseName), kill,
	}
}

func (s *Server) exportedPeers(run runs.View) exportSource {
	next := db.Paging{Limit: exportPageSize}
	return func(ctx context.Context) ([]exportRow, bool, error) {
		page, err := s.Fleet.Peers(ctx, fleet.PeerFilter{RunID: idText(run.ID)}, next)
		next.After = page.Next
		return lists.Map(page.Items, func(p fleet.Peer) exportRow {
			return exportedPeer{Peer: peerOf(p), PhaseName: run.Phases[p.Phase].Name}
		}), page.Next != "", err
	}
}

type exportedPhase struct {
	RunID     string    `json:"runId"`
	Phase     int       `json:"phase"`
	Name      string    `json:"name,omitempty"`
	Action    string    `json:"action"`
	Group     string    `json:"group,omitempty"`
	Summary   string    `json:"summary"`
	State     string    `json:"state"`
	StartedAt time.Time `json:"startedAt,omitzero"`
	EndedAt   time.Time `json:"endedAt,omitzero"`
}

var phaseColumns = []string{"runId", "phase", "name", "action", "group", "summary", "state", "startedAt", "endedAt"}

func (p exportedPhase) cells() []string {
	return []string{p.RunID, strconv.Itoa(p.Phase), inert.Cell(p.Name), p.Action, p.Group, p.Summary, p.State, timeCell(p.StartedAt), timeCell(p.EndedAt)}
}

func exportedPhases(run runs.View) exportSource {
	return func(context.Context) (rows []exportRow, more bool, err error) {
		for i, p := range run.Phases {
			rows = append(rows, exportedPhase{
				RunID: idText(run.ID), Phase: i + 1, Name: p.Name, Action: string(p.Action), Group: p.Group, Summary: p.Summary,
				State: string(p.State), StartedAt: p.StartedAt, EndedAt: p.EndedAt,
			})
		}
		return rows, false, nil
	}
}

func numberCell(n *int) string {
	if n == nil {
		return ""
	}
	return strconv.Itoa(*n)
}

// timeCell formats a time with a fixed width, so that times sort as text and every reader infers one format.
func timeCell(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format("2006-01-02T15:04:05.000000Z")
}

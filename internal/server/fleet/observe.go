package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/coder"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/task"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Observed returns the part of a peer's row that reports change.
func Observed(p *db.Peer) *peer.Observed {
	return &peer.Observed{
		State: p.State, Outcome: p.Outcome, ExitCode: p.ExitCode, Error: p.Error, RemovalError: p.RemovalError, Address: p.Address, Health: p.Health, LogEnd: p.LogEnd,
		ReservedAt: p.ReservedAt, StartingAt: p.StartingAt, RunningAt: p.RunningAt, StoppingAt: p.StoppingAt, ExitedAt: p.ExitedAt, RemovedAt: p.RemovedAt, OutputAt: p.OutputAt,
		ImageID: p.ImageID, LackedInputs: p.LackedInputs,
	}
}

func setObserved(p *db.Peer, o *peer.Observed) {
	p.State, p.Outcome, p.ExitCode, p.Error, p.Address, p.Health, p.LogEnd = o.State, o.Outcome, o.ExitCode, o.Error, o.Address, o.Health, o.LogEnd
	p.StartingAt, p.RunningAt, p.StoppingAt, p.ExitedAt, p.RemovedAt = o.StartingAt, o.RunningAt, o.StoppingAt, o.ExitedAt, o.RemovedAt
	p.RemovalError, p.OutputAt, p.ImageID, p.LackedInputs = o.RemovalError, o.OutputAt, o.ImageID, o.LackedInputs
}

// peerChanges gathers what reports do to peers, to be written in a few statements.
type peerChanges struct {
	peers   map[peer.ID]*db.Peer
	updates db.PeerUpdateInsertParams
	failed  []int64 // These peers' errors have yet to get the last line of their logs.
	files   reportedFiles

	resultOf     []int64
	results      [][]byte
	resultErrors []string
	checkouts    [][]byte
	coders       [][]byte

	logOf, logEnds []int64
	logs           [][]byte
	trimOf, trimTo []int64
}

// transition is what one report did to one peer.
type transition struct{ started, ended, removed, unremovable, update, remoteFailed, loginRefused bool }

// observe applies a report to the peer's row. Its agent must be locked.
func (c *peerChanges) observe(p *db.Peer, r peer.Report, now time.Time) (s transition) {
	r.Files = c.files.verified(r.Files)
	if p.Outcome == peer.Lost { // Its files stay its own, and never become its bead's.
		c.files.keep(p.ID, r.Files)
	}
	if p.Outcome == peer.Lost && p.ProjectID != 0 { // What it did counts no longer, but what it cost does.
		if bytes := c.keepResult(p.ID, peer.Report{Result: r.Result, Coder: r.Coder}); bytes > 0 {
			s.update = true
			c.addUpdate(p, false, bytes)
		}
	}
	if p.State == peer.Removed {
		return s
	}
	was, o := Observed(p), Observed(p)
	// A stop that came too late must not hide from a run that its peer had crashed.
	stopped := p.StopReason != "" && (p.RunID == 0 || !r.BeforeStop)
	s.ended = o.Observe(r, stopped, now)
	if s.ended && p.RunID != 0 {
		o.FailIfFilesRefused(r)
	}
	s.started = was.RunningAt.IsZero() && (!o.RunningAt.IsZero() || s.ended && o.ExitCode != nil)
	s.remoteFailed = s.ended && r.Checkout != nil && r.Checkout.RemoteError != ""
	s.loginRefused = s.ended && o.Outcome == peer.Postponed && r.CoderFailure() == coder.Login
	s.removed = o.State == peer.Removed
	s.unremovable = was.RemovalError == "" && o.RemovalError != ""
	if s.ended {
		c.files.keep(p.ID, r.Files)
	}
	// The last line of a log is no cause of failure if a coder reported one, or if the peer's files were refused.
	if s.ended && (o.Outcome == peer.Failed && !stopped && !r.FailsForFiles() || o.Outcome == peer.TimedOut) && r.CoderFailure() == "" {
		c.failed = append(c.failed, int64(p.ID))
	}
	c.appendLog(p.ID, o.TakeLog(r, now), o.LogEnd)
	if *o == *was {
		return s
	}
	setObserved(p, o)
	if c.peers == nil {
		c.peers = map[peer.ID]*db.Peer{}
	}
	c.peers[p.ID] = p
	resultBytes := 0
	if s.ended && p.ProjectID != 0 {
		resultBytes = c.keepResult(p.ID, withAnswer(r, p))
	}
	// A project cares only for ends and removals; a run also paces itself by starts and readiness.
	if s.ended || s.removed || p.RunID != 0 && (s.started || was.Ready() != o.Ready()) {
		s.update = true
		c.addUpdate(p, s.ended, resultBytes)
	}
	return s
}

// addUpdate queues an update for the peer's project or run. A run looks only at peers that ended badly, so one update covers all its other peers.
func (c *peerChanges) addUpdate(p *db.Peer, ended bool, resultBytes int) {
	u := &c.updates
	endedBadly := ended && p.Outcome != peer.Succeeded && p.Outcome != peer.Stopped
	if p.RunID != 0 && !endedBadly && slices.Contains(u.RunIDS, p.RunID) {
		return
	}
	u.ProjectIDS = append(u.ProjectIDS, p.ProjectID)
	u.RunIDS = append(u.RunIDS, p.RunID)
	u.PeerIDS = append(u.PeerIDS, int64(p.ID))
	u.Ended = append(u.Ended, ended)
	u.ResultBytes = append(u.ResultBytes, resultBytes)
}

func (c *peerChanges) appendLog(id peer.ID, data []byte, end int64) {
	if len(data) == 0 {
		return
	}
	position := end - int64(len(data))
	for chunk := range slices.Chunk(data, maxLogChunk) {
		position += int64(len(chunk))
		c.logOf = append(c.logOf, int64(id))
		c.logEnds = append(c.logEnds, position)
		c.logs = append(c.logs, chunk)
	}
	if end > peer.MaxLogBytes {
		c.trimOf, c.trimTo = append(c.trimOf, int64(id)), append(c.trimTo, end-peer.MaxLogBytes)
	}
}

// withAnswer makes the answer of a coder that succeeded its result, so that nothing further on need tell a coder from another worker.
func withAnswer(r peer.Report, p *db.Peer) peer.Report {
	if r.Coder != nil && p.Outcome == peer.Succeeded && r.ResultError == "" {
		r.Result = task.Result(task.Kind(p.Kind), problem.Clean(r.Coder.Answer, coder.MaxAnswerBytes), r.Result)
	}
	return r
}

func (c *peerChanges) keepResult(id peer.ID, r peer.Report) (bytes int) {
	if len(r.Result) > peer.MaxResultBytes {
		r.Result, r.ResultError = nil, fmt.Sprintf("it is over the limit of %d MiB", peer.MaxResultBytes>>20)
	}
	var checkout []byte
	if r.Checkout != nil {
		checkout, _ = json.Marshal(r.Checkout.Cleaned()) // Strings always encode.
	}
	var report []byte
	if r.Coder != nil { // Its words are in the result, or in the peer's error.
		kept := coder.Report{Failure: coder.Failure(problem.Clean(string(r.Coder.Failure), 100)), RetryAt: r.Coder.RetryAt, Usage: r.Coder.Usage.Cleaned()}
		report, _ = json.Marshal(kept) // All of it was decoded from JSON.
	}
	bytes = len(r.Result) + len(r.ResultError) + len(checkout) + len(report)
	if bytes > 0 {
		c.checkouts, c.coders = append(c.checkouts, checkout), append(c.coders, report)
		c.resultOf, c.results = append(c.resultOf, int64(id)), append(c.results, db.NotNull(r.Result))
		c.resultErrors = append(c.resultErrors, problem.Clean(r.ResultError, 500))
	}
	return bytes
}

func (c *peerChanges) write(ctx context.Context, tx *db.Tx) error {
	for _, statement := range []struct {
		rows int
		run  func() error
	}{
		{len(c.logOf), func() error { return tx.PeerLogAppend(ctx, c.logOf, c.logEnds, c.logs) }},
		{len(c.trimOf), func() error { return tx.PeerLogTrim(ctx, c.trimOf, c.trimTo) }},
		{len(c.failed), func() error { return c.addLastLines(ctx, tx) }},
		{len(c.peers), func() error { return tx.PeerSetObserved(ctx, c.observedColumns()) }},
		{len(c.resultOf), func() error {
			return tx.PeerResultInsert(ctx, db.PeerResultInsertParams{PeerIDS: c.resultOf, Files: c.results, Errors: c.resultErrors, Checkouts: c.checkouts, Coders: c.coders})
		}},
		{len(c.files.byPeer), func() error { return c.files.write(ctx, tx) }},
		{len(c.updates.PeerIDS), func() error { return tx.PeerUpdateInsert(ctx, c.updates) }},
	} {
		if statement.rows > 0 {
			if err := statement.run(); err != nil {
				return err
			}
		}
	}
	return nil
}

// addLastLines reads the ends of the failed peers' logs, which may have come in earlier reports.
func (c *peerChanges) addLastLines(ctx context.Context, tx *db.Tx) error {
	chunks, err := tx.PeerLogListTails(ctx, c.failed)
	tails := map[peer.ID][]byte{}
	for _, chunk := range chunks {
		id := peer.ID(chunk.Peer)
		tails[id] = append(tails[id], chunk.Data...)
	}
	for id, tail := range tails {
		c.peers[id].Error = peer.WithLastLine(c.peers[id].Error, tail)
	}
	return err
}

func (c *peerChanges) observedColumns() db.PeerSetObservedParams {
	peers := slices.SortedFunc(maps.Values(c.peers), func(a, b *db.Peer) int { return cmp.Compare(a.ID, b.ID) })
	return db.PeerSetObservedParams{
		IDs:           lists.Map(peers, func(p *db.Peer) int64 { return int64(p.ID) }),
		FilesNotKept:  lists.Map(peers, func(p *db.Peer) bool { return p.FilesNotKept }),
		LackedInputs:  lists.Map(peers, func(p *db.Peer) bool { return p.LackedInputs }),
		States:        lists.Map(peers, func(p *db.Peer) string { return string(p.State) }),
		Outcomes:      lists.Map(peers, func(p *db.Peer) string { return string(p.Outcome) }),
		HasExitCodes:  lists.Map(peers, func(p *db.Peer) bool { return p.ExitCode != nil }),
		ExitCodes:     lists.Map(peers, func(p *db.Peer) int64 { return int64(*cmp.Or(p.ExitCode, new(0))) }),
		Errors:        lists.Map(peers, func(p *db.Peer) string { return p.Error }),
		RemovalErrors: lists.Map(peers, func(p *db.Peer) string { return p.RemovalError }),
		Addresses:     lists.Map(peers, func(p *db.Peer) string { return p.Address }),
		ImageIDS:      lists.Map(peers, func(p *db.Peer) string { return p.ImageID }),
		Healths:       lists.Map(peers, func(p *db.Peer) string { return p.Health }),
		LogEnds:       lists.Map(peers, func(p *db.Peer) int64 { return p.LogEnd }),
		StartingAts:   lists.Map(peers, func(p *db.Peer) time.Time { return p.StartingAt }),
		RunningAts:    lists.Map(peers, func(p *db.Peer) time.Time { return p.RunningAt }),
		StoppingAts:   lists.Map(peers, func(p *db.Peer) time.Time { return p.StoppingAt }),
		ExitedAts:     lists.Map(peers, func(p *db.Peer) time.Time { return p.ExitedAt }),
		OutputAts:     lists.Map(peers, func(p *db.Peer) time.Time { return p.OutputAt }),
		RemovedAts:    lists.Map(peers, func(p *db.Peer) time.Time { return p.RemovedAt }),
	}
}

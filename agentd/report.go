package agentd

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/agentd/output"
	"github.com/heddle-run/heddle/client"
)

const (
	// mostEntries bounds the peers in one report. The rest follow at once.
	mostEntries = 2000
	// endWaitsFor is how long a peer's end waits for its output to go first.
	endWaitsFor = 3 * time.Second
)

// debt is what the controller has yet to hear of a peer.
type debt struct {
	peer  *peer
	nonce string
	seen  observed
	load
}

// draft is a report, with what the controller will know once it has acknowledged it.
type draft struct {
	report   client.Report
	size     int64 // of its output and results
	receipts []receipt
}

type receipt struct {
	peer    *peer
	told    observed
	logSent int64
}

// owing returns the peers to report now: those that changed, and when shipping is due those that printed.
func (s *syncer) owing() []debt {
	now := time.Now()
	shipping := !now.Before(s.shipAt)
	var debts []debt
	s.mu.Lock()
	for _, p := range s.peers {
		if p.want == wantUnlisted || now.Before(p.resendAt) || (p.seen == p.told && (!shipping || p.seen.end != nil)) {
			continue
		}
		if p.want == wantUnknown && p.knownNonce == "" {
			continue // the controller could take it for another peer, and the first reply settles that
		}
		d := debt{peer: p, nonce: p.knownNonce, seen: p.seen, load: load{from: p.logSent, end: p.logSent}}
		if p.seen.end != nil {
			d.ended, d.overdue, d.result = true, now.Sub(p.endedAt) > endWaitsFor, int64(len(p.seen.end.Result.Content))
		}
		debts = append(debts, d)
	}
	s.mu.Unlock()

	for i := range debts {
		d := &debts[i]
		if end, err := output.Spool(d.peer.Dir).End(); err == nil && end > d.from && d.seen.state() != "" {
			d.from, d.end = max(d.from, end-output.Kept), end
		}
	}
	return slices.DeleteFunc(debts, func(d debt) bool { return d.seen == d.peer.told && d.from == d.end })
}

func (s *syncer) compose() draft {
	debts := s.owing()
	if now := time.Now(); !now.Before(s.shipAt) {
		s.shipAt = now.Add(shipEvery)
	}
	debts = debts[:min(len(debts), mostEntries)]
	loads := make([]load, len(debts))
	for i, d := range debts {
		loads[i] = d.load
	}
	d := draft{report: client.Report{CapacityRevision: s.revision, Unfit: s.fitness.snapshot()}}
	for i, part := range s.pace.share(loads) {
		d.add(debts[i], part)
	}
	return d
}

func (d *draft) add(owed debt, part parcel) {
	told := owed.seen
	if !part.final {
		told.end, told.removed = nil, false
		if owed.ended && part.size > 0 {
			told.advance(client.PeerStateRunning) // it printed, though it was never seen to run
		}
	}
	if told.state() == "" {
		return
	}
	entry := client.PeerReport{ID: owed.peer.ID, Nonce: owed.nonce, State: told.state(), Address: told.address, Health: told.health}
	if end := told.end; end != nil {
		entry.ExitCode, entry.Fault, entry.Error = end.ExitCode, end.Fault, end.Error
		entry.BeforeStop = end.BeforeStop
		entry.Result, entry.ResultError = end.Result.Content, end.Result.Refusal
		if !told.removed {
			entry.RemovalError = told.removalError
		}
	}
	// Output that has been overwritten meanwhile is a gap.
	if text, err := output.Spool(owed.peer.Dir).Read(part.from, part.size); err == nil && len(text) > 0 {
		entry.Log, entry.LogOffset = text, part.from
	}
	d.report.Peers = append(d.report.Peers, entry)
	d.size += int64(len(entry.Log) + len(entry.Result))
	d.receipts = append(d.receipts, receipt{owed.peer, told, part.from + part.size})
}

func (s *syncer) acknowledge(d draft) {
	s.unfitTold = d.report.Unfit
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, r := range d.receipts {
		r.peer.told, r.peer.logSent = r.told, r.logSent
	}
}

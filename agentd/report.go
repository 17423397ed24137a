package agentd

import (
	"slices"
	"time"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/output"
	"github.com/heddle-run/heddle/client"
)

const (
	// maxReportEntries bounds the peers in one report. The rest follow at once in the next.
	maxReportEntries = 2000
	// maxEndDelay is how long the report of a peer's end is held back so that its output can be sent first. Only syncs
	// that succeed count, so that an outage costs no output.
	maxEndDelay = 5 * time.Minute
)

// pendingReport is what the agent has yet to report about one peer.
type pendingReport struct {
	peer    *peer
	nonce   string
	seen    observed
	backlog backlog
}

// draft is a report to send, with the updates to apply to its peers once the controller has acknowledged it.
type draft struct {
	report client.Report
	size   int64 // of its output and results
	acks   []ack
}

type ack struct {
	peer     *peer
	reported observed
	logSent  int64
}

// pendingReports returns the peers to report now: those whose state changed and, if it is time to ship output, those
// that have new output.
func (s *syncer) pendingReports() []pendingReport {
	now := time.Now()
	shipping := !now.Before(s.shipAt)
	var pending []pendingReport
	s.session.mu.Lock()
	for _, p := range s.session.peers {
		if (p.desired == desiredUnlisted && !p.hasUnreportedUsage()) || now.Before(p.resendAt) || (p.seen == p.acked && (!shipping || p.seen.end != nil)) {
			continue
		}
		if p.desired == desiredUnknown && p.knownNonce == "" {
			continue // the controller could mistake it for another peer with its id; the first reply resolves that
		}
		entry := pendingReport{peer: p, nonce: p.knownNonce, seen: p.seen, backlog: backlog{from: p.logSent, end: p.logSent}}
		if p.seen.end != nil {
			entry.backlog.ended = true
			entry.backlog.overdue = p.endDelay > maxEndDelay
			entry.backlog.result = resultSize(p.seen.end.Result)
		}
		pending = append(pending, entry)
	}
	s.session.mu.Unlock()

	for i := range pending {
		entry := &pending[i]
		if start, end, err := output.Spool(entry.peer.identity.Dir).Bounds(); err == nil && end > entry.backlog.from && entry.seen.state() != "" {
			entry.backlog.from, entry.backlog.end = max(entry.backlog.from, start), end
		}
	}
	return slices.DeleteFunc(pending, func(entry pendingReport) bool {
		return entry.seen == entry.peer.acked && entry.backlog.from == entry.backlog.end
	})
}

func (s *syncer) buildReport() draft {
	pending := s.pendingReports()
	if now := time.Now(); !now.Before(s.shipAt) {
		s.shipAt = now.Add(shipEvery)
	}
	pending = pending[:min(len(pending), maxReportEntries)]
	backlogs := make([]backlog, len(pending))
	for i, entry := range pending {
		backlogs[i] = entry.backlog
	}
	d := draft{report: client.Report{CapacityRevision: s.session.revision, Unfit: s.agent.fitness.snapshot()}}
	// This is read after the fitness, so that the report which calls an engine fit also has its size.
	if status := s.agent.meter.status(); status != s.hostAcked {
		d.report.Host = &status
	}
	for i, part := range s.flow.allocate(backlogs) {
		d.add(pending[i], part)
	}
	return d
}

func (d *draft) add(pending pendingReport, part chunk) {
	reported := pending.seen
	if !part.final {
		reported.end, reported.removed = nil, false
		if end := pending.seen.end; end != nil && end.ExitCode != nil {
			reported.exit(end) // only its output holds back the rest
		} else if end != nil && part.size > 0 {
			reported.advance(client.PeerStateRunning) // it printed, though it was never seen to run
		}
	}
	if reported.state() == "" {
		return
	}
	entry := client.PeerReport{ID: pending.peer.id(), Nonce: pending.nonce, State: reported.state(), Address: reported.address, Health: reported.health}
	entry.ImageID, entry.RanMs = reported.imageID, reported.ranMs()
	if end := reported.end; end != nil {
		entry.ExitCode, entry.Fault, entry.Error, entry.LackedInputs = end.ExitCode, end.Fault, end.Error, end.LackedInputs
		entry.BeforeStop, entry.Checkout, entry.Files = end.BeforeStop, end.Checkout, end.Files
		entry.Result, entry.ResultError = end.Result.Content, end.Result.Refusal
		entry.Coder = coderReport(end.Result.Coder)
		d.size += resultSize(end.Result)
		if !reported.removed {
			entry.RemovalError = reported.removalError
		}
	}
	// If the spool has dropped this output meanwhile, the log is left with a gap.
	if text, err := output.Spool(pending.peer.identity.Dir).Read(part.from, part.size); err == nil && len(text) > 0 {
		entry.Log, entry.LogOffset = text, part.from
	}
	d.report.Peers = append(d.report.Peers, entry)
	d.size += int64(len(entry.Log))
	d.acks = append(d.acks, ack{pending.peer, reported, part.from + part.size})
}

// resultSize is about how much a result adds to a report.
func resultSize(result host.Result) int64 {
	size := len(result.Content)
	if result.Coder != nil {
		size += len(result.Coder.Answer) + len(result.Coder.Message)
	}
	return int64(size)
}

func (s *syncer) acknowledge(d draft, took time.Duration) {
	s.unfitAcked = d.report.Unfit
	if d.report.Host != nil {
		s.hostAcked = *d.report.Host
	}
	for _, r := range d.acks {
		_ = output.Spool(r.peer.identity.Dir).Release(r.logSent) // What is left goes with the peer's folder.
	}
	s.session.mu.Lock()
	defer s.session.mu.Unlock()
	for _, r := range d.acks {
		r.peer.acked, r.peer.logSent = r.reported, r.logSent
		if r.peer.seen.end != nil {
			r.peer.endDelay += took
		}
		if r.peer.desired == desiredUnlisted {
			r.peer.wake.notify()
		}
	}
}

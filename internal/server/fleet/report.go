package fleet

import (
	"cmp"
	"context"
	"encoding/json"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/peer"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/server/auth"
	"github.com/heddle-run/heddle/internal/server/events"
	"github.com/heddle-run/heddle/internal/support/lists"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Report is the first half of a sync: what an agent has to say.
type Report struct {
	AgentID, Instance string
	Seq               int64
	CapacityRevision  int64
	Peers             []peer.Report
	Unfit             map[string]string
	Host              *placement.HostStatus // nil if nothing new was measured
	Leaving           bool
}

// Receipt says what work a committed report has made due.
type Receipt struct {
	// Projects are those that the report gave something to settle.
	Projects []int64
	// PassDue is true if the report, or anything else that is stored, asks for a pass. SweepDue asks for one that looks for silent agents.
	PassDue, SweepDue bool
	Committed         time.Time // by this process's clock

	refusal error
}

// Record commits a report, together with those that came at the same time.
func (f *Fleet) Record(ctx context.Context, r *Report) (Receipt, error) {
	if err := auth.From(ctx).CheckAgent(r.AgentID); err != nil {
		return Receipt{}, err
	}
	got, err := f.reports.DoWeighted(ctx, r, 1+len(r.Peers)/peersPerSync)
	return got, cmp.Or(err, got.refusal)
}

func (f *Fleet) recordReports(ctx context.Context, reports []*Report) ([]Receipt, error) {
	receipts := make([]Receipt, len(reports))
	err := f.db.WriteWithKeptPlans(ctx, func(tx *db.Tx) error {
		b, err := f.lockBatch(ctx, tx, reports)
		if err != nil {
			return err
		}
		for i, r := range reports {
			refusal, err := admit(ctx, tx, b.agents[r.AgentID], r)
			if err != nil {
				return err
			}
			receipts[i] = Receipt{refusal: refusal}
			if refusal == nil {
				receipts[i] = b.apply(r)
			}
		}
		return b.write(ctx, tx)
	})
	committed := time.Now()
	for i := range receipts {
		receipts[i].Committed = committed
	}
	return receipts, err
}

// reportBatch is the reports of one transaction: the rows that they are about, and what they have changed.
type reportBatch struct {
	timing Timing
	clock  *db.FleetDueRow
	agents map[string]*db.Agent
	peers  map[peer.ID]*db.Peer

	reported, gpusChanged map[string]*db.Agent
	changes               peerChanges
	unremovable           []peer.ID
	log                   events.Log
}

// lockBatch locks the reports' agents, and then reads their peers and the time.
func (f *Fleet) lockBatch(ctx context.Context, tx *db.Tx, reports []*Report) (*reportBatch, error) {
	var peerIDs []int64
	for _, r := range reports {
		for _, entry := range r.Peers {
			peerIDs = append(peerIDs, int64(entry.ID))
		}
	}
	agents, err := tx.AgentLock(ctx, lists.Map(reports, func(r *Report) string { return r.AgentID }))
	var peers []*db.Peer
	if err == nil && len(peerIDs) > 0 {
		peers, err = tx.PeerGetMany(ctx, peerIDs)
	}
	if err != nil {
		return nil, err
	}
	clock, err := tx.FleetDue(ctx, f.Heartbeat().Seconds())
	if err != nil {
		return nil, err
	}
	b := &reportBatch{
		timing: f.Timing, clock: clock, reported: map[string]*db.Agent{}, gpusChanged: map[string]*db.Agent{},
		agents: lists.Index(agents, func(a *db.Agent) string { return a.ID }), peers: lists.Index(peers, func(p *db.Peer) peer.ID { return p.ID }),
	}
	return b, b.changes.files.lookUp(ctx, tx, reports)
}

// apply applies a report that was admitted to the rows of its agent and its peers.
func (b *reportBatch) apply(r *Report) Receipt {
	a, now := b.agents[r.AgentID], b.clock.Now
	was := *a
	gainedCapacity := b.timing.applyAgentStatus(a, r, now)
	receipt := Receipt{PassDue: gainedCapacity || b.clock.Pass || b.clock.Sweep, SweepDue: b.clock.Sweep}
	for _, entry := range r.Peers {
		p := b.peers[entry.ID]
		if p == nil || p.AgentID != a.ID || entry.Nonce != "" && entry.Nonce != p.Nonce {
			continue
		}
		s := b.changes.observe(p, entry, now)
		if s.started {
			p.FilesNotKept = !placement.KeepsFiles(a.Features)
		}
		applyPeerChange(a, p, s, now)
		if applyGPUChange(a, p, s) {
			b.gpusChanged[a.ID] = a
		}
		receipt.PassDue = receipt.PassDue || s.update
		if s.update && p.ProjectID != 0 && !slices.Contains(receipt.Projects, p.ProjectID) {
			receipt.Projects = append(receipt.Projects, p.ProjectID)
		}
		if s.unremovable {
			b.unremovable = append(b.unremovable, p.ID)
		}
	}
	noteHealth(&b.log, &was, a)
	b.reported[a.ID] = a
	return receipt
}

func (b *reportBatch) write(ctx context.Context, tx *db.Tx) error {
	now := b.clock.Now
	if err := b.changes.write(ctx, tx); err != nil {
		return err
	}
	if err := saveGPUHolders(ctx, tx, b.gpusChanged); err != nil {
		return err
	}
	if err := b.changes.files.announceNotes(ctx, tx, now); err != nil {
		return err
	}
	if err := noteUnremovable(ctx, tx, b.unremovable, now); err != nil {
		return err
	}
	if err := b.log.Write(ctx, tx, "", now); err != nil {
		return err
	}
	return saveReported(ctx, tx, b.reported, now)
}

// admit refuses a report that is stale or from the wrong process. A refused report changes nothing, not even the agent's liveness.
func admit(ctx context.Context, tx *db.Tx, a *db.Agent, r *Report) (refusal, err error) {
	switch {
	case a == nil:
		return problem.Missing("agent", r.AgentID), nil
	case a.Instance != r.Instance:
		replaced, err := tx.InstanceIsReplaced(ctx, a.ID, r.Instance)
		if replaced {
			return errReplaced(a.ID), nil
		}
		// It registered after the dump that this database was restored from, and must do so again.
		return problem.New(problem.NotFound, "agent_not_found", "this agentd process is not registered as %s", a.ID), err
	case r.Seq <= a.Seq:
		return problem.New(problem.Conflict, "stale_seq", "report %d is not newer than report %d", r.Seq, a.Seq), nil
	}
	return nil, nil
}

// applyAgentStatus applies what the report says of the agent itself, and reports whether the agent may now take more work.
func (t Timing) applyAgentStatus(a *db.Agent, r *Report, now time.Time) (gainedCapacity bool) {
	wasOnline, limit, wasUnfit := t.Online(a, now), a.Capacity, len(a.Health.Unfit)
	a.Seq, a.LastSeen, a.HasLeft = r.Seq, now, r.Leaving
	a.Health.Unfit = nil
	setRatchet(a, ratchetOf(a).Acknowledged(r.CapacityRevision))
	for _, runtime := range a.Runtimes {
		if reason, unfit := r.Unfit[runtime]; unfit {
			if a.Health.Unfit == nil {
				a.Health.Unfit = map[string]string{}
			}
			a.Health.Unfit[runtime] = problem.Clean(reason, 500)
		}
	}
	a.NotedOffline = r.Leaving
	if a.Health.Unfit == nil {
		a.Health.UnfitSince = time.Time{}
	} else if wasUnfit == 0 {
		a.Health.UnfitSince = now
	}
	resized := r.Host != nil && setHostStatus(a, r.Host, now)
	return !wasOnline || resized || a.Capacity > limit || len(a.Health.Unfit) < wasUnfit
}

// applyPeerChange updates an agent's occupancy and health after a change to one of its peers.
func applyPeerChange(a *db.Agent, p *db.Peer, s transition, now time.Time) {
	if s.removed {
		a.Occupied--
	}
	switch {
	case s.loginRefused:
		a.Health.LoginRefused(p.SpecID, p.ProjectID, p.Worker, p.Error, now)
	case s.ended && (p.Outcome == peer.Succeeded || p.Outcome == peer.Failed || p.Outcome == peer.Postponed):
		delete(a.Health.Logins, p.SpecID)
	}
	switch {
	case s.remoteFailed: // Neither the host nor the worker is at fault. The project keeps its checkouts off this agent.
	case s.ended && p.LackedInputs && p.ProjectID != 0: // Neither is at fault here either. The bead keeps itself off this agent.
	case s.ended && p.Outcome == peer.HostFault:
		a.Health.HostFault(p.Error, now)
	case s.ended && p.Outcome == peer.StartFailed:
		a.Health.Refused(p.SpecID, p.Error, now)
	case s.started:
		a.Health.Started(p.SpecID)
	}
}

func saveReported(ctx context.Context, tx *db.Tx, agents map[string]*db.Agent, now time.Time) error {
	columns := db.AgentSetReportedParams{Now: now}
	for _, a := range agents {
		health, err := json.Marshal(a.Health)
		if err != nil {
			return err
		}
		columns.IDs = append(columns.IDs, a.ID)
		columns.Seqs = append(columns.Seqs, a.Seq)
		columns.HasLeft = append(columns.HasLeft, a.HasLeft)
		columns.Capacities = append(columns.Capacities, a.Capacity)
		columns.AckedRevisions = append(columns.AckedRevisions, a.AckedRevision)
		columns.Occupied = append(columns.Occupied, a.Occupied)
		columns.Healths = append(columns.Healths, health)
		columns.EngineCPUs = append(columns.EngineCPUs, a.EngineCPUs)
		columns.EngineMemories = append(columns.EngineMemories, a.EngineMemory)
		var measured []byte
		if a.MeasuredAt.Equal(now) {
			measured = a.HostStatus
		}
		columns.HostStatuses = append(columns.HostStatuses, measured)
	}
	return tx.AgentSetReported(ctx, columns)
}

package agentd

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/client"
)

// session holds the agent's peers for one registration, and therefore for one installation. It is the state that the
// sync loop and the reconcilers share.
type session struct {
	agent   *agent
	owner   host.Owner
	journal journal.Journal
	// ctx ends the session's goroutines. It outlasts Run's context, so that a shutdown can let launches finish.
	ctx      context.Context
	cancel   context.CancelFunc
	running  sync.WaitGroup
	launches sync.WaitGroup
	// cleanups limits concurrent removals separately from creates, so that neither holds up the other.
	cleanups *semaphore.Weighted
	// collections limits how many checkouts are saved, and output folders read, at once.
	collections *semaphore.Weighted
	gitTasks    *gitTasks

	mu       sync.Mutex
	peers    []*peer // in order of arrival
	byID     map[string]*peer
	limit    int
	revision int64
	closing  bool
	// possibleOrphans maps the id of each unknown peer that a sweep found to its runtime. A later sync decides whether
	// it is an orphan.
	possibleOrphans map[string]string
}

// openSession starts a session, which adopts the peers in the journal.
func (a *agent) openSession(ctx context.Context, welcome client.Welcome) (*session, error) {
	owner := host.Owner{Installation: welcome.Installation, Agent: a.cfg.ID}
	s := &session{
		agent: a, owner: owner, journal: a.folder.Journal(owner), cleanups: semaphore.NewWeighted(int64(a.cfg.Parallelism)),
		collections: semaphore.NewWeighted(int64(a.cfg.Parallelism)), gitTasks: newGitTasks(a),
		byID: map[string]*peer{}, possibleOrphans: map[string]string{}, limit: welcome.Capacity, revision: welcome.CapacityRevision,
	}
	records, err := s.journal.Load()
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder (HEDDLE_AGENT_STATE_DIR): %w", err)
	}
	a.log.Info("registered", "controller", a.link.replicas.Current().Redacted(), "capacity", s.limit, "runtimes", a.cfg.Runtimes, "adopted", len(records))
	for _, dir := range s.journal.Others() {
		a.log.Warn("peers of another installation or agent id are left as they are", "folder", dir)
	}
	s.ctx, s.cancel = context.WithCancel(context.WithoutCancel(ctx))
	s.mu.Lock()
	defer s.mu.Unlock()
	for id, record := range records {
		if a.runtimes[record.Runtime] == nil && record.Runtime != "" && record.Runtime != journal.AnyRuntime {
			record = journal.Lost(fmt.Sprintf("the agent's record of it names an unknown runtime, %q", record.Runtime))
		}
		s.add(id, record)
	}
	for _, name := range a.cfg.Runtimes {
		s.running.Go(func() { s.sweep(name) })
	}
	a.metrics.session.Store(s)
	return s, nil
}

// close stops reconciling, after giving launches that are under way some time to finish.
func (s *session) close(grace time.Duration) {
	s.mu.Lock()
	s.closing = true
	s.mu.Unlock()
	cutOff := time.AfterFunc(grace, s.cancel)
	defer cutOff.Stop()
	s.launches.Wait()
	s.cancel()
	s.running.Wait()
	s.gitTasks.running.Wait()
}

// add starts reconciling a peer. The caller holds mu.
func (s *session) add(id string, record journal.Record) *peer {
	p := &peer{identity: s.journal.Peer(id), wake: newNotifier(), admitted: newNotifier(), admission: admission{holdsSlot: record.Runtime != ""}}
	p.identity.Nonce, p.knownNonce, p.recordLost = record.Nonce, record.Nonce, record.Runtime == journal.AnyRuntime
	p.admission.gpus, p.admission.unknownGPUs = record.GPUs, p.recordLost
	p.launchCtx, p.cancelLaunch = context.WithCancel(s.ctx)
	s.peers = append(s.peers, p)
	s.byID[id] = p
	r := &reconciler{agent: s.agent, session: s, peer: p, record: record}
	s.running.Go(r.run)
	return p
}

func (s *session) drop(p *peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.peers = slices.DeleteFunc(s.peers, func(other *peer) bool { return other == p })
	delete(s.byID, p.id())
	p.cancelLaunch()
}

// assign applies a sync's reply, and reports whether it changed anything. possibleOrphans must have been read before
// that sync was sent: a container found later could belong to an agentd that has replaced this one.
func (s *session) assign(assignment client.Assignment, possibleOrphans map[string]string) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if assignment.Capacity != s.limit {
		s.agent.log.Info("capacity changed", "from", s.limit, "to", assignment.Capacity)
	}
	changed = assignment.CapacityRevision != s.revision
	s.limit, s.revision = assignment.Capacity, assignment.CapacityRevision

	listed := make(map[string]bool, len(assignment.Peers))
	for _, assigned := range assignment.Peers {
		p := s.byID[assigned.ID]
		switch {
		case p == nil:
			p = s.add(assigned.ID, initialRecord(assigned))
		case p.desired == desiredUnlisted:
			continue // once it is forgotten, a later sync brings the new peer
		case p.isDifferentPeer(assigned):
			s.agent.log.Warn("a new peer has the id of an earlier one, which is removed first", "peer", p.id())
			continue
		}
		listed[assigned.ID] = true
		changed = p.assign(assigned) || changed
	}
	for id, runtime := range possibleOrphans {
		delete(s.possibleOrphans, id)
		if s.byID[id] == nil {
			s.agent.log.Info("removing a container that holds no slot", "peer", id)
			s.add(id, journal.Record{Runtime: runtime}).admission.unknownGPUs = true
		}
	}
	for _, p := range s.peers {
		if !listed[p.id()] {
			changed = p.setDesired(desiredUnlisted) || changed
		}
	}
	s.admitQueued()
	return changed
}

// sweep looks for containers that the agent has no record of, such as one whose create finished very late.
func (s *session) sweep(runtime string) {
	for {
		ctx, cancel := context.WithTimeout(s.ctx, s.agent.cfg.Limits.Create)
		ids, err := s.agent.runtimes[runtime].List(ctx, s.owner)
		cancel()
		if err != nil {
			s.agent.log.Debug("cannot list peers", "runtime", runtime, "error", err) // the runtime's periodic check warns the user
		}
		s.mu.Lock()
		for _, id := range ids {
			if s.byID[id] == nil {
				s.possibleOrphans[id] = runtime
			}
		}
		s.mu.Unlock()
		if !sleep(s.ctx, s.agent.cfg.Limits.Sweep) {
			return
		}
	}
}

func (s *session) copyPossibleOrphans() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.possibleOrphans)
}

// withTurn waits until the peer is admitted to launch, and then calls launch. It fails if the launch is cancelled first.
func (s *session) withTurn(p *peer, launch func() error) error {
	if !s.awaitTurn(p) {
		return p.launchCtx.Err()
	}
	defer s.launches.Done()
	defer s.updateAdmission(func() { p.admission.launching = false })
	return launch()
}

func (s *session) awaitTurn(p *peer) (admitted bool) {
	s.updateAdmission(func() { p.admission.queued = true })
	select {
	case <-p.admitted:
	case <-p.launchCtx.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p.admission.queued = false
	return p.admission.launching
}

func (s *session) updateAdmission(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.admitQueued()
}

// admitQueued gives a turn to each peer that admit chooses. The caller holds mu.
func (s *session) admitQueued() {
	if s.closing {
		return
	}
	admissions := make([]admission, len(s.peers))
	for i, p := range s.peers {
		admissions[i] = p.admission
	}
	for _, i := range admit(admissions, s.limit, s.agent.cfg.Parallelism) {
		s.peers[i].admission = admission{holdsSlot: true, launching: true, gpus: admissions[i].gpus}
		s.launches.Add(1)
		s.peers[i].admitted.notify()
	}
}

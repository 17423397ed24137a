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

// session is the agent's peers under one registration, and so of one installation.
// It is where the sync loop and the peers' goroutines meet.
type session struct {
	*agent
	owner   host.Owner
	journal journal.Journal
	// life ends the goroutines. It outlasts Run's context, so that a shutdown can let launches finish.
	life     context.Context
	end      context.CancelFunc
	running  sync.WaitGroup
	launches sync.WaitGroup
	// cleanups bounds removals apart from creates, so that neither holds up the other.
	cleanups *semaphore.Weighted

	mu       sync.Mutex
	peers    []*peer // in order of arrival
	byID     map[string]*peer
	limit    int
	revision int64
	closing  bool
	// sighted is the runtime of each peer that a sweep saw, until a later sync says whether it is a stray.
	sighted map[string]string
}

// openSession adopts the peers in the journal.
func (a *agent) openSession(ctx context.Context, welcome client.Welcome) (*session, error) {
	owner := host.Owner{Installation: welcome.Installation, Agent: a.cfg.ID}
	s := &session{
		agent: a, owner: owner, journal: a.folder.Journal(owner), cleanups: semaphore.NewWeighted(int64(a.cfg.Parallelism)),
		byID: map[string]*peer{}, sighted: map[string]string{}, limit: welcome.Capacity, revision: welcome.CapacityRevision,
	}
	records, err := s.journal.Load()
	if err != nil {
		return nil, fmt.Errorf("cannot use the state folder (HEDDLE_AGENT_STATE_DIR): %w", err)
	}
	a.log.Info("registered", "controller", a.link.inUse().url.Redacted(), "capacity", s.limit, "runtimes", a.cfg.Runtimes, "adopted", len(records))
	for _, dir := range s.journal.Others() {
		a.log.Warn("peers of another installation or agent id are left as they are", "folder", dir)
	}
	s.life, s.end = context.WithCancel(context.WithoutCancel(ctx))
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
	cutOff := time.AfterFunc(grace, s.end)
	defer cutOff.Stop()
	s.launches.Wait()
	s.end()
	s.running.Wait()
}

// add starts reconciling a peer. The caller holds mu.
func (s *session) add(id string, record journal.Record) *peer {
	p := &peer{Peer: s.journal.Peer(id), wake: newBell(), turn: newBell(), claim: claim{holds: record.Runtime != ""}}
	p.Nonce, p.knownNonce, p.recordLost = record.Nonce, record.Nonce, record.Runtime == journal.AnyRuntime
	p.wanted, p.unwant = context.WithCancel(s.life)
	s.peers, s.byID[id] = append(s.peers, p), p
	r := &reconciler{session: s, peer: p, record: record}
	s.running.Go(r.run)
	return p
}

func (s *session) drop(p *peer) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.peers = slices.DeleteFunc(s.peers, func(other *peer) bool { return other == p })
	delete(s.byID, p.ID)
	p.unwant()
}

// assign takes in a sync's reply, and reports whether it held anything new.
// The sightings must be from before that sync was sent: a later one could be a successor's container.
func (s *session) assign(assignment client.Assignment, sighted map[string]string) (changed bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if assignment.Capacity != s.limit {
		s.log.Info("capacity changed", "from", s.limit, "to", assignment.Capacity)
	}
	changed = assignment.CapacityRevision != s.revision
	s.limit, s.revision = assignment.Capacity, assignment.CapacityRevision

	listed := make(map[string]bool, len(assignment.Peers))
	for _, assigned := range assignment.Peers {
		p := s.byID[assigned.ID]
		switch {
		case p == nil:
			p = s.add(assigned.ID, unrecorded(assigned))
		case p.want == wantUnlisted:
			continue // once it is forgotten, a later sync brings the new peer
		case p.isNot(assigned):
			s.log.Warn("a new peer has the id of an earlier one, which is removed first", "peer", p.ID)
			continue
		}
		listed[assigned.ID] = true
		changed = p.assign(assigned) || changed
	}
	for id, runtime := range sighted {
		if delete(s.sighted, id); s.byID[id] == nil {
			s.log.Info("removing a container that holds no slot", "peer", id)
			s.add(id, journal.Record{Runtime: runtime})
		}
	}
	for _, p := range s.peers {
		if !listed[p.ID] {
			changed = p.setWant(wantUnlisted) || changed
		}
	}
	s.giveTurns()
	return changed
}

// sweep looks for containers that the agent has no record of, such as one whose create finished very late.
func (s *session) sweep(runtime string) {
	for {
		ctx, cancel := context.WithTimeout(s.life, s.cfg.Budgets.Create)
		ids, err := s.runtimes[runtime].List(ctx, s.owner)
		cancel()
		if err != nil {
			s.log.Debug("cannot list peers", "runtime", runtime, "error", err) // the probe tells the user
		}
		s.mu.Lock()
		for _, id := range ids {
			if s.byID[id] == nil {
				s.sighted[id] = runtime
			}
		}
		s.mu.Unlock()
		if !sleep(s.life, s.cfg.Budgets.Sweep) {
			return
		}
	}
}

func (s *session) sightings() map[string]string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return maps.Clone(s.sighted)
}

// awaitTurn reports whether the peer got a turn at creating, which endTurn must then give back.
func (s *session) awaitTurn(p *peer) bool {
	s.changeClaim(func() { p.claim.queued = true })
	select {
	case <-p.turn:
	case <-p.wanted.Done():
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	p.claim.queued = false
	return p.claim.launching
}

func (s *session) endTurn(p *peer) {
	s.changeClaim(func() { p.claim.launching = false })
	s.launches.Done()
}

func (s *session) changeClaim(change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	s.giveTurns()
}

// giveTurns applies admit. The caller holds mu.
func (s *session) giveTurns() {
	if s.closing {
		return
	}
	claims := make([]claim, len(s.peers))
	for i, p := range s.peers {
		claims[i] = p.claim
	}
	for _, i := range admit(claims, s.limit, s.cfg.Parallelism) {
		s.peers[i].claim = claim{holds: true, launching: true}
		s.launches.Add(1)
		s.peers[i].turn.ring()
	}
}

package audit

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
)

// start is a bead's place in the waves.
type start struct {
	bead      *bead.Tracked
	request   *attempt.Request
	footprint dispatch.Footprint
	twinKey   string // It is the same for equal footprints.
	place     int    // in the order of dispatch
	wave      int
	// releasedBy is the bead whose closing left it unblocked, or nil if it was so from the first.
	releasedBy *start
	// lane is the lock that it last waited for, or "".
	lane admit.LockKey
}

// player runs the work in scope to its end, in waves, with no limit but edges and footprints. Unlike a dry run, it
// takes the beads that are for people, or out of scope, to close as soon as they are unblocked.
//
// As in the scheduler's queue, a refused bead waits in the lane of the lock that it lacks, and a wave reads no further in a
// lane whose lock is taken. Offering every bead to every wave would take time quadratic in their number.
type player struct {
	auditor *auditor
	project admit.Project
	model   *bead.Model
	places  map[*bead.Tracked]int // of the beads that have yet to be released
	offers  queue                 // the beads to offer to the wave that is being filled
	lanes   map[admit.LockKey]*queue
	// Only the first of the waiting beads that have one footprint is in a lane. Its twins follow it one by one.
	first map[string]*start
	twins map[string]*queue
}

func (a *auditor) play() (waves [][]*start) {
	policy := a.Settings.Dispatch
	policy.Enabled, policy.Mode, policy.Width = true, dispatch.Rolling, 0
	live, places := make([]*bead.Tracked, len(a.live)), make(map[*bead.Tracked]int, len(a.live))
	for i, t := range a.live {
		played := *t // The model changes its beads and their links.
		played.Links = slices.Clone(t.Links)
		live[i], places[&played] = &played, i
	}
	p := player{
		auditor: a, project: admit.Project{Settings: &dispatch.Settings{Dispatch: policy}, Now: a.Now}, model: bead.NewModel(live),
		places: places, lanes: map[admit.LockKey]*queue{}, first: map[string]*start{}, twins: map[string]*queue{},
	}
	p.release(live, nil)
	for wave := p.nextWave(); len(wave) > 0; wave = p.nextWave() {
		for _, s := range wave {
			s.wave = len(waves)
			p.release(p.close(s.bead), s)
		}
		waves = append(waves, wave)
	}
	return waves
}

// close closes a bead, and returns those that may now be free.
func (p *player) close(t *bead.Tracked) []*bead.Tracked {
	return append(p.model.Close(t, p.project.Now), p.model.Parents(t)...)
}

// release offers those of the beads that are free and for workers, and closes those that others will do.
func (p *player) release(beads []*bead.Tracked, by *start) {
	a := p.auditor
	for ; len(beads) > 0; beads = beads[1:] {
		t := beads[0]
		place, unreleased := p.places[t]
		if !unreleased || t.Blocked() || t.LiveChild != "" {
			continue
		}
		delete(p.places, t)
		switch role := a.verdicts[t.ID].role; {
		case !a.Scope(t.ID) || role == reserved || role == organises:
			beads = append(beads, p.close(t)...)
		case role == forWorker && a.live[place].StrandedBy == "":
			s := &start{bead: t, place: place, releasedBy: by, footprint: p.project.Settings.Dispatch.Footprint(t.Labels)}
			s.request, s.twinKey = &attempt.Request{Kind: attempt.Work, Rank: attempt.RankOf(t), Labels: t.Labels}, fmt.Sprintf("%q", s.footprint)
			if a.Busy[t.ID] { // It holds its footprint already.
				s.place -= len(a.live)
			}
			heap.Push(&p.offers, s)
		}
	}
}

func (p *player) nextWave() (wave []*start) {
	checks := admit.New(p.project, nil, nil)
	for lock := range p.lanes {
		offerNext(&p.offers, p.lanes, lock)
	}
	for len(p.offers) > 0 {
		s := heap.Pop(&p.offers).(*start)
		refusal, from := checks.Offer(s.request), s.lane
		if refusal.WaitsOn(from) { // So does all the rest of the lane.
			enqueue(p.lanes, from, s)
			continue
		}
		offerNext(&p.offers, p.lanes, from)
		if refusal.Refused() {
			p.wait(s, refusal.Keys[0])
			continue
		}
		checks.Start(s.request)
		wave = append(wave, s)
		if p.first[s.twinKey] == s {
			delete(p.first, s.twinKey)
		}
		offerNext(&p.offers, p.twins, s.twinKey)
	}
	return wave
}

// wait puts a refused bead behind an earlier twin, or else in the lock's lane.
func (p *player) wait(s *start, lock admit.LockKey) {
	if first := p.first[s.twinKey]; first != nil && first.before(s) {
		s.lane = ""
		enqueue(p.twins, s.twinKey, s)
		return
	}
	p.first[s.twinKey], s.lane = s, lock
	enqueue(p.lanes, lock, s)
}

func enqueue[K comparable](queues map[K]*queue, key K, s *start) {
	queues[key] = cmp.Or(queues[key], &queue{})
	heap.Push(queues[key], s)
}

// offerNext moves the head of one of the queues, if there is such a queue, to the offers.
func offerNext[K comparable](offers *queue, queues map[K]*queue, key K) {
	q := queues[key]
	if q == nil {
		return
	}
	heap.Push(offers, heap.Pop(q))
	if q.Len() == 0 {
		delete(queues, key)
	}
}

func (s *start) before(other *start) bool { return s.place < other.place }

// queue is a heap of beads in the order of dispatch.
type queue []*start

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return q[i].before(q[j]) }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(s any)        { *q = append(*q, s.(*start)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

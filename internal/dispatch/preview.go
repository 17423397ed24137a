package dispatch

import (
	"cmp"
	"container/heap"
	"fmt"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/bead"
)

// Note is a bead, with a word on it.
type Note struct {
	ID     string `json:"id"`
	Title  string `json:"title"`
	Reason string `json:"reason,omitempty"`
}

// Preview is what dispatch would do if every attempt and validation succeeded, and the fleet had room.
type Preview struct {
	Waves [][]Note `json:"waves"`
	Left  []Note   `json:"left"`
}

// Rehearse plays the project to its end on copies of its live beads, which it
// changes. Those that inScope refuses are neither run nor listed.
func (s *Settings) Rehearse(live []*bead.Tracked, inScope func(id string) bool, now time.Time) Preview {
	r := rehearsal{Settings: s, Model: bead.NewModel(live), inScope: inScope, now: now, seen: map[string]bool{}, behind: map[string]*queue{}}
	var running []*bead.Tracked
	for _, t := range live {
		t.RetryAt = time.Time{} // a run waits that out
	}
	for _, t := range live {
		switch r.consider(t); {
		case !inScope(t.ID):
		case t.Phase == bead.Awaiting:
			r.closeIfComplete(t)
		case t.Peer != 0:
			running = append(running, t)
		}
	}
	preview := Preview{Waves: [][]Note{}, Left: []Note{}}
	if len(running) == 0 {
		running = r.nextWave()
	}
	for wave := running; len(wave) > 0; wave = r.nextWave() {
		notes := make([]Note, len(wave))
		for i, t := range wave {
			notes[i] = Note{ID: t.ID, Title: t.Title}
			if t.Peer != 0 {
				notes[i].Reason = "already running"
			}
			r.close(t)
		}
		preview.Waves = append(preview.Waves, notes)
	}
	for _, t := range slices.SortedFunc(slices.Values(live), Order) {
		if t.Status.Live() && inScope(t.ID) {
			preview.Left = append(preview.Left, Note{ID: t.ID, Title: t.Title, Reason: r.obstacle(t)})
		}
	}
	return preview
}

type rehearsal struct {
	*Settings
	*bead.Model
	inScope  func(id string) bool
	now      time.Time
	seen     map[string]bool
	frontier queue
	// behind holds, by footprint, the beads that wait behind one with the same.
	// Offering each to every wave would take time quadratic in their number.
	behind map[string]*queue
}

func (r *rehearsal) consider(t *bead.Tracked) {
	_, hasWorker := r.Workers[t.Worker()]
	if hasWorker && !r.seen[t.ID] && r.inScope(t.ID) && t.Dispatchable(r.now) {
		r.seen[t.ID] = true
		heap.Push(&r.frontier, t)
	}
}

func (r *rehearsal) nextWave() (wave []*bead.Tracked) {
	locks, refused := NewLocks(&r.Dispatch), map[string]*bead.Tracked{}
	for len(r.frontier) > 0 && len(wave) < r.Dispatch.Room(0) {
		t := heap.Pop(&r.frontier).(*bead.Tracked)
		f := r.Dispatch.Footprint(t.Labels)
		key := fmt.Sprintf("%q", f)
		behind := cmp.Or(r.behind[key], &queue{})
		switch {
		case refused[key] != nil:
			r.behind[key] = behind
			heap.Push(behind, t)
		case !locks.Offer(t.ID, f):
			refused[key] = t
		default:
			locks.Hold(t.ID, f)
			if wave = append(wave, t); behind.Len() > 0 {
				heap.Push(&r.frontier, heap.Pop(behind))
			}
		}
	}
	for _, t := range refused {
		heap.Push(&r.frontier, t)
	}
	return wave
}

func (r *rehearsal) close(t *bead.Tracked) {
	for _, neighbour := range r.Close(t, r.now) {
		r.consider(neighbour)
		if neighbour.Phase != bead.Working {
			r.closeIfComplete(neighbour)
		}
	}
	for _, parent := range r.Parents(t) {
		r.closeIfComplete(parent)
	}
}

func (r *rehearsal) closeIfComplete(t *bead.Tracked) {
	if t.Type == bead.Epic && t.Status.Live() && t.LiveChild == "" && r.EpicValidation.ClosesUnaided(t, r.now) {
		r.close(t)
	}
}

func (r *rehearsal) obstacle(t *bead.Tracked) string {
	if t.Type == bead.Epic && t.LiveChild == "" && !t.Blocked && t.StrandedBy == "" {
		return t.ID + " is an epic, which stays open until a verdict or a person closes it"
	}
	obstacles := t.Obstacles(r.now)
	if len(obstacles) == 0 {
		return r.CheckWorker(t.Worker()).Error()
	}
	if last := obstacles[len(obstacles)-1]; t.Type == bead.Epic {
		return last.Detail // that an epic is not dispatched goes without saying
	}
	return obstacles[0].Detail
}

// queue is a heap of beads in dispatch order.
type queue []*bead.Tracked

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return Order(q[i], q[j]) < 0 }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(t any)        { *q = append(*q, t.(*bead.Tracked)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

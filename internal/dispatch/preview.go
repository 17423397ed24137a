package dispatch

import (
	"cmp"
	"maps"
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

// Order is the order in which beads are dispatched: priority, oldest, id.
func Order(a, b *bead.Tracked) int {
	return cmp.Or(cmp.Compare(a.Priority, b.Priority), a.CreatedAt.Compare(b.CreatedAt), cmp.Compare(a.ID, b.ID))
}

// Rehearse plays the project to its end on copies of its live beads, which it
// changes. Those that inScope refuses are neither run nor listed.
func (s *Settings) Rehearse(live []*bead.Tracked, inScope func(id string) bool, now time.Time) Preview {
	r := rehearsal{Settings: s, Model: bead.NewModel(live), inScope: inScope, now: now, frontier: map[string]*bead.Tracked{}}
	var running []*bead.Tracked
	for _, t := range live {
		t.RetryAt = time.Time{} // a run waits that out
		r.consider(t)
		if t.Peer != 0 && inScope(t.ID) {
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
	frontier map[string]*bead.Tracked
}

func (r *rehearsal) consider(t *bead.Tracked) {
	_, hasWorker := r.Workers[t.Worker()]
	if hasWorker && r.inScope(t.ID) && t.Dispatchable(r.now) {
		r.frontier[t.ID] = t
	}
}

func (r *rehearsal) nextWave() (wave []*bead.Tracked) {
	locks := NewLocks(&r.Dispatch)
	for _, t := range slices.SortedFunc(maps.Values(r.frontier), Order) {
		if len(wave) == r.Dispatch.Room(0) {
			break
		}
		if f := r.Dispatch.Footprint(t.Labels); locks.Offer(t.ID, f) {
			locks.Hold(t.ID, f)
			wave = append(wave, t)
			delete(r.frontier, t.ID)
		}
	}
	return wave
}

func (r *rehearsal) close(t *bead.Tracked) {
	for _, neighbour := range r.Close(t, r.now) {
		r.consider(neighbour)
	}
	for _, parent := range r.Parents(t) {
		if parent.Type == bead.Epic && parent.Status.Live() && parent.LiveChild == "" && r.EpicValidation.ClosesUnaided(&parent.Bead) {
			r.close(parent)
		}
	}
}

func (r *rehearsal) obstacle(t *bead.Tracked) string {
	if t.Type == bead.Epic && t.LiveChild == "" && !t.Blocked {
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

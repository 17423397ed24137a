package schedule

import (
	"cmp"
	"container/heap"
	"slices"
	"time"

	"github.com/heddle-run/heddle/internal/rules/admit"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/rules/dispatch"
	"github.com/heddle-run/heddle/internal/rules/placement"
	"github.com/heddle-run/heddle/internal/support/problem"
)

// Rehearse is a dry run: it plays the project to its end as if its dispatch were on. It changes
// the beads, which must be copies of the live ones. Those that inScope refuses are neither run nor listed.
// Of the fleet it heeds only the GPUs, so that may be nil if no worker needs any.
func Rehearse(p admit.Project, live []*bead.Tracked, inScope func(id string) bool, fleet *placement.Pool) dispatch.Preview {
	p.LeaseUntil = p.Now.Add(time.Hour)
	r := rehearsal{
		project: p, idle: admit.New(p, nil, nil), model: bead.NewModel(live), inScope: inScope, gpus: newGPURehearsal(p, fleet),
		seen: map[string]bool{}, laneOf: map[string]LaneKey{}, behind: map[LaneKey]*queue{},
	}
	var running []*bead.Tracked
	for _, t := range live {
		t.RetryAt = time.Time{} // a run waits that out
	}
	for _, t := range live {
		r.consider(t)
		switch {
		case !inScope(t.ID):
		case t.Phase == bead.Awaiting:
			r.closeIfComplete(t)
		case t.Busy():
			running = append(running, t)
		}
	}
	preview := dispatch.Preview{Waves: [][]dispatch.Note{}, Left: []dispatch.Note{}}
	if len(running) == 0 {
		running = r.nextWave()
	}
	for wave := running; len(wave) > 0; wave = r.nextWave() {
		notes := make([]dispatch.Note, len(wave))
		for i, t := range wave {
			notes[i] = dispatch.Note{ID: t.ID, Title: t.Title}
			switch {
			case t.Busy():
				notes[i].Reason = "already running"
			case t.NextWorker() != t.Worker():
				notes[i].Reason = "its last attempt, by worker " + t.NextWorker()
			default:
				notes[i].Reason = r.gpus.unknown[t.NextWorker()]
			}
			r.close(t)
		}
		preview.Waves = append(preview.Waves, notes)
	}
	for _, t := range slices.SortedFunc(slices.Values(live), byRank) {
		if t.Status.Live() && !t.Withdrawn() && inScope(t.ID) {
			preview.Left = append(preview.Left, dispatch.Note{ID: t.ID, Title: t.Title, Reason: r.obstacle(t)})
		}
	}
	return preview
}

type rehearsal struct {
	project  admit.Project
	idle     *admit.Checks // with nothing running
	model    *bead.Model
	inScope  func(id string) bool
	gpus     gpuRehearsal
	seen     map[string]bool
	frontier queue
	// A bead that was refused waits in a lane, as in a pass, and only the first of each lane is on the frontier.
	// Offering every bead to every wave would take time quadratic in their number.
	laneOf map[string]LaneKey // by bead
	behind map[LaneKey]*queue
}

func (r *rehearsal) consider(t *bead.Tracked) {
	_, hasWorker := r.project.Settings.Workers[t.NextWorker()]
	if hasWorker && !r.seen[t.ID] && r.inScope(t.ID) && t.Dispatchable(r.project.Now) && r.overBudget(t) == nil && r.gpus.never[t.NextWorker()] == nil {
		r.seen[t.ID] = true
		heap.Push(&r.frontier, t)
	}
}

// overBudget knows only what has been spent so far.
func (r *rehearsal) overBudget(t *bead.Tracked) problem.Obstacles {
	return slices.Concat(r.idle.Barred(attempt.Work, t.NextWorker()), r.project.BeadOverBudget(t.ID))
}

func (r *rehearsal) nextWave() (wave []*bead.Tracked) {
	checks, placers := admit.New(r.project, nil, nil), r.gpus.placers()
	first := map[LaneKey]*bead.Tracked{} // of each lane that this wave can take no more from
	for len(r.frontier) > 0 && checks.Room(attempt.Work) > 0 {
		t := heap.Pop(&r.frontier).(*bead.Tracked)
		was := r.laneOf[t.ID]
		lane := was
		if first[was] == nil {
			lane = offer(t, was, checks, placers[t.NextWorker()])
		}
		if next := r.behind[was]; lane != was && next != nil && next.Len() > 0 {
			heap.Push(&r.frontier, heap.Pop(next))
		}
		r.laneOf[t.ID] = lane
		switch {
		case lane == LaneKey{}:
			wave = append(wave, t)
		case first[lane] == nil:
			first[lane] = t
		default:
			r.behind[lane] = cmp.Or(r.behind[lane], &queue{})
			heap.Push(r.behind[lane], t)
		}
	}
	for _, t := range first {
		heap.Push(&r.frontier, t)
	}
	return wave
}

// offer starts a bead and returns no lane, or returns the lane in which it must wait. placer is nil unless its worker needs GPUs.
func offer(t *bead.Tracked, lane LaneKey, checks *admit.Checks, placer *placement.Placer) LaneKey {
	request, _ := attempt.Work.RequestFor(t)
	ofWorker := LaneKey{Worker: request.Worker}
	if placer != nil && !placer.HasRoom() {
		return ofWorker
	}
	switch refusal := checks.Offer(request); {
	case refusal.WaitsOn(lane.WaitsOn):
		return lane
	case len(refusal.Keys) > 0:
		return LaneKey{WaitsOn: refusal.Keys[0]}
	case refusal.Refused():
		return ofWorker
	}
	checks.Start(request)
	if placer != nil {
		placer.Balanced()
	}
	return LaneKey{}
}

func (r *rehearsal) close(t *bead.Tracked) {
	for _, neighbour := range r.model.Close(t, r.project.Now) {
		r.consider(neighbour)
		if neighbour.Phase != bead.Working {
			r.closeIfComplete(neighbour)
		}
	}
	for _, parent := range r.model.Parents(t) {
		r.closeIfComplete(parent)
	}
}

func (r *rehearsal) closeIfComplete(t *bead.Tracked) {
	if t.MatrixComplete() || t.Type == bead.Epic && t.Status.Live() && t.LiveChild == "" && r.project.Settings.EpicValidation.ClosesUnaided(t, r.project.Now) {
		r.close(t)
	}
}

func (r *rehearsal) obstacle(t *bead.Tracked) string {
	if t.Type == bead.Epic && t.LiveChild == "" && !t.Blocked() && t.StrandedBy == "" {
		return t.ID + " is an epic, which stays open until a verdict or a person closes it"
	}
	obstacles := t.Obstacles(r.project.Now)
	if len(obstacles) == 0 {
		obstacles = r.overBudget(t)
	}
	if len(obstacles) == 0 {
		obstacles = r.gpus.never[t.NextWorker()]
	}
	if len(obstacles) == 0 {
		if err := r.project.Settings.CheckWorker(t.NextWorker()); err != nil {
			return err.Error()
		}
		return t.ID + " waits for an attempt that is not its own work, and a dry run plays only work"
	}
	if last := obstacles[len(obstacles)-1]; t.Type == bead.Epic || t.IsMatrix {
		return last.Detail // that an epic or a matrix is not dispatched goes without saying
	}
	return obstacles[0].Detail
}

// queue is a heap of beads in dispatch order.
type queue []*bead.Tracked

func (q queue) Len() int           { return len(q) }
func (q queue) Less(i, j int) bool { return byRank(q[i], q[j]) < 0 }
func (q queue) Swap(i, j int)      { q[i], q[j] = q[j], q[i] }
func (q *queue) Push(t any)        { *q = append(*q, t.(*bead.Tracked)) }

func (q *queue) Pop() any {
	last := (*q)[len(*q)-1]
	*q = (*q)[:len(*q)-1]
	return last
}

func byRank(a, b *bead.Tracked) int { return attempt.RankOf(a).Compare(attempt.RankOf(b)) }

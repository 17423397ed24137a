package scheduler

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/bead"
	"github.com/heddle-run/heddle/internal/dispatch"
	"github.com/heddle-run/heddle/internal/fleet"
	"github.com/heddle-run/heddle/internal/graph"
	"github.com/heddle-run/heddle/internal/peer"
	"github.com/heddle-run/heddle/internal/placement"
)

// dueProject is a project that the pass has locked, with the peers of it that have ended.
type dueProject struct {
	*db.ProjectLockDueRow
	ended []*db.PeerNewsTakeRow
}

// lockDueProjects returns those that have waited longest for a slot first.
func lockDueProjects(ctx context.Context, tx *db.Tx) (projects []dueProject, err error) {
	rows, err := tx.ProjectLockDue(ctx)
	due := 0
	for _, row := range rows {
		if row.Due {
			due++
		}
		if !row.Due || due <= projectsPerPass {
			projects = append(projects, dueProject{ProjectLockDueRow: row})
		}
	}
	for i := 0; i < len(projects) && err == nil; i++ {
		if p := &projects[i]; p.Due {
			p.ended, err = tx.PeerNewsTake(ctx, p.Project.ID, newsPerPass/min(due, projectsPerPass))
		}
	}
	return projects, err
}

// projectTurn dispatches one project's beads.
type projectTurn struct {
	*pass
	edit *graph.Edit

	line  *line // nil until it is first offered a slot
	due   bool  // else it is here only because it waits for a slot
	sated bool  // it wants no more in this pass

	reservations []fleet.Reservation // the validator's, if there is one, and then the beads'
	validated    *bead.Tracked
	beads        []*graph.Queued
}

// beginProject settles a project. One that only waits for a slot, when there is none, takes no turn.
func (p *pass) beginProject(ctx context.Context, due dueProject) (*projectTurn, error) {
	t := &projectTurn{pass: p, edit: graph.NewEdit(p.tx, due.Project, p.now, p.orders)}
	// The pass reads the clock after it has locked the projects, so one may have come due in between.
	if at := due.Project.DueAt; !due.Due && (at.IsZero() || at.After(p.now)) {
		if pool, err := p.pool(); err != nil || pool.Free() == 0 {
			return nil, err
		}
		return t, nil
	}
	t.due = true
	ended := make([]graph.Ended, len(due.ended))
	for i, row := range due.ended {
		ended[i].PeerNewsTakeRow = row
		if row.Outcome == peer.StartFailed {
			pool, err := p.pool()
			if err != nil {
				return nil, err
			}
			ended[i].StartsNowhere = startsNowhere(pool, &due.Project.Settings, row.FailedSpec)
		}
	}
	if p.agenda.Lapsed {
		if err := t.edit.ReleaseLapsed(ctx); err != nil {
			return nil, err
		}
	}
	var poolErr error
	able := func(worker string) []string { // Only failures ask, so most passes need not read the agents for this.
		pool, err := p.pool()
		poolErr = err
		return slices.Collect(maps.Keys(pool.Limits(needs(&t.edit.View, worker, nil))))
	}
	err := t.edit.Settle(ctx, ended, able)
	return t, cmp.Or(poolErr, err)
}

// startsNowhere is false of a worker that the project has since changed: the new one deserves its chance.
func startsNowhere(pool *placement.Pool, settings *dispatch.Settings, spec string) bool {
	for _, w := range settings.Workers {
		if needs := w.Needs(); needs.Spec == spec {
			return pool.StartsNowhere(needs)
		}
	}
	return false
}

func (t *projectTurn) ServedAt() time.Time { return t.edit.Project.ServedAt }

func (t *projectTurn) Hungry() bool { return t.edit.Dispatching() && !t.edit.Paused() }

func (t *projectTurn) Place(ctx context.Context, pool *placement.Pool, n int) (placed int, err error) {
	if n = min(n, t.beadsLeft); n == 0 {
		t.cutShort = true
		return 0, nil
	}
	if t.line == nil {
		if t.line, err = newLine(ctx, &t.edit.View, pool); err != nil {
			return 0, err
		}
		t.line.include(t.edit.Released())
		if placed, err = t.placeValidator(ctx); err != nil {
			return 0, err
		}
	}
	t.reservations = slices.Grow(t.reservations, min(n, t.line.room))
	for want := min(pool.Free(), t.beadsLeft); placed < n && !t.sated; {
		next, footprint, err := t.line.next(ctx, want-placed)
		if err != nil {
			return 0, err
		}
		t.sated = next == nil
		if !t.sated && t.reserve(next.ID, next.LastAttempt, graph.HostsOf(next.Hosts), next.Worker, footprint) {
			t.beads = append(t.beads, next)
			t.line.admit(next.ID, footprint)
			placed++
		}
	}
	t.beadsLeft -= placed
	t.cutShort = t.cutShort || t.beadsLeft == 0
	return placed, nil
}

// placeValidator comes first, since an epic's verdict may release much else.
func (t *projectTurn) placeValidator(ctx context.Context) (placed int, err error) {
	epics, err := t.line.awaiting(ctx)
	if err != nil || t.line.validator != "" {
		return 0, err
	}
	for _, epic := range epics {
		if !epic.RetryAt.After(t.now) && !t.line.holding[epic.ID] {
			if t.reserve(epic.ID, epic.LastAttempt, epic.Hosts, t.edit.Project.Settings.EpicValidation.Worker, dispatch.Footprint{}) {
				t.validated, t.reservations[0].Row.Validator = epic, true
				return 1, nil
			}
			break
		}
	}
	return 0, nil
}

func (t *projectTurn) reserve(beadID string, lastAttempt int, hosts bead.Hosts, name string, footprint dispatch.Footprint) bool {
	w := t.line.workers[name]
	agentID, ok := t.line.place(name, hosts.Failed)
	if !ok {
		t.line.starved = true
		return false
	}
	row := db.PeerInsertParams{AgentID: agentID, ProjectID: t.edit.Project.ID, BeadID: beadID, Attempt: lastAttempt + 1}
	if !footprint.IsZero() {
		row.Footprint = &footprint
	}
	t.reservations = append(t.reservations, fleet.Reservation{Spec: w.spec, Row: row})
	return true
}

func (t *projectTurn) Finish(ctx context.Context) (nextDue time.Time, err error) {
	if !t.due && t.line == nil && t.Hungry() { // the slots ran out before its turn
		return nextDue, nil
	}
	if err := t.start(ctx); err != nil {
		return nextDue, err
	}
	project := t.edit.Project
	// One that the slots ran out on may or may not have more; the next pass with a free slot finds out.
	project.Hungry = t.Hungry() && (!t.sated || t.line.starved)
	if project.DueAt, err = t.nextDue(ctx); err != nil {
		return nextDue, err
	}
	return project.DueAt, t.edit.Finish(ctx)
}

// start orders the peers, and gives them to their beads.
func (t *projectTurn) start(ctx context.Context) error {
	ids, err := t.orders.Reserve(ctx, t.tx, t.reservations)
	if err != nil || len(ids) == 0 {
		return err
	}
	t.edit.Project.ServedAt = t.now
	reserved := t.reservations
	if t.validated != nil {
		t.edit.StartValidator(t.validated, ids[0], reserved[0].Row.AgentID)
		ids, reserved = ids[1:], reserved[1:]
	}
	starts := make([]graph.Start, len(ids))
	for i, id := range ids {
		starts[i] = graph.Start{Bead: t.beads[i], Peer: id, AgentID: reserved[i].Row.AgentID}
	}
	return t.edit.Start(ctx, starts)
}

// nextDue is when the clock alone will give the project something to start.
func (t *projectTurn) nextDue(ctx context.Context) (time.Time, error) {
	switch project := t.edit.Project; {
	case !t.edit.Dispatching():
		return time.Time{}, nil
	case t.edit.Paused():
		return project.PauseUntil, nil
	default:
		due, err := t.tx.BeadNextTimer(ctx, project.ID, t.now)
		if t.edit.Leased() && project.LeaseOnly != "" {
			due = earliest(due, project.LeaseUntil)
		}
		return due, err
	}
}

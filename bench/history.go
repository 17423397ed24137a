package main

import (
	"fmt"
	"net/http"
	"time"
)

// fill writes a project's past straight into its tables: n beads, each with an
// edge and a removed peer. A tenth are ready, a tenth wait on those, and the rest are closed.
const fill = `
INSERT INTO bead_details (project_id, id, title, description, design, acceptance_criteria, notes, external_ref, spec_id,
    owner, created_by, deleted_by, delete_reason, docs_bead, plan, filed_by, origin, generation)
SELECT 1, 'b-' || i, 'Bead number ' || i, '', '', '', '', '', '', '', '', '', '', '', '', 0, '', 0 FROM generate_series(0, %[1]d - 1) i;
INSERT INTO bead_states (project_id, id, version, type, priority, created_us, labels, unlisted, template, status, assignee, updated_at, closed_at, close_reason, peer_id, attempts,
    last_attempt, failure, phase, hold_kind, hold_reason, blockers, gated, set_aside_by, deferred_by, stranded_by, stage, live, frontier, ready_unqueued, workable, unattended, has_parent)
SELECT 1, 'b-' || i, 1, 'task', 2, i, '{}', false, false, CASE WHEN i %% 10 < 8 THEN 'closed' ELSE 'open' END, '', now(), CASE WHEN i %% 10 < 8 THEN now() END, '', 0, 0,
    1, '', '', '', '', (i %% 10 = 9)::int, false, '', '', '', CASE i %% 10 WHEN 8 THEN 'ready' WHEN 9 THEN 'blocked' ELSE 'done' END, i %% 10 >= 8, i %% 10 = 8, false, true, false, false
FROM generate_series(0, %[1]d - 1) i;
INSERT INTO queue (project_id, bead_id, kind, worker, waits_on, priority, since_us, number, bead_updated_at)
SELECT project_id, id, 'work', 'default', '', priority, created_us, 2, updated_at FROM bead_states WHERE frontier;
INSERT INTO edges (project_id, bead_id, target_id, position, type, metadata, created_by)
SELECT 1, 'b-' || i, 'b-' || i - 1, 0, 'blocks', '', '' FROM generate_series(0, %[1]d - 1) i WHERE i %% 10 > 0;
INSERT INTO peers (agent_id, spec_id, project_id, bead_id, attempt, kind, run_id, generation, phase, group_name, group_index, lifetime_ms,
    reserved_at, state, outcome, exit_code, removed_at)
SELECT 'agent', '', 1, 'b-' || i, 1, 'work', 0, 0, 0, '', 0, 0, now(), 'removed', CASE WHEN i %% 10 < 8 THEN 'succeeded' ELSE 'stopped' END, 0, now()
FROM generate_series(0, %[1]d - 1) i`

// largeHistory times everyday requests on a small project and on one a hundred times its size.
func largeHistory(l *lab) figures {
	got := figures{}
	for name, n := range map[string]int{"small": 10_000, "large": max(10_000, l.sized(1_000_000))} {
		mark := len(l.cleanups)
		for request, ms := range everydayRequests(l.history(n)) {
			got[request+" "+name] = ms
		}
		l.unwind(mark)
	}
	return got
}

func (l *lab) history(n int) *replica {
	if d := l.histories[n]; d != nil {
		return d.serve()
	}
	d, _ := l.lastingDatabase()
	l.histories[n] = d
	r := d.serve()
	// Its worker can run nowhere, so every pass looks at the project and finds nothing to do.
	r.call(http.MethodPut, "/projects/p", `{"workers":{"default":{"command":["work"],"agentLabels":["none"]}}}`)
	d.exec(fmt.Sprintf(fill, n))
	d.exec("VACUUM ANALYZE")
	d.exec("CHECKPOINT")
	return r
}

func everydayRequests(r *replica) figures {
	const calls = 200
	got := figures{}
	r.call(http.MethodPatch, "/projects/p/dispatch", `{"enabled":true}`)
	a := r.register(fmt.Sprint("agent-", time.Now().UnixNano()), r.agentToken(), 8)
	defer r.watch()()
	got["ready"] = medianTime(calls, func(int) {
		expect(len(must(r.send(adminToken, http.MethodGet, "/projects/p/ready?limit=100", nil))) > 100*100, "too few beads are ready")
	})
	closed := int(r.number("SELECT count(*) FROM beads WHERE status = 'closed'"))
	claimed := make([]any, calls)
	got["claim"] = medianTime(calls, func(i int) { claimed[i] = r.call(http.MethodPost, "/projects/p/claim", `{"assignee":"bench"}`)["id"] })
	got["close"] = medianTime(calls, func(i int) { r.call(http.MethodPost, fmt.Sprint("/projects/p/beads/", claimed[i], "/close"), `{}`) })
	// An agent that comes back asks for a pass, and waits for it. Leaving in between is timed too.
	got["pass"] = medianTime(calls, func(int) {
		must(a.sync(nil, `"leaving":true`))
		must(a.sync(nil, `"waitMs":0`))
	})
	r.expectCount(closed+calls, "beads WHERE status = 'closed'")
	return got
}

package main

import (
	"fmt"
	"net/http"
	"time"
)

// fill writes a project's past straight into its tables: n beads, each with an
// edge and a removed peer. A tenth are ready, a tenth wait on those, and the rest are closed.
const fill = `
INSERT INTO beads (project_id, id, version, title, status, type, priority, labels, unlisted, description, design, acceptance_criteria, notes,
    close_reason, external_ref, assignee, owner, created_by, created_us, updated_at, closed_at, deleted_by, delete_reason, peer_id, attempts, failure,
    phase, docs_bead, listed, workable, worker, blocked, gated)
SELECT 1, 'b-' || i, 1, 'Bead number ' || i, CASE WHEN i %% 10 < 8 THEN 'closed' ELSE 'open' END, 'task', 2, '{}', false, '', '', '', '',
    '', '', '', '', '', i, now(), CASE WHEN i %% 10 < 8 THEN now() END, '', '', 0, 0, '', '', '', true, true, 'default', i %% 10 = 9, false
FROM generate_series(0, %[1]d - 1) i;
INSERT INTO edges (project_id, bead_id, target_id, position, type, metadata, created_by)
SELECT 1, 'b-' || i, 'b-' || i - 1, 0, 'blocks', '', '' FROM generate_series(0, %[1]d - 1) i WHERE i %% 10 > 0;
INSERT INTO peers (agent_id, spec_id, project_id, bead_id, attempt, validator, run_id, generation, phase, group_name, group_index, lifetime_ms,
    reserved_at, state, outcome, exit_code, removed_at)
SELECT 'agent', '', 1, 'b-' || i, 1, false, 0, 0, 0, '', 0, 0, now(), 'removed', CASE WHEN i %% 10 < 8 THEN 'succeeded' ELSE 'stopped' END, 0, now()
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

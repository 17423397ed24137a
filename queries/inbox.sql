-- What needs a person. In each, a NULL scope is all of the project's beads.
-- The watcher runs these often, so each finds its few beads by their states first. Otherwise the planner may read all of a new project's texts.

-- A question is listed only once the worker that asked it has exited.
-- A plan that awaits approval has an item of its own, which stands for the beads that are held with it.
-- name: InboxListHeld :many
WITH found AS MATERIALIZED (
    SELECT s.project_id, s.id FROM bead_states s
    WHERE s.project_id = @project_id AND s.hold_kind <> '' AND s.hold_kind <> 'canceled' AND s.live AND (s.hold_kind <> 'question' OR s.peer_id = 0)
)
SELECT b.id, b.title, b.status, b.labels, b.hold_kind, b.hold_reason, b.hold_since,
       ((b.assignee = '' OR b.hold_kind = 'question' AND b.origin <> '') AND b.set_aside_by = '' AND (sqlc.narg(scope)::text[] IS NULL OR b.id = ANY (@scope::text[])))::boolean AS wanted,
       b.type, b.template, b.unlisted, b.last_attempt
FROM found JOIN beads b ON b.project_id = found.project_id AND b.id = found.id
WHERE b.hold_kind <> 'approval' OR b.type <> 'heddle:plan' AND (
       SELECT true FROM planned_beads m JOIN bead_states p ON p.project_id = m.project_id AND p.id = m.plan_id
       WHERE m.project_id = b.project_id AND m.bead_id = b.id AND p.live AND p.hold_kind = 'approval') IS NULL;

-- The given beads that a worker would run once nothing held them. An ancestor that a person set aside
-- rules a bead out, but one that is in the inbox does not.
-- name: InboxListWanted :many
SELECT b.id FROM bead_states b
WHERE b.project_id = @project_id AND b.id = ANY (@ids::text[]) AND b.status = 'open' AND b.workable AND b.assignee = ''
  AND (b.set_aside_by = '' OR (SELECT a.hold_kind NOT IN ('', 'canceled') FROM bead_states a WHERE a.project_id = b.project_id AND a.id = b.set_aside_by));

-- The beads of types that are not dispatched which only a person can move on: epics whose validation
-- has stopped or that have no live child, and others with none that have had children, or that a worker filed.
-- name: InboxListUnfinished :many
WITH found AS MATERIALIZED (
    SELECT s.project_id, s.id FROM bead_states s
    WHERE s.project_id = @project_id AND s.type = 'epic' AND s.live AND s.hold_kind = ''
      AND (s.phase IN ('awaiting', 'parked', 'degraded') OR s.phase = '' AND NOT s.gated)
    UNION ALL
    SELECT s.project_id, s.id FROM bead_states s
    WHERE s.project_id = @project_id AND s.ready_unqueued AND s.type <> 'epic' AND s.type <> ALL (@dispatched_types::text[])
      AND s.assignee = '' AND s.hold_kind = '' AND NOT s.gated
)
SELECT b.* FROM found JOIN beads b ON b.project_id = found.project_id AND b.id = found.id
WHERE b.type = 'epic' OR b.origin <> '' OR (
    SELECT true FROM edges e WHERE e.target_id = b.id AND e.project_id = b.project_id AND e.type = 'parent-child'
       AND (SELECT c.status FROM bead_states c WHERE c.project_id = e.project_id AND c.id = e.bead_id) = 'closed' LIMIT 1);

-- name: InboxListUnattended :many
WITH found AS MATERIALIZED (
    SELECT s.project_id, s.id FROM bead_states s
    WHERE s.project_id = @project_id AND s.unattended AND coalesce(greatest(s.held_until, s.ancestors_until, s.retry_at) <= @now::timestamptz, true)
)
SELECT b.id, b.title, b.status, b.updated_at FROM found JOIN beads b ON b.project_id = found.project_id AND b.id = found.id;

-- One bead that would be dispatched once the given one closed, if there is any. A bead that cannot close
-- holds its parent and whatever waits for it. One that cannot start holds its children too.
-- name: InboxFindWaiter :many
WITH RECURSIVE held AS (
    SELECT sqlc.arg(bead_id)::text COLLATE "C" AS id, @cannot_start::boolean AS cannot_start, false AS is_parent, false AS wanted
    UNION
    SELECT b.id, step.cannot_start, step.is_parent, b.workable AND b.set_aside_by = ''
    FROM held h, LATERAL (
        SELECT e.bead_id AS id, true AS cannot_start, false AS is_parent FROM edges e
        WHERE e.target_id = h.id AND e.project_id = @project_id
          AND (e.type IN ('blocks', 'conditional-blocks') OR e.type = 'waits-for' AND h.is_parent OR e.type = 'parent-child' AND h.cannot_start)
        UNION ALL
        SELECT e.target_id, false, true FROM edges e WHERE e.bead_id = h.id AND e.project_id = @project_id AND e.type = 'parent-child'
    ) step
    JOIN bead_states b ON b.project_id = @project_id AND b.id = step.id
        AND (b.status = 'open' AND b.assignee = '' OR b.status IN ('open', 'in_progress') AND NOT b.workable)
)
SELECT held.id::text FROM held WHERE held.wanted AND (sqlc.narg(scope)::text[] IS NULL OR held.id = ANY (@scope::text[])) LIMIT 1;

-- The beads with a prerequisite that is abandoned, and nothing to wait for but other beads.
-- name: InboxListAbandoned :many
WITH found AS MATERIALIZED (
    SELECT s.project_id, s.id FROM bead_states s
    WHERE s.project_id = @project_id AND s.stranded_by <> '' AND s.stranded_by = s.id AND s.hold_kind = ''
      AND s.peer_id = 0 AND s.set_aside_by = '' AND coalesce(greatest(s.held_until, s.ancestors_until, s.retry_at) <= @now::timestamptz, true)
)
SELECT b.* FROM found JOIN beads b ON b.project_id = found.project_id AND b.id = found.id;

-- The peers that their agents cannot remove, or that are on agents which have long been silent.
-- name: InboxListStuckPeers :many
SELECT p.id, p.agent_id, p.project_id, p.bead_id, p.run_id, p.footprint, p.written_off, p.removal_error, p.exited_at, a.last_seen
FROM peers p JOIN agents a ON a.id = p.agent_id
WHERE p.project_id = @project_id AND p.project_id <> 0 AND p.state <> 'removed' AND NOT p.written_off
  AND (p.removal_error <> '' OR a.last_seen < @silent_since::timestamptz)
UNION ALL
SELECT p.id, p.agent_id, p.project_id, p.bead_id, p.run_id, p.footprint, p.written_off, p.removal_error, p.exited_at, a.last_seen
FROM peers p JOIN agents a ON a.id = p.agent_id
WHERE p.project_id = @project_id AND p.written_off AND p.state <> 'removed'
ORDER BY 1;

-- Lists the runs' peers that their agents cannot remove.
-- name: InboxListUnremovableOfRuns :many
SELECT id, agent_id, run_id, removal_error, exited_at FROM peers
WHERE run_id <> 0 AND state <> 'removed' AND state = 'exited' AND removal_error <> '' ORDER BY id;

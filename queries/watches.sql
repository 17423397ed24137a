-- What the watcher has announced. In each, the project 0 is the fleet.

-- Lists each project with the position of its last events, and whether it has work, whose state may change with no event.
-- LIMIT 1 reads one entry of each index, where PostgreSQL may answer EXISTS by hashing them all.
-- name: WatchListProjects :many
SELECT p.id, p.name, coalesce(w.seen_position, -1)::bigint AS seen_position, coalesce(w.due_at <= @now::timestamptz, false)::boolean AS due,
       coalesce((SELECT b.position FROM event_batches b WHERE b.project = p.name AND b.project <> '' AND b.position IS NOT NULL
                 ORDER BY b.position DESC LIMIT 1), 0)::bigint AS position,
       coalesce(s.last_work_at IS DISTINCT FROM w.finished_work_at OR s.error <> '' OR w.seen_items IS NOT NULL AND p.settings ? 'workers'
                OR (p.settings ? 'workers' OR p.settings @> '{"dispatch": {"enabled": true}}') AND (SELECT true FROM queue q WHERE q.project_id = p.id LIMIT 1)
                OR (SELECT true FROM git_tasks g WHERE g.project_id = p.id LIMIT 1), false)::boolean AS has_work
FROM projects p JOIN queue_states s ON s.project_id = p.id LEFT JOIN watches w ON coalesce(w.project_id, 0) = p.id
ORDER BY p.id;

-- name: WatchGet :one
SELECT * FROM watches WHERE coalesce(project_id, 0) = @project_id::bigint;

-- Stores a look, unless another has been stored since this one read the generation, or the project has gone or is being deleted.
-- name: WatchPut :execrows
INSERT INTO watches AS w (project_id, generation, seen_position, seen_items, due_at, finished_at, finished_work_at, finished_commit)
SELECT nullif(@project_id::bigint, 0), sqlc.arg(generation)::bigint + 1, @seen_position::bigint, sqlc.narg(seen_items)::bytea, sqlc.narg(due_at)::timestamptz,
       sqlc.narg(finished_at)::timestamptz, sqlc.narg(finished_work_at)::timestamptz, @finished_commit::text
WHERE @project_id::bigint = 0 OR EXISTS (SELECT FROM projects WHERE projects.id = @project_id::bigint FOR KEY SHARE SKIP LOCKED)
ON CONFLICT ((coalesce(project_id, 0))) DO UPDATE
SET generation = excluded.generation, seen_position = excluded.seen_position, due_at = excluded.due_at, upgraded_at = NULL,
    seen_items = CASE WHEN w.seen_items = excluded.seen_items THEN w.seen_items ELSE excluded.seen_items END, -- This spares writing a long value again.
    finished_at = excluded.finished_at, finished_work_at = excluded.finished_work_at, finished_commit = excluded.finished_commit
WHERE w.generation = excluded.generation - 1;

-- name: WatchNextDue :one
SELECT min(due_at)::timestamptz AS due_at, clock_timestamp()::timestamptz AS now FROM watches WHERE due_at > @after::timestamptz;

-- Says whether an agent is taken to be online, and whether one of those has fallen silent.
-- name: WatchAgents :one
SELECT (count(*) > 0)::boolean AS any_online, coalesce(bool_or(last_seen < @silent_since::timestamptz), false)::boolean AS any_silent
FROM agents WHERE NOT noted_offline;

-- Returns when the clock alone may next put something in a project's inbox: a deferral or a lease ends, or an offline agent has been away too long.
-- name: WatchProjectDue :one
SELECT min(at)::timestamptz FROM (
    SELECT min(s.expires_at) AS at FROM bead_states s WHERE s.project_id = @project_id AND s.expires_at > @now::timestamptz
    UNION ALL
    SELECT min(greatest(q.deferred_until, q.retry_at)) FROM queue q WHERE q.project_id = @project_id AND greatest(q.deferred_until, q.retry_at) > @now::timestamptz
    UNION ALL
    SELECT greatest(s.held_until, s.ancestors_until, s.retry_at) FROM bead_states s WHERE s.project_id = @project_id AND s.unattended
    UNION ALL
    SELECT greatest(s.held_until, s.ancestors_until, s.retry_at) FROM bead_states s WHERE s.project_id = @project_id AND s.stranded_by <> ''
    UNION ALL
    SELECT greatest(s.held_until, s.ancestors_until) FROM bead_states s WHERE s.project_id = @project_id AND s.type = 'epic' AND s.live
    UNION ALL
    SELECT a.last_seen + make_interval(secs => @lost_after_seconds::float) FROM agents a WHERE a.noted_offline AND a.occupied > 0
    UNION ALL
    SELECT unnest(ARRAY[p.lease_until, p.pause_until]) FROM projects p WHERE p.id = @project_id
) times WHERE at > @now::timestamptz;

-- Says whether one of the attempts that the project dispatched is still to end.
-- name: WatchAnyAttempt :one
SELECT coalesce((SELECT true FROM peers WHERE project_id = @project_id AND project_id <> 0 AND state <> 'removed' AND NOT written_off AND removal_error = ''
                 AND kind <> ALL (@on_request_kinds::text[]) LIMIT 1), false)::boolean;

-- Says whether a bead waits for an attempt at its work, now or after a retry's delay.
-- name: WatchAnyWorkQueued :one
SELECT coalesce((SELECT true FROM queue WHERE project_id = @project_id AND kind = 'work' AND coalesce(deferred_until <= @now::timestamptz, true) LIMIT 1), false)::boolean;

-- Counts the beads that closed or failed in a period, and says when the last was closed or held. A parked epic has no hold.
-- name: WatchCountEnded :one
SELECT count(*) FILTER (WHERE stage = 'done')::int AS closed, count(*) FILTER (WHERE stage = 'failed' AND hold_kind <> 'canceled')::int AS failed,
       max(at)::timestamptz AS last_at
FROM (SELECT s.stage, s.hold_kind,
             CASE WHEN s.stage = 'done' THEN s.closed_at WHEN s.hold_kind <> '' THEN s.hold_since WHEN s.stage = 'failed' THEN s.updated_at END AS at
      FROM bead_states s
      WHERE s.project_id = @project_id AND s.type <> 'heddle:plan' AND (sqlc.narg(scope)::text[] IS NULL OR s.id = ANY (sqlc.narg(scope)::text[]))) ends
WHERE at > @since::timestamptz AND at <= @now::timestamptz;

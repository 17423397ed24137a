-- name: QueueInsert :copyfrom
INSERT INTO queue (project_id, bead_id, kind, worker, waits_on, priority, since_us, deferred_until, retry_at, number, labels, failed_on, no_inputs_on, bead_updated_at)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14);

-- name: QueueDelete :exec
DELETE FROM queue q USING (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
WHERE q.bead_id = k.id AND q.project_id = k.project_id;

-- Whether the planner's statistics give the table some pages, but fewer than this many entries.
-- name: QueueIsThoughtShort :one
SELECT (relpages > 0 AND reltuples < @entries::int)::boolean FROM pg_catalog.pg_class WHERE oid = 'queue'::regclass;

-- name: QueueAnalyze :exec
ANALYZE (SKIP_LOCKED) queue;

-- name: QueueMove :exec
UPDATE queue q SET waits_on = k.waits_on
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id, unnest(@waits_on::text[]) AS waits_on) k
WHERE q.bead_id = k.id AND q.project_id = k.project_id;

-- name: QueueResetLanes :exec
UPDATE queue SET waits_on = '' WHERE project_id = @project_id AND waits_on <> '';

-- The first entries of each lane of the projects. The recursion steps from lane to lane, and reads no more of a lane than it returns.
-- An entry counts once its deferral is over at now, and its retry's delay at retry_by. A NULL scope is every bead.
-- name: QueueListHeads :many
WITH RECURSIVE lanes AS (
    SELECT first_lane.project_id, first_lane.kind, first_lane.worker, first_lane.waits_on FROM unnest(@project_ids::bigint[]) AS p (id), LATERAL (
        SELECT q.project_id, q.kind, q.worker, q.waits_on FROM queue q WHERE q.project_id = p.id
        ORDER BY q.kind, q.worker, q.waits_on LIMIT 1) first_lane
    UNION ALL
    SELECT next_lane.project_id, next_lane.kind, next_lane.worker, next_lane.waits_on FROM lanes l, LATERAL (
        SELECT q.project_id, q.kind, q.worker, q.waits_on FROM queue q
        WHERE q.project_id = l.project_id AND (q.kind, q.worker, q.waits_on) > (l.kind, l.worker, l.waits_on)
        ORDER BY q.kind, q.worker, q.waits_on LIMIT 1) next_lane
)
SELECT queue.* FROM lanes, LATERAL (
    SELECT q.* FROM queue q
    WHERE q.project_id = lanes.project_id AND q.kind = lanes.kind AND q.worker = lanes.worker AND q.waits_on = lanes.waits_on
      AND coalesce(q.deferred_until <= @now::timestamptz, true) AND coalesce(q.retry_at <= @retry_by::timestamptz, true)
      AND (sqlc.narg(scope)::text[] IS NULL OR q.bead_id IN (SELECT unnest(@scope::text[])))
    ORDER BY q.priority, q.since_us, q.bead_id LIMIT @per_lane::int
) queue;

-- The first entries of one lane.
-- name: QueueListLane :many
SELECT * FROM queue q
WHERE q.project_id = @project_id AND q.kind = @kind AND q.worker = @worker AND q.waits_on = @waits_on
  AND coalesce(greatest(q.deferred_until, q.retry_at) <= @now::timestamptz, true)
  AND (sqlc.narg(scope)::text[] IS NULL OR q.bead_id IN (SELECT unnest(@scope::text[])))
ORDER BY q.priority, q.since_us, q.bead_id LIMIT @page_size::int;

-- The entries of one kind and worker that were tried least recently. One that was never tried has no retry_at.
-- name: QueueListLeastRecent :many
SELECT * FROM queue q
WHERE q.project_id = @project_id AND q.kind = @kind AND q.worker = @worker
  AND coalesce(greatest(q.deferred_until, q.retry_at) <= @now::timestamptz, true)
  AND (sqlc.narg(scope)::text[] IS NULL OR q.bead_id IN (SELECT unnest(@scope::text[])))
ORDER BY q.retry_at NULLS FIRST, q.priority, q.since_us, q.bead_id LIMIT @page_size::int;

-- name: QueueListOfBeads :many
SELECT q.* FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k JOIN queue q ON q.bead_id = k.id AND q.project_id = k.project_id
ORDER BY q.bead_id;

-- name: QueueCount :many
SELECT kind, worker, coalesce(retry_at > @now::timestamptz, false)::boolean AS retrying, count(*)::int AS count FROM queue
WHERE project_id = @project_id AND coalesce(deferred_until <= @now, true) AND (sqlc.narg(scope)::text[] IS NULL OR bead_id = ANY (@scope::text[]))
GROUP BY 1, 2, 3;

-- name: QueueListLabels :many
SELECT DISTINCT unnest(labels)::text FROM queue
WHERE project_id = @project_id AND (sqlc.narg(scope)::text[] IS NULL OR bead_id = ANY (@scope::text[]));

-- name: QueueStateLock :exec
SELECT FROM queue_states WHERE project_id = @project_id FOR UPDATE;

-- name: QueueStateGet :one
SELECT * FROM queue_states WHERE project_id = @project_id;

-- The queues that have changed, are due or want a slot. One that is being edited is skipped, and stays due.
-- name: QueueStateLockDue :many
SELECT s.* FROM queue_states s JOIN projects p ON p.id = s.project_id
WHERE s.wants_slot OR s.seen_revision <> p.revision OR s.due_at <= statement_timestamp()
FOR UPDATE OF s SKIP LOCKED;

-- A project that makes passes fail is left out, as they leave it out.
-- name: QueueStateListWantingSlots :many
SELECT * FROM queue_states WHERE wants_slot AND error = '';

-- A queue is next due at the given time, or with timers, when the first of its waiting entries may start if that is sooner.
-- name: QueueStateUpdate :exec
UPDATE queue_states s
SET seen_revision = u.seen_revision, wants_slot = u.wants_slot, last_slot_at = u.last_slot_at, error = u.error,
    last_work_at = CASE WHEN u.dispatched THEN @now::timestamptz ELSE s.last_work_at END,
    last_gpu_at = CASE WHEN s.project_id = ANY (@got_gpus::bigint[]) THEN @now::timestamptz ELSE s.last_gpu_at END,
    failing_since = CASE WHEN u.error <> '' THEN coalesce(s.failing_since, @now::timestamptz) END,
    due_at = least(u.due_at, (SELECT min(greatest(q.deferred_until, q.retry_at)) FROM queue q
                              WHERE u.timers AND q.project_id = s.project_id AND greatest(q.deferred_until, q.retry_at) > @now))
FROM (SELECT unnest(@project_ids::bigint[]) AS project_id, unnest(@seen_revisions::bigint[]) AS seen_revision, unnest(@wants_slots::boolean[]) AS wants_slot,
             unnest(@last_slot_ats::timestamptz[]) AS last_slot_at, unnest(@due_ats::timestamptz[]) AS due_at, unnest(@timers::boolean[]) AS timers,
             unnest(@errors::text[]) AS error, unnest(@dispatched::boolean[]) AS dispatched) u
WHERE s.project_id = u.project_id;

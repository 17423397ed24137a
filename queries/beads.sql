-- Statements on many beads join a subquery that carries the project's id with
-- each bead's. That hides the project from the planner, which would take a new
-- one for empty and scan all of it for each bead.

-- name: BeadInsert :copyfrom
INSERT INTO beads (project_id, id, version, title, status, type, priority, labels, unlisted, description, design, acceptance_criteria, notes,
                   close_reason, external_ref, assignee, owner, created_by, estimated_minutes, created_us, updated_at, started_at, closed_at,
                   defer_until, due_at, deleted_at, deleted_by, delete_reason, lease_until, peer_id, attempts, retry_at, failure, output,
                   phase, docs_bead, listed, workable, worker, blocked, gated, held_until,
                   hold_kind, hold_reason, hold_since, template, last_attempt, hosts, filed_by, origin, generation, stranded_by,
                   spec_id, metadata, plan, stamps)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23,
        $24, $25, $26, $27, $28, $29, $30, $31, $32, $33, $34, $35, $36, $37, $38, $39, $40, $41, $42,
        $43, $44, $45, $46, $47, $48, $49, $50, $51, $52, $53, $54, $55, $56);

-- Takes what BeadInsert does, but for the standing, which BeadSetStanding and BeadUnblock change.
-- name: BeadUpdate :exec
UPDATE beads
SET version = @version, title = @title, status = @status, type = @type, priority = @priority, labels = @labels,
    description = @description, design = @design, acceptance_criteria = @acceptance_criteria, notes = @notes,
    close_reason = @close_reason, external_ref = @external_ref, assignee = @assignee, owner = @owner, estimated_minutes = @estimated_minutes,
    updated_at = @updated_at, started_at = @started_at, closed_at = @closed_at, defer_until = @defer_until, due_at = @due_at,
    deleted_at = @deleted_at, deleted_by = @deleted_by, delete_reason = @delete_reason,
    lease_until = @lease_until, peer_id = @peer_id, attempts = @attempts, retry_at = @retry_at, failure = @failure, output = @output,
    phase = @phase, docs_bead = @docs_bead, listed = @listed, workable = @workable, worker = @worker,
    hold_kind = @hold_kind, hold_reason = @hold_reason, hold_since = @hold_since, last_attempt = @last_attempt, hosts = @hosts,
    spec_id = @spec_id, metadata = @metadata, plan = @plan, stamps = @stamps
WHERE project_id = @project_id AND id = @id;

-- Gives queued or released beads their peers. Why the last attempt failed stays, for the next to read.
-- name: BeadStart :exec
UPDATE beads b
SET version = b.version + 1, status = 'in_progress', peer_id = u.peer_id, retry_at = NULL, blocked = false, last_attempt = b.last_attempt + 1,
    updated_at = u.updated_at, started_at = coalesce(b.started_at, @now::timestamptz)
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id, unnest(@peer_ids::bigint[]) AS peer_id,
             unnest(@updated_ats::timestamptz[]) AS updated_at) u
WHERE b.project_id = u.project_id AND b.id = u.id;

-- Closes, unread, the beads whose attempts succeeded and that nothing else has happened to. It writes what
-- Policy.Settle would, and leaves every other case to that. Only an epic can have both a peer and a lease,
-- a retry or a phase. Returns each once for each of its parents; LIKE is how edges_to_parents spells its condition.
-- name: BeadFinish :many
WITH finished AS (
    UPDATE beads b
    SET version = b.version + 1, status = 'closed', updated_at = @now::timestamptz, closed_at = @now, close_reason = u.reason,
        output = u.output, peer_id = 0, attempts = b.attempts + 1, failure = ''
    FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id, unnest(@peer_ids::bigint[]) AS peer_id,
                 unnest(@reasons::text[]) AS reason, unnest(@outputs::bytea[]) AS output) u
    WHERE b.project_id = u.project_id AND b.id = u.id AND b.peer_id = u.peer_id
      AND b.status = 'in_progress' AND b.type <> 'epic' AND b.close_reason = '' AND b.updated_at < @now
      AND NOT b.blocked AND NOT b.gated AND b.held_until IS NULL AND b.workable AND b.assignee = ''
    RETURNING b.project_id, b.id, b.worker, u.peer_id
)
SELECT f.id, f.worker, f.peer_id::bigint AS peer, e.target_id AS parent_id
FROM finished f LEFT JOIN edges e ON e.bead_id = f.id AND e.project_id = f.project_id AND e.type LIKE 'parent-child';

-- What a claim or the end of an attempt changes, for a whole pass at once.
-- name: BeadSetProgress :exec
UPDATE beads b
SET version = u.version, status = u.status, updated_at = u.updated_at, started_at = u.started_at, closed_at = u.closed_at,
    close_reason = u.close_reason, assignee = u.assignee, lease_until = u.lease_until,
    peer_id = u.peer_id, attempts = u.attempts, retry_at = u.retry_at, failure = u.failure, output = u.output,
    hold_kind = u.hold_kind, hold_reason = u.hold_reason, hold_since = u.hold_since, last_attempt = u.last_attempt, hosts = u.hosts,
    stamps = u.stamps
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id, unnest(@versions::bigint[]) AS version, unnest(@statuses::text[]) AS status,
             unnest(@updated_ats::timestamptz[]) AS updated_at, unnest(@started_ats::timestamptz[]) AS started_at,
             unnest(@closed_ats::timestamptz[]) AS closed_at, unnest(@close_reasons::text[]) AS close_reason,
             unnest(@assignees::text[]) AS assignee, unnest(@lease_untils::timestamptz[]) AS lease_until,
             unnest(@peer_ids::bigint[]) AS peer_id, unnest(@attempts::int[]) AS attempts, unnest(@retry_ats::timestamptz[]) AS retry_at,
             unnest(@failures::text[]) AS failure, unnest(@outputs::bytea[]) AS output,
             unnest(@hold_kinds::text[]) AS hold_kind, unnest(@hold_reasons::text[]) AS hold_reason, unnest(@hold_sinces::timestamptz[]) AS hold_since,
             unnest(@last_attempts::int[]) AS last_attempt, unnest(@hosts::jsonb[]) AS hosts, unnest(@stamps::jsonb[]) AS stamps) u
WHERE b.project_id = u.project_id AND b.id = u.id;

-- name: BeadSetStanding :exec
UPDATE beads b SET blocked = u.blocked, gated = u.gated, held_until = u.held_until, set_aside_by = u.set_aside_by,
                   deferred_by = u.deferred_by, ancestors_until = u.ancestors_until, stranded_by = u.stranded_by
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id, unnest(@blocked::boolean[]) AS blocked,
             unnest(@gated::boolean[]) AS gated, unnest(@held_until::timestamptz[]) AS held_until,
             unnest(@set_aside_by::text[]) AS set_aside_by, unnest(@deferred_by::text[]) AS deferred_by,
             unnest(@ancestors_until::timestamptz[]) AS ancestors_until, unnest(@stranded_by::text[]) AS stranded_by) u
WHERE b.project_id = u.project_id AND b.id = u.id;

-- Of those that were blocked, returns the children, and the epics whose validation has begun.
-- One that is not gated has no live child.
-- name: BeadUnblock :many
WITH freed AS (
    UPDATE beads b SET blocked = false
    FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
    WHERE b.project_id = k.project_id AND b.id = k.id AND b.blocked
    RETURNING b.project_id, b.id, b.gated, b.phase
)
SELECT e.bead_id AS id, true AS is_child
FROM freed JOIN edges e ON e.target_id = freed.id AND e.project_id = freed.project_id AND e.type = 'parent-child'
WHERE freed.gated
UNION ALL
SELECT freed.id, false FROM freed WHERE freed.phase <> '';

-- name: BeadDelete :exec
WITH k AS (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id),
     its_edges AS (DELETE FROM edges e USING k WHERE e.bead_id = k.id AND e.project_id = k.project_id),
     its_line AS (DELETE FROM bead_lines l USING k WHERE l.bead_id = k.id AND l.project_id = k.project_id)
DELETE FROM beads b USING k WHERE b.project_id = k.project_id AND b.id = k.id;

-- name: BeadAny :one
SELECT EXISTS (SELECT FROM beads WHERE project_id = @project_id);

-- Whether any bead has the status, or the type.
-- name: BeadAnyWith :one
SELECT EXISTS (SELECT FROM beads WHERE project_id = @project_id AND (status = @status::text OR type = @type::text));

-- name: BeadListIDs :many
SELECT id FROM beads WHERE project_id = @project_id;

-- name: BeadGetMany :many
SELECT b.* FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN beads b ON b.project_id = k.project_id AND b.id = k.id;

-- name: BeadGetStatuses :many
SELECT b.id, b.status FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN beads b ON b.project_id = k.project_id AND b.id = k.id;

-- name: BeadGetCreations :many
SELECT b.id, b.created_us, b.created_by FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN beads b ON b.project_id = k.project_id AND b.id = k.id;

-- The beads that have an edge to the target, or a stamp for one that they had.
-- name: BeadListKnowingEdge :many
SELECT e.bead_id FROM edges e WHERE e.project_id = @project_id AND e.target_id = @target_id
UNION
SELECT b.id FROM beads b WHERE b.project_id = @project_id AND b.stamps -> 'stamps' -> @field::text IS NOT NULL;

-- Gives a bead's new id to all that names it, but for its own rows and the edges to it.
-- name: BeadRenameReferences :exec
WITH its_verdicts AS (UPDATE verdicts v SET bead_id = @new_id WHERE v.bead_id = @old_id AND v.project_id = @project_id),
     its_entries AS (UPDATE plan_entries p SET bead_id = @new_id WHERE p.bead_id = @old_id AND p.project_id = @project_id),
     its_peers AS (UPDATE peers r SET bead_id = @new_id WHERE r.bead_id = @old_id AND r.project_id = @project_id AND r.project_id <> 0 AND r.state = 'removed'),
     its_events AS (
         UPDATE events e SET bead_id = @new_id FROM event_batches batch
         WHERE e.bead_id = @old_id AND e.bead_id <> '' AND batch.id = e.batch_id AND batch.project = @project)
UPDATE beads b
SET origin = CASE b.origin WHEN @old_id THEN @new_id ELSE b.origin END, docs_bead = CASE b.docs_bead WHEN @old_id THEN @new_id ELSE b.docs_bead END
WHERE b.project_id = @project_id AND (b.origin = @old_id OR b.docs_bead = @old_id);

-- name: BeadGetStanding :many
SELECT b.id, b.status, b.defer_until, b.phase, b.blocked, b.gated, b.held_until, b.set_aside_by, b.deferred_by, b.ancestors_until, b.stranded_by, b.hold_kind
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN beads b ON b.project_id = k.project_id AND b.id = k.id;

-- name: BeadGetCounts :many
SELECT k.id::text AS id,
       (SELECT count(*) FROM edges e WHERE e.target_id = k.id AND e.project_id = k.project_id AND e.type = 'blocks')::int AS dependents,
       (SELECT count(*) FROM comments c WHERE c.bead_id = k.id AND c.project_id = k.project_id)::int AS comments
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k;

-- name: BeadListReady :many
SELECT * FROM beads b
WHERE b.project_id = @project_id AND frontier AND coalesce(held_until <= @now::timestamptz, true)
  AND (priority, -created_us, id) > (@after_priority::int, -sqlc.arg(after_created_us)::bigint, @after_id::text)
  AND (NOT @dispatchable::boolean OR (queued AND coalesce(not_before <= @now, true)))
  AND (NOT @unattended::boolean OR peer_id = 0)
  AND (sqlc.narg(ids)::text[] IS NULL OR id = ANY (@ids::text[]))
  AND (sqlc.narg(labels)::text[] IS NULL OR labels @> @labels::text[])
  AND (sqlc.narg(labels_any)::text[] IS NULL OR labels && @labels_any::text[])
  AND (sqlc.narg(types)::text[] IS NULL OR type = ANY (@types::text[]))
  AND (@priority::int < 0 OR priority = @priority)
  AND (sqlc.narg(assignee)::text IS NULL OR assignee = @assignee)
ORDER BY priority, -created_us, id
LIMIT @page_size::int;

-- Planned for its values, so the conditions and sort keys that do not apply fold away.
-- name: BeadList :many
SELECT * FROM beads b
WHERE b.project_id = @project_id
  AND CASE WHEN @by_priority::boolean THEN (priority, -created_us, id) > (@after_priority::int, -sqlc.arg(after_created_us)::bigint, @after_id::text)
           ELSE id > @after_id::text END
  AND CASE WHEN sqlc.narg(statuses)::text[] IS NULL THEN status <> 'tombstone' OR @with_deleted::boolean ELSE status = ANY (@statuses::text[]) END
  AND (NOT @live::boolean OR live)
  AND (NOT @blocked::boolean OR blocked)
  AND (NOT @failed::boolean OR (status = 'blocked' AND hold_kind IN ('failed', 'canceled')))
  AND (sqlc.narg(ids)::text[] IS NULL OR id = ANY (@ids::text[]))
  AND (sqlc.narg(labels)::text[] IS NULL OR labels @> @labels::text[])
  AND (sqlc.narg(labels_any)::text[] IS NULL OR labels && @labels_any::text[])
  AND (sqlc.narg(types)::text[] IS NULL OR type = ANY (@types::text[]))
  AND (@priority::int < 0 OR priority = @priority)
  AND (sqlc.narg(assignee)::text IS NULL OR assignee = @assignee)
  AND (@external_ref::text = '' OR external_ref = @external_ref)
  AND (@partial_id::text = '' OR strpos(id, @partial_id) > 0)
  AND (@pattern::text = '' OR concat_ws(E'\n', id COLLATE "default", title, description, notes) ~ @pattern)
ORDER BY CASE WHEN @by_priority THEN priority END, CASE WHEN @by_priority THEN -created_us END, id
LIMIT @page_size::int;

-- The next dispatchable beads of the given workers, in dispatch order. Each
-- worker has its own stretch of the index, so those left out cost nothing.
-- name: BeadListQueued :many
SELECT beads.* FROM unnest(@workers::text[]) AS w (name), LATERAL (
    SELECT b.id, b.priority, b.created_us, b.worker, b.labels, b.last_attempt, b.hosts, b.updated_at FROM beads b
    WHERE b.project_id = @project_id AND b.queued AND b.worker = w.name AND coalesce(b.not_before <= @now::timestamptz, true)
      AND (b.priority, b.created_us, b.id) > (@after_priority::int, @after_created_us::bigint, @after_id::text)
      AND (sqlc.narg(ids)::text[] IS NULL OR b.id IN (SELECT unnest(@ids::text[])))
    ORDER BY b.priority, b.created_us, b.id
    LIMIT @page_size::int
) beads
ORDER BY beads.priority, beads.created_us, beads.id
LIMIT @page_size::int;

-- What BeadListQueued would give of the beads, were they not blocked.
-- name: BeadGetReleased :many
SELECT b.id, b.priority, b.created_us, b.worker, b.labels, b.last_attempt, b.hosts, b.updated_at
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN beads b ON b.project_id = k.project_id AND b.id = k.id
WHERE b.blocked AND b.status = 'open' AND b.workable AND NOT b.gated AND b.assignee = '' AND b.peer_id = 0
  AND coalesce(b.not_before <= @now::timestamptz, true);

-- name: BeadListAwaiting :many
SELECT * FROM beads WHERE project_id = @project_id AND phase = 'awaiting' ORDER BY updated_at, id;

-- name: BeadListLapsed :many
SELECT * FROM beads WHERE project_id = @project_id AND lease_until <= @now;

-- The deferred beads whose time has come.
-- name: BeadListWaking :many
SELECT * FROM beads WHERE project_id = @project_id AND status = 'deferred' AND hold_kind = '' AND peer_id = 0 AND defer_until <= @now;

-- When the clock alone will next make something dispatchable.
-- name: BeadNextTimer :one
SELECT least(
    (SELECT min(b.not_before) FROM beads b WHERE b.project_id = @project_id AND b.queued AND b.not_before > @now::timestamptz),
    (SELECT min(b.not_before) FROM beads b WHERE b.project_id = @project_id AND b.phase = 'awaiting' AND b.not_before > @now),
    (SELECT min(b.lease_until) FROM beads b WHERE b.project_id = @project_id AND b.lease_until > @now),
    (SELECT min(b.defer_until) FROM beads b
     WHERE b.project_id = @project_id AND b.status = 'deferred' AND b.hold_kind = '' AND b.peer_id = 0 AND b.defer_until > @now)
)::timestamptz;

-- name: BeadCountProgress :many
SELECT (CASE
    WHEN NOT live THEN 'done'
    WHEN peer_id <> 0 THEN 'running'
    WHEN status = 'blocked' AND hold_kind IN ('failed', 'canceled') THEN 'failed'
    WHEN NOT queued OR greatest(held_until, ancestors_until) > @now::timestamptz OR NOT worker = ANY (@workers::text[]) THEN 'waiting'
    WHEN retry_at > @now THEN 'retrying'
    ELSE 'dispatchable' END)::text AS stage, worker, count(*)::int AS count
FROM beads
WHERE project_id = @project_id AND status NOT IN ('tombstone', 'pinned') AND (sqlc.narg(ids)::text[] IS NULL OR id = ANY (@ids::text[]))
GROUP BY 1, 2;

-- name: BeadCountStats :many
SELECT status, type, priority, blocked, (frontier AND coalesce(held_until <= @now::timestamptz, true))::boolean AS ready, count(*)::int AS count,
       count(*) FILTER (WHERE status = 'closed' AND created_us > 0 AND closed_at IS NOT NULL)::int AS timed,
       coalesce(sum(date_part('epoch', closed_at) - created_us / 1e6::float8) FILTER (WHERE status = 'closed' AND created_us > 0), 0)::float8 AS lead_seconds
FROM beads WHERE project_id = @project_id AND status <> 'tombstone'
GROUP BY 1, 2, 3, 4, 5;

-- The highest n among the ids PARENT.n, deleted beads included. '/' follows '.' in ASCII.
-- name: BeadLastChildNumber :one
SELECT coalesce(max(substr(id, length(@parent::text) + 2)::int), 0)::int FROM beads
WHERE project_id = @project_id AND id > sqlc.arg(parent) || '.' AND id < sqlc.arg(parent) || '/' AND substr(id, length(@parent) + 2) ~ '^[0-9]{1,9}$';

-- Deleted ones count too.
-- name: BeadCountFollowUps :one
SELECT count(*)::int FROM beads WHERE origin = @origin AND origin <> '' AND project_id = @project_id;

-- name: BeadLineInsert :copyfrom
INSERT INTO bead_lines (project_id, bead_id, line) VALUES ($1, $2, $3);

-- name: BeadLineGet :many
SELECT l.bead_id, l.line FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN bead_lines l ON l.bead_id = k.id AND l.project_id = k.project_id;

-- name: CommentInsert :copyfrom
INSERT INTO comments (project_id, bead_id, position, id, author, text, created_at) VALUES ($1, $2, $3, $4, $5, $6, $7);

-- name: CommentGetMany :many
SELECT c.* FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN comments c ON c.bead_id = k.id AND c.project_id = k.project_id
ORDER BY c.position;

-- name: CommentList :many
SELECT * FROM comments WHERE bead_id = @bead_id AND project_id = @project_id AND position > @after ORDER BY position LIMIT @page_size::int;

-- An author's last few comments, the newest first.
-- name: CommentListLastBy :many
SELECT text FROM comments WHERE bead_id = @bead_id AND project_id = @project_id AND author = @author AND created_at >= @since::timestamptz
ORDER BY position DESC LIMIT 10;

-- name: CommentLastPosition :one
SELECT coalesce(max(position), 0)::int FROM comments WHERE bead_id = @bead_id AND project_id = @project_id;

-- name: VerdictInsert :exec
INSERT INTO verdicts (project_id, bead_id, round, verdict, given_by, given_at) VALUES (@project_id, @bead_id, @round, @verdict, @given_by, @given_at);

-- name: VerdictList :many
SELECT * FROM verdicts WHERE bead_id = @bead_id AND project_id = @project_id ORDER BY round;

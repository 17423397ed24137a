-- Statements on many beads join a list of whole keys. With the project's id as a constant, a planner
-- that has not seen the project yet takes it for empty, and scans all of it for each bead.
--
-- A bead of the type heddle:plan stands for a plan (bead.PlanType). It is found by its id or its type, and is in no other list or count.

-- name: BeadDetailsInsert :copyfrom
INSERT INTO bead_details (
    project_id, id, title, description, design, acceptance_criteria, notes, external_ref, spec_id, metadata, owner, created_by,
    estimated_minutes, due_at, deleted_at, deleted_by, delete_reason, docs_bead, plan, filed_by, origin, generation)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22);

-- name: BeadStateInsert :copyfrom
INSERT INTO bead_states (
    project_id, id, version, type, priority, created_us, labels, unlisted, template, defer_until, status, assignee, updated_at,
    started_at, closed_at, close_reason, stamps, lease_until, peer_id, attempts, last_attempt, retry_at, failure, hosts, output,
    phase, hold_kind, hold_reason, hold_since, blockers, gated, held_until, set_aside_by, deferred_by, ancestors_until,
    stranded_by, stage, live, frontier, ready_unqueued, workable, unattended, expires_at, has_parent, is_matrix, params, landing, closed_by, record)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20, $21, $22, $23, $24, $25, $26, $27, $28,
        $29, $30, $31, $32, $33, $34, $35, $36, $37, $38, $39, $40, $41, $42, $43, $44, $45, $46, $47, $48, $49);

-- Writes the fields that only an edit changes. BeadStateUpdate and BeadSetStanding write the rest.
-- name: BeadUpdate :exec
WITH its_state AS (
    UPDATE bead_states s SET type = @type, priority = @priority, labels = @labels, defer_until = @defer_until, is_matrix = @is_matrix, params = @params
    WHERE s.project_id = @project_id AND s.id = @id
)
UPDATE bead_details d
SET title = @title, description = @description, design = @design, acceptance_criteria = @acceptance_criteria, notes = @notes,
    external_ref = @external_ref, spec_id = @spec_id, metadata = @metadata, owner = @owner, estimated_minutes = @estimated_minutes,
    due_at = @due_at, deleted_at = @deleted_at, deleted_by = @deleted_by, delete_reason = @delete_reason, docs_bead = @docs_bead, plan = @plan
WHERE d.project_id = @project_id AND d.id = @id;

-- Makes each peer the current attempt at its bead. A kind of attempt that is not the bead's own work leaves its status alone.
-- Why the last attempt failed stays, for the next to read.
-- It gives the parameters of the beads that have any, for their peers to keep.
-- name: BeadStart :one
WITH started AS (
    UPDATE bead_states s
    SET version = s.version + 1, peer_id = u.peer_id, last_attempt = u.number, retry_at = NULL, stage = 'running', updated_at = u.updated_at,
        status = CASE WHEN u.is_work THEN 'in_progress' ELSE s.status END, frontier = s.frontier AND NOT u.is_work,
        started_at = coalesce(s.started_at, CASE WHEN u.is_work THEN @now::timestamptz END),
        record = CASE WHEN u.given = '' THEN s.record - 'given' ELSE coalesce(s.record, '{}') || jsonb_build_object('given', u.given) END
    FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id, unnest(@peer_ids::bigint[]) AS peer_id, unnest(@numbers::int[]) AS number,
                 unnest(@is_work::boolean[]) AS is_work, unnest(@updated_ats::timestamptz[]) AS updated_at, unnest(@given::text[]) AS given) u
    WHERE s.project_id = u.project_id AND s.id = u.id AND s.peer_id = 0
    RETURNING s.id, s.params
)
SELECT count(*)::int AS count, (array_agg(started.id) FILTER (WHERE started.params <> ''))::text[] AS ids,
       (array_agg(started.params) FILTER (WHERE started.params <> ''))::text[] AS params
FROM started;

-- Writes what a claim or the end of an attempt may change, for many beads at once.
-- name: BeadStateUpdate :exec
UPDATE bead_states s
SET version = u.version, status = u.status, assignee = u.assignee,
    updated_at = u.updated_at, started_at = u.started_at, closed_at = u.closed_at, close_reason = u.close_reason, stamps = u.stamps,
    lease_until = u.lease_until, peer_id = u.peer_id, attempts = u.attempts, last_attempt = u.last_attempt, retry_at = u.retry_at,
    failure = u.failure, hosts = u.hosts, output = u.output, phase = u.phase, hold_kind = u.hold_kind, hold_reason = u.hold_reason, hold_since = u.hold_since,
    stage = u.stage, live = u.live, frontier = u.frontier, ready_unqueued = u.ready_unqueued, workable = u.workable,
    unattended = u.unattended, expires_at = u.expires_at, landing = u.landing, closed_by = u.closed_by, record = u.record
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id, unnest(@versions::bigint[]) AS version,
             unnest(@statuses::text[]) AS status, unnest(@assignees::text[]) AS assignee,
             unnest(@updated_ats::timestamptz[]) AS updated_at, unnest(@started_ats::timestamptz[]) AS started_at,
             unnest(@closed_ats::timestamptz[]) AS closed_at, unnest(@close_reasons::text[]) AS close_reason, unnest(@stamps::jsonb[]) AS stamps,
             unnest(@lease_untils::timestamptz[]) AS lease_until, unnest(@peer_ids::bigint[]) AS peer_id, unnest(@attempts::int[]) AS attempts,
             unnest(@last_attempts::int[]) AS last_attempt, unnest(@retry_ats::timestamptz[]) AS retry_at, unnest(@failures::text[]) AS failure,
             unnest(@hosts::jsonb[]) AS hosts, unnest(@outputs::bytea[]) AS output, unnest(@phases::text[]) AS phase,
             unnest(@hold_kinds::text[]) AS hold_kind, unnest(@hold_reasons::text[]) AS hold_reason, unnest(@hold_sinces::timestamptz[]) AS hold_since,
             unnest(@stages::text[]) AS stage, unnest(@live::boolean[]) AS live, unnest(@frontier::boolean[]) AS frontier,
             unnest(@ready_unqueued::boolean[]) AS ready_unqueued,
             unnest(@workable::boolean[]) AS workable, unnest(@unattended::boolean[]) AS unattended, unnest(@expires_ats::timestamptz[]) AS expires_at,
             unnest(@landings::jsonb[]) AS landing, unnest(@closed_bys::bigint[]) AS closed_by, unnest(@records::jsonb[]) AS record) u
WHERE s.project_id = u.project_id AND s.id = u.id;

-- name: BeadSetHasParent :exec
UPDATE bead_states s SET has_parent = u.has_parent
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id, unnest(@has_parent::boolean[]) AS has_parent) u
WHERE s.project_id = u.project_id AND s.id = u.id AND s.has_parent <> u.has_parent;

-- name: BeadDelete :exec
WITH k AS (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id),
     its_edges AS (DELETE FROM edges e USING k WHERE e.bead_id = k.id AND e.project_id = k.project_id),
     its_line AS (DELETE FROM bead_lines l USING k WHERE l.bead_id = k.id AND l.project_id = k.project_id),
     its_entry AS (DELETE FROM queue q USING k WHERE q.bead_id = k.id AND q.project_id = k.project_id),
     its_state AS (DELETE FROM bead_states s USING k WHERE s.project_id = k.project_id AND s.id = k.id)
DELETE FROM bead_details d USING k WHERE d.id = k.id AND d.project_id = k.project_id;

-- name: BeadAny :one
SELECT EXISTS (SELECT FROM bead_states WHERE project_id = @project_id AND type <> 'heddle:plan');

-- Whether any bead has the status, or the type.
-- name: BeadAnyWith :one
SELECT EXISTS (SELECT FROM bead_states WHERE project_id = @project_id AND (status = @status::text OR type = @type::text));

-- name: BeadListIDs :many
SELECT id FROM bead_states WHERE project_id = @project_id;

-- name: BeadGetMany :many
SELECT b.* FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN beads b ON b.project_id = k.project_id AND b.id = k.id;

-- name: BeadStateGetMany :many
SELECT s.* FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN bead_states s ON s.project_id = k.project_id AND s.id = k.id;

-- name: BeadGetStatuses :many
SELECT b.id, b.status, b.type FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN bead_states b ON b.project_id = k.project_id AND b.id = k.id;

-- name: BeadGetCreations :many
SELECT b.id, b.created_us, b.created_by FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN beads b ON b.project_id = k.project_id AND b.id = k.id;

-- The beads that have an edge to the target, or a stamp for one that they had.
-- name: BeadListKnowingEdge :many
SELECT e.bead_id FROM edges e WHERE e.project_id = @project_id AND e.target_id = @target_id
UNION
SELECT b.id FROM bead_states b WHERE b.project_id = @project_id AND b.stamps -> 'stamps' -> @field::text IS NOT NULL;

-- Updates every reference to a renamed bead, except its own rows and the edges to it.
-- name: BeadRenameReferences :exec
WITH its_verdicts AS (UPDATE verdicts v SET bead_id = @new_id WHERE v.bead_id = @old_id AND v.project_id = @project_id),
     its_entries AS (UPDATE plan_entries p SET bead_id = @new_id WHERE p.bead_id = @old_id AND p.project_id = @project_id),
     its_plan AS (UPDATE planned_beads m SET bead_id = @new_id WHERE m.bead_id = @old_id AND m.project_id = @project_id),
     its_peers AS (UPDATE peers r SET bead_id = @new_id WHERE r.bead_id = @old_id AND r.project_id = @project_id AND r.project_id <> 0 AND r.state = 'removed'),
     its_usage AS (UPDATE attempt_usage u SET bead_id = @new_id WHERE u.bead_id = @old_id AND u.project_id = @project_id),
     its_events AS (
         UPDATE events e SET bead_id = @new_id FROM event_batches batch
         WHERE e.bead_id = @old_id AND e.bead_id <> '' AND batch.id = e.batch_id AND batch.project = @project)
UPDATE bead_details b
SET origin = CASE b.origin WHEN @old_id THEN @new_id ELSE b.origin END, docs_bead = CASE b.docs_bead WHEN @old_id THEN @new_id ELSE b.docs_bead END
WHERE b.project_id = @project_id AND (b.origin = @old_id OR b.docs_bead = @old_id);

-- name: BeadGetCounts :many
SELECT k.id::text AS id,
       (SELECT count(*) FROM edges e WHERE e.target_id = k.id AND e.project_id = k.project_id AND e.type = 'blocks')::int AS dependents,
       (SELECT count(*) FROM comments c WHERE c.bead_id = k.id AND c.project_id = k.project_id)::int AS comments
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k;

-- name: BeadListReady :many
SELECT b.* FROM frontier f JOIN beads b ON b.project_id = f.project_id AND b.id = f.id
WHERE f.project_id = @project_id AND f.ready AND coalesce(held_until <= @now::timestamptz, true)
  AND (f.priority, f.newest_first, f.id) > (@after_priority::int, -sqlc.arg(after_created_us)::bigint, @after_id::text)
  AND (NOT @dispatchable::boolean OR (SELECT coalesce(greatest(q.deferred_until, q.retry_at) <= @now, true) FROM queue q
                                      WHERE q.bead_id = b.id AND q.project_id = b.project_id AND q.kind = 'work'))
  AND (NOT @unattended::boolean OR peer_id = 0)
  AND (sqlc.narg(ids)::text[] IS NULL OR b.id = ANY (@ids::text[]))
  AND (sqlc.narg(labels)::text[] IS NULL OR labels @> @labels::text[])
  AND (sqlc.narg(labels_any)::text[] IS NULL OR labels && @labels_any::text[])
  AND (sqlc.narg(types)::text[] IS NULL OR type = ANY (@types::text[]))
  AND (@priority::int < 0 OR b.priority = @priority)
  AND (sqlc.narg(assignee)::text IS NULL OR assignee = @assignee)
  AND (sqlc.narg(exclude_labels)::text[] IS NULL OR NOT labels && @exclude_labels::text[])
  AND (sqlc.narg(exclude_types)::text[] IS NULL OR type <> ALL (@exclude_types::text[]))
ORDER BY f.priority, f.newest_first, f.id
LIMIT @page_size::int;

-- A project's beads by id, for the controller's own walks. It is planned for its values, so the conditions that do not apply fold away.
-- name: BeadList :many
SELECT * FROM beads b
WHERE b.project_id = @project_id AND id > @after_id::text AND type <> 'heddle:plan'
  AND (status <> 'tombstone' OR @with_deleted::boolean)
  AND (NOT @live::boolean OR live)
  AND (NOT @failed::boolean OR (status = 'blocked' AND hold_kind IN ('failed', 'canceled')))
  AND (sqlc.narg(ids)::text[] IS NULL OR id = ANY (@ids::text[]))
  AND (sqlc.narg(types)::text[] IS NULL OR type = ANY (@types::text[]))
ORDER BY id
LIMIT @page_size::int;

-- The beads whose lease or deferral is over.
-- name: BeadListExpired :many
SELECT id FROM bead_states WHERE project_id = @project_id AND expires_at <= @now;

-- name: BeadCountStats :many
SELECT status, type, priority, (blockers > 0)::boolean AS blocked, (frontier AND coalesce(held_until <= @now::timestamptz, true))::boolean AS ready, count(*)::int AS count,
       count(*) FILTER (WHERE status = 'closed' AND created_us > 0 AND closed_at IS NOT NULL)::int AS timed,
       coalesce(sum(date_part('epoch', closed_at) - created_us / 1e6::float8) FILTER (WHERE status = 'closed' AND created_us > 0), 0)::float8 AS lead_seconds
FROM bead_states WHERE project_id = @project_id AND status <> 'tombstone' AND type <> 'heddle:plan'
GROUP BY 1, 2, 3, 4, 5;

-- The highest n among the ids PARENT.n, deleted beads included. It may have any number of digits. '/' follows '.' in ASCII.
-- name: BeadLastChildNumber :one
SELECT coalesce(max(substr(id, length(@parent::text) + 2)::numeric), 0)::text FROM bead_states
WHERE project_id = @project_id AND id > sqlc.arg(parent) || '.' AND id < sqlc.arg(parent) || '/' AND substr(id, length(@parent) + 2) ~ '^[0-9]+$';

-- Deleted follow-ups count too.
-- name: BeadCountFollowUps :one
SELECT count(*)::int FROM bead_details WHERE origin = @origin AND origin <> '' AND project_id = @project_id;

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

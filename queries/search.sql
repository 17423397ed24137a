-- The beads that pass a list's filters, with only the fields that lists are sorted and counted by.
-- It is planned for its values, so the conditions and sort keys that do not apply fold away.
-- name: SearchBeads :many
SELECT b.id, b.title, b.status, b.type, b.assignee, b.priority, b.labels, b.created_us, b.updated_at, b.closed_at FROM beads b
WHERE b.project_id = @project_id AND (b.type <> 'heddle:plan' OR sqlc.narg(types)::text[] IS NOT NULL)
  AND CASE WHEN @by_priority::boolean THEN (b.priority, -b.created_us, b.id) > (@after_priority::int, -sqlc.arg(after_created_us)::bigint, @after_id::text)
           ELSE b.id > @after_id::text END
  AND CASE WHEN sqlc.narg(statuses)::text[] IS NULL THEN b.status <> 'tombstone' ELSE b.status = ANY (@statuses::text[]) END
  AND (NOT @live::boolean OR b.live)
  AND (NOT @ready::boolean OR (b.frontier AND coalesce(b.held_until <= @now::timestamptz, true)))
  AND (NOT @blocked::boolean OR b.blockers > 0)
  AND (NOT @failed::boolean OR (b.status = 'blocked' AND b.hold_kind IN ('failed', 'canceled')))
  AND (NOT @no_parent::boolean OR NOT EXISTS (SELECT FROM edges e WHERE e.bead_id = b.id AND e.project_id = b.project_id AND e.type = 'parent-child'))
  AND (sqlc.narg(ids)::text[] IS NULL OR b.id = ANY (@ids::text[]))
  AND (sqlc.narg(labels)::text[] IS NULL OR b.labels @> @labels::text[])
  AND (sqlc.narg(labels_any)::text[] IS NULL OR b.labels && @labels_any::text[])
  AND (sqlc.narg(exclude_labels)::text[] IS NULL OR NOT b.labels && @exclude_labels::text[])
  AND (sqlc.narg(types)::text[] IS NULL OR b.type = ANY (@types::text[]))
  AND (sqlc.narg(exclude_types)::text[] IS NULL OR b.type <> ALL (@exclude_types::text[]))
  AND (@priority::int < 0 OR b.priority = @priority)
  AND (sqlc.narg(priority_min)::bigint IS NULL OR b.priority >= @priority_min::bigint)
  AND (sqlc.narg(priority_max)::bigint IS NULL OR b.priority <= @priority_max::bigint)
  AND (sqlc.narg(assignee)::text IS NULL OR b.assignee = @assignee)
  AND (@external_ref::text = '' OR b.external_ref = @external_ref)
  AND (@partial_id::text = '' OR strpos(b.id, @partial_id) > 0)
  AND (@pattern::text = '' OR concat_ws(E'\n', b.id COLLATE "default", b.title, b.description, b.notes) ~ @pattern)
  AND (sqlc.narg(title_patterns)::text[] IS NULL OR b.title ~ ALL (@title_patterns::text[]))
  AND (sqlc.narg(created_after_us)::bigint IS NULL OR (b.created_us > @created_after_us::bigint AND b.created_us < @created_before_us::bigint))
  AND (sqlc.narg(updated_after)::timestamptz IS NULL OR (b.updated_at > @updated_after::timestamptz AND b.updated_at < @updated_before::timestamptz))
  AND (sqlc.narg(closed_after)::timestamptz IS NULL OR (b.closed_at > @closed_after::timestamptz AND b.closed_at < @closed_before::timestamptz))
ORDER BY CASE WHEN @by_priority THEN b.priority END, CASE WHEN @by_priority THEN -b.created_us END, b.id
LIMIT @page_size::int;

-- The ids that contain any of the fragments, without those of deleted beads.
-- name: SearchIDs :many
SELECT b.id FROM bead_states b
WHERE b.project_id = @project_id AND b.status <> 'tombstone'
  AND EXISTS (SELECT FROM unnest(@fragments::text[]) AS f (fragment) WHERE strpos(b.id, f.fragment) > 0);

-- The beads that up to max_steps edges lead to from the given ones, each with the fewest steps that reach it.
-- A path does not pass through a bead that is deleted or absent. Edges are followed forwards if their type is
-- in forward, and backwards if it is in backward; NULL means every type. With max_steps 0 there is no bound:
-- steps are then not counted, so that UNION visits each bead once.
-- name: SearchReachable :many
WITH RECURSIVE reached AS (
    SELECT unnest(@ids::text[]) COLLATE "C" AS id, 0 AS steps
    UNION
    SELECT neighbour.id, r.steps + least(@max_steps::int, 1) FROM reached r, LATERAL (
        SELECT e.target_id AS id FROM edges e
        WHERE e.bead_id = r.id AND e.project_id = @project_id
          AND (sqlc.narg(forward)::text[] IS NULL OR (cardinality(@forward::text[]) > 0 AND e.type = ANY (@forward::text[])))
        UNION ALL
        SELECT e.bead_id FROM edges e
        WHERE e.target_id = r.id AND e.project_id = @project_id
          AND (sqlc.narg(backward)::text[] IS NULL OR (cardinality(@backward::text[]) > 0 AND e.type = ANY (@backward::text[])))
    ) neighbour
    WHERE (@max_steps::int = 0 OR r.steps < @max_steps::int)
      AND (SELECT b.status FROM bead_states b WHERE b.project_id = @project_id AND b.id = neighbour.id) <> 'tombstone'
)
SELECT reached.id::text AS id, min(reached.steps)::int AS steps FROM reached GROUP BY reached.id;

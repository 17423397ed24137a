-- name: CardGetMany :many
SELECT b.id, b.title, b.type, b.is_matrix, b.status, b.priority, b.labels, staged.stage, b.phase, b.assignee, b.failure,
       b.started_at, b.closed_at, b.retry_at, b.held_until, b.hold_kind, b.hold_reason, b.hold_since, b.landing, coalesce(p.agent_id, '')::text AS agent_id, p.output_at
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN beads b ON b.project_id = k.project_id AND b.id = k.id
JOIN staged_beads staged ON staged.project_id = k.project_id AND staged.id = k.id
LEFT JOIN peers p ON p.id = b.peer_id;

-- Each stage's count and first ids, from one reading of the project.
-- name: CardListStages :many
WITH matching AS MATERIALIZED (
    SELECT b.id, stage, priority, created_us, CASE WHEN stage = 'done' THEN closed_at END AS closed_at
    FROM staged_beads b LEFT JOIN bead_details d ON d.id = b.id AND d.project_id = b.project_id
    WHERE b.project_id = @project_id AND type <> 'heddle:plan'
      AND CASE WHEN sqlc.narg(types)::text[] IS NULL THEN type <> 'epic' ELSE type = ANY (@types::text[]) END
      AND (sqlc.narg(ids)::text[] IS NULL OR b.id = ANY (@ids::text[]))
      AND (sqlc.narg(labels)::text[] IS NULL OR labels @> @labels::text[])
      AND (@priority::int < 0 OR priority = @priority)
      AND (sqlc.narg(assignee)::text IS NULL OR assignee = @assignee)
      AND (@pattern::text = '' OR concat_ws(E'\n', b.id COLLATE "default", title, description, notes) ~ @pattern)
)
SELECT s.stage, s.count::int AS count,
       ARRAY(SELECT m.id FROM matching m WHERE m.stage = s.stage
             ORDER BY m.closed_at DESC NULLS LAST, m.priority, m.created_us, m.id LIMIT @page_size::int)::text[] AS first
FROM (SELECT stage, count(*) AS count FROM matching GROUP BY stage) s
ORDER BY array_position(ARRAY['failed', 'blocked', 'ready', 'running', 'done'], s.stage);

-- Every count of beads by stage comes from here. A NULL scope is every bead.
-- withdrawn is Bead.Withdrawn or, for a bead that is done, Bead.LeftMatrix. The view shows neither, so they are looked up
-- for the few beads that have the label, or that have an id like a combination's.
-- name: CardCountStages :many
SELECT stage, (type = 'epic')::boolean AS epics, (peer_id <> 0)::boolean AS with_peer, has_change,
       (CASE WHEN stage = 'done' AND b.id LIKE '%.%' THEN (
                 SELECT true FROM edges e WHERE e.project_id = b.project_id AND e.bead_id = b.id AND e.type = 'related'
                    AND replace(e.metadata, ' ', '') = '{"matrix":"former"}' LIMIT 1) IS NOT NULL
             WHEN 'plan:withdrawn' = ANY (labels) THEN (SELECT s.status = 'deferred' FROM bead_states s WHERE s.project_id = b.project_id AND s.id = b.id)
             ELSE false END)::boolean AS withdrawn,
       count(*)::int AS count,
       coalesce((array_agg(id) FILTER (WHERE stage = 'failed'))[1:sqlc.arg(page_size)::int], '{}')::text[] AS failed
FROM staged_beads b WHERE b.project_id = @project_id AND b.type <> 'heddle:plan' AND (sqlc.narg(scope)::text[] IS NULL OR b.id = ANY (@scope::text[]))
GROUP BY 1, 2, 3, 4, 5;

-- name: CardListStuckEpics :many
SELECT id FROM bead_states
WHERE project_id = @project_id AND type = 'epic' AND live AND (phase IN ('parked', 'degraded') OR (phase = 'awaiting' AND @no_validator::boolean))
ORDER BY id LIMIT @page_size::int;

-- Beads closed in each minute from the given one on, numbered from 0.
-- name: CardCountClosings :many
SELECT floor(date_part('epoch', closed_at - @since::timestamptz) / 60)::int AS minute, count(*)::int AS count
FROM bead_states WHERE project_id = @project_id AND status = 'closed' AND type <> 'heddle:plan' AND closed_at >= @since AND closed_at <= @now::timestamptz
GROUP BY 1;

-- The first beads by id.
-- name: CardListFirst :many
SELECT id FROM bead_states WHERE project_id = @project_id AND status <> 'tombstone' AND type <> 'heddle:plan' ORDER BY id LIMIT @page_size::int;

-- The beads one edge away from the given ones and not yet seen, by id. A NULL list of types allows any.
-- name: CardListNeighbours :many
WITH k AS (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id)
SELECT near.id::text FROM (
    SELECT e.target_id AS id, e.project_id FROM k JOIN edges e ON e.bead_id = k.id AND e.project_id = k.project_id
    WHERE sqlc.narg(outward)::text[] IS NULL OR e.type = ANY (@outward::text[])
    UNION
    SELECT e.bead_id, e.project_id FROM k JOIN edges e ON e.target_id = k.id AND e.project_id = k.project_id
    WHERE sqlc.narg(inward)::text[] IS NULL OR e.type = ANY (@inward::text[])
    ORDER BY 1
) near
JOIN bead_states b ON b.project_id = near.project_id AND b.id = near.id
WHERE b.status <> 'tombstone' AND near.id <> ALL (@seen::text[])
ORDER BY near.id LIMIT @page_size::int;

-- How many edges lead from each of the beads to one that is not among them.
-- name: CardCountBeyond :many
SELECT k.id::text AS id, (
    SELECT count(*) FROM (
        SELECT FROM (SELECT e.target_id AS id FROM edges e WHERE e.bead_id = k.id AND e.project_id = k.project_id
                     UNION ALL
                     SELECT e.bead_id FROM edges e WHERE e.target_id = k.id AND e.project_id = k.project_id) other
        WHERE other.id <> ALL (@ids::text[])
          AND (SELECT b.status FROM bead_states b WHERE b.project_id = k.project_id AND b.id = other.id) <> 'tombstone'
        LIMIT 1000) counted
)::int AS count
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k;

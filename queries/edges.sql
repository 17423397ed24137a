-- name: EdgeInsert :copyfrom
INSERT INTO edges (project_id, bead_id, target_id, position, type, metadata, created_at, created_by) VALUES ($1, $2, $3, $4, $5, $6, $7, $8);

-- name: EdgeDeleteOfBeads :exec
DELETE FROM edges e USING (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
WHERE e.bead_id = k.id AND e.project_id = k.project_id;

-- The beads' edges, each with what the ready rule asks of its target.
-- name: EdgeListLinks :many
SELECT e.bead_id, e.target_id, e.type, e.metadata, e.created_at, e.created_by,
       (t.id IS NOT NULL)::boolean AS target_exists, coalesce(t.status, '')::text AS target_status,
       coalesce(t.blockers, 0)::int AS target_blockers, coalesce(t.hold_kind, '')::text AS target_hold_kind,
       (CASE WHEN t.hold_kind <> '' AND NOT t.live THEN (
           SELECT d.metadata FROM bead_details d WHERE d.project_id = t.project_id AND d.id = t.id) END)::bytea AS held_target_metadata,
       t.defer_until AS parent_defer_until, (CASE WHEN e.type = 'parent-child' THEN t.labels END)::text[] AS parent_labels,
       coalesce(t.template, false)::boolean AS parent_template,
       coalesce(t.set_aside_by, '')::text AS target_set_aside_by, coalesce(t.deferred_by, '')::text AS target_deferred_by,
       t.ancestors_until AS target_ancestors_until, coalesce(t.stranded_by, '')::text AS target_stranded_by,
       (e.type = 'waits-for' AND (
           SELECT true FROM edges pc JOIN bead_states c ON c.project_id = pc.project_id AND c.id = pc.bead_id
           WHERE pc.target_id = e.target_id AND pc.project_id = e.project_id AND pc.type = 'parent-child' AND c.live LIMIT 1) IS NOT NULL)::boolean AS live_child,
       (e.type = 'waits-for' AND (
           SELECT true FROM edges pc JOIN bead_states c ON c.project_id = pc.project_id AND c.id = pc.bead_id
           WHERE pc.target_id = e.target_id AND pc.project_id = e.project_id AND pc.type = 'parent-child' AND c.status = 'closed' LIMIT 1) IS NOT NULL)::boolean AS closed_child
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN edges e ON e.bead_id = k.id AND e.project_id = k.project_id
LEFT JOIN bead_states t ON t.project_id = e.project_id AND t.id = e.target_id
ORDER BY e.position;

-- name: EdgeList :many
SELECT e.bead_id, e.target_id, e.type, e.metadata, e.created_at, e.created_by, e.position
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN edges e ON e.bead_id = k.id AND e.project_id = k.project_id;

-- The beads' edges to their prerequisites.
-- name: EdgeListAwaited :many
SELECT e.bead_id, e.target_id
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN edges e ON e.bead_id = k.id AND e.project_id = k.project_id
WHERE e.type IN ('blocks', 'conditional-blocks', 'waits-for');

-- One live child of each of the beads that has any.
-- name: EdgeListLiveChildren :many
SELECT k.id::text AS parent_id, child.id AS child_id
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k, LATERAL (
    SELECT c.id FROM edges e JOIN bead_states c ON c.project_id = e.project_id AND c.id = e.bead_id
    WHERE e.target_id = k.id AND e.project_id = k.project_id AND e.type = 'parent-child' AND c.live LIMIT 1
) child;

-- name: EdgeCountChildren :one
SELECT count(live)::int AS children, (count(*) FILTER (WHERE NOT live))::int AS closed
FROM (SELECT (SELECT c.live FROM bead_states c WHERE c.project_id = e.project_id AND c.id = e.bead_id AND c.status <> 'tombstone') AS live
      FROM edges e WHERE e.target_id = @parent_id AND e.project_id = @project_id AND e.type = 'parent-child') child;

-- name: EdgeListIncoming :many
SELECT e.bead_id, e.target_id, e.type
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN edges e ON e.target_id = k.id AND e.project_id = k.project_id
WHERE sqlc.narg(types)::text[] IS NULL OR e.type = ANY (@types::text[]);

-- The bead and its descendants.
-- name: EdgeListFamily :many
WITH RECURSIVE family AS (
    SELECT sqlc.arg(root_id)::text COLLATE "C" AS id
    UNION
    SELECT e.bead_id FROM family f JOIN edges e ON e.target_id = f.id AND e.project_id = @project_id AND e.type = 'parent-child'
)
SELECT family.id::text FROM family;

-- The bead and its ancestors.
-- name: EdgeListAncestry :many
WITH RECURSIVE ancestry AS (
    SELECT sqlc.arg(bead_id)::text COLLATE "C" AS id
    UNION
    SELECT e.target_id FROM ancestry a JOIN edges e ON e.bead_id = a.id AND e.project_id = @project_id AND e.type = 'parent-child'
)
SELECT ancestry.id::text FROM ancestry;

-- Every edge that a cycle through the given beads could use. Waiting for a bead
-- to close means waiting for its children too (down); inheriting a parent's
-- blockers does not.
-- name: EdgeListReachable :many
WITH RECURSIVE reached AS (
    SELECT unnest(@ids::text[]) COLLATE "C" AS id, unnest(@down::boolean[]) AS down
    UNION
    SELECT step.id, step.down FROM reached r, LATERAL (
        SELECT e.target_id AS id, e.type <> 'parent-child' AS down FROM edges e
        WHERE e.bead_id = r.id AND e.project_id = @project_id AND e.type IN ('blocks', 'conditional-blocks', 'waits-for', 'parent-child')
        UNION ALL
        SELECT e.bead_id, true FROM edges e
        WHERE r.down AND e.target_id = r.id AND e.project_id = @project_id AND e.type = 'parent-child'
    ) step
)
SELECT e.bead_id, e.target_id, e.type, e.metadata
FROM (SELECT DISTINCT reached.id FROM reached) k, LATERAL (
    SELECT own.bead_id, own.target_id, own.type, own.metadata FROM edges own
    WHERE own.bead_id = k.id AND own.project_id = @project_id AND own.type IN ('blocks', 'conditional-blocks', 'waits-for', 'parent-child')
    OFFSET 0 -- As a plain join, a new project's edges would each be compared with every bead reached.
) e
WHERE (SELECT b.status FROM bead_states b WHERE b.project_id = @project_id AND b.id = k.id) <> 'tombstone';

-- The edges that can make a bead wait, of the next beads that have any. With live_only, both ends are live,
-- except that an edge may name a closed bead as a parent, or wait for its children.
-- name: EdgeListOfProject :many
SELECT e.bead_id, e.target_id, e.type, e.metadata
FROM bead_states b JOIN edges e ON e.bead_id = b.id AND e.project_id = b.project_id
WHERE b.project_id = @project_id AND b.id > @after AND b.status <> 'tombstone' AND (b.live OR NOT @live_only::boolean)
  AND e.type IN ('blocks', 'conditional-blocks', 'waits-for', 'parent-child')
  AND (NOT @live_only::boolean OR (
       SELECT t.live OR t.status <> 'tombstone' AND e.type IN ('waits-for', 'parent-child')
       FROM bead_states t WHERE t.project_id = e.project_id AND t.id = e.target_id))
ORDER BY b.id
FETCH FIRST (@page_size::int) ROWS WITH TIES;

-- Follows edges up from the given beads, through beads that have blockers, and lists the first beads that have none, the given ones included.
-- name: EdgeListRootBlockers :many
WITH RECURSIVE upstream AS (
    SELECT s.id, s.blockers FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
    JOIN bead_states s ON s.project_id = k.project_id AND s.id = k.id
    UNION
    SELECT step.id, step.blockers FROM upstream u, LATERAL (
        SELECT e.target_id AS id, e.type,
               (SELECT t.blockers FROM bead_states t WHERE t.project_id = e.project_id AND t.id = e.target_id AND t.live) AS blockers
        FROM edges e WHERE e.bead_id = u.id AND e.project_id = @project_id AND e.type IN ('blocks', 'conditional-blocks', 'waits-for', 'parent-child')
    ) step
    WHERE u.blockers > 0 AND (step.blockers > 0 OR step.type <> 'parent-child')
)
SELECT upstream.id::text FROM upstream WHERE upstream.blockers = 0 LIMIT @page_size::int;

-- Results, and whether they are stale. In each, a NULL scope is all of the project's beads.

-- The next rows of a table of results, each with the bytes that it would take.
-- name: SweepListRows :many
SELECT id, created_us, (coalesce(octet_length(output), 0) + octet_length(params))::int AS bytes FROM bead_states
WHERE project_id = @project_id AND status <> 'tombstone' AND type NOT IN ('epic', 'heddle:plan') AND NOT is_matrix
  AND CASE WHEN sqlc.narg(scope)::text[] IS NULL THEN params <> '' OR output IS NOT NULL ELSE id IN (SELECT unnest(@scope::text[])) END
  AND (created_us, id) > (@after_created_us::bigint, @after_id::text)
ORDER BY created_us, id LIMIT @page_size::int;

-- The size of each bead's texts. octet_length fetches no value that is stored out of line.
-- name: SweepListSizes :many
SELECT b.id, b.status,
       (coalesce(octet_length(b.output), 0) + octet_length(b.params) + octet_length(b.close_reason) + octet_length(b.description)
        + octet_length(b.design) + octet_length(b.acceptance_criteria) + octet_length(b.notes))::bigint AS bytes
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN beads b ON b.project_id = k.project_id AND b.id = k.id;

-- The beads that may be closed on an attempt's result, oldest first.
-- name: SweepListClosed :many
SELECT id FROM bead_states
WHERE project_id = @project_id AND status = 'closed' AND (closed_by <> 0 OR record IS NOT NULL OR output IS NOT NULL)
  AND (sqlc.narg(scope)::text[] IS NULL OR id IN (SELECT unnest(@scope::text[])))
ORDER BY created_us, id;

-- What the rule of staleness reads of each bead, with the worker of the attempt that closed it. An attempt from before specs were recorded has none.
-- The rule asks only whether there is an output, so one byte stands for it. It asks for stamps only if no inputs are recorded.
-- name: SweepGetBeads :many
SELECT s.id, s.status, s.labels, s.is_matrix, s.params, s.closed_by,
       (CASE WHEN s.output IS NOT NULL THEN '0' END)::bytea AS output, (s.record->'ran')::jsonb AS ran,
       (CASE WHEN s.record->'ran'->'inputs' IS NULL THEN s.stamps END)::jsonb AS stamps,
       coalesce(u.worker, '')::text AS ran_worker, coalesce(u.spec_id, '')::text AS ran_spec_id
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN bead_states s ON s.project_id = k.project_id AND s.id = k.id
LEFT JOIN attempt_usage u ON u.project_id = s.project_id AND u.bead_id = s.id AND u.peer_id = s.closed_by AND s.status = 'closed';

-- The sweep.Result of each bead.
-- name: SweepGetResults :many
SELECT s.id, s.status, s.is_matrix, sha256(s.output)::bytea AS output_sum, coalesce(s.record->'ran'->>'params', '')::text AS ran_params,
       coalesce(s.record->'ran'->>'files', '')::text AS ran_files, coalesce(s.record->'ran'->>'reopened', '')::text AS reopened
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN bead_states s ON s.project_id = k.project_id AND s.id = k.id;

-- Those of the beads that a plan's file had, and that none has now.
-- name: SweepListUnplanned :many
SELECT k.id::text FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
WHERE (SELECT bool_and(p.withdrawn) FROM plan_entries p WHERE p.bead_id = k.id AND p.project_id = k.project_id);

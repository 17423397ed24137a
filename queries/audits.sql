-- The latest changes that workers have landed, of the given beads or of all.
-- name: AuditListLanded :many
SELECT c.bead_id, d.title, c.footprint, c.file_count, (k.files[1:sqlc.arg(max_files)::int])::text[] AS files
FROM changes c
JOIN change_contents k ON k.change_id = c.id
JOIN bead_details d ON d.project_id = c.project_id AND d.id = c.bead_id
WHERE c.project_id = @project_id AND c.state = 'landed' AND c.peer_id <> 0 AND c.work ->> 'merges' IS NULL
  AND (sqlc.narg(family)::text[] IS NULL OR c.bead_id = ANY (@family::text[]))
ORDER BY c.id DESC LIMIT @page_size::int;

-- One closed child of each of the beads that has any.
-- name: AuditListClosedChildren :many
SELECT child.id
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k, LATERAL (
    SELECT c.id FROM edges e JOIN bead_states c ON c.project_id = e.project_id AND c.id = e.bead_id
    WHERE e.target_id = k.id AND e.project_id = k.project_id AND e.type = 'parent-child' AND c.status = 'closed' LIMIT 1
) child;

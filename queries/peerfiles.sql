-- What peers were given and what they left. The files themselves are the file store's.

-- A lost peer's report may come again, and must not bring back files that retention has deleted meanwhile.
-- name: PeerFilesSetOutputs :exec
INSERT INTO peer_files AS f (peer_id, set_id, file_count, bytes, notes)
SELECT o.peer_id, nullif(o.set_id, ''), o.file_count, o.bytes, ARRAY(SELECT jsonb_array_elements_text(o.notes))
FROM (SELECT unnest(@peer_ids::bigint[]) AS peer_id, unnest(@set_ids::text[]) AS set_id, unnest(@file_counts::int[]) AS file_count,
             unnest(@bytes::bigint[]) AS bytes, unnest(@notes::jsonb[]) AS notes) o
ON CONFLICT (peer_id) DO UPDATE SET set_id = excluded.set_id, file_count = excluded.file_count, bytes = excluded.bytes, notes = excluded.notes
WHERE f.set_id IS NULL AND f.deleted_at IS NULL;

-- agentd asks again if it restarts before the peer does, and the peer then gets the later answer.
-- name: PeerFilesSetInputs :exec
INSERT INTO peer_files (peer_id, inputs) VALUES (@peer_id, @inputs) ON CONFLICT (peer_id) DO UPDATE SET inputs = excluded.inputs;

-- name: PeerFilesGetInputs :one
SELECT inputs FROM peer_files WHERE peer_id = @peer_id;

-- name: PeerFilesListOutputs :many
SELECT peer_id, coalesce(set_id, '')::text AS set_id, file_count, bytes, notes, deleted_at FROM peer_files WHERE peer_id = ANY (@peer_ids::bigint[]);

-- name: PeerFilesGetHost :one
SELECT p.state, p.agent_id, coalesce(a.features, '{}')::text[] AS features FROM peers p LEFT JOIN agents a ON a.id = p.agent_id WHERE p.id = @id;

-- The peer of the attempt with a number or, for 0, of the latest that has ended. Peers outlive a bead that is
-- deleted, so those of an earlier bead with the same id are left out by their age.
-- name: PeerFilesFindAttempt :one
SELECT id FROM (
    SELECT past.id, past.attempt, past.kind, past.outcome, past.reserved_at FROM peers past
    WHERE past.bead_id = @bead_id AND past.project_id = @project_id AND past.project_id <> 0 AND (past.state = 'removed' OR past.written_off)
    UNION ALL
    SELECT held.id, held.attempt, held.kind, held.outcome, held.reserved_at FROM peers held
    WHERE held.project_id = @project_id AND held.bead_id = @bead_id AND held.project_id <> 0 AND held.state <> 'removed' AND NOT held.written_off
) p
WHERE p.kind <> ALL (@other_kinds::text[]) AND p.reserved_at >= @since::timestamptz
  AND (p.attempt = @attempt::int OR @attempt = 0 AND p.outcome <> '')
ORDER BY id DESC LIMIT 1;

-- The peers that closed a bead's children, and have something to tell of files.
-- name: PeerFilesListOfChildren :many
SELECT p.* FROM edges e
JOIN bead_states child ON child.project_id = e.project_id AND child.id = e.bead_id
JOIN peers p ON p.id = child.closed_by
WHERE e.target_id = @parent_id AND e.project_id = @project_id AND e.type = 'parent-child' AND e.bead_id > @after::text
  AND (p.files_not_kept OR EXISTS (SELECT FROM peer_files f WHERE f.peer_id = p.id AND (f.file_count > 0 OR f.notes <> '{}')))
ORDER BY e.bead_id
LIMIT @page_size::int;

-- A bead's closed children that left files, and that no attempt here closed.
-- name: PeerFilesListChildrenElsewhere :many
SELECT child.id FROM edges e
JOIN bead_states child ON child.project_id = e.project_id AND child.id = e.bead_id
WHERE e.target_id = @parent_id AND e.project_id = @project_id AND e.type = 'parent-child' AND child.closed_by = 0 AND child.record->'ran' ? 'files'
ORDER BY e.bead_id;

-- A run's peers that have something to tell of files.
-- name: PeerFilesListOfRun :many
SELECT p.* FROM peers p
WHERE p.run_id = @run_id AND p.run_id <> 0 AND (p.group_name, p.group_index) > (@after_group::text, @after_index::int)
  AND (p.files_not_kept OR EXISTS (SELECT FROM peer_files f WHERE f.peer_id = p.id AND (f.file_count > 0 OR f.notes <> '{}')))
ORDER BY p.group_name, p.group_index
LIMIT @page_size::int;

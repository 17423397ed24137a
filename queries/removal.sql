-- The peers of all projects and runs that keep a slot because their agents cannot remove them.
-- name: PeerListUnremovable :many
SELECT id, agent_id, project_id, bead_id, footprint, written_off, removal_error, exited_at, gpus FROM peers
WHERE state <> 'removed' AND removal_error <> '' ORDER BY id;

-- Reads a run's peers a page at a time, in the order of the index peers_of_run.
-- name: TimelineListPeers :many
SELECT id, agent_id, group_name, group_index, outcome, reserved_at, starting_at, running_at, exited_at, removed_at, lost_at
FROM peers
WHERE run_id = @run_id AND run_id <> 0 AND (group_name, group_index) > (@after_group::text, @after_index::int)
ORDER BY group_name, group_index
LIMIT @page_size::int;

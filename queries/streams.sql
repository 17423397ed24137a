-- The position of each project's last batch of events, for the projects that have one in the range. The fleet's project is ''.
-- name: StreamListChangedProjects :many
SELECT project, max(position)::bigint AS position FROM event_batches
WHERE position > @after_position::bigint AND position <= @last_position::bigint
GROUP BY project;

-- How far each of the peers' logs has come, and whether the peer has ended.
-- name: StreamListLogEnds :many
SELECT p.id, p.log_end, (p.outcome <> '')::boolean AS ended
FROM unnest(@ids::bigint[]) AS k (id) JOIN peers p ON p.id = k.id;

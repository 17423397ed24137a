-- name: PeerUpdateInsert :exec
INSERT INTO peer_updates (project_id, run_id, peer_id, ended, result_bytes)
SELECT unnest(@project_ids::bigint[]), unnest(@run_ids::bigint[]), unnest(@peer_ids::bigint[]), unnest(@ended::boolean[]), unnest(@result_bytes::int[]);

-- The first of a project's peers, from the given one on, that have updates to settle. The list ends with the result that passes max_bytes.
-- name: PeerUpdateList :many
SELECT p.id, u.ended::boolean AS ended, p.kind, p.bead_id, p.agent_id, p.spec_id, p.params, p.outcome, p.exit_code, p.error, p.lacked_inputs,
       p.worker, p.attempt, p.reserved_at, p.running_at, p.exited_at, (u.bytes > 0)::boolean AS has_result, r.coder AS coder_report,
       r.file AS result, coalesce(r.error, '')::text AS result_error, p.checkout, r.checkout AS checkout_report,
       coalesce(CASE WHEN p.checkout THEN (SELECT c.id FROM changes c WHERE c.peer_id = p.id AND c.peer_id <> 0) END, 0)::bigint AS change_id,
       coalesce((SELECT f.set_id FROM peer_files f WHERE f.peer_id = p.id), '')::text AS set_id
FROM (SELECT peer_id, bool_or(ended) AS ended, sum(result_bytes) AS bytes,
             sum(sum(result_bytes)) OVER (ORDER BY peer_id ROWS UNBOUNDED PRECEDING) - sum(result_bytes) AS bytes_before
      FROM peer_updates
      WHERE peer_updates.project_id = @project_id AND peer_updates.peer_id >= @first_peer AND coalesce(retry_at <= @now::timestamptz, true)
      GROUP BY peer_id ORDER BY peer_id LIMIT @max_peers::int) u
JOIN peers p ON p.id = u.peer_id
LEFT JOIN peer_results r ON r.peer_id = u.peer_id AND u.bytes > 0
WHERE u.bytes_before < @max_bytes::bigint
ORDER BY u.peer_id;

-- The late result of a lost peer may have come since its updates were listed, so that goes only if it was read.
-- name: PeerUpdateDelete :exec
DELETE FROM peer_updates
WHERE project_id = @project_id AND peer_id = ANY (@peer_ids::bigint[]) AND coalesce(retry_at <= @now::timestamptz, true)
  AND (ended OR result_bytes = 0 OR peer_id = ANY (@late_read::bigint[]));

-- Peer 0 stands for all of the project's.
-- name: PeerUpdatePostpone :exec
UPDATE peer_updates SET error = @error, retry_at = clock_timestamp() + make_interval(secs => @seconds::float)
WHERE project_id = @project_id AND sqlc.arg(peer)::bigint IN (0, peer_id);

-- The postponed ends of attempts that are still their beads' current ones.
-- name: PeerUpdateListPostponed :many
SELECT u.peer_id, u.error, p.bead_id, p.exited_at FROM peer_updates u JOIN peers p ON p.id = u.peer_id
WHERE u.project_id = @project_id AND u.error <> '' AND u.ended
  AND p.id = (SELECT s.peer_id FROM bead_states s WHERE s.project_id = p.project_id AND s.id = p.bead_id);

-- The attempts that have ended and are not settled yet, except those that were postponed.
-- name: PeerUpdateListUnsettled :many
SELECT u.project_id, p.bead_id, p.kind, p.worker, p.reserved_at, p.outcome, p.footprint, u.result_bytes
FROM peer_updates u JOIN peers p ON p.id = u.peer_id
WHERE u.project_id = ANY (@project_ids::bigint[]) AND u.ended AND u.error = '';

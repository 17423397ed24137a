-- A run's row is changed only under the fleet's lock.

-- name: RunInsert :one
INSERT INTO runs (scenario, progress, state, error, generation, due_at, created_at)
VALUES (@scenario, @progress, @state, '', @generation, @now, @now)
RETURNING *;

-- name: RunGet :one
SELECT * FROM runs WHERE id = @id;

-- name: RunList :many
SELECT * FROM runs WHERE id < @before::bigint ORDER BY id DESC LIMIT @page_size::int;

-- The runs that a pass has something to do for.
-- name: RunListAwake :many
SELECT * FROM runs
WHERE ended_at IS NULL AND (id = ANY (@with_news::bigint[]) OR due_at <= @now OR progress @> '{"hungry": true}')
ORDER BY id;

-- name: RunUpdate :exec
UPDATE runs
SET progress = @progress, state = @state, error = @error, generation = @generation, due_at = @due_at, served_at = @served_at, ended_at = @ended_at
WHERE id = @id;

-- Takes the news of every run, ended ones too. It gives the first peer of each
-- phase that could not start, and a row with peer 0 for any other news.
-- name: RunNewsTake :many
WITH taken AS (DELETE FROM peer_news WHERE project_id = 0 RETURNING run_id, peer_id, ended)
SELECT t.run_id, coalesce(min(p.id), 0)::bigint AS unstarted
FROM taken t
LEFT JOIN LATERAL (SELECT id, phase FROM peers WHERE t.ended AND id = t.peer_id AND outcome IN ('start-failed', 'host-fault') LIMIT 1) p ON true
GROUP BY t.run_id, p.phase;

-- A peer that could not start counts until its news is taken. Otherwise one
-- that failed just after RunNewsTake would let its join end as if all were well.
-- name: RunCountStarting :one
SELECT count(*)::int FROM (
    SELECT FROM peers
    WHERE peers.run_id = @run_id AND peers.run_id <> 0 AND peers.phase = @phase
      AND state <> 'removed' AND state IN ('reserved', 'starting', 'stopping', 'exited') AND outcome = '' AND running_at IS NULL
    UNION ALL
    SELECT FROM peer_news n JOIN peers p ON p.id = n.peer_id
    WHERE n.project_id = 0 AND n.run_id = @run_id AND n.ended AND p.phase = @phase AND p.outcome IN ('start-failed', 'host-fault')
    LIMIT @at_most::int
) starting;

-- name: RunCountReadiness :one
SELECT count(*) FILTER (WHERE state = 'running' AND outcome = '' AND health IN ('', 'healthy') AND stop_reason = '')::int AS ready,
       count(*) FILTER (WHERE outcome IN ('', 'stopped') AND stop_reason <> '')::int AS dismissed,
       count(*) FILTER (WHERE outcome NOT IN ('', 'stopped'))::int AS dead
FROM peers WHERE run_id = @run_id AND run_id <> 0 AND group_name = @group_name AND generation = @generation;

-- name: RunListMembers :many
SELECT id, group_index FROM peers
WHERE run_id = @run_id AND run_id <> 0 AND state <> 'removed' AND group_name = @group_name AND outcome = '' AND stop_reason = '';

-- Peers that have ended are listed too: whatever was last reported, a process may be alive.
-- name: RunListUnstopped :many
SELECT id FROM peers WHERE run_id = @run_id AND run_id <> 0 AND state <> 'removed' AND stop_reason = '';

-- name: RunHasHolding :one
SELECT EXISTS (
    SELECT FROM peers
    WHERE run_id = @run_id AND run_id <> 0 AND state <> 'removed'
      AND (@lost_too::boolean OR outcome <> 'lost') AND (@stop_reason::text = '' OR stop_reason = @stop_reason));

-- name: RunCountPeers :many
SELECT run_id, group_name, outcome, count(*)::int AS peers,
       count(*) FILTER (WHERE state <> 'removed')::int AS holding,
       count(*) FILTER (WHERE state = 'running' AND outcome = '' AND health IN ('', 'healthy'))::int AS ready
FROM peers WHERE run_id = ANY (@run_ids::bigint[]) AND run_id <> 0
GROUP BY run_id, group_name, outcome;

-- A run's row is changed only under the fleet's lock, but for `dismissed`, which no pass writes.

-- name: RunInsert :one
INSERT INTO runs (scenario, progress, state, error, generation, due_at, created_at)
VALUES (@scenario, @progress, @state, '', @generation, @now, @now)
RETURNING *;

-- name: RunGet :one
SELECT * FROM runs WHERE id = @id;

-- name: RunList :many
SELECT * FROM runs WHERE id < @before::bigint ORDER BY id DESC LIMIT @page_size::int;

-- Lists the runs that a pass has something to do for. The stored key "hungry" means that a run wants a slot.
-- name: RunListAwake :many
SELECT * FROM runs
WHERE ended_at IS NULL AND (id = ANY (@with_updates::bigint[]) OR due_at <= @now OR progress @> '{"hungry": true}')
ORDER BY id;

-- name: RunListEnded :many
SELECT * FROM runs WHERE id = ANY (@ids::bigint[]) AND ended_at IS NOT NULL ORDER BY id;

-- The runs that have not ended, and those that still have peers. The recursion reads one index entry for each run, not each peer.
-- name: RunListLive :many
WITH RECURSIVE holders (run_id) AS (
    SELECT 0::bigint
    UNION ALL
    SELECT (SELECT p.run_id FROM peers p WHERE p.run_id > h.run_id AND p.run_id <> 0 AND p.state <> 'removed' ORDER BY p.run_id LIMIT 1)
    FROM holders h WHERE h.run_id IS NOT NULL
)
SELECT * FROM runs
WHERE id = ANY (ARRAY(SELECT holders.run_id FROM holders UNION ALL SELECT active.id FROM runs active WHERE active.ended_at IS NULL));

-- name: RunAnyWantsSlot :one
SELECT EXISTS (SELECT FROM runs WHERE ended_at IS NULL AND progress @> '{"hungry": true}');

-- name: RunListUndismissed :many
SELECT id, coalesce(scenario ->> 'name', '')::text AS name, error, ended_at,
       EXISTS (SELECT FROM peers p WHERE p.run_id = runs.id AND p.run_id <> 0 AND p.state <> 'removed' AND p.stop_reason = '') AS has_peers
FROM runs WHERE runs.state = 'failed' AND NOT dismissed ORDER BY id;

-- name: RunDismiss :exec
UPDATE runs SET dismissed = true WHERE id = ANY (@ids::bigint[]) AND state = 'failed' AND NOT dismissed;

-- name: RunUpdate :exec
UPDATE runs
SET progress = @progress, state = @state, error = @error, generation = @generation, due_at = @due_at, last_slot_at = @last_slot_at, ended_at = @ended_at
WHERE id = @id;

-- Takes the updates of every run, ended ones too. It gives the first peer of each
-- phase that could not start, or else 0, and whether a peer may have failed.
-- name: RunUpdatesTake :many
WITH taken AS (DELETE FROM peer_updates WHERE project_id = 0 RETURNING run_id, peer_id, ended)
SELECT t.run_id, coalesce(min(p.id) FILTER (WHERE p.outcome IN ('start-failed', 'host-fault')), 0)::bigint AS unstarted, count(p.id) > 0 AS failures
FROM taken t
LEFT JOIN LATERAL (SELECT id, phase, outcome FROM peers WHERE t.ended AND id = t.peer_id AND outcome NOT IN ('succeeded', 'stopped') LIMIT 1) p ON true
GROUP BY t.run_id, p.phase;

-- A peer that could not start counts until its update is taken. Otherwise one
-- that failed just after RunUpdatesTake would let its join end as if all were well.
-- name: RunCountStarting :one
SELECT count(*)::int FROM (
    SELECT FROM peers
    WHERE peers.run_id = @run_id AND peers.run_id <> 0 AND peers.phase = @phase
      AND state <> 'removed' AND state IN ('reserved', 'starting', 'stopping', 'exited') AND outcome = '' AND running_at IS NULL
    UNION ALL
    SELECT FROM peer_updates n JOIN peers p ON p.id = n.peer_id
    WHERE n.project_id = 0 AND n.run_id = @run_id AND n.ended AND p.phase = @phase AND p.outcome IN ('start-failed', 'host-fault')
    LIMIT @at_most::int
) starting;

-- A peer that was told to stop fails if its files are refused, and is no more expected than if they were kept.
-- name: RunCountReadiness :one
SELECT count(*) FILTER (WHERE state = 'running' AND outcome = '' AND health IN ('', 'healthy') AND stop_reason = '')::int AS ready,
       count(*) FILTER (WHERE outcome IN ('', 'stopped', 'failed') AND stop_reason <> '')::int AS dismissed,
       count(*) FILTER (WHERE outcome NOT IN ('', 'stopped') AND (outcome <> 'failed' OR stop_reason = ''))::int AS dead
FROM peers WHERE run_id = @run_id AND run_id <> 0 AND group_name = @group_name AND generation = @generation;

-- name: RunListMembers :many
SELECT id, group_index, (stop_reason <> '')::boolean AS stopping, (state = 'exited')::boolean AS exited FROM peers
WHERE run_id = @run_id AND run_id <> 0 AND state <> 'removed' AND group_name = @group_name AND outcome = '';

-- name: RunCountUnended :one
SELECT count(*)::int FROM peers WHERE run_id = @run_id AND run_id <> 0 AND state <> 'removed' AND group_name = @group_name AND outcome = '';

-- Peers that have ended are listed too: whatever was last reported, a process may be alive.
-- name: RunListUnstopped :many
SELECT id FROM peers WHERE run_id = @run_id AND run_id <> 0 AND state <> 'removed' AND stop_reason = '';

-- name: RunHasHolding :one
SELECT EXISTS (
    SELECT FROM peers
    WHERE run_id = @run_id AND run_id <> 0 AND state <> 'removed'
      AND (@lost_too::boolean OR outcome <> 'lost') AND (@stop_reason::text = '' OR stop_reason = @stop_reason));

-- name: RunHasKilledHolding :one
SELECT EXISTS (SELECT FROM peers WHERE run_id = @run_id AND run_id <> 0 AND state <> 'removed' AND outcome <> 'lost' AND kill);

-- name: RunHasLive :one
SELECT EXISTS (SELECT FROM peers WHERE run_id = @run_id AND run_id <> 0 AND state <> 'removed' AND outcome = '' AND stop_reason = '');

-- The sweep gives the stop reason 'lost' to a peer that nobody had asked to stop.
-- name: RunTallyPeers :many
SELECT phase, outcome, (stop_reason NOT IN ('', 'lost') AND stopping_at IS NOT NULL)::boolean AS stopping,
       count(*)::int AS peers, min(id)::bigint AS first
FROM peers WHERE run_id = @run_id AND run_id <> 0
GROUP BY 1, 2, 3;

-- name: RunCountHoldings :many
SELECT run_id, phase, agent_id, count(*)::int AS peers, max(reserved_at)::timestamptz AS newest, coalesce(sum(cardinality(gpus)), 0)::int AS gpus
FROM peers WHERE run_id = ANY (@run_ids::bigint[]) AND run_id <> 0 AND state <> 'removed' AND state <> 'exited' AND outcome = '' AND stop_reason = ''
GROUP BY run_id, phase, agent_id;

-- name: RunCountPeers :many
SELECT run_id, group_name, outcome, count(*)::int AS peers,
       count(*) FILTER (WHERE state <> 'removed')::int AS holding,
       count(*) FILTER (WHERE kill AND outcome = 'stopped')::int AS killed,
       count(*) FILTER (WHERE state = 'running' AND outcome = '' AND health IN ('', 'healthy'))::int AS ready
FROM peers WHERE run_id = ANY (@run_ids::bigint[]) AND run_id <> 0
GROUP BY run_id, group_name, outcome;

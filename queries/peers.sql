-- name: SpecInsert :exec
INSERT INTO specs (id, worker) SELECT unnest(@ids::text[]), unnest(@workers::bytea[]) ON CONFLICT DO NOTHING;

-- name: SpecGet :many
SELECT * FROM specs WHERE id = ANY (@ids::text[]);

-- The ids of new peers, and the time.
-- name: PeerNextIDs :one
SELECT ARRAY(SELECT nextval('peers_id_seq') FROM generate_series(1, @count::int))::bigint[] AS ids, clock_timestamp()::timestamptz AS now;

-- name: PeerInsert :copyfrom
INSERT INTO peers (id, agent_id, spec_id, project_id, bead_id, attempt, kind, worker, params, footprint, checkout,
                   run_id, generation, phase, group_name, group_index, lifetime_ms, reserved_at, nonce, gpus)
VALUES ($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12, $13, $14, $15, $16, $17, $18, $19, $20);

-- name: PeerGetMany :many
SELECT * FROM peers WHERE id = ANY (@ids::bigint[]);

-- name: PeerGet :one
SELECT sqlc.embed(peers), coalesce(p.name, '')::text AS project
FROM peers LEFT JOIN projects p ON p.id = peers.project_id
WHERE peers.id = @id;

-- name: PeerList :many
SELECT sqlc.embed(peers), coalesce(p.name, '')::text AS project
FROM peers LEFT JOIN projects p ON p.id = peers.project_id
WHERE peers.id > @after::bigint
  AND (@agent_id::text = '' OR peers.agent_id = @agent_id)
  AND (@run_id::bigint = 0 OR (peers.run_id = @run_id AND peers.run_id <> 0))
  AND (@group_name::text = '' OR peers.group_name = @group_name)
  AND (@project::text = '' OR peers.project_id = (SELECT named.id FROM projects named WHERE named.name = @project))
  AND (@bead_id::text = '' OR peers.id = ANY (ARRAY(
      SELECT past.id FROM peers past WHERE past.bead_id = @bead_id AND past.project_id <> 0 AND (past.state = 'removed' OR past.written_off)
      UNION ALL
      SELECT (SELECT held.id FROM peers held WHERE held.project_id = every.id AND held.bead_id = @bead_id
                AND held.project_id <> 0 AND held.state <> 'removed' AND NOT held.written_off)
      FROM projects every)))
  AND (NOT @holding::boolean OR peers.state <> 'removed')
ORDER BY peers.id
LIMIT @page_size::int;

-- Which of the things that a list of peers is narrowed by exist. An agent that was forgotten is known by its peers.
-- name: PeerFilterKnown :one
SELECT EXISTS (SELECT FROM projects p WHERE p.name = @project::text) AS project,
       EXISTS (SELECT FROM projects p JOIN bead_states b ON b.project_id = p.id AND b.id = @bead_id::text WHERE p.name = @project) AS bead,
       (sqlc.arg(agent_id)::text <> '' AND (EXISTS (SELECT FROM agents a WHERE a.id = @agent_id) OR EXISTS (SELECT FROM peers WHERE peers.agent_id = @agent_id)))::boolean AS agent,
       EXISTS (SELECT FROM runs r WHERE r.id = @run_id::bigint) AS run;

-- One row for each peer that holds a slot on the agents, and one with peer_id 0 for an agent that has none.
-- name: PeerListAssigned :many
SELECT a.id AS agent_id, a.instance, a.default_capacity, a.capacity_override, a.capacity_revision, (a.repositories <> '{}')::boolean AS uses_git,
       coalesce(p.id, 0)::bigint AS peer_id, coalesce(p.state, '')::text AS state, coalesce(p.stop_reason <> '', false)::boolean AS stop,
       coalesce(p.nonce, '')::text AS nonce, coalesce(p.spec_id, '')::text AS spec_id, coalesce(pr.name, '')::text AS project, coalesce(p.bead_id, '')::text AS bead_id,
       coalesce(CASE WHEN p.running_at IS NULL THEN p.params END, '')::text AS params,
       coalesce(p.attempt, 0)::int AS attempt, coalesce(p.checkout, false)::boolean AS checkout, coalesce(p.run_id, 0)::bigint AS run_id,
       coalesce(p.kill, false)::boolean AS kill, coalesce(p.group_name, '')::text AS group_name, coalesce(p.group_index, 0)::int AS group_index, p.gpus
FROM agents a
LEFT JOIN peers p ON p.agent_id = a.id AND p.state <> 'removed'
LEFT JOIN projects pr ON pr.id = p.project_id
WHERE a.id = ANY (@ids::text[])
ORDER BY a.id, p.id;

-- name: PeerListHolding :many
SELECT * FROM peers WHERE agent_id = @agent_id AND state <> 'removed';

-- name: PeerSetObserved :exec
UPDATE peers p
SET state = o.state, outcome = o.outcome, exit_code = CASE WHEN o.has_exit_code THEN o.exit_code END, error = o.error,
    removal_error = o.removal_error, address = o.address, image_id = o.image_id, health = o.health, log_end = o.log_end, output_at = o.output_at,
    files_not_kept = o.files_not_kept, lacked_inputs = o.lacked_inputs,
    starting_at = o.starting_at, running_at = o.running_at, stopping_at = o.stopping_at, exited_at = o.exited_at, removed_at = o.removed_at,
    expires_at = CASE WHEN o.exited_at IS NULL THEN o.running_at + nullif(p.lifetime_ms, 0) * interval '1 millisecond' END
FROM (SELECT unnest(@ids::bigint[]) AS id, unnest(@states::text[]) AS state, unnest(@outcomes::text[]) AS outcome, unnest(@files_not_kept::boolean[]) AS files_not_kept,
             unnest(@lacked_inputs::boolean[]) AS lacked_inputs,
             unnest(@has_exit_codes::boolean[]) AS has_exit_code, unnest(@exit_codes::bigint[]) AS exit_code, unnest(@errors::text[]) AS error,
             unnest(@removal_errors::text[]) AS removal_error, unnest(@addresses::text[]) AS address, unnest(@healths::text[]) AS health, unnest(@log_ends::bigint[]) AS log_end,
             unnest(@image_ids::text[]) AS image_id, unnest(@starting_ats::timestamptz[]) AS starting_at, unnest(@running_ats::timestamptz[]) AS running_at,
             unnest(@stopping_ats::timestamptz[]) AS stopping_at, unnest(@exited_ats::timestamptz[]) AS exited_at,
             unnest(@removed_ats::timestamptz[]) AS removed_at, unnest(@output_ats::timestamptz[]) AS output_at) o
WHERE p.id = o.id;

-- A peer keeps its first stop reason. A peer that has ended is already being removed.
-- name: PeerStop :exec
UPDATE peers p SET stop_reason = s.reason
FROM (SELECT unnest(@ids::bigint[]) AS id, unnest(@reasons::text[]) AS reason) s
WHERE p.id = s.id AND p.stop_reason = '' AND p.state <> 'removed';

-- A peer that has ended is left as it is, since no kill can reach it.
-- name: PeerKill :exec
UPDATE peers SET kill = true WHERE id = ANY (@ids::bigint[]) AND outcome = '';

-- Marks as failed the successful peers whose results were refused.
-- name: PeerSetRefused :exec
UPDATE peers p SET outcome = 'failed', error = r.error
FROM (SELECT unnest(@ids::bigint[]) AS id, unnest(@errors::text[]) AS error) r
WHERE p.id = r.id AND p.outcome = 'succeeded';

-- name: PeerListAgents :many
SELECT DISTINCT agent_id FROM peers WHERE id = ANY (@ids::bigint[]) AND state <> 'removed';

-- Agents that have been silent too long, and have peers still to be declared lost.
-- name: PeerListSilentAgents :many
SELECT a.id FROM agents a
WHERE a.occupied > 0 AND a.last_seen < @silent_since
  AND EXISTS (SELECT FROM peers p LEFT JOIN projects pr ON pr.id = p.project_id
              WHERE p.agent_id = a.id AND p.state <> 'removed' AND NOT p.written_off
                AND pr.settings #>> '{dispatch,onLost}' IS DISTINCT FROM 'wait');

-- The slot stays held: the peer may well be running still. One that had ended keeps its outcome.
-- name: PeerSetLost :exec
WITH lost AS (
    UPDATE peers p SET written_off = true, outcome = coalesce(nullif(p.outcome, ''), 'lost'), stop_reason = coalesce(nullif(p.stop_reason, ''), 'lost'),
                       error = CASE WHEN p.outcome = '' THEN 'agent ' || p.agent_id || ' stopped reporting' ELSE p.error END,
                       lost_at = CASE WHEN p.outcome = '' THEN (SELECT a.last_seen FROM agents a WHERE a.id = p.agent_id) END
    WHERE p.agent_id = ANY (@agent_ids::text[]) AND p.state <> 'removed' AND NOT p.written_off
      AND NOT EXISTS (SELECT FROM projects pr WHERE pr.id = p.project_id AND pr.settings #>> '{dispatch,onLost}' = 'wait')
    RETURNING p.id, p.project_id, p.run_id, p.outcome
)
INSERT INTO peer_updates (project_id, run_id, peer_id, ended) SELECT project_id, run_id, id, outcome = 'lost' FROM lost;

-- Lists the peers whose lifetime is over, or whose agent's drain deadline has passed.
-- name: PeerListOverdue :many
SELECT id, 'its lifetime is over'::text AS reason FROM peers
WHERE expires_at <= @now::timestamptz AND peers.stop_reason = '' AND peers.outcome = ''
UNION ALL
SELECT p.id, 'its agent was drained' FROM peers p
WHERE p.agent_id = ANY (ARRAY(SELECT a.id FROM agents a WHERE a.drain_at <= @now)) AND p.state <> 'removed' AND p.stop_reason = '' AND p.outcome = ''
  AND p.state <> 'exited' -- It is only storing its work, which a stop would waste.
LIMIT @batch_size::int;

-- The projects' peers that are not removed. One that was written off is listed only if it has a footprint.
-- name: PeerListHeld :many
SELECT project_id, bead_id, agent_id, kind, worker, reserved_at, footprint, written_off FROM peers
WHERE project_id = ANY (@project_ids::bigint[]) AND project_id <> 0 AND state <> 'removed' AND NOT written_off
UNION ALL
SELECT project_id, bead_id, agent_id, kind, worker, reserved_at, footprint, written_off FROM peers
WHERE project_id = ANY (@project_ids::bigint[]) AND written_off AND state <> 'removed' AND footprint IS NOT NULL;

-- Lists, for display, the peers that count against a project's width.
-- name: PeerListOfProject :many
SELECT id, bead_id, agent_id, attempt, kind, footprint, state, removal_error, reserved_at, running_at, output_at FROM peers
WHERE project_id = @project_id AND project_id <> 0 AND state <> 'removed' AND NOT written_off;

-- name: PeerCountHoldingOfProject :one
SELECT count(*) FILTER (WHERE project_id = @project_id) FROM peers WHERE state <> 'removed';

-- name: PeerDeleteOfProject :exec
WITH its_updates AS (DELETE FROM peer_updates WHERE peer_updates.project_id = @project_id)
DELETE FROM peers WHERE peers.project_id = @project_id AND peers.project_id <> 0;

-- A bead gets its next peer only once the last is removed or written off.
-- name: PeerLastFailed :one
SELECT * FROM peers
WHERE bead_id = @bead_id AND project_id = @project_id AND project_id <> 0 AND (state = 'removed' OR written_off) AND id < @before::bigint AND kind = @kind
  AND outcome IN ('succeeded', 'failed', 'timed-out', 'lost', 'start-failed')
ORDER BY id DESC LIMIT 1;

-- name: PeerLastSucceeded :one
SELECT p.id, p.attempt, p.log_end, r.file AS result FROM peers p LEFT JOIN peer_results r ON r.peer_id = p.id
WHERE p.bead_id = @bead_id AND p.project_id = @project_id AND p.project_id <> 0 AND (p.state = 'removed' OR p.written_off)
  AND p.outcome = 'succeeded' AND p.kind = 'work'
ORDER BY p.id DESC LIMIT 1;

-- The report of a peer that was declared lost may come twice.
-- name: PeerResultInsert :exec
INSERT INTO peer_results (peer_id, file, error, checkout, coder)
SELECT unnest(@peer_ids::bigint[]), unnest(@files::bytea[]), unnest(@errors::text[]), unnest(@checkouts::jsonb[]), unnest(@coders::jsonb[])
ON CONFLICT DO NOTHING;

-- name: PeerResultGet :one
SELECT file FROM peer_results WHERE peer_id = @peer_id;

-- name: PeerLogAppend :exec
INSERT INTO peer_logs (peer_id, end_offset, data) SELECT unnest(@peer_ids::bigint[]), unnest(@end_offsets::bigint[]), unnest(@data::bytea[]);

-- name: PeerLogTrim :exec
DELETE FROM peer_logs l
USING (SELECT unnest(@peer_ids::bigint[]) AS peer_id, unnest(@keep_from::bigint[]) AS keep_from) t
WHERE l.peer_id = t.peer_id AND l.end_offset <= t.keep_from;

-- The last 4 KiB of each of the peers' last few chunks, in order.
-- name: PeerLogListTails :many
SELECT k.id::bigint AS peer, substring(tail.data FROM greatest(1, length(tail.data) - 4095))::bytea AS data
FROM unnest(@ids::bigint[]) AS k (id), LATERAL (
    SELECT l.end_offset, l.data FROM peer_logs l WHERE l.peer_id = k.id ORDER BY l.end_offset DESC LIMIT 4
) tail
ORDER BY k.id, tail.end_offset;

-- The first chunk that ends after a position, and those that end within so many bytes of it.
-- name: PeerLogList :many
SELECT l.end_offset, l.data FROM peer_logs l
WHERE l.peer_id = @peer_id AND l.end_offset > @after
  AND l.end_offset <= (SELECT min(f.end_offset) FROM peer_logs f WHERE f.peer_id = @peer_id AND f.end_offset > @after) + @bytes::bigint
ORDER BY l.end_offset;

-- The last chunk that ends by a position, and those that end within so many bytes of it, from the last to the first.
-- name: PeerLogListBackwards :many
SELECT l.end_offset, l.data FROM peer_logs l
WHERE l.peer_id = @peer_id AND l.end_offset <= @until
  AND l.end_offset >= (SELECT max(f.end_offset) FROM peer_logs f WHERE f.peer_id = @peer_id AND f.end_offset <= @until) - @bytes::bigint
ORDER BY l.end_offset DESC;

-- name: PeerAnyHoldingOfBead :one
SELECT EXISTS (SELECT FROM peers WHERE project_id = @project_id AND project_id <> 0 AND bead_id = @bead_id AND state <> 'removed');

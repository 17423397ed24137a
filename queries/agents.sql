-- name: FleetLock :one
SELECT swept_at, silence_from, (storage_id <> (SELECT storage.id FROM storage))::boolean AS restored FROM fleet FOR UPDATE;

-- Skips every id that a peer can have had since the dump: 100,000 for each second, which is more than a fleet reserves.
-- name: FleetSkipPeerIDs :exec
WITH skipped AS (
    SELECT setval('peers_id_seq', nextval('peers_id_seq') + 100000 * ceil(abs(date_part('epoch', now() - greatest(swept_at, storage_from))))::bigint)
    FROM fleet
)
UPDATE fleet SET storage_id = (SELECT storage.id FROM storage), storage_from = now() FROM skipped;

-- name: FleetSetSwept :exec
UPDATE fleet SET swept_at = @swept_at, silence_from = @silence_from;

-- Whether anything stored asks for a sweep or a pass, with the clock that says so. A project that has something to settle asks for a pass.
-- name: FleetDue :one
SELECT clock_timestamp()::timestamptz AS now,
       coalesce(swept_at <= clock_timestamp() - make_interval(secs => @sweep_seconds::float), true)::boolean AS sweep,
       (EXISTS (SELECT FROM queue_states s JOIN projects p ON p.id = s.project_id
                WHERE s.seen_revision <> p.revision OR s.due_at <= clock_timestamp() OR p.expires_at <= clock_timestamp())
        OR EXISTS (SELECT FROM runs WHERE ended_at IS NULL AND due_at <= clock_timestamp())
        OR EXISTS (SELECT FROM peer_updates WHERE coalesce(retry_at <= clock_timestamp(), true)))::boolean AS pass
FROM fleet;

-- Returns the time for a pass, and which of its periodic tasks have any work.
-- name: FleetAgenda :one
SELECT t.now::timestamptz AS now,
       (EXISTS (SELECT FROM peers WHERE expires_at <= t.now AND stop_reason = '' AND outcome = '')
        OR EXISTS (SELECT FROM agents WHERE drain_at <= t.now))::boolean AS overdue,
       (EXISTS (SELECT FROM runs WHERE ended_at IS NULL) OR EXISTS (SELECT FROM peer_updates n WHERE n.project_id = 0))::boolean AS runs
FROM (SELECT clock_timestamp() AS now) t;

-- When there will next be something to settle or place, without a change. What is due already had to be skipped, and is tried again soon.
-- name: FleetNextDue :one
WITH soonest AS (
    SELECT least(
        (SELECT min(least(p.expires_at, s.due_at, CASE WHEN s.seen_revision <> p.revision THEN @now::timestamptz END))
         FROM queue_states s JOIN projects p ON p.id = s.project_id),
        (SELECT sqlc.arg(now) FROM peer_updates WHERE retry_at IS NULL LIMIT 1)) AS at
)
SELECT least(
    (SELECT min(peers.expires_at) FROM peers WHERE peers.expires_at IS NOT NULL AND stop_reason = '' AND outcome = ''),
    (SELECT min(drain_at) FROM agents WHERE drain_at > @now),
    (SELECT min(runs.due_at) FROM runs WHERE ended_at IS NULL),
    (SELECT greatest(at, sqlc.arg(now) + interval '20 ms') FROM soonest WHERE at IS NOT NULL)
)::timestamptz;

-- name: AgentInsert :exec
INSERT INTO agents (id, instance, host_id, seq, last_seen, has_left, version, runtimes, labels, secrets,
                    default_capacity, capacity_override, capacity, capacity_revision, acked_revision, occupied, enabled, health)
VALUES (@id, '', '', 0, now(), true, '', '{}', '{}', '{}', @capacity, 0, @capacity, 1, 1, 0, true, '{}')
ON CONFLICT DO NOTHING;

-- A transaction locks all of its agents at once, in id order, so that two cannot deadlock.
-- name: AgentLock :many
SELECT * FROM agents WHERE id = ANY (@ids::text[]) ORDER BY id FOR NO KEY UPDATE;

-- Locks agents as AgentLock does, for a caller that needs only the time of each last report.
-- name: AgentHold :many
SELECT id, last_seen FROM agents WHERE id = ANY (@ids::text[]) ORDER BY id FOR NO KEY UPDATE;

-- name: AgentGet :one
SELECT * FROM agents WHERE id = @id;

-- name: AgentList :many
SELECT * FROM agents WHERE id > @after ORDER BY id LIMIT @page_size::int;

-- name: AgentListAll :many
SELECT * FROM agents;

-- name: AgentUpdate :exec
UPDATE agents
SET instance = @instance, host_id = @host_id, seq = @seq, last_seen = @last_seen, has_left = @has_left, version = @version,
    runtimes = @runtimes, labels = @labels, secrets = @secrets, features = @features, repositories = @repositories,
    default_capacity = @default_capacity, capacity_override = @capacity_override, capacity = @capacity,
    capacity_revision = @capacity_revision, acked_revision = @acked_revision,
    enabled = @enabled, drain_at = @drain_at, health = @health, noted_offline = @noted_offline,
    capabilities = @capabilities, gpus = @gpus, engine_cpus = @engine_cpus, engine_memory = @engine_memory,
    host_status = @host_status, measured_at = @measured_at
WHERE id = @id;

-- name: AgentSetReported :exec
UPDATE agents a
SET last_seen = @now, seq = r.seq, has_left = r.has_left, capacity = r.capacity, acked_revision = r.acked_revision,
    occupied = r.occupied, health = r.health, noted_offline = r.has_left, engine_cpus = r.engine_cpus, engine_memory = r.engine_memory,
    host_status = coalesce(r.host_status, a.host_status), measured_at = CASE WHEN r.host_status IS NULL THEN a.measured_at ELSE @now END
FROM (SELECT unnest(@ids::text[]) AS id, unnest(@seqs::bigint[]) AS seq, unnest(@has_left::boolean[]) AS has_left,
             unnest(@capacities::int[]) AS capacity, unnest(@acked_revisions::bigint[]) AS acked_revision,
             unnest(@occupied::int[]) AS occupied, unnest(@healths::jsonb[]) AS health, unnest(@engine_cpus::int[]) AS engine_cpus,
             unnest(@engine_memories::bigint[]) AS engine_memory, unnest(@host_statuses::jsonb[]) AS host_status) r
WHERE a.id = r.id;

-- The WHERE clause is the final check of capacity: fewer rows than agents means that the pass decided on stale limits.
-- name: AgentOccupy :one
WITH occupied AS (
    UPDATE agents a SET occupied = a.occupied + r.slots
    FROM (SELECT unnest(@ids::text[]) AS id, unnest(@slots::int[]) AS slots) r
    WHERE a.id = r.id AND a.enabled AND NOT a.has_left AND a.occupied + r.slots <= a.capacity
    RETURNING a.id
)
SELECT count(*)::int AS agents, clock_timestamp()::timestamptz AS now FROM occupied;

-- name: AgentSetGPUHolders :exec
UPDATE agents SET gpu_holders = nullif(@holders::jsonb, '{}') WHERE id = @id;

-- Marks the agents that have fallen silent, so that each gets one event. One that is locked is reporting.
-- name: AgentNoteOffline :many
UPDATE agents SET noted_offline = true
WHERE id = ANY (ARRAY(
    SELECT a.id FROM agents a WHERE NOT a.noted_offline AND a.last_seen < @silent_since::timestamptz FOR NO KEY UPDATE SKIP LOCKED))
RETURNING id, last_seen;

-- name: AgentAnyUnnoted :one
SELECT EXISTS (SELECT FROM agents WHERE NOT noted_offline);

-- name: AgentDelete :exec
DELETE FROM agents WHERE id = @id;

-- name: InstanceReplace :exec
INSERT INTO replaced_instances (agent_id, instance) VALUES (@agent_id, @instance) ON CONFLICT DO NOTHING;

-- name: InstanceIsReplaced :one
SELECT EXISTS (SELECT FROM replaced_instances WHERE agent_id = @agent_id AND instance = @instance);

-- name: WakeNotify :exec
SELECT pg_notify('heddle_agents', @payload::text);

-- name: WakeListen :exec
LISTEN heddle_agents;

-- name: ProjectLock :one
-- Every change to a project or its beads.
SELECT id, name, settings, file_prefix, pause_reason, pause_until, pause_is_fault, lease_until, lease_only, failure_streak, due_at, hungry, served_at, created_at FROM projects WHERE name = $1 FOR NO KEY UPDATE

-- name: ProjectLockDue :many
-- A scheduling pass, and the sweep that declares agents lost.
SELECT projects.id, projects.name, projects.settings, projects.file_prefix, projects.pause_reason, projects.pause_until, projects.pause_is_fault, projects.lease_until, projects.lease_only, projects.failure_streak, projects.due_at, projects.hungry, projects.served_at, projects.created_at, (coalesce(due_at <= statement_timestamp(), false) OR EXISTS (SELECT FROM peer_news n WHERE n.project_id = projects.id))::boolean AS due
FROM projects
WHERE hungry OR due_at <= statement_timestamp() OR EXISTS (SELECT FROM peer_news n WHERE n.project_id = projects.id)
ORDER BY served_at NULLS FIRST
FOR NO KEY UPDATE SKIP LOCKED

-- name: AgentInsert :exec
-- Registering an agent.
INSERT INTO agents (id, instance, host_id, seq, last_seen, has_left, version, runtimes, labels, secrets, bind_mounts,
                    default_capacity, capacity_override, capacity, capacity_revision, acked_revision, occupied, enabled, health)
VALUES ($1, '', '', 0, now(), true, '', '{}', '{}', '{}', false, $2, 0, $2, 1, 1, 0, true, '{}')
ON CONFLICT DO NOTHING

-- name: AgentLock :many
-- A sync, an operator's change to an agent, and forgetting one.
SELECT id, instance, host_id, seq, last_seen, has_left, version, runtimes, labels, secrets, bind_mounts, default_capacity, capacity_override, capacity, capacity_revision, acked_revision, occupied, enabled, drain_at, health FROM agents WHERE id = ANY ($1::text[]) ORDER BY id FOR NO KEY UPDATE

-- name: PeerGet :one
-- Stopping a peer.
SELECT peers.id, peers.agent_id, peers.spec_id, peers.project_id, peers.bead_id, peers.attempt, peers.validator, peers.footprint, peers.run_id, peers.generation, peers.phase, peers.group_name, peers.group_index, peers.lifetime_ms, peers.reserved_at, peers.stop_reason, peers.expires_at, peers.written_off, peers.state, peers.outcome, peers.exit_code, peers.error, peers.address, peers.health, peers.log_end, peers.starting_at, peers.running_at, peers.stopping_at, peers.exited_at, peers.removed_at, coalesce(p.name, '')::text AS project
FROM peers LEFT JOIN projects p ON p.id = peers.project_id
WHERE peers.id = $1

-- name: RetentionPrunePeers :one
-- Pruning peers.
WITH seen AS (
    SELECT id, project_id, run_id, reserved_at, removed_at FROM peers WHERE id > $1::bigint ORDER BY id LIMIT $2::int
), gone AS (
    DELETE FROM peers WHERE id = ANY (ARRAY(
        SELECT seen.id FROM seen
        WHERE seen.removed_at < $3::timestamptz
          AND NOT EXISTS (SELECT FROM runs WHERE runs.id = seen.run_id)
          AND NOT EXISTS (SELECT FROM peer_news n WHERE n.project_id = seen.project_id AND n.run_id = seen.run_id AND n.peer_id = seen.id)))
)
SELECT coalesce(max(id), 0)::bigint AS last, coalesce(min(reserved_at), now())::timestamptz AS oldest FROM seen

-- name: RunInsert :one

INSERT INTO runs (scenario, progress, state, error, generation, due_at, created_at)
VALUES ($1, $2, $3, '', $4, $5, $5)
RETURNING id, scenario, progress, state, error, generation, due_at, served_at, created_at, ended_at

-- name: RunGet :one
SELECT id, scenario, progress, state, error, generation, due_at, served_at, created_at, ended_at FROM runs WHERE id = $1

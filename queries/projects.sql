-- name: ProjectInsert :execrows
INSERT INTO projects (name, settings, created_at) VALUES (@name, @settings, now()) ON CONFLICT DO NOTHING;

-- Not FOR UPDATE, which would conflict with the foreign-key checks of its own rows.
-- name: ProjectLock :one
SELECT * FROM projects WHERE name = @name FOR NO KEY UPDATE;

-- The clock, and whether it has passed any claim's lease or deferred bead's time.
-- name: ProjectClock :one
SELECT clock_timestamp()::timestamptz AS now,
       (EXISTS (SELECT FROM beads b WHERE b.project_id = @project_id AND b.lease_until <= statement_timestamp())
        OR EXISTS (SELECT FROM beads b WHERE b.project_id = @project_id AND b.status = 'deferred' AND b.hold_kind = '' AND b.peer_id = 0
                                         AND b.defer_until <= statement_timestamp()))::boolean AS lapsed;

-- name: ProjectGet :one
SELECT * FROM projects WHERE name = @name;

-- name: ProjectList :many
SELECT * FROM projects WHERE name > @after AND (@only_name::text = '' OR name = @only_name) ORDER BY name LIMIT @page_size::int;

-- The projects that may have work which no agent can run, or were last said to.
-- name: ProjectListWatched :many
SELECT * FROM projects
WHERE unplaceable <> '{}'
   OR (settings @> '{"dispatch": {"enabled": true}}' OR lease_until > now()) AND EXISTS (SELECT FROM beads b WHERE b.project_id = projects.id AND b.queued);

-- A project that is being written is skipped, and stays due.
-- name: ProjectLockDue :many
SELECT sqlc.embed(projects), (coalesce(due_at <= statement_timestamp(), false) OR EXISTS (SELECT FROM peer_news n WHERE n.project_id = projects.id))::boolean AS due
FROM projects
WHERE hungry OR due_at <= statement_timestamp() OR EXISTS (SELECT FROM peer_news n WHERE n.project_id = projects.id)
ORDER BY served_at NULLS FIRST
FOR NO KEY UPDATE SKIP LOCKED;

-- name: ProjectUpdate :exec
UPDATE projects
SET settings = @settings, file_prefix = @file_prefix, pause_reason = @pause_reason, pause_until = @pause_until, pause_is_fault = @pause_is_fault,
    lease_until = @lease_until, lease_only = @lease_only, lease_source = @lease_source, folder = @folder,
    failure_streak = coalesce(@failure_streak::text[], '{}'),
    due_at = @due_at, hungry = @hungry, served_at = @served_at, paused_at = @paused_at, may_have_cycles = @may_have_cycles,
    host_failures = coalesce(@host_failures::jsonb, '[]'), unplaceable = coalesce(@unplaceable::text[], '{}')
WHERE id = @id;

-- name: ProjectDelete :exec
DELETE FROM projects WHERE id = @id;

-- name: OtherLineGet :many
SELECT key, line, has_history FROM other_lines WHERE project_id = @project_id AND key = ANY (@keys::text[]);

-- name: OtherLinePut :exec
INSERT INTO other_lines (project_id, key, line) SELECT @project_id, unnest(@keys::text[]), unnest(@lines::bytea[])
ON CONFLICT (project_id, key) DO UPDATE SET line = excluded.line, has_history = true;

-- name: OtherLineList :many
SELECT key, line FROM other_lines
WHERE project_id = @project_id AND key > @after AND starts_with(key, @prefix::text)
ORDER BY key LIMIT @page_size::int;

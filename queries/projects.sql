-- name: ProjectInsert :execrows
WITH created AS (INSERT INTO projects (name, settings, created_at) VALUES (@name, @settings, now()) ON CONFLICT DO NOTHING RETURNING id)
INSERT INTO queue_states (project_id) SELECT id FROM created;

-- The lock is not FOR UPDATE, which would conflict with the foreign-key checks of the project's own rows.
-- name: ProjectLock :one
SELECT * FROM projects WHERE name = @name FOR NO KEY UPDATE;

-- It never waits, so the clock that it reads is as good as one read after the lock.
-- name: ProjectTryLock :one
SELECT sqlc.embed(projects), clock_timestamp()::timestamptz AS now FROM projects WHERE id = @id FOR NO KEY UPDATE SKIP LOCKED;

-- name: ProjectGet :one
SELECT * FROM projects WHERE name = @name;

-- name: ProjectList :many
SELECT * FROM projects WHERE name > @after AND (@only_name::text = '' OR name = @only_name) ORDER BY name LIMIT @page_size::int;

-- Lists the projects that may have work which no agent can run, or that had some at the last check.
-- LIMIT 1 reads one entry of each queue, where PostgreSQL may answer EXISTS by hashing them all.
-- name: ProjectListWatched :many
SELECT name FROM projects
WHERE unplaceable <> '{}'
   OR (settings @> '{"dispatch": {"enabled": true}}' OR lease_until > now()) AND (SELECT true FROM queue q WHERE q.project_id = projects.id LIMIT 1);

-- What a pass reads of its projects. The JSON is read in Go, a project at a time, so that one which cannot be read spoils no other.
-- The requests are read in the order of their lanes, since any other index would read the whole queue.
-- name: ProjectListForPass :many
SELECT id, name, revision, settings::text AS settings, host_failures::text AS host_failures, coalesce(branch, 'null')::text AS branch,
       rate_limits::text AS rate_limits, pause_reason, pause_until, lease_until, lease_only,
       ARRAY(SELECT lanes.bead_id FROM unnest(@on_request_kinds::text[]) AS k (kind), LATERAL (
           SELECT q.bead_id FROM queue q WHERE q.project_id = projects.id AND q.kind = k.kind ORDER BY q.worker, q.waits_on) lanes)::text[] AS requested
FROM projects WHERE id = ANY (@ids::bigint[]);

-- The projects that have updates to settle, or something that the clock has made due.
-- name: ProjectListUnsettled :many
SELECT id FROM projects p
WHERE p.expires_at <= statement_timestamp()
   OR EXISTS (SELECT FROM peer_updates u WHERE u.project_id = p.id AND coalesce(u.retry_at <= statement_timestamp(), true));

-- Writes all but the settings.
-- name: ProjectUpdate :exec
UPDATE projects
SET file_prefix = @file_prefix, pause_reason = @pause_reason, pause_until = @pause_until, pause_is_fault = @pause_is_fault, paused_at = @paused_at,
    lease_until = @lease_until, lease_only = @lease_only, lease_source = @lease_source, folder = @folder,
    failure_streak = coalesce(@failure_streak::text[], '{}'), may_have_cycles = @may_have_cycles, branch = @branch,
    host_failures = coalesce(@host_failures::jsonb, '[]'), rate_limits = @rate_limits, unplaceable = coalesce(@unplaceable::text[], '{}')
WHERE id = @id;

-- Notes when the clock will next change one of the project's beads, or its merge queue. A new revision has the next pass look at its queue.
-- name: ProjectNoteChange :exec
UPDATE projects p
SET revision = revision + sqlc.arg(new_revision)::boolean::int,
    expires_at = least((SELECT min(s.expires_at) FROM bead_states s WHERE s.project_id = p.id AND s.expires_at IS NOT NULL), @branch_due_at::timestamptz)
WHERE p.id = @id;

-- name: ProjectBumpRevision :exec
UPDATE projects SET revision = revision + 1 WHERE id = @id;

-- name: ProjectPostponeExpiry :execrows
UPDATE projects SET expires_at = clock_timestamp() + make_interval(secs => @seconds::float) WHERE id = @id AND expires_at <= clock_timestamp();

-- name: ProjectSettingsGet :one
SELECT settings::text FROM projects WHERE id = @id;

-- name: ProjectSettingsSet :exec
UPDATE projects SET settings = sqlc.arg(settings)::text::jsonb WHERE id = @id;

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

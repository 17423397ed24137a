-- A peer's work is recorded once.
-- name: ChangeInsert :many
WITH added AS (
    INSERT INTO changes (project_id, bead_id, peer_id, attempt, agent_id, url, name, work, footprint, file_count, location, state, progress, open, created_at, updated_at)
    VALUES (@project_id, @bead_id, @peer_id, @attempt, @agent_id, @url, @name, @work, @footprint, cardinality(@files::text[]), @location, @state, '{}', @open, now(), now())
    ON CONFLICT DO NOTHING RETURNING id
)
INSERT INTO change_contents (change_id, files, diff) SELECT id, @files, @diff::bytea FROM added RETURNING change_id;

-- The project's open changes, and the given ones.
-- name: ChangeListOpen :many
SELECT * FROM changes WHERE changes.id = ANY (ARRAY(SELECT c.id FROM changes c WHERE c.project_id = @project_id AND c.open) || coalesce(@ids::bigint[], '{}'))
  AND changes.project_id = @project_id
ORDER BY changes.id;

-- name: ChangeUpdate :exec
UPDATE changes SET work = @work, location = @location, state = @state, progress = @progress, open = @open, updated_at = @updated_at WHERE id = @id;

-- A peer's row may be pruned before its change lands.
-- name: ChangeKeepResult :exec
UPDATE change_contents SET result = (SELECT file FROM peer_results WHERE peer_id = @peer_id) WHERE change_id = @change_id;

-- name: ChangeGet :one
SELECT * FROM changes WHERE id = @id;

-- name: ChangeGetFiles :one
SELECT files FROM change_contents WHERE change_id = @change_id;

-- name: ChangeGetDiff :one
SELECT diff FROM change_contents WHERE change_id = @change_id;

-- What the attempt that made a change was given and left.
-- name: ChangeGetResult :one
SELECT result, coalesce((SELECT p.params FROM peers p WHERE p.id = @peer::bigint), '')::text AS ran_params,
       coalesce((SELECT f.set_id FROM peer_files f WHERE f.peer_id = @peer::bigint), '')::text AS set_id
FROM change_contents WHERE change_id = @change_id;

-- name: ChangeList :many
SELECT * FROM changes
WHERE project_id = @project_id AND id > @after::bigint AND (@bead_id::text = '' OR bead_id = @bead_id) AND (sqlc.narg(states)::text[] IS NULL OR state = ANY (@states::text[]))
ORDER BY id LIMIT @page_size::int;

-- name: ChangeListNewestFirst :many
SELECT * FROM changes
WHERE project_id = @project_id AND id < @before::bigint AND (@bead_id::text = '' OR bead_id = @bead_id) AND (sqlc.narg(states)::text[] IS NULL OR state = ANY (@states::text[]))
ORDER BY id DESC LIMIT @page_size::int;

-- The order is by attempt, since a lost host may record its work after its successor has.
-- name: ChangeListOfBead :many
SELECT * FROM changes WHERE bead_id = @bead_id AND project_id = @project_id ORDER BY attempt, id;

-- name: ChangeRenameBead :exec
UPDATE changes SET bead_id = @new_id WHERE bead_id = @old_id AND project_id = @project_id;

-- What a pass needs of the projects' open changes.
-- name: ChangeListHolding :many
SELECT project_id, bead_id, agent_id, state, location, footprint FROM changes
WHERE project_id = ANY (@project_ids::bigint[]) AND open AND (footprint IS NOT NULL OR location = 'host');

-- name: ChangeListBeads :many
SELECT project_id, bead_id FROM changes WHERE id = ANY (@ids::bigint[]);

-- name: GitTaskList :many
SELECT * FROM git_tasks WHERE project_id = @project_id ORDER BY id;

-- name: GitTaskListOfAgents :many
SELECT id, agent_id, started FROM git_tasks WHERE agent_id = ANY (@agent_ids::text[]) ORDER BY id;

-- name: GitTaskGetProject :one
SELECT p.name FROM git_tasks t JOIN projects p ON p.id = t.project_id WHERE t.id = @id AND t.agent_id = @agent_id;

-- name: GitTaskInsert :exec
INSERT INTO git_tasks (project_id, agent_id, kind, started, writes) VALUES (@project_id, @agent_id, @kind, false, false);

-- name: GitTaskSetStarted :exec
UPDATE git_tasks SET started = true, writes = @writes WHERE id = @id;

-- name: GitTaskDelete :exec
DELETE FROM git_tasks WHERE id = @id;

-- name: GitTaskDeleteOfProject :exec
DELETE FROM git_tasks WHERE project_id = @project_id;

-- The agents that may use some repository. An agent is to blame for its silence only since the fleet has been watched without a gap.
-- name: AgentListWithRepositories :many
SELECT sqlc.embed(agents), coalesce(fleet.swept_at - greatest(fleet.silence_from, agents.last_seen) > make_interval(secs => @lost_after_seconds::float), false)::boolean AS lost
FROM agents, fleet WHERE agents.repositories <> '{}';

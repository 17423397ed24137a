-- For each bead, the entry that the source last applied or, failing that, the one that was applied with no source.
-- name: PlanEntryGet :many
SELECT DISTINCT ON (p.bead_id) p.bead_id, p.source, p.entry, p.applied_at, p.withdrawn
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN plan_entries p ON p.bead_id = k.id AND p.project_id = k.project_id AND p.source IN (@source::text, '')
ORDER BY p.bead_id, p.source DESC;

-- name: PlanEntryPut :exec
INSERT INTO plan_entries (project_id, source, applied_at, bead_id, entry)
SELECT @project_id, @source, @now, unnest(@ids::text[]), unnest(@entries::bytea[])
ON CONFLICT (bead_id, project_id, source) DO UPDATE SET entry = excluded.entry, applied_at = excluded.applied_at, withdrawn = false;

-- Marks the entries of the source that are not among those kept.
-- name: PlanEntryWithdraw :many
UPDATE plan_entries p SET withdrawn = true
FROM (SELECT o.bead_id FROM plan_entries o WHERE o.project_id = @project_id AND o.source = @source AND NOT o.withdrawn
      EXCEPT SELECT unnest(@kept::text[])) gone
WHERE p.bead_id = gone.bead_id AND p.project_id = @project_id AND p.source = @source
RETURNING p.bead_id;

-- name: PlanEntryListSources :many
SELECT p.bead_id, p.source FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN plan_entries p ON p.bead_id = k.id AND p.project_id = k.project_id AND NOT p.withdrawn;

-- name: PlanSettingsGet :one
SELECT names FROM plan_settings WHERE project_id = @project_id AND file = @file;

-- name: PlanSettingsPut :exec
INSERT INTO plan_settings (project_id, file, names) VALUES (@project_id, @file, @names)
ON CONFLICT (project_id, file) DO UPDATE SET names = excluded.names;

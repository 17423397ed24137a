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
WHERE p.project_id = @project_id AND p.source = @source AND p.bead_id = ANY (ARRAY(
    SELECT o.bead_id FROM plan_entries o WHERE o.project_id = @project_id AND o.source = @source AND NOT o.withdrawn
    EXCEPT SELECT unnest(@kept::text[])))
RETURNING p.bead_id;

-- name: PlanEntryListOfBeads :many
SELECT p.bead_id, p.entry, coalesce(f.name, '')::text AS file FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN plan_entries p ON p.bead_id = k.id AND p.project_id = k.project_id AND NOT p.withdrawn
LEFT JOIN plan_files f ON f.project_id = p.project_id AND f.source = p.source;

-- The copies of a file, and the one at the source whatever it was called, from the one with the newest version.
-- name: PlanFileList :many
SELECT * FROM plan_files WHERE project_id = @project_id AND (name = @name OR source = @source) ORDER BY since DESC NULLS LAST, source = @source DESC, source;

-- name: PlanFilePut :exec
INSERT INTO plan_files (project_id, source, name, version, settings, since) VALUES (@project_id, @source, @name, @version, @settings, @since)
ON CONFLICT (project_id, source) DO UPDATE SET name = excluded.name, version = excluded.version, settings = excluded.settings, since = excluded.since;

-- name: PlanFileDelete :exec
WITH its_entries AS (DELETE FROM plan_entries p WHERE p.project_id = @project_id AND p.source = ANY (@sources::text[]))
DELETE FROM plan_files f WHERE f.project_id = @project_id AND f.source = ANY (@sources::text[]);

-- name: PlanEntryCopy :exec
INSERT INTO plan_entries (project_id, source, bead_id, entry, applied_at, withdrawn)
SELECT p.project_id, @to_source, p.bead_id, p.entry, p.applied_at, p.withdrawn FROM plan_entries p WHERE p.project_id = @project_id AND p.source = @from_source
ON CONFLICT (bead_id, project_id, source) DO UPDATE SET entry = excluded.entry, applied_at = excluded.applied_at, withdrawn = excluded.withdrawn;

-- The beads that a file of this name planned, each with whether a file that is applied here has it, and whether one has lost it.
-- name: PlanListBeads :many
SELECT b.id, b.title, b.created_us, b.created_by, b.live,
       EXISTS (SELECT FROM plan_entries p WHERE p.bead_id = b.id AND p.project_id = b.project_id AND NOT p.withdrawn)::boolean AS applied_here,
       EXISTS (SELECT FROM plan_entries p WHERE p.bead_id = b.id AND p.project_id = b.project_id AND p.withdrawn)::boolean AS withdrawn_here
FROM beads b WHERE b.project_id = @project_id AND b.plan = @name AND b.status <> 'tombstone'
ORDER BY b.id;

-- Moves the records of what plan files applied to the new place of their folder, unless a file at the new place has applied anything.
-- name: PlanMoveSources :exec
WITH entries AS (
    UPDATE plan_entries p SET source = @new_prefix::text || substr(p.source, char_length(sqlc.arg(old_prefix)::text) + 1)
    WHERE p.project_id = @project_id AND starts_with(p.source, @old_prefix)
      AND NOT EXISTS (SELECT FROM plan_entries o WHERE o.bead_id = p.bead_id AND o.project_id = p.project_id AND starts_with(o.source, @new_prefix)))
UPDATE plan_files s SET source = @new_prefix || substr(s.source, char_length(sqlc.arg(old_prefix)::text) + 1)
WHERE s.project_id = @project_id AND starts_with(s.source, @old_prefix)
  AND NOT EXISTS (SELECT FROM plan_files o WHERE o.project_id = s.project_id AND starts_with(o.source, @new_prefix));

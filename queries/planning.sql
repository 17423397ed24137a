-- The plans that planners make. Those of heddle.yaml are in plans.sql.

-- name: PlanningInsert :exec
INSERT INTO plans (project_id, id, digest, replan, epic, documents) VALUES (@project_id, @id, @digest, @replan, @epic, @documents);

-- name: PlanningGet :one
SELECT * FROM plans WHERE project_id = @project_id AND id = @id;

-- name: PlanningUpdate :exec
UPDATE plans SET proposal = @proposal, approved = @approved WHERE project_id = @project_id AND id = @id;

-- The plans of the same request, the latest first. A replan that has closed no longer matters.
-- name: PlanningListSame :many
SELECT p.id FROM plans p JOIN bead_states b ON b.project_id = p.project_id AND b.id = p.id
WHERE p.project_id = @project_id AND p.digest = @digest AND b.status <> 'tombstone' AND (b.live OR NOT p.replan)
ORDER BY b.created_us DESC;

-- The plans that are held, without those that change nothing and whose beads have all been decided one by one.
-- name: PlanningListHeld :many
SELECT b.id FROM bead_states b
WHERE b.project_id = @project_id AND b.hold_kind <> '' AND b.hold_kind = 'approval' AND b.live AND b.type = 'heddle:plan'
  AND ((SELECT p.proposal -> 'changes' IS NOT NULL FROM plans p WHERE p.project_id = b.project_id AND p.id = b.id)
       OR (SELECT true FROM planned_beads m JOIN bead_states s ON s.project_id = m.project_id AND s.id = m.bead_id
           WHERE m.project_id = b.project_id AND m.plan_id = b.id AND s.live AND s.hold_kind = 'approval' LIMIT 1))
ORDER BY b.id;

-- name: PlannedBeadList :many
SELECT bead_id FROM planned_beads WHERE project_id = @project_id AND plan_id = @plan_id ORDER BY bead_id;

-- name: PlannedBeadGetMany :many
SELECT m.* FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k JOIN planned_beads m ON m.project_id = k.project_id AND m.bead_id = k.id;

-- The beads that may have been planned from some text, here or on another controller: see planning.Request.Mark.
-- name: PlannedBeadListMarked :many
SELECT id, metadata FROM bead_details WHERE project_id = @project_id AND position('"plannedFrom"'::bytea IN metadata) > 0;

-- The beads that have one of the titles, in any case, without those that were deleted or rejected.
-- name: PlanningListTitled :many
SELECT id, title, status FROM beads
WHERE project_id = @project_id AND lower(title) IN (SELECT lower(unnest(@titles::text[]))) AND status <> 'tombstone' AND type <> 'heddle:plan' AND (live OR hold_kind <> 'approval')
ORDER BY id;

-- name: PlannedBeadPut :exec
INSERT INTO planned_beads (project_id, plan_id, planned_at, bead_id, entry)
SELECT @project_id, @plan_id, @now, unnest(@ids::text[]), unnest(@entries::jsonb[])
ON CONFLICT (project_id, bead_id) DO UPDATE SET plan_id = excluded.plan_id, entry = excluded.entry, planned_at = excluded.planned_at;

-- A NULL scope is every bead.
-- name: PlanningCountLive :one
SELECT count(*)::int FROM bead_states
WHERE project_id = @project_id AND live AND type <> 'heddle:plan' AND (sqlc.narg(scope)::text[] IS NULL OR id = ANY (@scope::text[]));

-- What the rules of readiness and of the queue read of a bead.
-- name: BeadGetOutlines :many
SELECT b.id, b.status, b.type, b.priority, b.labels, b.unlisted, b.template, b.is_matrix, b.assignee, b.created_us, b.updated_at, b.defer_until,
       b.peer_id, b.attempts, b.last_attempt, b.retry_at, b.hosts, b.phase, b.hold_kind, b.landing,
       b.blockers, b.gated, b.held_until, b.set_aside_by, b.deferred_by, b.ancestors_until, b.stranded_by
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id) k
JOIN bead_states b ON b.project_id = k.project_id AND b.id = k.id;

-- name: BeadSetStanding :exec
UPDATE bead_states s
SET blockers = u.blockers, gated = u.gated, held_until = u.held_until, set_aside_by = u.set_aside_by, deferred_by = u.deferred_by,
    ancestors_until = u.ancestors_until, stranded_by = u.stranded_by, stage = u.stage, frontier = u.frontier,
    ready_unqueued = u.ready_unqueued, unattended = u.unattended
FROM (SELECT @project_id::bigint AS project_id, unnest(@ids::text[]) AS id, unnest(@blockers::int[]) AS blockers,
             unnest(@gated::boolean[]) AS gated, unnest(@held_until::timestamptz[]) AS held_until,
             unnest(@set_aside_by::text[]) AS set_aside_by, unnest(@deferred_by::text[]) AS deferred_by,
             unnest(@ancestors_until::timestamptz[]) AS ancestors_until, unnest(@stranded_by::text[]) AS stranded_by,
             unnest(@stages::text[]) AS stage, unnest(@frontier::boolean[]) AS frontier,
             unnest(@ready_unqueued::boolean[]) AS ready_unqueued, unnest(@unattended::boolean[]) AS unattended) u
WHERE s.project_id = u.project_id AND s.id = u.id;

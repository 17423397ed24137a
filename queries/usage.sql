-- Costs are stored as whole billionths of a dollar, so that sums are exact. They go in and come out as dollars, and a negative one is unknown.

-- A peer has one row, however often it is settled. Only the late report of a lost one adds to it.
-- name: UsageInsert :exec
INSERT INTO attempt_usage AS u (project_id, bead_id, peer_id, kind, worker, ended_at, succeeded, metered, cost_nanos, input_tokens, output_tokens, tokens, spec_id)
SELECT @project_id::bigint, a.bead_id, a.peer_id, a.kind, a.worker, a.ended_at, a.succeeded, a.metered,
       CASE WHEN a.cost >= 0 THEN round(a.cost * 1e9) END, a.input_tokens, a.output_tokens, a.tokens, a.spec_id
FROM (SELECT unnest(@bead_ids::text[]) AS bead_id, unnest(@peer_ids::bigint[]) AS peer_id, unnest(@kinds::text[]) AS kind, unnest(@workers::text[]) AS worker,
             unnest(@ended_ats::timestamptz[]) AS ended_at, unnest(@succeeded::boolean[]) AS succeeded, unnest(@metered::boolean[]) AS metered,
             unnest(@costs::float8[]) AS cost, unnest(@input_tokens::bigint[]) AS input_tokens, unnest(@output_tokens::bigint[]) AS output_tokens,
             unnest(@tokens::jsonb[]) AS tokens, unnest(@spec_ids::text[]) AS spec_id) a
ON CONFLICT (project_id, bead_id, peer_id) DO UPDATE
SET metered = excluded.metered, cost_nanos = excluded.cost_nanos, input_tokens = excluded.input_tokens, output_tokens = excluded.output_tokens, tokens = excluded.tokens
WHERE u.cost_nanos IS NULL AND u.tokens IS NULL AND excluded.metered;

-- name: UsageListWithoutPrice :many
SELECT bead_id, peer_id, worker, tokens FROM attempt_usage WHERE project_id = @project_id AND metered AND cost_nanos IS NULL AND tokens IS NOT NULL;

-- name: UsageSetCosts :exec
UPDATE attempt_usage u SET cost_nanos = round(k.cost * 1e9)
FROM (SELECT @project_id::bigint AS project_id, unnest(@bead_ids::text[]) AS bead_id, unnest(@peer_ids::bigint[]) AS peer_id, unnest(@costs::float8[]) AS cost) k
WHERE u.project_id = k.project_id AND u.bead_id = k.bead_id AND u.peer_id = k.peer_id;

-- name: UsageDismiss :exec
UPDATE attempt_usage SET dismissed = true WHERE project_id = @project_id AND metered AND worker = @worker AND cost_nanos IS NULL AND NOT dismissed;

-- name: UsageDeleteOfProject :exec
DELETE FROM attempt_usage WHERE project_id = @project_id;

-- name: UsageGetSpent :one
SELECT (coalesce(sum(cost_nanos), 0) / 1e9)::float8 AS total,
       (coalesce(sum(cost_nanos) FILTER (WHERE ended_at >= @today), 0) / 1e9)::float8 AS today,
       count(*) FILTER (WHERE cost_nanos IS NULL)::int AS unpriced, count(*) FILTER (WHERE cost_nanos IS NULL AND ended_at >= @today)::int AS unpriced_today,
       (max(ended_at) FILTER (WHERE cost_nanos > 0))::timestamptz AS last_at
FROM attempt_usage WHERE project_id = @project_id AND metered;

-- The live beads that have cost at least so much.
-- name: UsageListCostlyBeads :many
SELECT dear.bead_id, dear.cost FROM (
    SELECT u.project_id, u.bead_id, (sum(u.cost_nanos) / 1e9)::float8 AS cost FROM attempt_usage u WHERE u.project_id = @project_id AND u.metered GROUP BY 1, 2
) dear
WHERE dear.cost >= @at_least::float8 AND (SELECT s.live FROM bead_states s WHERE s.project_id = dear.project_id AND s.id = dear.bead_id);

-- name: UsageListUnpriced :many
SELECT worker, count(*)::int AS attempts, min(ended_at)::timestamptz AS since, bool_or(tokens IS NOT NULL)::boolean AS has_tokens, bool_or(succeeded)::boolean AS succeeded
FROM attempt_usage WHERE project_id = @project_id AND metered AND cost_nanos IS NULL AND NOT dismissed GROUP BY worker;

-- Sums by bead, by worker or by day, with the costliest or the latest first. With any other grouping there is at most one row. A NULL scope is every bead.
-- name: UsageSum :many
SELECT (CASE @grouping::text WHEN 'bead' THEN bead_id WHEN 'worker' THEN worker WHEN 'day' THEN to_char(ended_at AT TIME ZONE 'UTC', 'YYYY-MM-DD') ELSE '' END)::text AS key,
       (coalesce(sum(cost_nanos), 0) / 1e9)::float8 AS cost, coalesce(sum(input_tokens), 0)::bigint AS input_tokens,
       coalesce(sum(output_tokens), 0)::bigint AS output_tokens, count(*)::int AS attempts, count(*) FILTER (WHERE metered AND cost_nanos IS NULL)::int AS unpriced
FROM attempt_usage
WHERE project_id = @project_id AND coalesce(ended_at >= @since::timestamptz, true) AND (sqlc.narg(scope)::text[] IS NULL OR bead_id = ANY (@scope::text[]))
GROUP BY 1 ORDER BY max(ended_at) FILTER (WHERE @grouping = 'day') DESC, cost DESC, input_tokens DESC, key LIMIT @page_size::int;

-- Sums by the nearest epic, which for an epic's own attempts is itself. Each attempt counts once, even if its bead has several parents.
-- name: UsageSumByEpic :many
WITH RECURSIVE climb AS (
    SELECT u.bead_id, u.bead_id AS at, 0 AS depth, sum(u.cost_nanos) AS cost_nanos, sum(u.input_tokens) AS input_tokens, sum(u.output_tokens) AS output_tokens,
           count(*) AS attempts, count(*) FILTER (WHERE u.metered AND u.cost_nanos IS NULL) AS unpriced,
           EXISTS (SELECT FROM beads b WHERE b.project_id = @project_id AND b.id = u.bead_id AND b.type = 'epic') AS is_epic
    FROM attempt_usage u
    WHERE u.project_id = @project_id AND coalesce(u.ended_at >= @since::timestamptz, true) AND (sqlc.narg(scope)::text[] IS NULL OR u.bead_id = ANY (@scope::text[]))
    GROUP BY u.bead_id
    UNION
    SELECT c.bead_id, e.target_id, c.depth + 1, c.cost_nanos, c.input_tokens, c.output_tokens, c.attempts, c.unpriced,
           EXISTS (SELECT FROM beads b WHERE b.project_id = e.project_id AND b.id = e.target_id AND b.type = 'epic')
    FROM climb c JOIN edges e ON e.bead_id = c.at AND e.project_id = @project_id AND e.type = 'parent-child'
    WHERE NOT c.is_epic AND c.depth < 100
), nearest AS (
    SELECT DISTINCT ON (bead_id) * FROM climb ORDER BY bead_id, is_epic DESC, depth, at
)
SELECT (CASE WHEN is_epic THEN at ELSE '' END)::text AS key, (coalesce(sum(cost_nanos), 0) / 1e9)::float8 AS cost, sum(input_tokens)::bigint AS input_tokens,
       sum(output_tokens)::bigint AS output_tokens, sum(attempts)::int AS attempts, sum(unpriced)::int AS unpriced
FROM nearest GROUP BY 1 ORDER BY cost DESC, input_tokens DESC, key LIMIT @page_size::int;

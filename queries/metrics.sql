-- Each reads a partial index, so a scrape costs what is live and not what is history.

-- name: MetricPeers :many
SELECT state, count(*)::int AS peers,
       count(*) FILTER (WHERE stop_reason <> '' OR outcome <> '' OR state IN ('stopping', 'exited'))::int AS to_remove
FROM peers WHERE state <> 'removed' GROUP BY state;

-- name: MetricRuns :many
SELECT state, count(*)::int AS runs FROM runs WHERE ended_at IS NULL GROUP BY state;

-- name: MetricQueues :many
SELECT p.name, (SELECT count(*) FROM queue q
                WHERE q.project_id = p.id AND q.kind = 'work' AND coalesce(greatest(q.deferred_until, q.retry_at) <= now(), true))::int AS beads
FROM projects p;

-- This is the exception: it reads every part.
-- name: MetricStoredBytes :one
SELECT coalesce(sum(size) FILTER (WHERE bucket = ''), 0)::bigint AS in_database, coalesce(sum(size) FILTER (WHERE bucket <> ''), 0)::bigint AS in_bucket
FROM parts;

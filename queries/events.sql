-- name: EventInsert :exec
WITH batch AS (
    INSERT INTO event_batches (at, project) VALUES (@at, @project) RETURNING id
)
INSERT INTO events (batch_id, n, kind, actor, detail, bead_id, peer_id, agent_id, run_id, replaced, facts)
SELECT (SELECT id FROM batch), generate_subscripts(@kinds::text[], 1), unnest(@kinds::text[]), unnest(@actors::text[]), unnest(@details::text[]),
       unnest(@bead_ids::text[]), unnest(@peer_ids::bigint[]), unnest(@agent_ids::text[]), unnest(@run_ids::bigint[]), unnest(@replaced::bytea[]),
       unnest(@facts::bytea[]);

-- name: EventFeedState :one
SELECT last_position, EXISTS (SELECT FROM event_batches WHERE position IS NULL) AS behind FROM event_feed;

-- name: EventFeedPruned :one
SELECT pruned_position, pruned_n FROM event_feed;

-- A project that was deleted still has the event that says so.
-- name: EventProjectKnown :one
SELECT (EXISTS (SELECT FROM projects WHERE name = @project) OR EXISTS (SELECT FROM event_batches WHERE project = @project AND project <> ''))::boolean;

-- Returns the position after which the next batches go. It keeps up with the clock, in microseconds, so that
-- a database that was set back never gives out a position again: a reader's cursor would skip that batch.
-- name: EventFeedLock :one
SELECT greatest(last_position, (extract(epoch FROM clock_timestamp()) * 1000000)::bigint)::bigint FROM event_feed FOR UPDATE;

-- Gives positions to committed batches. A batch that follows from another is made after
-- that one's commit, so its id is higher.
-- name: EventBatchPlace :one
WITH placed AS (
    UPDATE event_batches b SET position = sqlc.arg(after_position)::bigint + next.rank
    FROM (SELECT id, row_number() OVER (ORDER BY id) AS rank
          FROM (SELECT id FROM event_batches WHERE position IS NULL ORDER BY id LIMIT @batch_size::int) oldest) next
    WHERE b.id = next.id
    RETURNING b.position
)
UPDATE event_feed SET last_position = coalesce((SELECT max(placed.position) FROM placed), event_feed.last_position)
RETURNING last_position, (SELECT count(*) FROM placed)::int AS placed;

-- name: EventList :many
SELECT b.position::bigint AS position, b.at, b.project, events.n, events.kind, events.actor, events.detail,
       events.bead_id, events.peer_id, events.agent_id, events.run_id, events.replaced, events.facts
FROM (SELECT id, position, at, project FROM event_batches
      WHERE position >= @after_position::bigint AND (@project::text = '' OR (project = @project AND project <> ''))
      ORDER BY position LIMIT sqlc.arg(page_size)::int + 1) b
JOIN events ON events.batch_id = b.id
           AND events.n > CASE WHEN b.position = @after_position THEN @after_n::int ELSE 0 END
           AND events.n <= CASE WHEN b.position = @after_position THEN @after_n::int ELSE 0 END + @page_size::int
ORDER BY b.position, events.n
LIMIT @page_size::int;

-- name: EventListOfBead :many
SELECT b.position::bigint AS position, b.at, b.project, events.n, events.kind, events.actor, events.detail,
       events.bead_id, events.peer_id, events.agent_id, events.run_id, events.replaced, events.facts
FROM events JOIN event_batches b ON b.id = events.batch_id
WHERE events.bead_id = @bead_id AND events.bead_id <> '' AND b.project = @project
  AND (b.position, events.n) > (@after_position::bigint, @after_n::int)
  AND (sqlc.narg(kinds)::text[] IS NULL OR events.kind = ANY (@kinds::text[])) AND (@run_id::bigint = 0 OR events.run_id = @run_id)
ORDER BY b.position, events.n
LIMIT @page_size::int;

-- Goes through the feed in order, up to a position, and keeps the events of some kinds.
-- name: EventScanForKinds :many
SELECT b.position::bigint AS position, b.at, b.project, e.n, e.kind, e.actor, e.detail, e.bead_id, e.peer_id, e.agent_id, e.run_id, e.replaced, e.facts
FROM event_batches b,
     LATERAL (SELECT * FROM events
              WHERE events.batch_id = b.id AND events.kind = ANY (@kinds::text[])
                AND events.n > CASE WHEN b.position = @after_position::bigint THEN @after_n::int ELSE 0 END
              ORDER BY events.n LIMIT @page_size::int) e
WHERE b.position >= @after_position::bigint AND b.position < @before_position::bigint AND (@project::text = '' OR (b.project = @project AND b.project <> ''))
ORDER BY b.position, e.n
LIMIT @page_size::int;

-- Returns the position that is count batches further on. There is no row if the feed ends sooner.
-- name: EventBatchFindAhead :one
SELECT position::bigint FROM event_batches
WHERE position >= @after_position::bigint AND (@project::text = '' OR (project = @project AND project <> ''))
ORDER BY position LIMIT 1 OFFSET sqlc.arg(count)::int;

-- Finds a run's events, or else those of some kinds, by their index. It costs as much as there are such events in the whole feed.
-- name: EventLookUp :many
WITH found AS MATERIALIZED (
    SELECT batch_id, n FROM events
    WHERE (sqlc.narg(kinds)::text[] IS NULL OR kind = ANY (@kinds::text[])) AND (@run_id::bigint = 0 OR run_id = @run_id AND run_id <> 0)
)
SELECT page.position::bigint AS position, page.at, page.project, e.n, e.kind, e.actor, e.detail, e.bead_id, e.peer_id, e.agent_id, e.run_id, e.replaced, e.facts
FROM (SELECT b.position, b.at, b.project, found.batch_id, found.n FROM found JOIN event_batches b ON b.id = found.batch_id
      WHERE (b.position, found.n) > (@after_position::bigint, @after_n::int) AND (@project::text = '' OR b.project = @project)
      ORDER BY b.position, found.n LIMIT @page_size::int) page
JOIN events e ON e.batch_id = page.batch_id AND e.n = page.n
ORDER BY page.position, e.n;

-- The event that has count others after it. There is no row if the feed is shorter.
-- name: EventFindBeforeLast :one
SELECT b.position::bigint AS position, e.n
FROM (SELECT id, position FROM event_batches
      WHERE position IS NOT NULL AND (@project::text = '' OR (project = @project AND project <> ''))
      ORDER BY position DESC LIMIT sqlc.arg(count)::int + 1) b,
     LATERAL (SELECT events.n FROM events WHERE events.batch_id = b.id ORDER BY events.n DESC LIMIT sqlc.arg(count)::int + 1) e
ORDER BY b.position DESC, e.n DESC
LIMIT 1 OFFSET sqlc.arg(count)::int;

-- name: EventFindBeforeLastOfBead :one
SELECT b.position::bigint AS position, events.n
FROM events JOIN event_batches b ON b.id = events.batch_id
WHERE events.bead_id = @bead_id AND events.bead_id <> '' AND b.project = @project AND b.position IS NOT NULL
  AND (sqlc.narg(kinds)::text[] IS NULL OR events.kind = ANY (@kinds::text[])) AND (@run_id::bigint = 0 OR events.run_id = @run_id)
ORDER BY b.position DESC, events.n DESC
LIMIT 1 OFFSET sqlc.arg(count)::int;

-- This is EventScanForKinds backwards, from the end of the feed to the cursor.
-- name: EventScanBeforeLast :one
SELECT b.position::bigint AS position, e.n
FROM event_batches b,
     LATERAL (SELECT events.n FROM events WHERE events.batch_id = b.id AND events.kind = ANY (@kinds::text[])
              ORDER BY events.n DESC LIMIT sqlc.arg(count)::int + 1) e
WHERE b.position >= @after_position::bigint AND (@project::text = '' OR (b.project = @project AND b.project <> ''))
ORDER BY b.position DESC, e.n DESC
LIMIT 1 OFFSET sqlc.arg(count)::int;

-- This is EventLookUp backwards.
-- name: EventLookUpBeforeLast :one
WITH found AS MATERIALIZED (
    SELECT batch_id, n FROM events
    WHERE (sqlc.narg(kinds)::text[] IS NULL OR kind = ANY (@kinds::text[])) AND (@run_id::bigint = 0 OR run_id = @run_id AND run_id <> 0)
)
SELECT b.position::bigint AS position, found.n FROM found JOIN event_batches b ON b.id = found.batch_id
WHERE b.position IS NOT NULL AND (@project::text = '' OR b.project = @project)
ORDER BY b.position DESC, found.n DESC
LIMIT 1 OFFSET sqlc.arg(count)::int;

-- name: EventDeleteOfProject :exec
WITH gone AS (DELETE FROM event_batches WHERE project = @project AND project <> '' RETURNING id)
DELETE FROM events WHERE batch_id IN (SELECT id FROM gone);

-- When an actor whose name matches the pattern changed each of the beads.
-- name: EventListTimesByActors :many
SELECT DISTINCT e.bead_id, batch.at FROM unnest(@ids::text[]) AS k (id)
JOIN events e ON e.bead_id = k.id AND e.bead_id <> '' JOIN event_batches batch ON batch.id = e.batch_id
WHERE batch.project = @project AND e.actor ~ @actors::text;

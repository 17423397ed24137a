-- Ids rise with time, so each step walks a primary key from its old end, a
-- window at a time. History needs no index by age, which every sync would pay for.

-- One replica prunes at a time. The key is "prune" in ASCII.
-- name: RetentionTryLock :one
SELECT pg_try_advisory_xact_lock(x'7072756e65'::bigint);

-- name: RetentionPruneLogs :one
WITH seen AS (
    SELECT p.id, p.reserved_at, p.removed_at
    FROM (SELECT DISTINCT peer_id FROM peer_logs WHERE peer_id > @after::bigint ORDER BY peer_id LIMIT @window_size::int) logged
    JOIN peers p ON p.id = logged.peer_id
), gone AS (
    DELETE FROM peer_logs WHERE peer_id = ANY (ARRAY(SELECT id FROM seen WHERE removed_at < @before::timestamptz))
)
SELECT coalesce(max(id), 0)::bigint AS last, coalesce(min(reserved_at), now())::timestamptz AS oldest FROM seen;

-- Lists peers that have files, or the record of their deletion.
-- name: RetentionListPeersWithFiles :many
SELECT p.id::bigint AS id, p.reserved_at
FROM (SELECT peer_id FROM peer_files WHERE peer_id > @after::bigint AND (set_id IS NOT NULL OR deleted_at IS NOT NULL)
      ORDER BY peer_id LIMIT @window_size::int) f
JOIN peers p ON p.id = f.peer_id ORDER BY p.id;

-- Lets go of old peers' files, which the collector then deletes. A run's are counted from its end.
-- With only_failed, it keeps those of runs and of beads' successes.
-- It keeps those of an open bead, of one that an open bead has an edge to, and of the children of either: a matrix passes its children's on.
-- name: RetentionExpireFiles :exec
WITH old AS MATERIALIZED (
    SELECT p.id, p.project_id, p.bead_id FROM peers p JOIN peer_files f ON f.peer_id = p.id
    WHERE p.id = ANY (@ids::bigint[]) AND f.set_id IS NOT NULL AND p.removed_at < @before::timestamptz
      AND NOT EXISTS (SELECT FROM runs r WHERE r.id = p.run_id AND (@only_failed::boolean OR r.ended_at IS NULL OR r.ended_at >= @before))
      AND NOT (@only_failed AND EXISTS (
          SELECT FROM bead_states b WHERE b.project_id = p.project_id AND b.id = p.bead_id
            AND b.status <> 'tombstone' AND (p.outcome = 'succeeded' OR b.closed_by = p.id)))
), suppliers AS MATERIALIZED (
    SELECT old.id, old.project_id, old.bead_id FROM old
    UNION ALL
    SELECT old.id, old.project_id, e.target_id FROM old JOIN edges e ON e.bead_id = old.bead_id AND e.project_id = old.project_id AND e.type = 'parent-child'
), needed AS MATERIALIZED (
    SELECT u.project_id, u.bead_id FROM (SELECT DISTINCT project_id, bead_id FROM suppliers) u
    WHERE EXISTS (SELECT FROM bead_states b WHERE b.project_id = u.project_id AND b.id = u.bead_id AND b.live)
       OR EXISTS (SELECT FROM edges e JOIN bead_states b ON b.project_id = e.project_id AND b.id = e.bead_id
                  WHERE e.target_id = u.bead_id AND e.project_id = u.project_id AND b.live)
)
UPDATE peer_files SET set_id = NULL, deleted_at = now() WHERE peer_id = ANY (ARRAY(
    SELECT old.id FROM old
    EXCEPT SELECT s.id FROM suppliers s JOIN needed n ON n.project_id = s.project_id AND n.bead_id = s.bead_id));

-- Drops the record that old peers' files were deleted, so that those peers can be pruned.
-- It stays for a peer that closed its bead, since a dependent must be told why it gets no files.
-- name: RetentionForgetFiles :exec
DELETE FROM peer_files WHERE set_id IS NULL AND peer_id = ANY (ARRAY(
    SELECT p.id FROM peers p
    WHERE p.id = ANY (@ids::bigint[]) AND p.removed_at < @before::timestamptz
      AND NOT EXISTS (SELECT FROM runs r WHERE r.id = p.run_id)
      AND NOT EXISTS (SELECT FROM bead_states b WHERE b.project_id = p.project_id AND b.id = p.bead_id AND b.closed_by = p.id)));

-- A run counts its groups from its peers, so it goes first, and only when all of them may follow.
-- name: RetentionPruneRuns :one
WITH seen AS (
    SELECT id, created_at, ended_at FROM runs WHERE id > @after::bigint ORDER BY id LIMIT @window_size::int
), gone AS (
    DELETE FROM runs WHERE id = ANY (ARRAY(
        SELECT seen.id FROM seen
        WHERE seen.ended_at < @before::timestamptz
          AND NOT EXISTS (SELECT FROM peers p WHERE p.run_id = seen.id AND p.run_id <> 0 AND (p.removed_at IS NULL OR p.removed_at >= @before))
          AND NOT EXISTS (SELECT FROM peers p JOIN peer_files f ON f.peer_id = p.id WHERE p.run_id = seen.id AND p.run_id <> 0 AND f.set_id IS NOT NULL)))
)
SELECT coalesce(max(id), 0)::bigint AS last, coalesce(min(created_at), now())::timestamptz AS oldest FROM seen;

-- A peer whose end no pass has settled yet stays, however old. So does one that has files, or the record of their deletion.
-- name: RetentionPrunePeers :one
WITH seen AS (
    SELECT id, project_id, run_id, reserved_at, removed_at FROM peers WHERE id > @after::bigint ORDER BY id LIMIT @window_size::int
), gone AS (
    DELETE FROM peers WHERE id = ANY (ARRAY(
        SELECT seen.id FROM seen
        WHERE seen.removed_at < @before::timestamptz
          AND NOT EXISTS (SELECT FROM runs WHERE runs.id = seen.run_id)
          AND NOT EXISTS (SELECT FROM peer_files f WHERE f.peer_id = seen.id AND (f.set_id IS NOT NULL OR f.deleted_at IS NOT NULL))
          AND NOT EXISTS (SELECT FROM peer_updates n WHERE n.project_id = seen.project_id AND n.run_id = seen.run_id AND n.peer_id = seen.id)))
)
SELECT coalesce(max(id), 0)::bigint AS last, coalesce(min(reserved_at), now())::timestamptz AS oldest FROM seen;

-- Moves the feed's start past the old batches at its head. It stops at the first that is not old, so the feed never has a hole,
-- and at the first that a webhook has yet to queue.
-- name: RetentionCutFeed :execrows
WITH seen AS (
    SELECT id, position, bool_and(at < @before::timestamptz AND position < ALL (SELECT cursor_position FROM webhooks)) OVER (ORDER BY position) AS old
    FROM (SELECT id, position, at FROM event_batches
          WHERE position > (SELECT pruned_position FROM event_feed) ORDER BY position LIMIT @window_size::int) head
)
UPDATE event_feed
SET pruned_position = cut.position, pruned_n = (SELECT coalesce(max(n), 0) FROM events WHERE batch_id = cut.id)
FROM (SELECT id, position FROM seen WHERE old ORDER BY position DESC LIMIT 1) cut;

-- This deletes a bounded number of rows, not of batches, because one batch may hold the events of a whole plan.
-- name: RetentionDeleteCutEvents :execrows
DELETE FROM events WHERE ctid = ANY (ARRAY(
    SELECT e.ctid FROM event_batches b JOIN events e ON e.batch_id = b.id
    WHERE b.position <= (SELECT pruned_position FROM event_feed)
    ORDER BY b.position LIMIT @window_size::int));

-- name: RetentionDeleteCutBatches :execrows
DELETE FROM event_batches WHERE id = ANY (ARRAY(
    SELECT head.id
    FROM (SELECT id FROM event_batches WHERE position <= (SELECT pruned_position FROM event_feed) ORDER BY position LIMIT @window_size::int) head
    WHERE NOT EXISTS (SELECT FROM events WHERE batch_id = head.id)));

-- name: RetentionListChanges :many
SELECT id, created_at FROM changes WHERE id > @after::bigint ORDER BY id LIMIT @window_size::int;

-- Prunes those of the changes that are old, and whose beads are long closed or gone. One that the remote
-- still has is marked for the merge queue, which has its refs deleted. It goes in a later round.
-- name: RetentionPruneChanges :exec
WITH old AS (
    SELECT c.id, c.location FROM changes c
    WHERE c.id = ANY (@ids::bigint[]) AND c.updated_at < @before::timestamptz AND NOT EXISTS (
        SELECT FROM bead_states b WHERE b.project_id = c.project_id AND b.id = c.bead_id AND (b.live OR b.closed_at >= @before))
), gone AS (
    DELETE FROM changes WHERE id = ANY (ARRAY(SELECT id FROM old WHERE location IN ('deleted', 'host', 'lost-host')))
)
UPDATE changes SET location = 'expired', open = true WHERE id = ANY (ARRAY(SELECT id FROM old WHERE location = 'remote'));

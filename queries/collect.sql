-- Whatever comes to rely on a part or a set locks its row. The collector locks first and then looks for
-- users in a statement of its own, so it either sees the new user, or the user finds the row gone.

-- What was sent while a peer that has not ended was running may be its output, whose report is still to come.
-- That reaches back a week at most, so that a peer that runs for ever does not stop all collection.
-- name: CollectCutoff :one
SELECT least(@before::timestamptz, greatest(coalesce(min(reserved_at), now()), now() - interval '7 days'))::timestamptz
FROM peers WHERE state <> 'removed' AND outcome = '';

-- name: CollectSetsWindow :one
SELECT coalesce(max(w.seq), 0)::bigint FROM (SELECT seq FROM file_sets WHERE seq > @after::bigint ORDER BY seq LIMIT @window_size::int) w;

-- The sets that are in use other than as a peer's output: the uploads of projects' workers and of runs,
-- and the uploads and inputs of peers that are not removed.
-- name: CollectSetsInUse :many
SELECT used.id::text FROM (
    SELECT jsonb_path_query(settings, 'strict $.**.uploadId', '{}', true) #>> '{}' AS id FROM projects
    UNION SELECT jsonb_path_query(scenario, 'strict $.**.uploadId', '{}', true) #>> '{}' FROM runs
    UNION SELECT convert_from(worker, 'UTF8')::jsonb ->> 'uploadId' FROM specs WHERE specs.id = ANY (ARRAY(SELECT spec_id FROM peers WHERE state <> 'removed'))
    UNION SELECT jsonb_path_query(f.inputs, '$[*].id') #>> '{}' FROM peers p JOIN peer_files f ON f.peer_id = p.id WHERE p.state <> 'removed'
) used WHERE used.id IS NOT NULL;

-- name: CollectLockSets :many
SELECT s.seq FROM file_sets s
WHERE s.seq > @after::bigint AND s.seq <= @last::bigint AND s.used_at < @before::timestamptz
  AND s.id <> ALL (@in_use::text[]) AND NOT EXISTS (SELECT FROM peer_files f WHERE f.set_id = s.id)
ORDER BY s.seq LIMIT @batch_size::int FOR UPDATE OF s SKIP LOCKED;

-- The parts are locked in the order in which PartTouch locks them.
-- name: CollectDeleteSets :exec
WITH gone AS (
    DELETE FROM file_sets s
    WHERE s.seq = ANY (@seqs::bigint[]) AND s.id <> ALL (@in_use::text[]) AND NOT EXISTS (SELECT FROM peer_files f WHERE f.set_id = s.id)
    RETURNING s.seq
), its_files AS (
    DELETE FROM set_files WHERE set_seq = ANY (ARRAY(SELECT seq FROM gone))
), its_parts AS (
    DELETE FROM set_parts WHERE set_seq = ANY (ARRAY(SELECT seq FROM gone)) RETURNING digest
)
UPDATE parts SET in_set = false
WHERE digest = ANY (ARRAY(SELECT p.digest FROM parts p WHERE p.digest = ANY (ARRAY(SELECT digest FROM its_parts)) AND p.in_set ORDER BY p.digest FOR NO KEY UPDATE));

-- name: CollectLockParts :many
SELECT digest::text FROM parts WHERE NOT in_set AND used_at < @before::timestamptz ORDER BY used_at LIMIT @batch_size::int FOR UPDATE SKIP LOCKED;

-- name: CollectDeleteParts :exec
WITH kept AS (
    UPDATE parts p SET in_set = true
    WHERE p.digest = ANY (@digests::text[]) AND EXISTS (SELECT FROM set_parts s WHERE s.digest = p.digest)
), gone AS (
    DELETE FROM parts p
    WHERE p.digest = ANY (@digests::text[]) AND NOT EXISTS (SELECT FROM set_parts s WHERE s.digest = p.digest)
    RETURNING p.blob, p.bucket
)
INSERT INTO loose_blobs (blob, bucket, discarded) SELECT blob, bucket, true FROM gone;

-- name: CollectDiscardAbandoned :exec
UPDATE loose_blobs SET discarded = true WHERE NOT discarded AND created_at < @before::timestamptz;

-- name: CollectListBlobs :many
SELECT blob, bucket FROM loose_blobs WHERE discarded AND (bucket = '') = true
UNION ALL
SELECT blob, bucket FROM loose_blobs WHERE discarded AND (bucket = '') = false AND @with_bucket::boolean AND created_at < @held_from::timestamptz
LIMIT @batch_size::int;

-- name: CollectDeleteBlobs :exec
WITH its_chunks AS (DELETE FROM blob_chunks c WHERE c.blob = ANY (@blobs::text[]))
DELETE FROM loose_blobs l WHERE l.blob = ANY (@blobs::text[]);

-- name: CollectGetBucketMarks :one
SELECT bucket_mark, bucket_mark_found, bucket_marked_at, bucket_shared_at, now()::timestamptz AS now FROM installation;

-- It changes nothing if another replica has set out to write a mark since this one read the last.
-- name: CollectSetBucketMark :execrows
UPDATE installation
SET bucket_mark = @mark, bucket_mark_found = @found, bucket_marked_at = now(), bucket_shared_at = CASE WHEN @shared::boolean THEN now() ELSE bucket_shared_at END
WHERE bucket_mark = @last::text;

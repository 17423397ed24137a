-- Returns those of the parts that are stored, and keeps them from the collector for a while.
-- They are locked in order, because two senders often ask about the same parts.
-- name: PartTouch :many
UPDATE parts SET used_at = now()
WHERE digest = ANY (ARRAY(SELECT p.digest FROM parts p WHERE p.digest = ANY (@digests::text[]) AND NOT p.lost ORDER BY p.digest FOR NO KEY UPDATE))
RETURNING digest;

-- name: PartGet :one
SELECT size, bucket, blob FROM parts WHERE digest = @digest;

-- name: PartLock :many
SELECT digest, size FROM parts WHERE digest = ANY (@digests::text[]) FOR KEY SHARE;

-- name: PartMarkLost :exec
UPDATE parts SET lost = true WHERE digest = @digest AND blob = @blob;

-- Stores a new part of one chunk.
-- name: PartInsertSmall :execrows
WITH part AS (
    INSERT INTO parts (digest, size, bucket, blob) VALUES (@digest::text, length(@data::bytea), '', @blob::text)
    ON CONFLICT DO NOTHING RETURNING blob
)
INSERT INTO blob_chunks (blob, n, data) SELECT blob, 0, @data::bytea FROM part;

-- name: BlobBegin :exec
INSERT INTO loose_blobs (blob, bucket) VALUES (@blob, @bucket) ON CONFLICT DO NOTHING;

-- A chunk's commit does not wait for the disk. That of the part does, and so for all before it.
-- name: BlobInsertChunk :exec
INSERT INTO blob_chunks (blob, n, data)
SELECT l.blob, @n::int, @data::bytea FROM loose_blobs l, set_config('synchronous_commit', 'off', true)
WHERE l.blob = @blob::text AND NOT l.discarded
ON CONFLICT DO NOTHING;

-- name: BlobGetChunk :one
SELECT data FROM blob_chunks WHERE blob = @blob AND n = @n;

-- Takes a written blob out of the loose ones. Its chunks are added up because a crash of the database may have lost some.
-- name: BlobClaim :execrows
DELETE FROM loose_blobs l
WHERE l.blob = @blob::text AND NOT l.discarded
  AND (l.bucket <> '' OR (SELECT sum(length(c.data)) FROM blob_chunks c WHERE c.blob = l.blob) = @size::bigint);

-- name: BlobDiscard :exec
INSERT INTO loose_blobs (blob, bucket, discarded) VALUES (@blob, @bucket, true);

-- Returns where the part is, which is elsewhere if it was stored already.
-- name: PartInsert :one
INSERT INTO parts (digest, size, bucket, blob) VALUES (@digest, @size, @bucket, @blob)
ON CONFLICT (digest) DO UPDATE SET used_at = now()
RETURNING bucket, blob, lost;

-- name: PartReplaceBlob :exec
UPDATE parts SET bucket = @bucket, blob = @blob, lost = false WHERE digest = @digest;

-- name: FileSetTouch :execrows
UPDATE file_sets SET used_at = now() WHERE id = @id;

-- name: FileSetInsert :one
INSERT INTO file_sets (id, count, bytes) VALUES (@id, @count, @bytes) ON CONFLICT DO NOTHING RETURNING seq;

-- name: FileSetInsertFiles :copyfrom
INSERT INTO set_files (set_seq, path, size, sha256, executable, parts) VALUES ($1, $2, $3, $4, $5, $6);

-- name: FileSetInsertParts :exec
INSERT INTO set_parts (set_seq, digest) SELECT @set_seq::bigint, unnest(@digests::text[]);

-- name: FileSetGet :one
SELECT seq, count, bytes FROM file_sets WHERE id = @id;

-- name: FileSetLock :one
SELECT count, bytes FROM file_sets WHERE id = @id FOR KEY SHARE;

-- name: FileSetListFiles :many
SELECT * FROM set_files WHERE set_seq = @set_seq AND path > @after::text ORDER BY path LIMIT @page_size::int;

-- name: FileSetGetFile :one
SELECT * FROM set_files WHERE set_seq = @set_seq AND path = @path;

-- Also clears away those that have expired, so that no timer has to.
-- name: SessionInsert :one
WITH expired AS (
    DELETE FROM sessions WHERE hash IN (SELECT s.hash FROM sessions s WHERE s.expires_at <= now() FOR UPDATE SKIP LOCKED)
)
INSERT INTO sessions (hash, token_id, expires_at)
VALUES (@hash, nullif(@token_id::text, ''), clock_timestamp() + make_interval(secs => @seconds::float))
RETURNING expires_at;

-- name: SessionFind :one
SELECT s.hash, t.hash AS token_hash FROM sessions s LEFT JOIN tokens t ON t.id = s.token_id
WHERE s.hash = ANY (@hashes::bytea[]) AND s.expires_at > clock_timestamp();

-- name: SessionDelete :execrows
DELETE FROM sessions WHERE hash = @hash;

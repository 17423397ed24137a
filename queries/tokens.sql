-- name: InstallationGet :one
SELECT id, token_key FROM installation;

-- name: TokenInsert :one
INSERT INTO tokens (id, hash, name, role, project, agent_id, created_at, expires_at)
VALUES (@id, @hash, @name, @role, @project, @agent_id, @created_at, @expires_at)
RETURNING *;

-- name: TokenFind :one
SELECT sqlc.embed(tokens), coalesce(expires_at <= clock_timestamp(), false)::boolean AS expired FROM tokens WHERE hash = @hash;

-- name: TokenList :many
SELECT * FROM tokens WHERE id > @after ORDER BY id LIMIT @page_size::int;

-- name: TokenDelete :execrows
DELETE FROM tokens WHERE id = @id;

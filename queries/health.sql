-- name: SessionReadOnly :one
SELECT current_setting('transaction_read_only')::boolean;

-- It needs RoleReset first.
-- name: SessionAgeSeconds :one
SELECT extract(epoch FROM clock_timestamp() - backend_start)::float8 FROM pg_catalog.pg_stat_activity WHERE pid = pg_backend_pid();

-- name: TransactionHasWritten :one
SELECT (pg_current_xact_id_if_assigned() IS NOT NULL)::boolean;

-- The tablespaces of Heddle's tables and indexes, quoted for a setting. The empty name is the database's own.
-- name: TablespaceList :many
SELECT ''::text AS name
UNION
SELECT quote_ident(t.spcname)::text FROM pg_catalog.pg_class c JOIN pg_catalog.pg_tablespace t ON t.oid = c.reltablespace
WHERE c.relnamespace = (SELECT b.relnamespace FROM pg_catalog.pg_class b WHERE b.oid = to_regclass('bead_states'))
  AND NOT c.relisshared AND has_tablespace_privilege(t.oid, 'CREATE');

-- name: TablespaceSpillTo :exec
SELECT set_config('temp_tablespaces', @name::text, true), set_config('work_mem', '64kB', true);

-- The row outgrows work_mem, so PostgreSQL writes it to a temporary file. That fails on a full
-- disk, where an update may still fit its page, and it costs no transaction id, WAL or dead row.
-- name: TablespaceSpill :exec
SELECT count(*) FROM repeat(left(random()::text, 1), 262144);

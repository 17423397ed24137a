-- Every replica uses this clock. Read it after taking the locks, so that times are in the order of the locks.
-- name: Now :one
SELECT clock_timestamp()::timestamptz;

-- Undoes a SET ROLE until the transaction ends. Only the role that logged in may see the details of its sessions, or end them.
-- name: RoleReset :exec
SELECT set_config('role', 'none', true);

-- Ends the backends of replicas that froze while holding locks. A transaction
-- states its idle limit in application_name; one that has begun no statement for
-- that long, and waits for its client, is stuck, whatever state the protocol is
-- in. One that is only slow is spared: it would be as slow the next time. It needs RoleReset first.
-- name: BackendEndStuck :one
SELECT count(pg_terminate_backend(pid))
FROM pg_catalog.pg_stat_activity
WHERE datname = current_database()
  AND usename = session_user
  AND backend_xid IS NOT NULL
  AND wait_event_type = 'Client'
  AND clock_timestamp() - query_start > substring(application_name FROM '^heddle patience=([0-9]+ms)$')::interval;

-- name: TransactionName :exec
SELECT set_config('application_name', @name::text, true);

-- name: IdempotencyKeyGet :one
SELECT request, reply FROM idempotency_keys WHERE key = @key;

-- Each new key clears away two that are over a day old, so the table needs no sweeper.
-- name: IdempotencyKeyInsert :execrows
WITH expired AS (
    DELETE FROM idempotency_keys
    WHERE key = ANY (ARRAY(
        SELECT old.key FROM idempotency_keys old
        WHERE old.created_at < now() - interval '1 day'
        ORDER BY old.created_at LIMIT 2 FOR UPDATE SKIP LOCKED))
)
INSERT INTO idempotency_keys (key, request, reply, created_at)
VALUES (@key, @request, @reply, now())
ON CONFLICT DO NOTHING;

-- Returns the server's major version. The key is "heddle" in ASCII.
-- An advisory lock takes no transaction id, without which BackendEndStuck would overlook its holder.
-- name: MigrationLock :one
SELECT (current_setting('server_version_num')::int / 10000)::int FROM pg_advisory_xact_lock(x'686564646c65'::bigint), pg_current_xact_id();

-- It has no parameter and no result, so pgx sends it as a simple query. That ends the snapshot which the
-- statement before it still holds, and which a CREATE INDEX CONCURRENTLY on another connection would wait for.
-- name: Pulse :exec
SELECT 1;

-- name: BackendID :one
SELECT pg_backend_pid()::int;

-- A number that rises whenever one of the tables that a sync reads doubles, committed or not.
-- name: TableSizes :one
SELECT sum(floor(ln(1 + pg_relation_size(t) / 8192.0::float) / ln(2::float)))::int
FROM unnest('{agents,bead_details,bead_states,edges,peer_logs,peer_updates,peer_results,peers,projects,queue,runs,specs}'::regclass[]) t;

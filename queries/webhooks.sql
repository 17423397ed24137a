-- Creations take turns, so that the limit on their number holds. The key is "hooks" in ASCII.
-- name: WebhookLockCreation :exec
SELECT pg_advisory_xact_lock(x'686f6f6b73'::bigint);

-- name: WebhookCount :one
SELECT count(*)::int FROM webhooks;

-- name: WebhookInsert :exec
INSERT INTO webhooks (id, url, secret, kinds, project, format, dashboard_url, created_at, cursor_position, cursor_n)
VALUES (@id, @url, @secret, @kinds, @project, @format, @dashboard_url, @created_at, @cursor_position, @cursor_n);

-- name: WebhookDelete :one
DELETE FROM webhooks WHERE id = @id RETURNING *;

-- name: WebhookGet :one
SELECT * FROM webhooks WHERE id = @id;

-- Every change to a webhook's queue is made under this lock.
-- name: WebhookLock :one
SELECT * FROM webhooks WHERE id = @id FOR NO KEY UPDATE;

-- Lists the webhooks, or one, with the heads of their queues. It costs the same however many events wait.
-- name: WebhookListQueues :many
SELECT sqlc.embed(webhooks), clock_timestamp()::timestamptz AS now,
       coalesce((SELECT true FROM webhook_deliveries d WHERE d.webhook_id = webhooks.id AND d.tries = 0 ORDER BY d.position, d.n LIMIT 1), false)::boolean AS has_untried,
       (SELECT d.next_try_at FROM webhook_deliveries d WHERE d.webhook_id = webhooks.id AND d.tries > 0 ORDER BY d.next_try_at LIMIT 1)::timestamptz AS first_retry_at
FROM webhooks WHERE @only_id::text = '' OR id = @only_id ORDER BY id;

-- name: WebhookSetHealth :exec
UPDATE webhooks SET health = @health WHERE id = @id;

-- name: WebhookClaim :one
UPDATE webhooks SET claim = claim + 1, leased_until = @leased_until WHERE id = @id RETURNING claim;

-- name: WebhookRelease :exec
UPDATE webhooks SET health = @health, leased_until = NULL WHERE id = @id;

-- Only one replica moves a cursor from a given place, and so only one queues the events that it passes.
-- name: WebhookMoveCursor :execrows
UPDATE webhooks SET cursor_position = @to_position, cursor_n = @to_n
WHERE id = @id AND cursor_position = @from_position AND cursor_n = @from_n;

-- name: DeliveryInsert :exec
INSERT INTO webhook_deliveries (webhook_id, position, n, body, queued_at)
SELECT @webhook_id, unnest(@positions::bigint[]), unnest(@ns::int[]), unnest(@bodies::bytea[]), now();

-- name: DeliveryCount :one
SELECT count(*)::int FROM webhook_deliveries WHERE webhook_id = @webhook_id;

-- name: DeliveryGetUntried :one
SELECT * FROM webhook_deliveries WHERE webhook_id = @webhook_id AND tries = 0 ORDER BY position, n LIMIT 1;

-- name: DeliveryGetRetry :one
SELECT * FROM webhook_deliveries WHERE webhook_id = @webhook_id AND tries > 0 ORDER BY next_try_at, position, n LIMIT 1;

-- name: DeliveryAnyRetry :one
SELECT EXISTS (SELECT FROM webhook_deliveries WHERE webhook_id = @webhook_id AND tries > 0);

-- name: DeliverySetTries :exec
UPDATE webhook_deliveries SET tries = @tries, first_try_at = @first_try_at, next_try_at = @next_try_at
WHERE webhook_id = @webhook_id AND position = @position AND n = @n;

-- The retries all get the same time, so they are then made in the order of their events.
-- name: DeliveryRetryAll :exec
UPDATE webhook_deliveries SET next_try_at = @now WHERE webhook_id = @webhook_id AND tries > 0;

-- name: DeliveryDelete :exec
DELETE FROM webhook_deliveries WHERE webhook_id = @webhook_id AND position = @position AND n = @n;

-- Deletes those of the oldest deliveries that were queued before a time, and have had enough tries.
-- name: DeliveryDeleteExpired :execrows
DELETE FROM webhook_deliveries d
USING (SELECT o.position, o.n FROM webhook_deliveries o WHERE o.webhook_id = @webhook_id ORDER BY o.position, o.n LIMIT 10000) oldest
WHERE d.webhook_id = @webhook_id AND d.position = oldest.position AND d.n = oldest.n AND d.queued_at < @before AND d.tries >= @min_tries;

-- The beads that closed or landed in a period, the latest first. One that landed may have been reopened since.
-- Retention may prune a change sooner than its events, which then still say that it landed.
-- name: DigestListDone :many
WITH done AS (
    SELECT project_id, id, max(at) AS at, max(change_id) AS change_id, count(*) OVER () AS total
    FROM (SELECT s.project_id, s.id, s.closed_at AS at, 0::bigint AS change_id FROM bead_states s
          WHERE s.project_id = @project_id AND s.status = 'closed' AND s.type <> 'heddle:plan' AND s.closed_at BETWEEN @since::timestamptz AND @until::timestamptz
          UNION ALL
          SELECT c.project_id, c.bead_id, c.updated_at, c.id FROM changes c
          WHERE c.project_id = @project_id AND c.state = 'landed' AND c.updated_at >= @since) ends
    GROUP BY project_id, id ORDER BY max(at) DESC, id DESC LIMIT @page_size::int
)
SELECT b.id, b.title, done.at::timestamptz AS at, done.total::int AS total,
       coalesce(nullif(b.close_reason, c.progress ->> 'cause'), '')::text AS reason,
       coalesce(c.progress -> 'build' ->> 'commit', '')::text AS commit,
       (c.id IS NOT NULL OR EXISTS (
           SELECT FROM events e JOIN event_batches batch ON batch.id = e.batch_id
           WHERE e.bead_id = done.id AND e.bead_id <> '' AND e.kind = 'change.landed' AND batch.project = @project AND batch.at >= @since))::boolean AS landed
FROM done JOIN beads b ON b.project_id = done.project_id AND b.id = done.id LEFT JOIN changes c ON c.id = done.change_id
ORDER BY done.at DESC, done.id DESC;

-- The live beads whose last failure is in a period, the latest first. A success, a question or a retry clears a bead's failure.
-- One that is not held stores no time for it, so that comes from the event that reported it, or else from the bead's last change.
-- name: DigestListFailed :many
WITH failing AS MATERIALIZED (
    SELECT s.project_id, s.id, s.stage, s.hold_kind, s.hold_reason, s.failure,
           CASE WHEN s.hold_kind = 'failed' THEN s.hold_since ELSE coalesce((
               SELECT max(batch.at) FROM events e JOIN event_batches batch ON batch.id = e.batch_id
               WHERE e.bead_id = s.id AND e.bead_id <> '' AND batch.project = @project
                 AND e.kind IN ('attempt.ended', 'change.rejected', 'epic.parked', 'epic.degraded') AND starts_with(e.detail, left(s.failure, 200))
           ), s.updated_at) END AS at
    FROM bead_states s
    WHERE s.project_id = @project_id AND s.live AND (s.hold_kind = 'failed' OR s.failure <> '' AND s.hold_kind = '' AND s.type <> 'heddle:plan')
), latest AS (
    SELECT failing.*, count(*) OVER () AS total FROM failing WHERE at >= @since::timestamptz ORDER BY at DESC, id DESC LIMIT @page_size::int
)
SELECT d.id, d.title, latest.at::timestamptz AS at, latest.total::int AS total, (latest.stage <> 'failed')::boolean AS retrying,
       (CASE WHEN latest.hold_kind = 'failed' THEN latest.hold_reason ELSE latest.failure END)::text AS cause
FROM latest JOIN bead_details d ON d.project_id = latest.project_id AND d.id = latest.id
ORDER BY latest.at DESC, latest.id DESC;

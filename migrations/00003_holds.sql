-- The beads table is written anew, so replicas wait while this runs.

-- +goose Up

ALTER TABLE beads
    -- Why it waits for a person. The kind is '' if it does not.
    ADD hold_kind       text NOT NULL DEFAULT '',
    ADD hold_reason     text NOT NULL DEFAULT '',
    ADD hold_since      timestamptz,
    ADD template        boolean NOT NULL DEFAULT false,
    ADD last_attempt    integer NOT NULL DEFAULT 0, -- the number of its latest attempt, which no retry sets back
    ADD hosts           jsonb,                      -- where its attempts failed
    -- For a follow-up: the peer that filed it, the bead that a person filed, and how many generations lie between.
    ADD filed_by        bigint NOT NULL DEFAULT 0,
    ADD origin          text COLLATE "C" NOT NULL DEFAULT '',
    ADD generation      integer NOT NULL DEFAULT 0,
    -- Part of stored readiness: an ancestor that a person has set aside, and the one whose deferral ends last, with that end.
    ADD set_aside_by    text NOT NULL DEFAULT '',
    ADD deferred_by     text NOT NULL DEFAULT '',
    ADD ancestors_until timestamptz,
    ADD stranded_by     text COLLATE "C" NOT NULL DEFAULT '', -- it or an ancestor, whose prerequisite is gone or whose line cannot be read
    DROP not_before;
ALTER TABLE beads ADD not_before timestamptz GENERATED ALWAYS AS (greatest(held_until, ancestors_until, retry_at)) STORED;
CREATE INDEX beads_timers ON beads (project_id, not_before) WHERE queued AND not_before IS NOT NULL;
CREATE INDEX beads_held ON beads (project_id, id) WHERE hold_kind <> '';
CREATE INDEX beads_stranded ON beads (project_id) WHERE stranded_by <> '';
CREATE INDEX beads_unattended ON beads (project_id) WHERE live AND status NOT IN ('open', 'blocked', 'deferred') AND peer_id = 0 AND assignee = '';
CREATE INDEX beads_by_origin ON beads (origin, project_id) WHERE origin <> '';

DROP VIEW staged_beads;
CREATE VIEW staged_beads AS
SELECT project_id, id, title, status, type, priority, labels, description, notes, assignee, created_us, started_at, closed_at,
       peer_id, retry_at, failure, phase, held_until,
       (CASE
           WHEN NOT live THEN 'done'
           WHEN peer_id <> 0 THEN 'running'
           WHEN phase IN ('parked', 'degraded') OR hold_kind IN ('failed', 'canceled') THEN 'failed'
           WHEN status = 'in_progress' THEN 'running'
           WHEN frontier AND coalesce(held_until <= now(), true) AND NOT (type = 'epic' AND gated) AND hold_kind = '' THEN 'ready'
           ELSE 'blocked' END)::text AS stage,
       hold_kind, hold_reason, hold_since
FROM beads
WHERE status <> 'tombstone';

ALTER TABLE projects
    ADD host_failures   jsonb NOT NULL DEFAULT '[]',    -- the beads that failed in a row on each host
    ADD unplaceable     text[] NOT NULL DEFAULT '{}',   -- the workers of which an event has said that no agent can run them
    ADD may_have_cycles boolean NOT NULL DEFAULT false, -- only an import can store one
    ADD paused_at       timestamptz;

ALTER TABLE agents ADD noted_offline boolean NOT NULL DEFAULT false; -- an event has said so
UPDATE agents SET noted_offline = true WHERE has_left;

ALTER TABLE peers
    ADD nonce         text NOT NULL DEFAULT '', -- tells it from a peer that had its id before the database was set back
    ADD removal_error text NOT NULL DEFAULT '';
CREATE INDEX peers_written_off ON peers (project_id) WHERE written_off AND state <> 'removed';

-- A restore refreshes this view, and nothing else ever does. Its id then differs from the one that
-- came with the dump, and peers' ids skip those that the dump does not know of.
CREATE MATERIALIZED VIEW storage AS SELECT gen_random_uuid()::text AS id;
ALTER TABLE fleet
    ADD storage_id   text NOT NULL DEFAULT '',
    ADD storage_from timestamptz NOT NULL DEFAULT now();
UPDATE fleet SET storage_id = (SELECT id FROM storage);

ALTER TABLE runs ADD dismissed boolean NOT NULL DEFAULT false; -- from the inbox
UPDATE runs SET dismissed = true WHERE state = 'failed';
CREATE INDEX runs_in_inbox ON runs (id) WHERE state = 'failed' AND NOT dismissed;

-- The rest gives the rows that are there what the rules now give a new one.

UPDATE projects p
SET settings        = jsonb_set(settings, '{dispatch,followUps}', '{"depth": 3, "total": 100}'),
    may_have_cycles = EXISTS (SELECT FROM bead_lines l WHERE l.project_id = p.id),
    paused_at       = CASE WHEN pause_reason <> '' THEN now() END,
    due_at          = now();

UPDATE beads b SET last_attempt = p.last
FROM (SELECT project_id, bead_id, max(attempt) AS last FROM peers WHERE project_id <> 0 GROUP BY 1, 2) p
WHERE b.project_id = p.project_id AND b.id = p.bead_id;

UPDATE beads b SET filed_by = p.id, origin = p.bead_id, generation = 1
FROM peers p
WHERE p.project_id = b.project_id AND b.created_by = 'peer ' || p.id
  AND NOT EXISTS (SELECT FROM bead_lines l WHERE l.project_id = b.project_id AND l.bead_id = b.id);

UPDATE beads
SET hold_kind   = CASE WHEN failure ~ '^(its validation was )?canceled by ' THEN 'canceled' ELSE 'failed' END,
    hold_reason = failure, hold_since = coalesce(updated_at, now())
WHERE (status = 'blocked' AND failure <> '') OR (phase = 'degraded' AND failure LIKE 'its validation was canceled by %');

UPDATE beads b
SET hold_kind   = 'question', hold_since = coalesce(updated_at, now()),
    hold_reason = coalesce((SELECT text FROM comments c WHERE c.project_id = b.project_id AND c.bead_id = b.id ORDER BY position DESC LIMIT 1),
                           'its worker set it blocked')
WHERE status = 'blocked' AND hold_kind = '' AND peer_id = 0 AND last_attempt > 0
  AND (SELECT e.detail FROM events e JOIN event_batches batch ON batch.id = e.batch_id JOIN projects p ON p.name = batch.project
       WHERE e.bead_id = b.id AND e.bead_id <> '' AND p.id = b.project_id AND e.kind <> 'bead.commented'
       ORDER BY e.batch_id DESC, e.n DESC LIMIT 1) LIKE '%its worker set it aside%';

-- +goose StatementBegin
DO $$
DECLARE
    imported record;
    fields   jsonb;
BEGIN
    FOR imported IN SELECT l.* FROM bead_lines l JOIN beads b ON b.project_id = l.project_id AND b.id = l.bead_id WHERE b.status <> 'tombstone' LOOP
        BEGIN
            fields := replace(convert_from(imported.line, 'UTF8'), '\u0000', '\u0020')::jsonb;
        EXCEPTION WHEN data_exception THEN
            CONTINUE; -- It has text that PostgreSQL's JSON cannot hold.
        END;
        IF lower(fields ->> 'is_template') IN ('true', 't', '1') THEN
            UPDATE beads SET template = true WHERE project_id = imported.project_id AND id = imported.bead_id;
        END IF;
        IF jsonb_typeof(fields -> 'dependencies') NOT IN ('array', 'null')
            OR fields @? 'lax $.dependencies[*] ? (@ != null && !exists(@.depends_on_id ? (@ != "" && @ != null)))' THEN
            UPDATE beads SET hold_kind = 'stuck', hold_reason = 'its line has a dependency that cannot be read', hold_since = now()
            WHERE project_id = imported.project_id AND id = imported.bead_id AND live AND hold_kind = '';
        END IF;
    END LOOP;
END $$;
-- +goose StatementEnd

UPDATE beads SET workable = false
WHERE workable AND (template OR hold_kind = 'stuck'
    OR EXISTS (SELECT FROM unnest(labels) label WHERE lower(btrim(label)) ~ '^(refactor-core|no-dispatch|human|gt:.*)$'));

UPDATE beads b
SET worker = (SELECT substring(label FROM ':(.*)') FROM unnest(labels) WITH ORDINALITY l (label, n) WHERE label ~* '^\s*worker\s*:' ORDER BY n LIMIT 1)
WHERE EXISTS (SELECT FROM unnest(labels) label WHERE label ~* '^\s*worker\s*:' AND label !~ '^worker:' AND length(label) <= 255);

WITH RECURSIVE ancestors AS (
    SELECT project_id, id, defer_until,
           status IN ('blocked', 'deferred') OR template
               OR EXISTS (SELECT FROM unnest(labels) label WHERE lower(btrim(label)) IN ('no-dispatch', 'human')) AS set_aside
    FROM beads WHERE live
), below AS (
    SELECT project_id, id, 0 AS depth, CASE WHEN set_aside THEN id END AS set_aside_by, id AS ancestor, defer_until
    FROM ancestors WHERE set_aside OR defer_until IS NOT NULL
    UNION
    SELECT e.project_id, e.bead_id, depth + 1, below.set_aside_by, below.ancestor, below.defer_until
    FROM below JOIN edges e ON e.target_id = below.id AND e.project_id = below.project_id AND e.type = 'parent-child'
)
UPDATE beads b
SET set_aside_by = coalesce(found.set_aside_by, ''), deferred_by = coalesce(found.deferred_by, ''), ancestors_until = found.until,
    gated = b.gated OR (b.live AND found.set_aside_by IS NOT NULL)
FROM (SELECT project_id, id, (array_agg(set_aside_by ORDER BY depth) FILTER (WHERE set_aside_by IS NOT NULL))[1] AS set_aside_by,
             (array_agg(ancestor ORDER BY defer_until DESC) FILTER (WHERE defer_until IS NOT NULL))[1] AS deferred_by, max(defer_until) AS until
      FROM below WHERE depth > 0 GROUP BY 1, 2) found
WHERE b.project_id = found.project_id AND b.id = found.id;

WITH RECURSIVE below AS (
    SELECT project_id, id, 0 AS depth, id AS stranded_by FROM beads b
    WHERE live AND (hold_kind = 'stuck' OR gated AND EXISTS (
        SELECT FROM edges e LEFT JOIN beads t ON t.project_id = e.project_id AND t.id = e.target_id
        WHERE e.bead_id = b.id AND e.project_id = b.project_id AND e.type IN ('blocks', 'conditional-blocks', 'waits-for')
          AND (t.id IS NULL OR t.status = 'tombstone' OR e.target_id LIKE 'external:%')))
    UNION
    SELECT e.project_id, e.bead_id, depth + 1, below.stranded_by
    FROM below JOIN edges e ON e.target_id = below.id AND e.project_id = below.project_id AND e.type = 'parent-child'
)
UPDATE beads b SET stranded_by = found.stranded_by, gated = b.live
FROM (SELECT project_id, id, (array_agg(stranded_by ORDER BY depth))[1] AS stranded_by FROM below GROUP BY 1, 2) found
WHERE b.project_id = found.project_id AND b.id = found.id;

-- +goose Down
DROP VIEW staged_beads;
CREATE VIEW staged_beads AS
SELECT project_id, id, title, status, type, priority, labels, description, notes, assignee, created_us, started_at, closed_at,
       peer_id, retry_at, failure, phase, held_until,
       (CASE
           WHEN NOT live THEN 'done'
           WHEN peer_id <> 0 THEN 'running'
           WHEN phase IN ('parked', 'degraded') OR (status = 'blocked' AND failure <> '') THEN 'failed'
           WHEN status = 'in_progress' THEN 'running'
           WHEN frontier AND coalesce(held_until <= now(), true) AND NOT (type = 'epic' AND gated) THEN 'ready'
           ELSE 'blocked' END)::text AS stage
FROM beads
WHERE status <> 'tombstone';
UPDATE projects SET settings = settings #- '{dispatch,followUps}';
ALTER TABLE runs DROP dismissed;
ALTER TABLE fleet DROP storage_id, DROP storage_from;
DROP MATERIALIZED VIEW storage;
DROP INDEX peers_written_off, beads_unattended;
ALTER TABLE peers DROP nonce, DROP removal_error;
ALTER TABLE agents DROP noted_offline;
ALTER TABLE projects DROP host_failures, DROP unplaceable, DROP may_have_cycles, DROP paused_at;
ALTER TABLE beads
    DROP not_before, DROP hold_kind, DROP hold_reason, DROP hold_since, DROP template, DROP last_attempt, DROP hosts,
    DROP filed_by, DROP origin, DROP generation, DROP set_aside_by, DROP deferred_by, DROP ancestors_until, DROP stranded_by;
ALTER TABLE beads ADD not_before timestamptz GENERATED ALWAYS AS (greatest(held_until, retry_at)) STORED;
CREATE INDEX beads_timers ON beads (project_id, not_before) WHERE queued AND not_before IS NOT NULL;

-- The beads are written anew, so replicas wait while this runs. An older replica fails on every
-- project, agent, peer and run afterwards, because each of those tables loses a column that it reads.

-- +goose Up

-- Every writer of beads locks a row of one of these first. None may commit between the copying of a bead and the dropping of its table.
LOCK TABLE fleet, projects, agents IN EXCLUSIVE MODE;

-- A bead has two rows. This one has its texts and whatever else scheduling neither reads nor writes.
CREATE TABLE bead_details (
    project_id          bigint NOT NULL,
    id                  text COLLATE "C" NOT NULL CHECK (id <> ''),
    title               text NOT NULL,
    description         text NOT NULL,
    design              text NOT NULL,
    acceptance_criteria text NOT NULL,
    notes               text NOT NULL,
    external_ref        text NOT NULL,
    spec_id             text NOT NULL,
    metadata            bytea, -- JSON, as it was written
    owner               text NOT NULL,
    created_by          text NOT NULL,
    estimated_minutes   bigint,
    due_at              timestamptz,
    deleted_at          timestamptz,
    deleted_by          text NOT NULL,
    delete_reason       text NOT NULL,
    docs_bead           text NOT NULL,

    -- Where it came from: see bead.Lineage.
    plan                text NOT NULL,
    filed_by            bigint NOT NULL,
    origin              text COLLATE "C" NOT NULL,
    generation          integer NOT NULL,
    PRIMARY KEY (id, project_id)
);

-- This one has all that scheduling reads and writes. Releasing, starting and closing a bead change no column
-- that an index reads, so those updates stay on their page and write no index.
CREATE TABLE bead_states (
    project_id      bigint NOT NULL,
    id              text COLLATE "C" NOT NULL,
    version         bigint NOT NULL,
    type            text NOT NULL,
    priority        integer NOT NULL CHECK (priority BETWEEN 0 AND 4),
    created_us      bigint NOT NULL, -- Unix microseconds: a sort key that can be negated and is never NULL
    labels          text[] NOT NULL,
    unlisted        boolean NOT NULL,
    template        boolean NOT NULL,
    defer_until     timestamptz,

    status          text NOT NULL,
    assignee        text NOT NULL,
    updated_at      timestamptz,
    started_at      timestamptz,
    closed_at       timestamptz,
    close_reason    text NOT NULL,
    stamps          jsonb, -- when each field was last changed, for merging

    -- See bead.Progress and bead.Hold.
    lease_until     timestamptz,
    peer_id         bigint NOT NULL, -- 0: none
    attempts        integer NOT NULL,
    last_attempt    integer NOT NULL,
    retry_at        timestamptz,
    failure         text NOT NULL,
    hosts           jsonb,
    output          bytea,
    phase           text NOT NULL,
    hold_kind       text NOT NULL,
    hold_reason     text NOT NULL,
    hold_since      timestamptz,

    -- See bead.Standing.
    blockers        integer NOT NULL,
    gated           boolean NOT NULL,
    held_until      timestamptz,
    set_aside_by    text NOT NULL,
    deferred_by     text NOT NULL,
    ancestors_until timestamptz,
    stranded_by     text COLLATE "C" NOT NULL,

    -- The answers of rules in the bead package, stored so that no query need repeat a rule.
    stage           text NOT NULL,    -- Tracked.Stage
    live            boolean NOT NULL, -- Status.Live
    frontier        boolean NOT NULL, -- Tracked.OnFrontier
    ready_unqueued  boolean NOT NULL, -- Tracked.ReadyUnqueued
    workable        boolean NOT NULL, -- Tracked.Queueable
    unattended      boolean NOT NULL, -- Tracked.Unattended
    expires_at      timestamptz,      -- Tracked.ExpiresAt
    has_parent      boolean NOT NULL, -- Bead.Parent
    PRIMARY KEY (project_id, id)
) WITH (fillfactor = 50);

-- The attempts that want a slot: see attempt.Request. The graph adds and removes them, and a pass takes them.
CREATE TABLE queue (
    project_id      bigint NOT NULL,
    bead_id         text COLLATE "C" NOT NULL,
    kind            text COLLATE "C" NOT NULL,
    worker          text COLLATE "C" NOT NULL,
    waits_on        text COLLATE "C" NOT NULL, -- a token or resource that it cannot start without, or ''
    priority        integer NOT NULL,
    since_us        bigint NOT NULL,
    deferred_until  timestamptz,
    retry_at        timestamptz,
    number          integer NOT NULL,
    labels          text[],
    failed_on       text[],
    bead_updated_at timestamptz,
    PRIMARY KEY (bead_id, project_id)
);

-- A project's row here is the lock on starting its attempts. Only a pass writes it.
CREATE TABLE queue_states (
    project_id    bigint PRIMARY KEY REFERENCES projects ON DELETE CASCADE,
    seen_revision bigint NOT NULL DEFAULT 0,      -- the project's revision when a pass last looked
    due_at        timestamptz,                    -- when a pass should look again, even with no change
    wants_slot    boolean NOT NULL DEFAULT false, -- it has work that lacks only a slot
    last_slot_at  timestamptz,                    -- when it last got one
    error         text NOT NULL DEFAULT '',       -- why the last pass had to leave it out
    failing_since timestamptz
) WITH (fillfactor = 50);

INSERT INTO bead_details
SELECT project_id, id, title, description, design, acceptance_criteria, notes, external_ref, spec_id, metadata,
       owner, created_by, estimated_minutes, due_at, deleted_at, deleted_by, delete_reason, docs_bead, plan, filed_by, origin, generation
FROM beads;

-- +goose StatementBegin
CREATE FUNCTION pg_temp.releases_on_any_child(metadata text) RETURNS boolean LANGUAGE plpgsql AS $$
BEGIN
    RETURN coalesce(metadata::json ->> 'gate' = 'any-children', false);
EXCEPTION WHEN data_exception THEN
    RETURN false;
END $$;
-- +goose StatementEnd

CREATE TEMPORARY TABLE blocker_counts ON COMMIT DROP AS
WITH children AS (
    SELECT e.project_id, e.target_id AS id, bool_or(c.live) AS any_live, bool_or(c.status = 'closed') AS any_closed
    FROM edges e JOIN beads c ON c.project_id = e.project_id AND c.id = e.bead_id
    WHERE e.type = 'parent-child' GROUP BY 1, 2
)
SELECT e.project_id, e.bead_id AS id, count(*)::int AS blockers
FROM edges e
JOIN beads t ON t.project_id = e.project_id AND t.id = e.target_id AND t.status <> 'tombstone' AND NOT starts_with(t.id, 'external:')
LEFT JOIN children c ON c.project_id = e.project_id AND c.id = e.target_id
WHERE CASE e.type
    WHEN 'blocks' THEN t.live
    WHEN 'conditional-blocks' THEN t.live
    WHEN 'parent-child' THEN t.blocked
    WHEN 'waits-for' THEN c.any_live AND NOT (c.any_closed AND pg_temp.releases_on_any_child(e.metadata))
END
GROUP BY 1, 2;
DROP FUNCTION pg_temp.releases_on_any_child;
ANALYZE blocker_counts;

INSERT INTO bead_states
SELECT project_id, id, version, type, priority, created_us, labels, unlisted, template, defer_until,
       status, assignee, updated_at, started_at, closed_at, close_reason, stamps,
       lease_until, peer_id, attempts, last_attempt, retry_at, failure, hosts, output, phase, hold_kind, hold_reason, hold_since,
       CASE WHEN blocked THEN coalesce(c.blockers, 1) ELSE 0 END, gated, held_until, set_aside_by, deferred_by, ancestors_until, stranded_by,
       CASE WHEN NOT live THEN 'done'
            WHEN peer_id <> 0 THEN 'running'
            WHEN phase IN ('parked', 'degraded') OR hold_kind IN ('failed', 'canceled') THEN 'failed'
            WHEN status = 'in_progress' THEN 'running'
            WHEN frontier AND NOT (type = 'epic' AND gated) AND hold_kind = '' THEN 'ready'
            ELSE 'blocked' END,
       live, frontier, frontier AND NOT queued, workable,
       live AND status NOT IN ('open', 'blocked', 'deferred') AND peer_id = 0 AND assignee = '' AND workable AND NOT blocked AND NOT gated AND hold_kind = '',
       CASE WHEN status = 'deferred' AND hold_kind = '' AND peer_id = 0 THEN defer_until ELSE lease_until END,
       EXISTS (SELECT FROM edges e WHERE e.bead_id = beads.id AND e.project_id = beads.project_id AND e.type = 'parent-child')
FROM beads LEFT JOIN blocker_counts c USING (project_id, id);

INSERT INTO queue
SELECT project_id, id, 'work', worker, '', priority, created_us, greatest(held_until, ancestors_until), retry_at, last_attempt + 1,
       labels, ARRAY(SELECT jsonb_array_elements_text(hosts -> 'failed')), updated_at
FROM beads WHERE queued
UNION ALL
SELECT project_id, id, 'validate', '', '', -1, coalesce(extract(epoch FROM updated_at) * 1000000, 0), greatest(held_until, ancestors_until), retry_at,
       last_attempt + 1, NULL, ARRAY(SELECT jsonb_array_elements_text(hosts -> 'failed')), updated_at
FROM beads
WHERE phase = 'awaiting' AND peer_id = 0 AND NOT blocked AND set_aside_by = '' AND stranded_by = '' AND status NOT IN ('blocked', 'deferred')
  AND NOT template AND NOT EXISTS (SELECT FROM unnest(labels) label WHERE label ~* '^\s*(no-dispatch|human)\s*$');

INSERT INTO queue_states (project_id, last_slot_at) SELECT id, served_at FROM projects;

DROP VIEW staged_beads;
DROP TABLE beads CASCADE;
ALTER TABLE comments ADD FOREIGN KEY (bead_id, project_id) REFERENCES bead_details ON DELETE CASCADE;
DROP INDEX edges_to_parents;

CREATE INDEX bead_details_by_origin ON bead_details (origin, project_id) WHERE origin <> '';
CREATE INDEX bead_states_ready_unqueued ON bead_states (project_id, priority, (-created_us), id) WHERE ready_unqueued;
CREATE INDEX bead_states_expiring ON bead_states (project_id, expires_at) WHERE expires_at IS NOT NULL;
CREATE INDEX bead_states_epics ON bead_states (project_id, id) WHERE type = 'epic';
CREATE INDEX bead_states_held ON bead_states (project_id, id) WHERE hold_kind <> '';
CREATE INDEX bead_states_stranded ON bead_states (project_id) WHERE stranded_by <> '';
CREATE INDEX bead_states_unattended ON bead_states (project_id) WHERE unattended;
-- A lane is the entries that share the first four columns, so a pass can leave out a whole lane that cannot start.
CREATE INDEX queue_lanes ON queue (project_id, kind, worker, waits_on, priority, since_us, bead_id);
CREATE INDEX queue_newest_first ON queue (project_id, priority, (-since_us), bead_id) WHERE kind = 'work';
CREATE INDEX queue_timers ON queue (project_id, greatest(deferred_until, retry_at)) WHERE greatest(deferred_until, retry_at) IS NOT NULL;

-- Each bead whole, for reading.
CREATE VIEW beads AS
SELECT s.project_id, s.id, s.version, s.type, s.priority, s.created_us, s.labels, s.unlisted, s.template, s.defer_until,
       s.status, s.assignee, s.updated_at, s.started_at, s.closed_at, s.close_reason, s.stamps,
       s.lease_until, s.peer_id, s.attempts, s.last_attempt, s.retry_at, s.failure, s.hosts, s.output, s.phase, s.hold_kind, s.hold_reason, s.hold_since,
       s.blockers, s.gated, s.held_until, s.set_aside_by, s.deferred_by, s.ancestors_until, s.stranded_by,
       s.live, s.frontier, s.ready_unqueued, s.workable, s.unattended, s.expires_at,
       d.title, d.description, d.design, d.acceptance_criteria, d.notes, d.external_ref, d.spec_id, d.metadata,
       d.owner, d.created_by, d.estimated_minutes, d.due_at, d.deleted_at, d.deleted_by, d.delete_reason, d.docs_bead,
       d.plan, d.filed_by, d.origin, d.generation
FROM bead_states s JOIN bead_details d ON d.id = s.id AND d.project_id = s.project_id;

-- Where ready is true, these are the beads on the frontier: the queue's work, and the rest. Each half has an index in the order of the ready list.
CREATE VIEW frontier AS
SELECT project_id, id, priority, -created_us AS newest_first, ready_unqueued AS ready FROM bead_states
UNION ALL
SELECT project_id, bead_id, priority, -since_us, kind = 'work' FROM queue;

-- Each bead that is not deleted, with its stage now. The stored stage is the one that it has once its deferral and its retry's delay are over.
CREATE VIEW staged_beads AS
SELECT project_id, id, type, priority, created_us, labels, assignee, closed_at, peer_id,
       (CASE WHEN stage = 'ready' AND greatest(held_until, retry_at) > now() THEN 'blocked' ELSE stage END)::text AS stage
FROM bead_states WHERE status <> 'tombstone';

ALTER TABLE projects
    DROP hungry, DROP served_at, DROP due_at,
    ADD revision   bigint NOT NULL DEFAULT 1, -- counts the changes that may let an attempt start
    ADD expires_at timestamptz;               -- the earliest of its beads'
UPDATE projects p SET expires_at = (SELECT min(s.expires_at) FROM bead_states s WHERE s.project_id = p.id AND s.expires_at IS NOT NULL);

ALTER TABLE peers ADD kind text NOT NULL DEFAULT 'work'; -- of its attempt; '' for a run's peer
UPDATE peers SET kind = CASE WHEN validator THEN 'validate' ELSE '' END WHERE validator OR run_id <> 0;
ALTER TABLE peers DROP validator, ALTER kind DROP DEFAULT;

ALTER TABLE runs RENAME served_at TO last_slot_at;

ALTER TABLE agents ADD features text[] NOT NULL DEFAULT '{}';
UPDATE agents SET features = '{bind-mounts}' WHERE bind_mounts;
ALTER TABLE agents DROP bind_mounts;

-- The peers that have changed since their project was last settled, or their run was last in a pass.
-- A sync may not take those locks, so it leaves a row here.
ALTER TABLE peer_news RENAME TO peer_updates;
ALTER TABLE peer_updates
    ADD result_bytes integer NOT NULL DEFAULT 0, -- of its row in peer_results, if it has one
    ADD error        text NOT NULL DEFAULT '', -- why it could not be settled
    ADD retry_at     timestamptz;              -- it is left out until then
UPDATE peer_updates u SET result_bytes = length(r.file) + length(r.error) FROM peer_results r WHERE r.peer_id = u.peer_id AND u.ended;
DROP INDEX peer_news_by_owner;
-- It is not unique: a row that matched one which is being settled would wait for that transaction, or be lost with it.
CREATE INDEX peer_updates_by_project ON peer_updates (project_id, peer_id);

-- +goose Down
ALTER TABLE peer_updates RENAME TO peer_news;
ALTER TABLE peer_news DROP result_bytes, DROP error, DROP retry_at;
DROP INDEX peer_updates_by_project;
CREATE INDEX peer_news_by_owner ON peer_news (project_id, run_id);

ALTER TABLE runs RENAME last_slot_at TO served_at;

ALTER TABLE agents ADD bind_mounts boolean NOT NULL DEFAULT false;
UPDATE agents SET bind_mounts = 'bind-mounts' = ANY (features);
ALTER TABLE agents DROP features;

ALTER TABLE peers ADD validator boolean NOT NULL DEFAULT false;
UPDATE peers SET validator = true WHERE kind = 'validate';
ALTER TABLE peers DROP kind;

ALTER TABLE projects DROP revision, DROP expires_at, ADD due_at timestamptz, ADD hungry boolean NOT NULL DEFAULT false, ADD served_at timestamptz;
UPDATE projects SET due_at = now();

CREATE TABLE wide_beads AS
SELECT *, blockers > 0 AS blocked, NOT unlisted AND type NOT IN ('merge-request', 'gate', 'molecule', 'message', 'agent', 'role', 'rig') AS listed,
       coalesce((SELECT substring(label FROM ':(.*)') FROM unnest(labels) WITH ORDINALITY l (label, n) WHERE label ~* '^\s*worker\s*:' ORDER BY n LIMIT 1),
                'default') COLLATE "C" AS worker
FROM beads;
DROP VIEW frontier, staged_beads, beads;
DROP TABLE queue, queue_states, bead_states, bead_details CASCADE;
ALTER TABLE wide_beads RENAME TO beads;
ALTER TABLE beads DROP blockers, DROP live, DROP frontier, DROP ready_unqueued, DROP unattended, DROP expires_at;
ALTER TABLE beads
    ADD live       boolean NOT NULL GENERATED ALWAYS AS (status NOT IN ('closed', 'pinned', 'tombstone')) STORED,
    ADD frontier   boolean NOT NULL GENERATED ALWAYS AS (status = 'open' AND listed AND NOT blocked) STORED,
    ADD queued     boolean NOT NULL GENERATED ALWAYS AS (status = 'open' AND workable AND NOT blocked AND NOT gated AND assignee = '' AND peer_id = 0) STORED,
    ADD not_before timestamptz GENERATED ALWAYS AS (greatest(held_until, ancestors_until, retry_at)) STORED,
    ALTER set_aside_by SET DEFAULT '', ALTER deferred_by SET DEFAULT '',
    ADD PRIMARY KEY (project_id, id),
    SET (fillfactor = 50);
ALTER TABLE comments ADD FOREIGN KEY (project_id, bead_id) REFERENCES beads ON DELETE CASCADE;
CREATE INDEX edges_to_parents ON edges (bead_id, project_id) WHERE type LIKE 'parent-child';
CREATE INDEX beads_frontier ON beads (project_id, priority, (-created_us), id) WHERE frontier;
CREATE INDEX beads_queue ON beads (project_id, worker, priority, created_us, id) WHERE queued;
CREATE INDEX beads_timers ON beads (project_id, not_before) WHERE queued AND not_before IS NOT NULL;
CREATE INDEX beads_leases ON beads (project_id, lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX beads_awaiting ON beads (project_id, updated_at) WHERE phase = 'awaiting';
CREATE INDEX beads_epics ON beads (project_id, id) WHERE type = 'epic';
CREATE INDEX beads_closings ON beads (project_id, closed_at) WHERE status = 'closed';
CREATE INDEX beads_held ON beads (project_id, id) WHERE hold_kind <> '';
CREATE INDEX beads_stranded ON beads (project_id) WHERE stranded_by <> '';
CREATE INDEX beads_unattended ON beads (project_id) WHERE live AND status NOT IN ('open', 'blocked', 'deferred') AND peer_id = 0 AND assignee = '';
CREATE INDEX beads_by_origin ON beads (origin, project_id) WHERE origin <> '';
CREATE INDEX beads_deferred ON beads (project_id, defer_until) WHERE status = 'deferred' AND hold_kind = '' AND peer_id = 0;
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

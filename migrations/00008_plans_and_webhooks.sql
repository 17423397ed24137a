-- +goose Up

-- A plan's progress is that of the bead with its id, and this is the rest of it.
CREATE TABLE plans (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    id         text COLLATE "C" NOT NULL,
    digest     text NOT NULL,   -- the same for the same request
    replan     boolean NOT NULL,
    epic       text NOT NULL,
    documents  jsonb NOT NULL,  -- see task.Document
    proposal   jsonb,           -- see planning.Proposal; NULL until an answer is taken
    approved   boolean NOT NULL DEFAULT false,
    PRIMARY KEY (project_id, id)
);

-- Each bead that a planner filed, with the last plan that had it and that plan's entry.
CREATE TABLE planned_beads (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    bead_id    text COLLATE "C" NOT NULL,
    plan_id    text COLLATE "C" NOT NULL,
    entry      jsonb NOT NULL, -- see bead.Draft
    planned_at timestamptz NOT NULL,
    PRIMARY KEY (project_id, bead_id)
);
CREATE INDEX planned_beads_of_plan ON planned_beads (project_id, plan_id);

-- Events carry facts, and are found by kind and by run. The kinds that every bead has are left out of the index, so they cost no more to write.
ALTER TABLE events ADD facts bytea; -- JSON: event.Facts
CREATE INDEX events_of_kind ON events (kind, batch_id)
WHERE kind NOT IN ('attempt.started', 'bead.closed', 'bead.created', 'bead.imported', 'dependency.added');
CREATE INDEX events_of_run ON events (run_id) WHERE run_id <> 0;

-- When a project's dispatch last started an attempt. A planner is not dispatched.
ALTER TABLE queue_states ADD last_work_at timestamptz;
UPDATE queue_states SET last_work_at = last_slot_at WHERE project_id IN (SELECT project_id FROM peers WHERE state <> 'removed' AND NOT written_off);

-- What has been announced of each project, and of the fleet, whose row has no project.
CREATE TABLE watches (
    project_id       bigint UNIQUE REFERENCES projects ON DELETE CASCADE,
    generation       bigint NOT NULL, -- rises with each look that is stored
    seen_position    bigint NOT NULL, -- of its last events before that look
    seen_items       bytea,           -- JSON: inbox.Seen
    due_at           timestamptz,     -- when to look again, even with no new event
    upgraded_at      timestamptz,     -- set by this migration, until the first look: older items are not announced
    -- When its work last finished, with its queue's last_work_at and the last commit that had landed by then.
    finished_at      timestamptz,
    finished_work_at timestamptz,
    finished_commit  text NOT NULL
) WITH (fillfactor = 50);
CREATE UNIQUE INDEX watches_by_scope ON watches ((coalesce(project_id, 0)));
-- What entered the inbox or finished before this migration is not news.
INSERT INTO watches (project_id, generation, seen_position, upgraded_at, finished_at, finished_commit)
SELECT id, 1, -1, now(), now(), coalesce(branch ->> 'lastLanded', '') FROM projects
UNION ALL
SELECT NULL, 1, -1, now(), NULL, '' WHERE EXISTS (SELECT FROM agents) OR EXISTS (SELECT FROM runs);

-- A webhook follows the feed of events with a cursor. It names its project, and so outlives one that is deleted and made again.
CREATE TABLE webhooks (
    id              text COLLATE "C" PRIMARY KEY,
    url             text NOT NULL,
    secret          text NOT NULL, -- signs deliveries
    kinds           text[] NOT NULL,
    project         text NOT NULL, -- '' for all
    format          text NOT NULL,
    dashboard_url   text NOT NULL, -- '' for wherever the local stack listens
    created_at      timestamptz NOT NULL,
    cursor_position bigint NOT NULL,
    cursor_n        integer NOT NULL,
    claim           bigint NOT NULL DEFAULT 0, -- rises with each call, and fences the record of that call
    leased_until    timestamptz,
    health          jsonb NOT NULL DEFAULT '{}' -- see webhook.Health
);

-- The events that a webhook's cursor has passed, and that its receiver has yet to take.
CREATE TABLE webhook_deliveries (
    webhook_id   text COLLATE "C" NOT NULL REFERENCES webhooks ON DELETE CASCADE,
    position     bigint NOT NULL,
    n            integer NOT NULL,
    body         bytea NOT NULL,
    queued_at    timestamptz NOT NULL,
    tries        integer NOT NULL DEFAULT 0, -- the calls that have failed
    first_try_at timestamptz,
    next_try_at  timestamptz,
    PRIMARY KEY (webhook_id, position, n)
);
CREATE INDEX webhook_deliveries_to_retry ON webhook_deliveries (webhook_id, next_try_at, position, n) WHERE tries > 0;

-- +goose Down

DELETE FROM queue WHERE kind = 'plan';
DELETE FROM bead_details d USING plans p WHERE d.project_id = p.project_id AND d.id = p.id;
DELETE FROM bead_states s USING plans p WHERE s.project_id = p.project_id AND s.id = p.id;
DROP TABLE plans, planned_beads;

-- Events lose their facts.
DROP TABLE watches;
ALTER TABLE queue_states DROP last_work_at;
DROP INDEX events_of_kind, events_of_run;
ALTER TABLE events DROP facts;

-- Webhooks go, with the events that wait for them.
DROP TABLE webhook_deliveries, webhooks;

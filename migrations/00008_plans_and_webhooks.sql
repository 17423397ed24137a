-- +goose Up

-- Plans.

-- Events carry facts, and are found by kind and by run. The kinds that every bead has are left out of the index, so they cost no more to write.
ALTER TABLE events ADD facts bytea; -- JSON: event.Facts
CREATE INDEX events_of_kind ON events (kind, batch_id)
WHERE kind NOT IN ('attempt.started', 'bead.closed', 'bead.created', 'bead.imported', 'dependency.added');
CREATE INDEX events_of_run ON events (run_id) WHERE run_id <> 0;

-- A webhook follows the feed of events with a cursor. It names its project, and so outlives one that is deleted and made again.
CREATE TABLE webhooks (
    id              text COLLATE "C" PRIMARY KEY,
    url             text NOT NULL,
    secret          text NOT NULL, -- signs deliveries
    kinds           text[] NOT NULL,
    project         text NOT NULL, -- '' for all
    format          text NOT NULL,
    dashboard_url   text NOT NULL,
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

-- Plans.

-- Events lose their facts.
DROP INDEX events_of_kind, events_of_run;
ALTER TABLE events DROP facts;

-- Webhooks go, with the events that wait for them.
DROP TABLE webhook_deliveries, webhooks;

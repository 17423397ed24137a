-- +goose Up

-- Plans.

-- Events carry facts, and are found by kind and by run. The kinds that every bead has are left out of the index, so they cost no more to write.
ALTER TABLE events ADD facts bytea; -- JSON: event.Facts
CREATE INDEX events_of_kind ON events (kind, batch_id)
WHERE kind NOT IN ('attempt.started', 'bead.closed', 'bead.created', 'bead.imported', 'dependency.added');
CREATE INDEX events_of_run ON events (run_id) WHERE run_id <> 0;

-- Webhooks.

-- +goose Down

-- Plans.

-- Events lose their facts.
DROP INDEX events_of_kind, events_of_run;
ALTER TABLE events DROP facts;

-- Webhooks.

-- +goose Up

-- Staleness is judged by digests of an attempt's inputs, and not by these times.
ALTER TABLE edges DROP linked_at;
ALTER TABLE attempt_usage DROP started_at;

-- +goose Down

ALTER TABLE attempt_usage ADD started_at timestamptz;
ALTER TABLE edges ADD linked_at timestamptz;

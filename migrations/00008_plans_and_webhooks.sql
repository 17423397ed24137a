-- +goose Up

-- Plans.

-- Events.

-- Webhooks.

-- +goose Down

-- Plans.

-- Events.

-- Webhooks.

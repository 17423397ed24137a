-- +goose Up

-- One row for each attempt that ran. It outlives its peer, and goes only with its project.
CREATE TABLE attempt_usage (
    project_id    bigint NOT NULL, -- no foreign key, as for peers
    bead_id       text COLLATE "C" NOT NULL,
    peer_id       bigint NOT NULL,
    kind          text NOT NULL,
    worker        text NOT NULL,
    ended_at      timestamptz NOT NULL,
    succeeded     boolean NOT NULL, -- it ran to its end, so all that its worker reports is here
    metered       boolean NOT NULL, -- it is a coder's, or reports usage
    cost_nanos    bigint,           -- billionths of a US dollar; NULL if unknown
    input_tokens  bigint NOT NULL,
    output_tokens bigint NOT NULL,
    tokens        jsonb,            -- by model, for a price that comes later: see usage.Tokens
    dismissed     boolean NOT NULL DEFAULT false, -- a person has accepted that its cost is unknown
    PRIMARY KEY (project_id, bead_id, peer_id)
);
CREATE INDEX attempt_usage_metered ON attempt_usage (project_id, ended_at) WHERE metered;

ALTER TABLE projects ADD rate_limits jsonb NOT NULL DEFAULT '{}'; -- see ratelimit.Workers
ALTER TABLE peers ADD worker text NOT NULL DEFAULT '', ADD output_at timestamptz;
ALTER TABLE peer_results ADD coder jsonb; -- see coder.Report

-- +goose Down
DROP TABLE attempt_usage;
ALTER TABLE projects DROP rate_limits;
ALTER TABLE peers DROP worker, DROP output_at;
ALTER TABLE peer_results DROP coder;

-- Ids are COLLATE "C", so that SQL and Go break ties alike. A NULL time means "none".

-- +goose Up

-- One row each.
CREATE TABLE installation (
    one       boolean PRIMARY KEY DEFAULT true CHECK (one),
    id        text  NOT NULL, -- labels this database's containers
    token_key bytea NOT NULL  -- signs peers' tokens
);
INSERT INTO installation (id, token_key)
VALUES (left(md5(gen_random_uuid()::text), 12), sha256(uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid()) || uuid_send(gen_random_uuid())));

-- Whoever holds this row may reserve slots.
CREATE TABLE fleet (
    one          boolean PRIMARY KEY DEFAULT true CHECK (one),
    swept_at     timestamptz, -- the last pass that looked for silent agents
    silence_from timestamptz  -- the end of the last outage: silence before it is not an agent's
);
INSERT INTO fleet DEFAULT VALUES;

CREATE TABLE tokens (
    id         text COLLATE "C" PRIMARY KEY,
    hash       bytea NOT NULL UNIQUE,
    name       text NOT NULL,
    role       text NOT NULL CHECK (role IN ('admin', 'member', 'reader', 'agent')),
    project    text NOT NULL CHECK (project = '' OR role IN ('member', 'reader')),
    agent_id   text NOT NULL CHECK (agent_id = '' OR role = 'agent'),
    created_at timestamptz NOT NULL,
    expires_at timestamptz
);

-- Browsers' sessions, and the codes of links that sign in once.
CREATE TABLE sessions (
    hash       bytea PRIMARY KEY,
    token_id   text COLLATE "C" REFERENCES tokens ON DELETE CASCADE, -- NULL: the admin token, which is never stored
    expires_at timestamptz NOT NULL
);

CREATE TABLE idempotency_keys (
    key        bytea PRIMARY KEY, -- a hash of the caller and the key
    request    bytea NOT NULL,    -- a hash of the request
    reply      bytea NOT NULL,
    created_at timestamptz NOT NULL
);
CREATE INDEX idempotency_keys_by_age ON idempotency_keys (created_at);

-- Nothing that a report changes is indexed, so that a heartbeat is an update in place.
CREATE TABLE agents (
    id                text COLLATE "C" PRIMARY KEY,
    instance          text NOT NULL,
    host_id           text NOT NULL,
    seq               bigint NOT NULL,
    last_seen         timestamptz NOT NULL,
    has_left          boolean NOT NULL,
    version           text NOT NULL,
    runtimes          text[] NOT NULL,
    labels            text[] NOT NULL,
    secrets           text[] NOT NULL,
    bind_mounts       boolean NOT NULL,
    default_capacity  integer NOT NULL CHECK (default_capacity > 0),
    capacity_override integer NOT NULL CHECK (capacity_override >= 0), -- 0: none
    capacity          integer NOT NULL CHECK (capacity > 0),           -- the limit now
    capacity_revision bigint NOT NULL,
    acked_revision    bigint NOT NULL,
    occupied          integer NOT NULL CHECK (occupied >= 0),          -- its peers that are not removed
    enabled           boolean NOT NULL,
    drain_at          timestamptz CHECK (drain_at IS NULL OR NOT enabled),
    health            jsonb NOT NULL,
    CHECK (capacity <= CASE capacity_override WHEN 0 THEN default_capacity ELSE capacity_override END)
) WITH (fillfactor = 50);
CREATE INDEX agents_draining ON agents (drain_at) WHERE drain_at IS NOT NULL;

CREATE TABLE replaced_instances (
    agent_id text COLLATE "C" NOT NULL,
    instance text NOT NULL,
    PRIMARY KEY (agent_id, instance)
);

-- A project's row is the lock for its graph.
CREATE TABLE projects (
    id             bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    name           text COLLATE "C" NOT NULL UNIQUE,
    settings       jsonb NOT NULL,
    file_prefix    text NOT NULL DEFAULT '', -- of the ids in the first file imported
    pause_reason   text NOT NULL DEFAULT '', -- '': not paused
    pause_until    timestamptz,
    pause_is_fault boolean NOT NULL DEFAULT false,
    lease_until    timestamptz,
    lease_only     text NOT NULL DEFAULT '',
    failure_streak text[] NOT NULL DEFAULT '{}',
    due_at         timestamptz,                    -- when a pass should next look at it
    hungry         boolean NOT NULL DEFAULT false, -- it has work that lacks only a slot
    served_at      timestamptz,                    -- when it last got one
    created_at     timestamptz NOT NULL
) WITH (fillfactor = 50);

-- Beads, edges and lines have no foreign keys, whose checks would be most of an
-- import's cost. They are written only under their project's lock, and deleted together.
CREATE TABLE beads (
    project_id          bigint NOT NULL,
    id                  text COLLATE "C" NOT NULL CHECK (id <> ''),
    version             bigint NOT NULL,

    -- bd's fields.
    title               text NOT NULL,
    status              text NOT NULL,
    type                text NOT NULL,
    priority            integer NOT NULL CHECK (priority BETWEEN 0 AND 4),
    labels              text[] NOT NULL,
    unlisted            boolean NOT NULL,
    description         text NOT NULL,
    design              text NOT NULL,
    acceptance_criteria text NOT NULL,
    notes               text NOT NULL,
    close_reason        text NOT NULL,
    external_ref        text NOT NULL,
    assignee            text NOT NULL,
    owner               text NOT NULL,
    created_by          text NOT NULL,
    estimated_minutes   bigint,
    created_us          bigint NOT NULL, -- Unix microseconds: a sort key that can be negated and is never NULL
    updated_at          timestamptz,
    started_at          timestamptz,
    closed_at           timestamptz,
    defer_until         timestamptz,
    due_at              timestamptz,
    deleted_at          timestamptz,
    deleted_by          text NOT NULL,
    delete_reason       text NOT NULL,

    -- Claims, attempts and validation.
    lease_until         timestamptz CHECK (lease_until IS NULL OR status = 'in_progress'),
    peer_id             bigint NOT NULL CHECK (peer_id = 0 OR lease_until IS NULL OR type = 'epic'), -- 0: none
    attempts            integer NOT NULL,
    retry_at            timestamptz,
    failure             text NOT NULL,
    output              bytea,
    phase               text NOT NULL CHECK (phase IN ('', 'awaiting', 'passed', 'parked', 'degraded')),
    docs_bead           text NOT NULL,

    -- Stored readiness. The bead package works out the first three from the
    -- bead's own fields, and the next three from its neighbours.
    listed              boolean NOT NULL,
    workable            boolean NOT NULL,
    worker              text COLLATE "C" NOT NULL,
    blocked             boolean NOT NULL,
    gated               boolean NOT NULL,
    held_until          timestamptz,
    live                boolean NOT NULL GENERATED ALWAYS AS (status NOT IN ('closed', 'pinned', 'tombstone')) STORED,
    -- Ready once held_until has passed.
    frontier            boolean NOT NULL GENERATED ALWAYS AS (status = 'open' AND listed AND NOT blocked) STORED,
    -- Dispatchable once not_before has passed.
    queued              boolean NOT NULL GENERATED ALWAYS AS (status = 'open' AND workable AND NOT blocked AND NOT gated AND assignee = '' AND peer_id = 0) STORED,
    not_before          timestamptz GENERATED ALWAYS AS (greatest(held_until, retry_at)) STORED,

    PRIMARY KEY (project_id, id)
);
CREATE INDEX beads_frontier ON beads (project_id, priority, (-created_us), id) WHERE frontier;
CREATE INDEX beads_queue ON beads (project_id, worker, priority, created_us, id) WHERE queued;
CREATE INDEX beads_timers ON beads (project_id, not_before) WHERE queued AND not_before IS NOT NULL;
CREATE INDEX beads_leases ON beads (project_id, lease_until) WHERE lease_until IS NOT NULL;
CREATE INDEX beads_awaiting ON beads (project_id, updated_at) WHERE phase = 'awaiting';
CREATE INDEX beads_epics ON beads (project_id, id) WHERE type = 'epic';
CREATE INDEX beads_closings ON beads (project_id, closed_at) WHERE status = 'closed';

-- Each bead with its stage, as openapi.yaml defines that.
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

-- In the tables that hang on a bead, its id leads every index. A project's id
-- is a poor first column: a planner that has not yet seen the project takes it
-- for selective, and scans all of the project's rows for each bead.

-- A file may name a target that is absent.
CREATE TABLE edges (
    project_id bigint NOT NULL,
    bead_id    text COLLATE "C" NOT NULL,
    target_id  text COLLATE "C" NOT NULL,
    position   integer NOT NULL,
    type       text NOT NULL,
    metadata   text NOT NULL,
    created_at timestamptz,
    created_by text NOT NULL,
    PRIMARY KEY (bead_id, project_id, target_id)
);
CREATE INDEX edges_by_target ON edges (target_id, project_id, type);
-- Where most edges meet at one bead, ANALYZE finds few distinct ids. The planner would
-- then expect every bead to be such a hub, and read all of the other index for each.
ALTER TABLE edges ALTER bead_id SET (n_distinct = -1), ALTER target_id SET (n_distinct = -1);

CREATE TABLE comments (
    project_id bigint NOT NULL,
    bead_id    text COLLATE "C" NOT NULL,
    position   integer NOT NULL,
    id         text NOT NULL,
    author     text NOT NULL,
    text       text NOT NULL,
    created_at timestamptz,
    PRIMARY KEY (bead_id, project_id, position),
    FOREIGN KEY (project_id, bead_id) REFERENCES beads ON DELETE CASCADE
);

-- The line that a bead was imported from. Export patches it, and so keeps what Heddle does not know.
CREATE TABLE bead_lines (
    project_id bigint NOT NULL,
    bead_id    text COLLATE "C" NOT NULL,
    line       bytea NOT NULL,
    PRIMARY KEY (bead_id, project_id)
);

-- The next two outlive the replacement of their bead by an import.

-- A bead's entry in the plan that was last applied.
CREATE TABLE plan_entries (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    bead_id    text COLLATE "C" NOT NULL,
    entry      bytea NOT NULL,
    PRIMARY KEY (bead_id, project_id)
);

CREATE TABLE verdicts (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    bead_id    text COLLATE "C" NOT NULL,
    round      integer NOT NULL CHECK (round > 0),
    verdict    jsonb NOT NULL,
    given_by   text NOT NULL,
    given_at   timestamptz NOT NULL,
    PRIMARY KEY (bead_id, project_id, round)
);

-- Lines of a file that are no bead, such as memories.
CREATE TABLE other_lines (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    key        text COLLATE "C" NOT NULL,
    line       bytea NOT NULL,
    PRIMARY KEY (project_id, key)
);

CREATE TABLE runs (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    scenario   jsonb NOT NULL,
    progress   jsonb NOT NULL,
    state      text NOT NULL CHECK (state IN ('running', 'stopping', 'completed', 'failed', 'canceled')),
    error      text NOT NULL,
    generation integer NOT NULL,
    due_at     timestamptz, -- when it next needs a pass, whatever its peers do
    served_at  timestamptz,
    created_at timestamptz NOT NULL,
    ended_at   timestamptz CHECK ((ended_at IS NULL) = (state IN ('running', 'stopping')))
);
CREATE INDEX runs_active ON runs (id) WHERE ended_at IS NULL;

-- Workers as peers were reserved with them, by the hash of their JSON.
CREATE TABLE specs (
    id     text COLLATE "C" PRIMARY KEY,
    worker bytea NOT NULL
);

-- A peer's row is written only under its agent's lock. It has no foreign keys:
-- it outlives a forgotten agent, and it is the hottest row there is.
CREATE TABLE peers (
    id          bigint GENERATED BY DEFAULT AS IDENTITY PRIMARY KEY,
    agent_id    text COLLATE "C" NOT NULL,
    spec_id     text COLLATE "C" NOT NULL,

    -- Whose it is: a bead's, or a run's. The other's columns are 0 or ''.
    project_id  bigint NOT NULL,
    bead_id     text COLLATE "C" NOT NULL,
    attempt     integer NOT NULL,
    validator   boolean NOT NULL,
    footprint   jsonb,
    run_id      bigint NOT NULL,
    generation  integer NOT NULL,
    phase       integer NOT NULL,
    group_name  text COLLATE "C" NOT NULL,
    group_index integer NOT NULL,
    lifetime_ms bigint NOT NULL,
    reserved_at timestamptz NOT NULL,

    -- What the controller wants.
    stop_reason text NOT NULL DEFAULT '', -- '': it should run
    expires_at  timestamptz,
    written_off boolean NOT NULL DEFAULT false, -- its agent fell silent, so its project no longer waits for its removal

    -- What the agent observed.
    state       text NOT NULL DEFAULT 'reserved' CHECK (state IN ('reserved', 'starting', 'running', 'stopping', 'exited', 'removed')),
    outcome     text NOT NULL DEFAULT '' CHECK (outcome <> '' OR state <> 'removed'),
    exit_code   bigint,
    error       text NOT NULL DEFAULT '',
    address     text NOT NULL DEFAULT '',
    health      text NOT NULL DEFAULT '',
    log_end     bigint NOT NULL DEFAULT 0,
    starting_at timestamptz,
    running_at  timestamptz,
    stopping_at timestamptz,
    exited_at   timestamptz,
    removed_at  timestamptz,

    CHECK ((project_id = 0) <> (run_id = 0))
);
CREATE INDEX peers_holding ON peers (agent_id) WHERE state <> 'removed';
-- Until it is removed or lost, a bead's peer holds width and a footprint, and keeps a second peer out.
CREATE UNIQUE INDEX peers_one_per_bead ON peers (project_id, bead_id) WHERE project_id <> 0 AND state <> 'removed' AND NOT written_off;
CREATE INDEX peers_of_bead ON peers (bead_id, project_id) WHERE project_id <> 0;
CREATE UNIQUE INDEX peers_of_run ON peers (run_id, group_name, group_index) WHERE run_id <> 0;
CREATE INDEX peers_holding_for_run ON peers (run_id, state, phase) WHERE run_id <> 0 AND state <> 'removed';
CREATE INDEX peers_expiring ON peers (expires_at) WHERE expires_at IS NOT NULL AND stop_reason = '' AND outcome = '';

CREATE TABLE peer_results (
    peer_id bigint PRIMARY KEY REFERENCES peers ON DELETE CASCADE,
    file    bytea NOT NULL,
    error   text NOT NULL -- why the file could not be read
);

CREATE TABLE peer_logs (
    peer_id    bigint NOT NULL REFERENCES peers ON DELETE CASCADE,
    end_offset bigint NOT NULL,
    data       bytea NOT NULL,
    PRIMARY KEY (peer_id, end_offset)
);

-- Peers that changed since their project or run was last in a pass. A sync
-- cannot take those rows' locks, so it leaves word here.
CREATE TABLE peer_news (
    project_id bigint NOT NULL,
    run_id     bigint NOT NULL,
    peer_id    bigint NOT NULL,
    ended      boolean NOT NULL
);
-- Not unique: word that matched a row which a pass is taking would wait for that pass, or be lost with the row.
CREATE INDEX peer_news_by_owner ON peer_news (project_id, run_id);

-- A transaction's events form a batch. Transactions commit out of order, so a
-- batch gets its position in the feed afterwards, from whoever reads the feed.
CREATE TABLE event_batches (
    id       bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    position bigint UNIQUE,
    at       timestamptz NOT NULL,
    project  text NOT NULL -- '' for the fleet's events
);
CREATE INDEX event_batches_unplaced ON event_batches (id) WHERE position IS NULL;
CREATE INDEX event_batches_of_project ON event_batches (project, position) WHERE project <> '';

-- Held while batches are given positions.
CREATE TABLE event_feed (
    one             boolean PRIMARY KEY DEFAULT true CHECK (one),
    last_position   bigint NOT NULL,
    -- The last event that was pruned. The feed starts after it, whatever rows are still to be deleted.
    pruned_position bigint NOT NULL DEFAULT 0,
    pruned_n        integer NOT NULL DEFAULT 0
);
INSERT INTO event_feed (last_position) VALUES (0);

CREATE TABLE events (
    batch_id bigint NOT NULL,
    n        integer NOT NULL,
    kind     text NOT NULL,
    actor    text NOT NULL,
    detail   text NOT NULL,
    bead_id  text COLLATE "C" NOT NULL,
    peer_id  bigint NOT NULL,
    agent_id text NOT NULL,
    run_id   bigint NOT NULL,
    PRIMARY KEY (batch_id, n)
);
CREATE INDEX events_of_bead ON events (bead_id) WHERE bead_id <> '';

-- +goose Down
DROP VIEW staged_beads;
DROP TABLE events, event_feed, event_batches, peer_news, peer_logs, peer_results, peers, specs, runs, other_lines, verdicts, plan_entries,
    bead_lines, comments, edges, beads, projects, replaced_instances, agents, idempotency_keys, sessions, tokens, fleet, installation;

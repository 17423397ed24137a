-- +goose Up

-- The work that one attempt left in its checkout: see landing.Change. An agent adds a row, and only an edit of its project changes one.
CREATE TABLE changes (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    bead_id    text COLLATE "C" NOT NULL,
    peer_id    bigint NOT NULL, -- 0 for a merge of HEAD
    attempt    integer NOT NULL,
    agent_id   text NOT NULL,
    url        text NOT NULL,
    name       text NOT NULL,
    work       jsonb NOT NULL,
    footprint  jsonb,           -- its peer's
    file_count integer NOT NULL,
    location   text NOT NULL,
    state      text NOT NULL,
    progress   jsonb NOT NULL,
    open       boolean NOT NULL, -- Change.Open
    created_at timestamptz NOT NULL,
    updated_at timestamptz NOT NULL
);
CREATE UNIQUE INDEX changes_of_peer ON changes (peer_id) WHERE peer_id <> 0;
CREATE INDEX changes_of_project ON changes (project_id, id);
CREATE INDEX changes_of_bead ON changes (bead_id, project_id);
CREATE INDEX changes_open ON changes (project_id) WHERE open;

-- The large parts of a change, which the queue does not read.
CREATE TABLE change_contents (
    change_id bigint PRIMARY KEY REFERENCES changes ON DELETE CASCADE,
    files     text[] NOT NULL,
    diff      bytea NOT NULL,
    result    bytea -- its worker's result file, which is applied when it lands
);

-- The git work that hosts have been given: see landing.Task.
CREATE TABLE git_tasks (
    id         bigint GENERATED ALWAYS AS IDENTITY PRIMARY KEY,
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    agent_id   text NOT NULL,
    kind       text NOT NULL,
    started    boolean NOT NULL,
    writes     boolean NOT NULL
);
CREATE INDEX git_tasks_of_agent ON git_tasks (agent_id);
CREATE INDEX git_tasks_of_project ON git_tasks (project_id);

ALTER TABLE projects ADD branch jsonb;      -- see landing.Branch
ALTER TABLE bead_states ADD landing jsonb; -- see bead.Landing
ALTER TABLE agents ADD repositories text[] NOT NULL DEFAULT '{}';
ALTER TABLE peers ADD checkout boolean NOT NULL DEFAULT false;
ALTER TABLE peer_results ADD checkout jsonb; -- see peer.CheckoutReport

CREATE OR REPLACE VIEW beads AS
SELECT s.project_id, s.id, s.version, s.type, s.priority, s.created_us, s.labels, s.unlisted, s.template, s.defer_until,
       s.status, s.assignee, s.updated_at, s.started_at, s.closed_at, s.close_reason, s.stamps,
       s.lease_until, s.peer_id, s.attempts, s.last_attempt, s.retry_at, s.failure, s.hosts, s.output, s.phase, s.hold_kind, s.hold_reason, s.hold_since,
       s.blockers, s.gated, s.held_until, s.set_aside_by, s.deferred_by, s.ancestors_until, s.stranded_by,
       s.live, s.frontier, s.ready_unqueued, s.workable, s.unattended, s.expires_at,
       d.title, d.description, d.design, d.acceptance_criteria, d.notes, d.external_ref, d.spec_id, d.metadata,
       d.owner, d.created_by, d.estimated_minutes, d.due_at, d.deleted_at, d.deleted_by, d.delete_reason, d.docs_bead,
       d.plan, d.filed_by, d.origin, d.generation, s.landing
FROM bead_states s JOIN bead_details d ON d.id = s.id AND d.project_id = s.project_id;

CREATE OR REPLACE VIEW staged_beads AS
SELECT project_id, id, type, priority, created_us, labels, assignee, closed_at, peer_id,
       (CASE WHEN stage = 'ready' AND greatest(held_until, retry_at) > now() THEN 'blocked' ELSE stage END)::text AS stage,
       coalesce(landing ? 'change', false)::boolean AS has_change
FROM bead_states WHERE status <> 'tombstone';

-- +goose Down
DROP VIEW beads, staged_beads;
DROP TABLE git_tasks, change_contents, changes;
DELETE FROM queue WHERE kind IN ('review', 'gate');
ALTER TABLE projects DROP branch;
ALTER TABLE bead_states DROP landing;
ALTER TABLE agents DROP repositories;
ALTER TABLE peers DROP checkout;
ALTER TABLE peer_results DROP checkout;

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

CREATE VIEW staged_beads AS
SELECT project_id, id, type, priority, created_us, labels, assignee, closed_at, peer_id,
       (CASE WHEN stage = 'ready' AND greatest(held_until, retry_at) > now() THEN 'blocked' ELSE stage END)::text AS stage
FROM bead_states WHERE status <> 'tombstone';

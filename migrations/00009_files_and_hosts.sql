-- +goose Up

-- A part's content is a blob: an object in a bucket, or else rows of blob_chunks. Each sending of a part writes a
-- blob with a new name, so no late write or deletion can touch the content of a part that is stored.
CREATE TABLE parts (
    digest  text COLLATE "C" PRIMARY KEY,
    size    int NOT NULL,
    bucket  text NOT NULL, -- It is empty for content in this database.
    blob    text COLLATE "C" NOT NULL,
    lost    boolean NOT NULL DEFAULT false, -- The bucket was found to lack the blob, so a sender is asked for the part again.
    in_set  boolean NOT NULL DEFAULT false, -- The collector found it in a set, and has since deleted none that had it.
    used_at timestamptz NOT NULL DEFAULT now() -- A sender was last told then that the part is stored.
);
CREATE INDEX parts_to_check ON parts (used_at) WHERE NOT in_set;

CREATE TABLE blob_chunks (
    blob text COLLATE "C" NOT NULL,
    n    int NOT NULL,
    data bytea NOT NULL,
    PRIMARY KEY (blob, n)
);
-- Large results are mostly compressed already, and trying again would take most of a transfer's time.
ALTER TABLE blob_chunks ALTER data SET STORAGE EXTERNAL;

-- The blobs that belong to no part: those being written, and those to be deleted. So a crash leaves none unknown.
CREATE TABLE loose_blobs (
    blob       text COLLATE "C" PRIMARY KEY,
    bucket     text NOT NULL,
    discarded  boolean NOT NULL DEFAULT false,
    created_at timestamptz NOT NULL DEFAULT now()
);
CREATE INDEX loose_blobs_by_age ON loose_blobs (discarded, (bucket = ''), created_at);

-- A database shows by these marks that no copy of it uses the same objects: see filestore/sharing.go.
ALTER TABLE installation
    ADD bucket_mark       text NOT NULL DEFAULT '', -- the one that it last set out to write
    ADD bucket_mark_found text NOT NULL DEFAULT '', -- the one that was there before
    ADD bucket_marked_at  timestamptz,
    ADD bucket_shared_at  timestamptz;              -- when it last found another database's

CREATE TABLE file_sets (
    id      text COLLATE "C" PRIMARY KEY,
    seq     bigint NOT NULL GENERATED ALWAYS AS IDENTITY UNIQUE,
    count   int NOT NULL,
    bytes   bigint NOT NULL,
    used_at timestamptz NOT NULL DEFAULT now() -- It was last sent then.
);

CREATE TABLE set_files (
    set_seq    bigint NOT NULL,
    path       text COLLATE "C" NOT NULL,
    size       bigint NOT NULL,
    sha256     text NOT NULL,
    executable boolean NOT NULL,
    parts      text[] NOT NULL,
    PRIMARY KEY (set_seq, path)
);

CREATE TABLE set_parts (
    set_seq bigint NOT NULL,
    digest  text COLLATE "C" NOT NULL,
    PRIMARY KEY (set_seq, digest)
);
CREATE INDEX set_parts_by_digest ON set_parts (digest);

-- A peer has a row only if it was given files, left some, or left something that was not kept.
CREATE TABLE peer_files (
    peer_id    bigint PRIMARY KEY REFERENCES peers ON DELETE CASCADE,
    set_id     text COLLATE "C",             -- what it left; NULL if that is nothing, or was deleted
    file_count integer NOT NULL DEFAULT 0,
    bytes      bigint NOT NULL DEFAULT 0,
    notes      text[] NOT NULL DEFAULT '{}', -- what was left out, and why
    inputs     jsonb NOT NULL DEFAULT '[]',  -- see peer.Input
    deleted_at timestamptz                   -- when retention deleted what it left
);
CREATE INDEX peer_files_of_set ON peer_files (set_id) WHERE set_id IS NOT NULL;

-- It is true of a peer whose agentd keeps no files.
ALTER TABLE peers ADD files_not_kept boolean NOT NULL DEFAULT false;

-- It is true of a peer that could not start because its host could not give it its bead's inputs.
ALTER TABLE peers ADD lacked_inputs boolean NOT NULL DEFAULT false;
ALTER TABLE queue ADD no_inputs_on text[]; -- see attempt.Failures

-- It is the peer whose success closed the bead, or 0.
ALTER TABLE bead_states ADD closed_by bigint NOT NULL DEFAULT 0;

-- It is a bead.Record, and NULL for most beads.
ALTER TABLE bead_states ADD record jsonb;

-- It is since when this controller has had the edge, and NULL for one that is older than every record of what an attempt ran.
ALTER TABLE edges ADD linked_at timestamptz;

-- Each params is a param.Set. A peer keeps those that its bead had when it was reserved.
ALTER TABLE bead_states ADD is_matrix boolean NOT NULL DEFAULT false, ADD params text NOT NULL DEFAULT '';
ALTER TABLE peers ADD params text NOT NULL DEFAULT '', ADD image_id text NOT NULL DEFAULT '';

-- It says what an attempt ran, for longer than its peer is kept. One that made a change has no spec_id, so its bead is never stale.
ALTER TABLE attempt_usage ADD spec_id text NOT NULL DEFAULT '';
ALTER TABLE attempt_usage ADD started_at timestamptz; -- what changed after this, the attempt was not given

CREATE OR REPLACE VIEW beads AS
SELECT s.project_id, s.id, s.version, s.type, s.priority, s.created_us, s.labels, s.unlisted, s.template, s.defer_until,
       s.status, s.assignee, s.updated_at, s.started_at, s.closed_at, s.close_reason, s.stamps,
       s.lease_until, s.peer_id, s.attempts, s.last_attempt, s.retry_at, s.failure, s.hosts, s.output, s.phase, s.hold_kind, s.hold_reason, s.hold_since,
       s.blockers, s.gated, s.held_until, s.set_aside_by, s.deferred_by, s.ancestors_until, s.stranded_by,
       s.live, s.frontier, s.ready_unqueued, s.workable, s.unattended, s.expires_at,
       d.title, d.description, d.design, d.acceptance_criteria, d.notes, d.external_ref, d.spec_id, d.metadata,
       d.owner, d.created_by, d.estimated_minutes, d.due_at, d.deleted_at, d.deleted_by, d.delete_reason, d.docs_bead,
       d.plan, d.filed_by, d.origin, d.generation, s.landing, s.closed_by, s.is_matrix, s.params, s.record
FROM bead_states s JOIN bead_details d ON d.id = s.id AND d.project_id = s.project_id;

ALTER TABLE agents
    ADD capabilities  text[],                     -- those that it allows containers
    ADD gpus          text[],                     -- the devices that it gives out
    ADD gpu_holders   jsonb,                      -- by device, the peers that are not removed; see gpu.Holders
    ADD engine_cpus   integer NOT NULL DEFAULT 0, -- 0: not reported
    ADD engine_memory bigint NOT NULL DEFAULT 0,
    ADD host_status   jsonb,                      -- see placement.HostStatus
    ADD measured_at   timestamptz;                -- when that was reported
ALTER TABLE peers ADD gpus text[];
ALTER TABLE queue_states ADD last_gpu_at timestamptz; -- when the project's first request for GPUs last got them

-- A scenario's leave ordered the peer killed, with no stop signal and no grace.
ALTER TABLE peers ADD COLUMN kill boolean NOT NULL DEFAULT false;

-- When the agent of a peer that was declared lost was last heard of. No report gives such a peer an end.
ALTER TABLE peers ADD COLUMN lost_at timestamptz;
UPDATE peers p SET lost_at = a.last_seen FROM agents a WHERE a.id = p.agent_id AND p.written_off AND p.state <> 'removed' AND p.outcome = 'lost' AND p.exited_at IS NULL;

-- +goose Down
DROP VIEW beads;
ALTER TABLE peers DROP COLUMN lost_at;
ALTER TABLE peers DROP COLUMN kill;
ALTER TABLE queue_states DROP last_gpu_at;
ALTER TABLE peers DROP gpus;
ALTER TABLE agents DROP capabilities, DROP gpus, DROP gpu_holders, DROP engine_cpus, DROP engine_memory, DROP host_status, DROP measured_at;
ALTER TABLE attempt_usage DROP spec_id, DROP started_at;
ALTER TABLE peers DROP params, DROP image_id;
ALTER TABLE edges DROP linked_at;
ALTER TABLE bead_states DROP is_matrix, DROP params;
DROP TABLE peer_files;
ALTER TABLE queue DROP no_inputs_on;
ALTER TABLE peers DROP files_not_kept, DROP lacked_inputs;
ALTER TABLE bead_states DROP closed_by, DROP record;
ALTER TABLE installation DROP bucket_mark, DROP bucket_mark_found, DROP bucket_marked_at, DROP bucket_shared_at;
DROP TABLE set_parts, set_files, file_sets, loose_blobs, blob_chunks, parts;

CREATE VIEW beads AS
SELECT s.project_id, s.id, s.version, s.type, s.priority, s.created_us, s.labels, s.unlisted, s.template, s.defer_until,
       s.status, s.assignee, s.updated_at, s.started_at, s.closed_at, s.close_reason, s.stamps,
       s.lease_until, s.peer_id, s.attempts, s.last_attempt, s.retry_at, s.failure, s.hosts, s.output, s.phase, s.hold_kind, s.hold_reason, s.hold_since,
       s.blockers, s.gated, s.held_until, s.set_aside_by, s.deferred_by, s.ancestors_until, s.stranded_by,
       s.live, s.frontier, s.ready_unqueued, s.workable, s.unattended, s.expires_at,
       d.title, d.description, d.design, d.acceptance_criteria, d.notes, d.external_ref, d.spec_id, d.metadata,
       d.owner, d.created_by, d.estimated_minutes, d.due_at, d.deleted_at, d.deleted_by, d.delete_reason, d.docs_bead,
       d.plan, d.filed_by, d.origin, d.generation, s.landing
FROM bead_states s JOIN bead_details d ON d.id = s.id AND d.project_id = s.project_id;

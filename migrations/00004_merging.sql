-- +goose Up

ALTER TABLE beads
    ADD spec_id  text NOT NULL DEFAULT '',
    ADD metadata bytea,                    -- JSON, as it was written
    ADD plan     text NOT NULL DEFAULT '', -- the name of the plan's file that made it
    ADD stamps   jsonb;                    -- when each field was last changed, for merging
CREATE INDEX beads_deferred ON beads (project_id, defer_until) WHERE status = 'deferred' AND hold_kind = '' AND peer_id = 0;

ALTER TABLE events ADD replaced bytea; -- JSON: the texts that the change replaced

-- A memory that is here already may have had values of which nothing is known.
ALTER TABLE other_lines ADD has_history boolean NOT NULL DEFAULT false;
ALTER TABLE other_lines ALTER has_history SET DEFAULT true;

ALTER TABLE projects
    ADD folder       jsonb,                    -- the folder that it belongs to
    ADD lease_source text NOT NULL DEFAULT ''; -- the plan's file whose run holds the lease

-- Each file has its own record of what it last applied. The source is '' where the caller named no file.
ALTER TABLE plan_entries
    ADD source     text COLLATE "C" NOT NULL DEFAULT '',
    ADD applied_at timestamptz,                    -- when the entry last changed
    ADD withdrawn  boolean NOT NULL DEFAULT false, -- it has left the file
    DROP CONSTRAINT plan_entries_pkey,
    ADD PRIMARY KEY (bead_id, project_id, source);
CREATE INDEX plan_entries_of_source ON plan_entries (source, project_id);

-- The copies of plans' files that have been applied.
CREATE TABLE plan_files (
    project_id bigint NOT NULL REFERENCES projects ON DELETE CASCADE,
    source     text COLLATE "C" NOT NULL,
    name       text NOT NULL,   -- which is the same in every clone
    version    text NOT NULL,   -- of the content that was last applied; '' if it is not known
    settings   text[] NOT NULL, -- the names of those that it stated
    since      timestamptz,     -- when that version was first applied; NULL if it may be older than all others
    PRIMARY KEY (project_id, source)
);

-- The rest gives the rows that are there what the rules now give a new one.

-- PostgreSQL cannot read every \u escape, so escapes are hidden from it and put back afterwards.
WITH members AS (
    SELECT project_id, bead_id,
           replace(replace(convert_from(line, 'UTF8'), '\\', '~heddle-backslash~'), '\u', '~heddle-escape~')::json AS fields
    FROM bead_lines WHERE position('"metadata"'::bytea IN line) > 0 OR position('"spec_id"'::bytea IN line) > 0
), found AS (
    SELECT project_id, bead_id,
           replace(replace(nullif((fields -> 'metadata')::text, 'null'), '~heddle-escape~', '\u'), '~heddle-backslash~', '\\') AS metadata,
           CASE WHEN json_typeof(fields -> 'spec_id') IN ('string', 'number') THEN
               replace(replace(regexp_replace((fields -> 'spec_id')::text, '~heddle-escape~(0000|d[89a-f]..)', '\\ufffd', 'gi'),
                               '~heddle-escape~', '\u'), '~heddle-backslash~', '\\')::json #>> '{}' END AS spec_id
    FROM members
)
UPDATE beads b SET metadata = convert_to(found.metadata, 'UTF8'), spec_id = coalesce(found.spec_id, '')
FROM found WHERE b.project_id = found.project_id AND b.id = found.bead_id;

-- Nothing says when the fields of a bead that was made here were changed, so they are known only as they are now.
UPDATE beads b
SET stamps = jsonb_build_object('since', to_char(updated_at AT TIME ZONE 'UTC', 'YYYY-MM-DD"T"HH24:MI:SS.US"Z"'))
WHERE version > 1 AND NOT EXISTS (SELECT FROM bead_lines l WHERE l.project_id = b.project_id AND l.bead_id = b.id);

-- A bead that a person deferred after its time had passed is deferred until further notice.
UPDATE beads b SET defer_until = NULL
WHERE status = 'deferred' AND defer_until < updated_at
  AND NOT EXISTS (SELECT FROM bead_lines l WHERE l.project_id = b.project_id AND l.bead_id = b.id AND position('"deferred"'::bytea IN l.line) > 0);

UPDATE projects SET due_at = now();

-- +goose Down
DROP TABLE plan_files;
DELETE FROM plan_entries p USING plan_entries later
WHERE later.bead_id = p.bead_id AND later.project_id = p.project_id
  AND (coalesce(later.applied_at, '-infinity'), later.source) > (coalesce(p.applied_at, '-infinity'), p.source);
ALTER TABLE plan_entries DROP source, DROP applied_at, DROP withdrawn, ADD PRIMARY KEY (bead_id, project_id);
ALTER TABLE projects DROP folder, DROP lease_source;
ALTER TABLE other_lines DROP has_history;
ALTER TABLE events DROP replaced;
DROP INDEX beads_deferred;
ALTER TABLE beads DROP spec_id, DROP metadata, DROP plan, DROP stamps;

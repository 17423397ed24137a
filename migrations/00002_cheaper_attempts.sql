-- No row changes, and no statement keeps a running replica waiting. Each can be repeated after an interruption.

-- +goose NO TRANSACTION
-- +goose Up

-- An attempt writes its bead's row at its start and at its end. With room to spare, the new version stays on the page.
ALTER TABLE beads SET (fillfactor = 50);

-- A close finds its bead's parents here, without reading its other edges. The condition is spelt as
-- no search for children is: a planner that took this index for empty would read all of it for each.
DROP INDEX CONCURRENTLY IF EXISTS edges_to_parents;
CREATE INDEX CONCURRENTLY edges_to_parents ON edges (bead_id, project_id) WHERE type LIKE 'parent-child';

-- peers_one_per_bead has all the others, so a peer need not enter this one at each change of state.
DROP INDEX CONCURRENTLY IF EXISTS peers_past_of_bead;
CREATE INDEX CONCURRENTLY peers_past_of_bead ON peers (bead_id, project_id) WHERE project_id <> 0 AND (state = 'removed' OR written_off);
DROP INDEX CONCURRENTLY IF EXISTS peers_of_bead;

-- +goose Down
CREATE INDEX IF NOT EXISTS peers_of_bead ON peers (bead_id, project_id) WHERE project_id <> 0;
DROP INDEX IF EXISTS peers_past_of_bead, edges_to_parents;
ALTER TABLE beads RESET (fillfactor);

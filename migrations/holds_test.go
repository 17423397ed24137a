package migrations_test

import (
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

// beadsOfVersion2 adds, to the fixture's project, beads that version 2 would have dispatched or left in silence.
const beadsOfVersion2 = `
INSERT INTO beads (project_id, id, version, title, status, type, priority, labels, unlisted, description, design, acceptance_criteria, notes, close_reason,
                   external_ref, assignee, owner, created_by, created_us, defer_until, deleted_by, delete_reason, peer_id, attempts, failure, phase, docs_bead,
                   listed, workable, worker, blocked, gated)
SELECT 1, id, 1, 'T', status, type, 2, labels::text[], false, '', '', '', '', '', '', '', '', '', 0, until::timestamptz, '', '', 0, 0, failure, '', '',
       true, type = 'task', 'default', false, type = 'epic'
FROM (VALUES ('plain', 'open', 'task', '{}', NULL, ''), ('human', 'open', 'task', '{Human}', NULL, ''), ('shouted', 'open', 'task', '{Worker:gpu}', NULL, ''),
             ('template', 'open', 'task', '{}', NULL, ''), ('unreadable', 'open', 'task', '{}', NULL, ''),
             ('canceled', 'blocked', 'epic', '{}', NULL, 'canceled by ann'), ('middle', 'open', 'epic', '{}', NULL, ''), ('under', 'open', 'task', '{}', NULL, ''),
             ('put-off', 'open', 'epic', '{}', '2999-01-01', ''), ('between', 'open', 'epic', '{}', NULL, ''), ('later', 'open', 'task', '{}', NULL, ''),
             ('orphan', 'open', 'epic', '{}', NULL, ''), ('stranded', 'open', 'task', '{}', NULL, ''),
             ('asked', 'blocked', 'task', '{}', NULL, '')) b (id, status, type, labels, until, failure);
INSERT INTO edges (project_id, bead_id, target_id, position, type, metadata, created_by)
SELECT 1, child, parent, 0, 'parent-child', '', '' FROM (VALUES ('middle', 'canceled'), ('under', 'middle'), ('between', 'put-off'), ('later', 'between'),
    ('stranded', 'orphan')) e (child, parent)
UNION ALL SELECT 1, 'orphan', 'gone', 0, 'blocks', '', '';
INSERT INTO bead_lines VALUES
    (1, 'template', '{"id":"template","title":"T","is_template":true}'), (1, 'unreadable', '{"id":"unreadable","title":"T","dependencies":["plain"]}'),
    (1, 'plain', convert_to('{"id":"plain","title":"\ud800 \u0000"}', 'UTF8')),
    (1, 'shouted', '{"id":"shouted","title":"T","dependencies":[{"depends_on_id":"done","type":"related"}]}');
UPDATE projects SET pause_reason = 'so that nothing starts', pause_until = '2999-01-01';
UPDATE peers SET bead_id = 'asked' WHERE bead_id = 'done';
INSERT INTO comments VALUES (1, 'asked', 1, 'c', 'peer 1', 'Which port?', now());
WITH batch AS (INSERT INTO event_batches (at, project) VALUES (now(), 'shop') RETURNING id)
INSERT INTO events SELECT id, 1, 'attempt.ended', 'peer 1', 'its worker set it aside', 'asked', 1, 'host', 0 FROM batch;`

// version2With loads the fixture of version 2, runs the statements on it, and returns the database's URL.
func version2With(t *testing.T, statements string) string {
	t.Helper()
	url := pgtest.URL(t)
	if err := load(t, url, "testdata/00002_cheaper_attempts.sql"); err != nil {
		t.Fatal(err)
	}
	conn := testkit.Must(pgx.Connect(t.Context(), url))
	defer conn.Close(t.Context())
	testkit.Must(conn.Exec(t.Context(), statements))
	return url
}

func TestBeadsThatVersion2StoredAreHeldByTodaysRules(t *testing.T) {
	t.Parallel()
	url := version2With(t, beadsOfVersion2)

	c := timeless(t, url)
	c.Get(shop+"/ready?dispatchable=true").Has("items.#.id", []string{"plain", "shouted"})
	c.Get("/inbox?project=shop").Has("total", 5, `items.#(beadId=="orphan").holdsWork`, true,
		`items.#(beadId=="failed").kind`, "failed", `items.#(beadId=="asked").detail`, "Which port?",
		`items.#(beadId=="unreadable").kind`, "stuck", `items.#(beadId=="shouted").id`, "worker:shop:gpu:unplaceable")
	c.Get(shop).Has("dispatch.followUps.depth", 3)

	c.Post(shop+"/beads/canceled/retry", nil).OK()
	c.Patch(shop+"/beads/put-off", `{"deferUntil": null}`).OK()
	c.Post(shop+"/beads/failed/retry", nil).OK()
	c.Delete(shop + "/beads/orphan/dependencies/gone").OK()
	c.Get(shop+"/ready?dispatchable=true").Has("items.#.id", []string{"failed", "later", "plain", "shouted", "stranded", "under"})
}

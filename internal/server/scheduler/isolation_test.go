package scheduler_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// One project's data, load or errors never stop another's work.

const otherProject = "/projects/other"

// runsAnotherProject checks that a new project's chain of two beads runs to its end, on an agent of its own.
func runsAnotherProject(c *controllertest.Cluster) {
	agent := c.Agent("other-host", 1, func(r *client.Registration) { r.Labels = []string{"other"} })
	c.Post(otherProject+"/apply", `{"settings": {"workers": {"default": {"command": ["work"], "agentLabels": ["other"]}}, "dispatch": {"enabled": true}},
		"beads": [{"id": "first", "title": "First"}, {"id": "second", "title": "Second", "dependsOn": ["first"]}]}`).OK()
	agent.Sync(agent.Begin("first").Exit(0))
	agent.Sync(agent.Begin("second").Exit(0))
	c.Await(otherProject+"/progress", "done", 2, "settled", true)
}

// pinned keeps the project's worker on the agent called host.
func pinned(c *controllertest.Cluster) {
	c.Put(project, `{"workers": {"default": {"command": ["work"], "agentId": "host"}}, "dispatch": {"enabled": true, "retryDelay": "0s"}}`).OK()
}

// failWrites makes PostgreSQL refuse the matching writes to a table, as it would if Heddle had a bug. It returns the repair.
func failWrites(t *testing.T, c *controllertest.Cluster, writes, condition string) (repair func()) {
	t.Helper()
	conn := connect(t, c)
	testkit.Must(conn.Exec(t.Context(), `CREATE FUNCTION fail() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'a planted fault'; END $$;
		CREATE TRIGGER fail BEFORE `+writes+` FOR EACH ROW WHEN (`+condition+`) EXECUTE FUNCTION fail()`))
	return func() { testkit.Must(conn.Exec(t.Context(), "DROP FUNCTION fail CASCADE")) }
}

func followUps(n int, fields string) string {
	entries := make([]string, n)
	for i := range entries {
		entries[i] = fmt.Sprintf(`{"title": "More %d"%s}`, i, comma(fields))
	}
	return `{"followUps": [` + strings.Join(entries, ",") + `]}`
}

func TestChildrenAreNumberedOnFromANumberOfAnyLength(t *testing.T) {
	for last, next := range map[string][]string{
		"999999999":            {"e.1000000000", "e.1000000001", "e.1000000002"},
		"99999999999999999999": {"e.100000000000000000000", "e.100000000000000000001", "e.100000000000000000002"},
	} {
		t.Run(last, func(t *testing.T) {
			c := start(t, one, "", anEpic("e"), task("e."+last, `"parent": "e"`))
			agent := c.Agent("host", 1)
			agent.Sync(agent.Begin("e." + last).Result(followUps(1, `"parent": "e"`)))
			agent.Sync(agent.Begin(next[0]).Result(followUps(2, `"parent": "e"`)))
			c.Await(project+"/beads?parent=e", "items.#.id", append(next, "e."+last))
		})
	}
}

func TestAChildWhoseNumberWouldMakeItsIDTooLongGetsAnother(t *testing.T) {
	c := start(t, one, "", anEpic("e"), task("e."+strings.Repeat("9", 253), `"parent": "e"`))
	if id := c.Post(project+"/beads", `{"title": "Next", "parent": "e"}`).OK().Get("id").String(); !strings.HasPrefix(id, "p-") {
		t.Errorf("its id is %s", id)
	}
}

func TestAResultThatCannotBeAppliedFailsOnlyItsOwnBead(t *testing.T) {
	c := start(t, one, "", tasks("t", 7)...)
	pinned(c)
	repair := failWrites(t, c, "INSERT ON bead_details", "NEW.title = 'More 0'")
	agent := c.Agent("host", 7)
	var reports []client.PeerReport
	for _, p := range agent.AwaitCount(7) {
		reports = append(reports, p.Exit(0))
		if p.BeadID == "t3" {
			reports[len(reports)-1] = p.Result(followUps(1, ""))
		}
	}
	agent.Sync(reports...)

	c.Await(project+"/progress", "done", 6, "failed", 1, "total", 7, "settled", true)
	mentions(t, c.Get("/inbox").Has("items.#.kind", []string{"failed"}, "items.0.beadId", "t3"), "items.0.detail", "could not apply its result", "a planted fault")
	why(c, "t3", "failed")
	runsAnotherProject(c)

	repair()
	c.Post(path("t3")+"/retry", nil).OK()
	agent.Sync(agent.Begin("t3").Exit(0))
	c.Await(project+"/progress", "done", 7)
	c.Get("/inbox").Has("items.#", 0)
}

func TestAResultWhoseBeadCannotEvenBeHeldWaitsInTheInboxAndIsNotLost(t *testing.T) {
	c := start(t, one, "", task("bad"), task("good"))
	pinned(c)
	agent := c.Agent("host", 2)
	bad, good := agent.Begin("bad"), agent.Begin("good")
	repair := failWrites(t, c, "UPDATE ON bead_states", "NEW.id = 'bad'")
	agent.Sync(bad.Result(`{"output": 7}`), good.Exit(0))

	c.Await(project+"/progress", "done", 1, "stalled", true, "obstacles.#.code", []string{"unsettled"})
	mentions(t, c.Get("/inbox").Has("items.#.kind", []string{"stuck"}, "items.0.beadId", "bad"), "items.0.detail", "a planted fault")
	why(c, "bad", "running", "unsettled")
	runsAnotherProject(c)

	repair()
	testkit.Must(connect(t, c).Exec(t.Context(), "UPDATE peer_updates SET retry_at = now()")) // The minute has passed.
	agent.Sync()
	c.Await(path("bad"), "status", "closed", "output", 7)
	c.Get("/inbox").Has("items.#", 0)
}

func TestAPostponedResultFreesItsPlaceInTheWidth(t *testing.T) {
	c := start(t, one, `"width": 1`, task("bad"), task("next"))
	agent := c.Agent("host", 2)
	bad := agent.Begin("bad")
	failWrites(t, c, "UPDATE ON bead_states", "NEW.id = 'bad'")
	agent.Sync(bad.Exit(0))
	agent.Begin("next")
}

func TestAProjectThatMakesAPassFailIsLeftOutOfIt(t *testing.T) {
	t.Run("in a statement of its own", func(t *testing.T) { leavesOut(t, "UPDATE ON bead_states", "NEW.id = 'bad'") })
	t.Run("in one for all projects", func(t *testing.T) { leavesOut(t, "INSERT ON peers", "NEW.bead_id = 'bad'") })
}

func leavesOut(t *testing.T, writes, condition string) {
	t.Helper()
	c := start(t, one, "", task("bad"))
	pinned(c)
	c.Post("/projects/third/apply", `{"settings": {"workers": {"default": {"command": ["work"], "agentId": "host"}}, "dispatch": {"enabled": true}},
		"beads": [{"id": "beside", "title": "It is due in the same pass"}]}`).OK()
	repair := failWrites(t, c, writes, condition)
	agent := c.Agent("host", 2)
	agent.Begin("beside")

	mentions(t, c.Await("/inbox", "items.#.project", []string{"p"}), "items.0.detail", "a planted fault")
	why(c, "bad", "placing_fails")
	c.Get(project+"/progress").Has("stalled", true)
	runsAnotherProject(c)

	repair()
	plan(c, task("bad"), task("new")) // Any change has it tried again at once.
	agent.Begin("bad")
	c.Get("/inbox").Has("items.#", 0)
}

func TestAProjectWhoseSettingsCannotBeReadStopsNoOther(t *testing.T) {
	c := start(t, one, "", task("a"), task("b"))
	pinned(c)
	agent := c.Agent("host", 1)
	a := agent.Begin("a")
	conn := connect(t, c)
	testkit.Must(conn.Exec(t.Context(), `UPDATE projects SET settings = jsonb_set(settings, '{dispatch,width}', '"wide"'), revision = revision + 1`))
	agent.Sync(a.Exit(0))
	retryAt := func() (at time.Time) {
		testkit.Eventually(t, func() error {
			return conn.QueryRow(t.Context(), "SELECT retry_at FROM peer_updates WHERE error <> ''").Scan(&at)
		})
		return at
	}
	postponed := retryAt()
	runsAnotherProject(c)
	if again := retryAt(); !again.Equal(postponed) {
		t.Errorf("its result was postponed until %s, and was tried again before that", postponed)
	}

	testkit.Must(conn.Exec(t.Context(), `UPDATE projects SET settings = settings #- '{dispatch,width}'; UPDATE peer_updates SET retry_at = now()`))
	agent.Begin("b")
	c.Await(path("a"), "status", "closed")
}

func TestSettlingNeedsNeitherTheFleetsLockNorAnotherProjects(t *testing.T) {
	c := start(t, one, "", task("slow"), task("a"))
	pinned(c)
	agent := c.Agent("host", 2)
	slow, a := agent.Begin("slow"), agent.Begin("a")

	conn := connect(t, c)
	testkit.Must(conn.Exec(t.Context(), "BEGIN; SELECT FROM fleet FOR UPDATE"))
	agent.Sync(a.Exit(0))
	c.Await(path("a"), "status", "closed")

	testkit.Must(conn.Exec(t.Context(), "ROLLBACK; BEGIN; SELECT FROM bead_states WHERE id = 'slow' FOR UPDATE"))
	agent.Sync(slow.Exit(0))
	runsAnotherProject(c)
	c.Get(path("slow")).Has("status", "in_progress")
	testkit.Must(conn.Exec(t.Context(), "ROLLBACK"))
	agent.Await(func([]controllertest.Peer) error {
		return conn.QueryRow(t.Context(), "SELECT FROM bead_states WHERE id = 'slow' AND status = 'closed'").Scan()
	})
}

func TestABatchOfResultsIsBoundedByItsWorkAndItsBytes(t *testing.T) {
	for name, flood := range map[string]struct {
		result              string
		results, mostAtOnce int
	}{
		"work":  {followUps(100, `"labels": ["no-dispatch"]`), 20, 8},
		"bytes": {`{"output": "` + strings.Repeat("x", 300<<10) + `"}`, 10, 4},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, one, "", tasks("t", flood.results)...)
			pinned(c)
			agent := c.Agent("host", flood.results)
			var reports []client.PeerReport
			for _, p := range agent.AwaitCount(flood.results) {
				reports = append(reports, p.Result(flood.result))
			}
			agent.Sync(reports...)
			runsAnotherProject(c)
			c.Await(project+"/progress", "done", flood.results)

			var most int
			const query = "SELECT max(n) FROM (SELECT count(*) AS n FROM events WHERE kind = 'bead.closed' GROUP BY batch_id) batches"
			if err := connect(t, c).QueryRow(t.Context(), query).Scan(&most); err != nil || most > flood.mostAtOnce {
				t.Errorf("one transaction settled %d results (%v), want at most %d", most, err, flood.mostAtOnce)
			}
		})
	}
}

package migrations_test

import (
	"fmt"
	"maps"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/rules/attempt"
	"github.com/heddle-run/heddle/internal/rules/bead"
	"github.com/heddle-run/heddle/internal/server/graph"
	"github.com/heddle-run/heddle/internal/server/project"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
	"github.com/heddle-run/heddle/migrations"
)

// busyFixture is a dump of a database that release 995294c filled through its API. Each bead's id says what kind it is.
// The agent "host" has all its slots taken, by four peers, and the agent "gone" was declared lost.
const busyFixture = "testdata/busy/00002_cheaper_attempts.sql"

// The fixture's peers that hold a slot on "host". The fourth, 10, has reported a result that is not settled.
const (
	validatorPeer = "8"
	workPeer      = "9"
	runPeer       = "11"
)

// upgradedBusy migrates the busy fixture. No controller has touched it since.
func upgradedBusy(t *testing.T) (url string) {
	t.Helper()
	url = pgtest.URL(t)
	if err := load(t, url, busyFixture); err != nil {
		t.Fatal(err)
	}
	if _, err := migrations.Up(t.Context(), url); err != nil {
		t.Fatal(err)
	}
	return url
}

func column(t *testing.T, conn *pgx.Conn, query string, args ...any) []string {
	t.Helper()
	rows, _ := conn.Query(t.Context(), query, args...)
	return testkit.Must(pgx.CollectRows(rows, pgx.RowTo[string]))
}

// derived is the columns of bead_states that store the answers of rules.
type derived struct {
	Stage                                                          bead.Stage
	Live, Frontier, ReadyUnqueued, Workable, Unattended, HasParent bool
	ExpiresAt                                                      time.Time
}

// checkAgainstRules compares what is stored of each of a project's beads with what the rules give.
func checkAgainstRules(t *testing.T, url, name string) {
	t.Helper()
	ctx, conn := t.Context(), connect(t, url)
	database := testkit.Must(db.Open(ctx, url))
	defer database.Close()
	var p *project.Project
	var beads []*bead.Tracked
	if err := database.Read(ctx, func(tx *db.Tx) (err error) {
		p = testkit.Must(project.Get(ctx, tx, name))
		beads, err = graph.NewView(tx, p).GetMany(ctx, column(t, conn, "SELECT id FROM bead_states WHERE project_id = $1", p.ID))
		return err
	}); err != nil || len(beads) == 0 {
		t.Fatalf("%s has %d beads: %v", name, len(beads), err)
	}

	rows, _ := database.Pool().Query(ctx, "SELECT * FROM queue WHERE project_id = $1", p.ID)
	queued := map[string]*attempt.Request{}
	for _, q := range testkit.Must(pgx.CollectRows(rows, pgx.RowToStructByName[db.Queue])) {
		queued[q.BeadID] = &attempt.Request{
			Rank: attempt.Rank{Priority: q.Priority, SinceUs: q.SinceUs, BeadID: q.BeadID}, Kind: q.Kind, Worker: q.Worker, Number: q.Number,
			Labels: q.Labels, Failures: attempt.Failures{On: q.FailedOn, NoInputsOn: q.NoInputsOn}, DeferredUntil: q.DeferredUntil, RetryAt: q.RetryAt, BeadUpdatedAt: q.BeadUpdatedAt,
		}
	}

	var firstExpiry time.Time
	for _, b := range beads {
		if want := b.Stand(b.LiveChild != "", b.Links); !want.Equal(b.Standing) {
			t.Errorf("%s has the standing %+v, and the rules give %+v", b.ID, b.Standing, want)
		}
		rows, _ := database.Pool().Query(ctx, `SELECT stage, live, frontier, ready_unqueued, workable, unattended, has_parent, expires_at
		                                       FROM bead_states WHERE project_id = $1 AND id = $2`, p.ID, b.ID)
		want := derived{b.Stage(), b.Status.Live(), b.OnFrontier(), b.ReadyUnqueued(), b.Queueable(), b.Unattended(), b.Parent() != "", b.ExpiresAt()}
		if diff := cmp.Diff(want, testkit.Must(pgx.CollectOneRow(rows, pgx.RowToStructByName[derived]))); diff != "" {
			t.Errorf("%s (-rules +stored):\n%s", b.ID, diff)
		}
		if want := attempt.Next(b); !want.Equal(queued[b.ID]) {
			t.Errorf("%s is queued as %+v, and the rules give %+v", b.ID, queued[b.ID], want)
		}
		if at := b.ExpiresAt(); !at.IsZero() && (firstExpiry.IsZero() || at.Before(firstExpiry)) {
			firstExpiry = at
		}
	}
	if !p.ExpiresAt.Equal(firstExpiry) {
		t.Errorf("%s expires at %s, and its first bead at %s", name, p.ExpiresAt, firstExpiry)
	}
}

func TestTheRowsThatAnUpgradeDerivesAreWhatTheRulesGive(t *testing.T) {
	t.Parallel()
	url := upgradedBusy(t)
	checkAgainstRules(t, url, "shop")
	checkAgainstRules(t, url, "idle")

	conn := connect(t, url)
	for query, want := range map[string][]string{
		"SELECT concat_ws(' ', id, blockers) FROM bead_states WHERE blockers > 1": {
			"blocked-child 2", "three-blockers 3", "waits-for-all 2", "waits-for-any 2", "waits-with-odd-gate 2",
		},
		"SELECT bead_id FROM queue WHERE kind = 'validate'":                                                                           {"awaiting", "awaiting-later"},
		"SELECT concat_ws(' ', name, seen_revision < revision) FROM queue_states JOIN projects ON id = project_id":                    {"idle t", "shop t"},
		"SELECT concat_ws(' ', id, features) FROM agents":                                                                             {"gone {}", "host {bind-mounts}"},
		"SELECT concat(id, ' ', kind) FROM peers WHERE kind <> 'work'":                                                                {"4 validate", validatorPeer + " validate", runPeer + " "},
		`SELECT concat_ws(' ', peer_id, ended, result_bytes = length(file)) FROM peer_updates LEFT JOIN peer_results USING (peer_id)`: {"10 t t"},
	} {
		if err := sameSet(want, column(t, conn, query)); err != nil {
			t.Errorf("%s: %v", query, err)
		}
	}
}

func TestWorkThatWasUnderWayAtAnUpgradeFinishesWithEachBeadRunOnce(t *testing.T) {
	t.Parallel()
	const met = `{"met": true, "summary": "All there"}`
	url := upgradedBusy(t)
	conn := connect(t, url)
	// The fixture's delays and its lease are made to outlast the test, whenever it runs.
	testkit.Must(conn.Exec(t.Context(), `UPDATE bead_states SET lease_until = '2999-01-01', expires_at = '2999-01-01' WHERE lease_until IS NOT NULL;
	                                     UPDATE projects SET expires_at = '2999-01-01' WHERE expires_at IS NOT NULL;
	                                     UPDATE bead_states SET retry_at = '2999-01-01' WHERE retry_at IS NOT NULL;
	                                     UPDATE queue SET retry_at = '2999-01-01' WHERE retry_at IS NOT NULL`))
	c := timeless(t, url)
	for _, id := range []string{"failed", "retrying", "lost"} {
		c.Post(shop+"/beads/"+id+"/retry", nil).OK()
	}
	c.Post(shop+"/beads/claimed/close", `{}`).OK()

	var mu sync.Mutex
	started := map[string]string{} // the bead, by peer
	succeed := func(p controllertest.Peer) *client.PeerReport {
		mu.Lock()
		defer mu.Unlock()
		if p.BeadID != "" {
			started[p.ID] = p.BeadID
		}
		if p.Spec != nil && slices.Equal(p.Spec.Worker.Command, []string{"judge"}) && p.BeadID != "shouted" {
			return new(p.Result(met))
		}
		if p.BeadID == "" {
			return controllertest.Linger(p)
		}
		return new(p.Exit(0))
	}
	host := c.Agent("host", 4, func(again *client.Registration) { again.Instance = "instance of host" })
	host.Seq = 1 << 20 // past any that the fixture has seen
	c.Put("/agents/host/capacity", `{"capacity": 8}`).OK()
	host.Sync(
		client.PeerReport{ID: validatorPeer, State: client.PeerStateRemoved, ExitCode: new(0), Result: []byte(met)},
		client.PeerReport{ID: workPeer, State: client.PeerStateRemoved, ExitCode: new(0)},
	)
	c.Await(shop+"/beads/reported", "status", "closed", "closeReason", "reported before the upgrade", "output.items", 3)
	stopHost := host.Work(succeed)
	stopOther := c.Agent("other", 1, func(r *client.Registration) { r.Labels = []string{"remote"} }).Work(succeed)

	// These wait for a person, a date or a worker that the project lacks.
	left := []string{
		"assigned", "awaiting-human", "awaiting-later", "degraded", "deferred", "deferred-for-good", "ephemeral", "empty-epic", "gate", "hooked", "human",
		"put-off", "put-off-child", "put-off-grandchild", "set-aside", "set-aside-child", "shouted-second", "stranded", "stranded-blocked", "template", "unattended", "decision",
	}
	testkit.Eventually(t, func() error {
		return sameSet(left, column(t, conn, "SELECT id FROM bead_states WHERE live AND project_id = 1"))
	})
	c.Await("/runs/1", "state", "completed")
	stopHost()
	stopOther()
	if err := sameSet([]string{
		"after-pinned", "after-reported", "awaiting", "awaiting-blocked", "blocked-child", "blocked-grandchild", "blocked-parent", "failed", "lost", "orphan",
		"queued", "retrying", "shouted", "slow-spawned", "slow-spawner", "spawned-open", "spawner", "three-blockers",
		"waits-for-all", "waits-for-any", "waits-for-any-met", "waits-for-any-met-blocked", "waits-for-childless", "waits-with-odd-gate",
	}, slices.Collect(maps.Values(started))); err != nil {
		t.Errorf("the beads that were started after the upgrade: %v", err)
	}
	checkAgainstRules(t, url, "shop")
}

func sameSet(want, got []string) error {
	if diff := cmp.Diff(slices.Sorted(slices.Values(want)), slices.Sorted(slices.Values(got))); diff != "" {
		return fmt.Errorf("(-want +got):\n%s", diff)
	}
	return nil
}

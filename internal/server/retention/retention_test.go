package retention_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/db"
	"github.com/heddle-run/heddle/internal/programs/controller"
	"github.com/heddle-run/heddle/internal/server/filestore"
	"github.com/heddle-run/heddle/internal/server/retention"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

var keepAll = retention.Policy{Logs: retention.Forever, Peers: retention.Forever, Events: retention.Forever}

// site is a cluster whose replica prunes nothing by itself, unless the test changes its policy.
type site struct {
	*controllertest.Cluster
	t      *testing.T
	db     *db.DB
	host   *controllertest.Agent
	policy retention.Policy
}

func newSite(t *testing.T) *site {
	t.Helper()
	t.Parallel()
	s := &site{t: t, policy: keepAll}
	s.Cluster = controllertest.Start(t, controllertest.Options{Configure: func(cfg *controller.Config) { cfg.Policy = s.policy }})
	s.db, s.host = testkit.Must(db.Open(t.Context(), s.DatabaseURL)), s.Agent("host", 1000)
	t.Cleanup(s.db.Close)
	s.Put("/projects/p", `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true}}`).OK()
	return s
}

func (s *site) exec(sql string) { testkit.Must(s.db.Pool().Exec(s.t.Context(), sql)) }

// wait makes all history that many days older.
func (s *site) wait(days int) {
	s.exec(fmt.Sprintf(`
		UPDATE peers SET reserved_at = reserved_at - %[1]s, removed_at = removed_at - %[1]s;
		UPDATE runs SET created_at = created_at - %[1]s, ended_at = ended_at - %[1]s;
		UPDATE parts SET used_at = used_at - %[1]s; UPDATE file_sets SET used_at = used_at - %[1]s;
		UPDATE event_batches SET at = at - %[1]s`, fmt.Sprintf("interval '%d days'", days)))
}

func (s *site) prune() {
	s.t.Helper()
	if err := retention.New(s.db, filestore.New(s.db, nil), retention.Policy{}).Prune(s.t.Context()); err != nil {
		s.t.Fatal(err)
	}
}

func (s *site) rows(table string) (n int) {
	s.t.Helper()
	if err := s.db.Pool().QueryRow(s.t.Context(), "SELECT count(*) FROM "+table).Scan(&n); err != nil {
		s.t.Fatal(err)
	}
	return n
}

func (s *site) expect(counts map[string]int) {
	s.t.Helper()
	for table, want := range counts {
		if got := s.rows(table); got != want {
			s.t.Errorf("%s has %d rows, not %d", table, got, want)
		}
	}
}

// work runs n beads to their end, each with a log and a result.
func (s *site) work(prefix string, n int) {
	beads := make([]string, n)
	for i := range beads {
		beads[i] = fmt.Sprintf(`{"id": "%s-%d", "title": "Work"}`, prefix, i)
	}
	holding := len(s.host.Sync())
	s.Post("/projects/p/apply", `{"beads": [`+strings.Join(beads, ",")+`]}`).OK()
	var reports []client.PeerReport
	for _, p := range s.host.AwaitCount(holding + n)[holding:] {
		report := p.Result(`{"output": 7}`)
		report.Log = []byte("worked\n")
		reports = append(reports, report)
	}
	s.host.Sync(reports...)
	s.Await("/projects/p/progress", "running", holding)
}

func TestHistoryGoesAtItsAgesAndBeadsNever(t *testing.T) {
	s := newSite(t)
	s.Post("/projects/p/beads", `{"id": "long", "title": "Still at work"}`).OK()
	long := s.host.Begin("long").Running()
	long.Log = []byte("working\n")
	s.host.Sync(long)
	s.work("old", 450) // several windows
	s.wait(13)
	s.prune()
	s.expect(map[string]int{"peers": 451, "peer_logs": 451})

	s.wait(2)
	s.work("new", 3)
	file := s.Get("/projects/p/export").OK().Body
	s.prune()
	s.expect(map[string]int{"peers": 454, "peer_logs": 4, "peer_results": 453})

	s.wait(16)
	events := s.rows("events")
	s.prune()
	s.expect(map[string]int{"peers": 4, "peer_logs": 1, "peer_results": 3, "events": events})
	s.Get("/projects/p/usage").Has("attempts", 453)

	s.wait(1000)
	if err := retention.New(s.db, filestore.New(s.db, nil), keepAll).Prune(t.Context()); err != nil {
		t.Fatal(err)
	}
	s.expect(map[string]int{"peers": 4, "events": events})
	s.prune()
	s.expect(map[string]int{"peers": 1, "peer_logs": 1, "peer_results": 0, "events": 0, "event_batches": 0})
	if s.Get("/projects/p/export").OK().Body != file {
		t.Error("the beads have changed")
	}
	s.Get("/projects/p/beads/old-0").Has("status", "closed", "output", 7)
	s.Get("/agents/host").Has("occupied", 1)
	s.host.Sync(client.PeerReport{ID: long.ID, State: client.PeerStateRemoved, ExitCode: new(0)})
	s.Await("/projects/p/beads/long", "status", "closed")
}

func TestARunIsPrunedWholeOrNotAtAll(t *testing.T) {
	s := newSite(t)
	const join = `{"action": "join", "count": 2, "parallel": true, "peer": {"command": ["serve"]}}`
	start := func(phases string, holding int) (string, []controllertest.Peer) {
		id := s.Post("/runs", `{"phases": [`+phases+`]}`).OK().Get("id").String()
		return "/runs/" + id, s.host.AwaitCount(holding + 2)[holding:]
	}
	over, peers := start(join, 0)
	s.host.Sync(peers[0].Exit(0), peers[1].Exit(0))
	active, peers := start(join+`, {"action": "wait", "duration": "1h"}`, 0)
	s.host.Sync(peers[0].Exit(0), peers[1].Exit(0))
	lingering, peers := start(join, 0)
	s.host.Sync(peers[0].Exit(0), peers[1].Running())
	s.Await(over, "state", "completed")
	s.Await(lingering, "state", "completed")

	s.wait(31)
	s.prune()
	s.Get(over).Refused(http.StatusNotFound, "run_not_found")
	s.Get(active).Has("state", "running", "groups.0.outcomes.succeeded", 2)
	s.Get(lingering).Has("groups.0.reserved", 2, "groups.0.holding", 1)
	s.expect(map[string]int{"peers": 4})

	s.host.Sync(peers[1].Exit(0))
	s.prune()
	s.Get(lingering).Has("groups.0.outcomes.succeeded", 2)
}

func TestAPeerStaysUntilAPassHasSettledItsEnd(t *testing.T) {
	s := newSite(t)
	s.work("b", 2)
	s.Replicas[0].Stop()
	s.exec("INSERT INTO peer_updates (project_id, run_id, peer_id, ended) SELECT project_id, run_id, id, true FROM peers LIMIT 1")
	s.wait(31)
	s.prune()
	s.expect(map[string]int{"peers": 1, "peers JOIN peer_updates ON peer_id = id": 1})
}

func TestAReaderThatWouldMissPrunedEventsIsToldSo(t *testing.T) {
	s := newSite(t)
	s.Put("/projects/quiet", `{}`).OK()
	beads := make([]string, 2500) // one batch of events, larger than a window
	for i := range beads {
		beads[i] = fmt.Sprintf(`{"title": "Idea %d", "type": "feature"}`, i)
	}
	s.Post("/projects/p/apply", `{"beads": [`+strings.Join(beads, ",")+`]}`).OK()
	behind := s.Get("/events?limit=10").OK().Get("cursor").String()
	quiet := s.Get("/events?project=quiet").Has("items.#", 1).Get("cursor").String()
	batch, _, _ := strings.Cut(behind, ".")
	s.wait(91)
	s.Post("/projects/p/beads", `{"id": "kept", "title": "Kept", "type": "feature"}`).OK()
	s.prune()

	s.expect(map[string]int{"events": 1, "event_batches": 1})
	for _, cursor := range []string{behind, batch + ".2499"} {
		s.Get("/events?after="+cursor).Refused(http.StatusConflict, "cursor_pruned", cursor)
		s.Call(http.MethodGet, "/events", nil, "Accept", "text/event-stream", "Last-Event-ID", cursor).Refused(http.StatusConflict, "cursor_pruned")
	}
	for _, cursor := range []string{"", batch + ".2500", quiet} {
		s.Get("/events?after="+cursor).Has("items.#.beadId", []string{"kept"})
	}
}

func TestPruningNeedsNoLockThatSchedulingTakes(t *testing.T) {
	s := newSite(t)
	s.work("b", 3)
	s.Replicas[0].Stop()
	s.wait(91)
	pass := testkit.Must(s.db.Pool().Begin(t.Context()))
	defer pass.Rollback(context.WithoutCancel(t.Context())) //nolint:errcheck // it wrote nothing
	testkit.Must(pass.Exec(t.Context(), "LOCK fleet, projects, agents, beads IN ACCESS EXCLUSIVE MODE"))
	s.prune()
	s.expect(map[string]int{"peers": 0, "peer_logs": 0, "events": 0})
}

func TestAReplicaPrunesByItself(t *testing.T) {
	s := newSite(t)
	s.Replicas[0].Stop()
	s.policy = retention.Policy{Peers: retention.Age(time.Second), Events: retention.Age(time.Second)}
	s.Replicas[0].Start()
	s.work("b", 3)
	s.Await("/peers", "items.#", 0)
	s.Await("/events", "items.#", 0)
	s.Get("/projects/p/stats").Has("byStatus.closed", 3)
}

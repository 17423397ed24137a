package faults

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

// hold keeps beads' workers from finishing until release is called.
func (w *world) hold() (release func()) {
	path := filepath.Join(w.dir, "hold")
	rig.Write(w.t, path, "")
	return func() {
		if err := os.Remove(path); err != nil {
			w.t.Error(err)
		}
	}
}

// plan makes a graph of four diamonds.
func (w *world) plan() {
	w.makeProjects(time.Second)
	add := func(title string, needs ...string) string {
		return testkit.Must(w.create(w.t.Context(), projects[0], client.NewBead{Title: title, DependsOn: needs}))
	}
	for i := range 4 {
		top := add(fmt.Sprint("top ", i))
		add(fmt.Sprint("bottom ", i), add(fmt.Sprint("left ", i), top), add(fmt.Sprint("right ", i), top))
	}
}

func TestAGraphAndARunFinishThoughEveryReplicaIsReplaced(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{agents: 2})
	release := w.hold()
	w.plan()
	testkit.Must(w.startRun(t.Context(), 1))
	w.await(5, started)

	old := w.replicas
	old[0].Kill()
	for _, r := range old[1:] {
		r.Signal(syscall.SIGTERM)
		r.Exits(0)
	}
	release() // the first workers end with no controller to hear of it
	w.startReplicas()
	w.finish()
}

func TestAGraphAndARunFinishBehindPgBouncer(t *testing.T) {
	t.Parallel()
	for name, env := range map[string][]string{"with no setting": nil, "without LISTEN": {"HEDDLE_DATABASE_NO_LISTEN=true"}} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setting{agents: 2, pgbouncer: true, env: env})
			w.plan()
			testkit.Must(w.startRun(t.Context(), 1))
			if env != nil && !w.freezeWithLock(w.replicas[0], midStatement, time.Minute) {
				t.Error("the replica never took the fleet's lock")
			}
			w.finish()
		})
	}
}

func TestAReplicaThatFreezesWithTheFleetLockLosesIt(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{agents: 2})
	load := w.startLoad(time.Second)
	for i, at := range points {
		if !w.freezeWithLock(w.replicas[i], at, time.Minute) {
			t.Errorf("the replica was never %s with the fleet's lock", at)
		}
	}
	load.stop()
	t.Log(summary(w.history.read(), w.finish()))
}

func TestAnOutageOfTheControlPlaneStopsAndMovesNoWork(t *testing.T) {
	testkit.Lengthy(t, "it sits out two long outages")
	t.Parallel()
	for name, outage := range map[string]func(w *world, wait func()){
		"of every replica": func(w *world, wait func()) {
			for _, r := range w.replicas {
				r.Kill()
			}
			wait()
			w.startReplicas()
		},
		"of Postgres": func(w *world, wait func()) {
			w.postgres.Crash()
			wait()
			if err := w.postgres.Restart(w.t.Context()); err != nil {
				w.t.Fatal(err)
			}
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			w := newWorld(t, setting{agents: 2})
			release := w.hold()
			w.plan()
			w.await(4, started)
			before := all(w.api.Peers(t.Context(), client.ListPeersParams{Holding: new(true)}))

			// One agent comes back late, so that the other's passes have the chance to give its work away.
			late := w.agents[1].door
			outage(w, func() {
				late.partition.Store(new(dropRequest))
				time.Sleep(3 * lostAfter)
			})
			back := time.Now()
			w.await(count(w.history.read(), answered)+2, answered)
			late.partition.Store(nil)
			release()

			peers, c := w.finish().peers, replay(w.history.read())
			for _, p := range peers {
				held := slices.ContainsFunc(before, func(b client.Peer) bool { return b.ID == p.ID })
				// On a machine that is slow enough, an agent really is silent for lostAfter once the outage is over.
				sinceBack := agentFacts{heard: slices.Concat([]interval{{back, back}}, c.agent(p.AgentID).heard)}
				excused := sinceBack.longestSilence(interval{back.Add(time.Nanosecond), p.RemovedAt}) >= lostAfter
				if held && !excused && p.Outcome != client.OutcomeSucceeded && p.Outcome != client.OutcomeFailed {
					t.Errorf("peer %s on %s is %s, and did not run to its own end", p.ID, p.AgentID, p.Outcome)
				}
			}
		})
	}
}

func wantUnavailable(t *testing.T, url, token string) error {
	t.Helper()
	req := testkit.Must(http.NewRequestWithContext(t.Context(), http.MethodGet, url, nil))
	req.Header.Set("Authorization", "Bearer "+token)
	resp, err := (&http.Client{Timeout: time.Minute}).Do(req)
	if err != nil {
		return err
	}
	resp.Body.Close()
	if resp.StatusCode != http.StatusServiceUnavailable || resp.Header.Get("Retry-After") == "" {
		return fmt.Errorf("%s answers %s with Retry-After %q, want 503 with one", url, resp.Status, resp.Header.Get("Retry-After"))
	}
	return nil
}

func TestWhilePostgresIsAwayTheAPISaysToComeBackAndThenRecovers(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{})
	r := w.replicas[0]
	reader := testkit.Must(w.api.CreateTokenWithResponse(t.Context(), nil, client.NewToken{Role: client.RoleReader})).JSON201.Secret
	refuses := func() {
		t.Helper()
		results := make(chan error)
		// The admin's token needs no look-up, and the reader's does.
		requests := [][2]string{{"/readyz", ""}, {"/api/v1/projects", adminToken}, {"/api/v1/agents", reader}}
		for _, request := range requests {
			go func() { results <- wantUnavailable(t, r.url+request[0], request[1]) }()
		}
		for range requests {
			if err := <-results; err != nil {
				t.Error(err)
			}
		}
	}

	w.postgres.Crash()
	refuses()
	waiting := make(chan error)
	go func() {
		_, err := w.api.PutProjectWithResponse(t.Context(), "p", client.Settings{})
		waiting <- err
	}()
	if err := errors.Join(w.postgres.Restart(t.Context()), <-waiting); err != nil {
		t.Fatal(err)
	}
	r.Until(r.ready)

	r.tap.mute.Store(true)
	refuses()
	r.tap.mute.Store(false)
	r.Until(r.ready)
	rig.Start(t, "heddle", []string{"HEDDLE_URL=" + r.url, "HEDDLE_TOKEN=" + reader}, "ready", "--project", "p").Exits(0)
}

func TestSIGTERMFailsReadinessEndsLongPollsAndLetsRequestsFinish(t *testing.T) {
	t.Parallel()
	ctx := t.Context()
	c := rig.NewCluster(t, rig.Options{Env: []string{"HEDDLE_ONLINE_WINDOW=1h"}})
	api, r := testkit.Must(client.New(client.Config{URL: c.URL, Token: c.Token})), &replica{Process: c.Replicas[0].Process, url: c.URL}
	testkit.Must(api.PutProjectWithResponse(ctx, "p", client.Settings{}))
	welcome := testkit.Must(api.RegisterAgentWithResponse(ctx, client.Registration{ID: "a", Instance: "i", DefaultCapacity: 1, Runtimes: []string{"process"}}))

	// The project's row holds a request up for as long as the test likes.
	connect := func() *pgx.Conn {
		conn := testkit.Must(pgx.Connect(ctx, c.DatabaseURL))
		t.Cleanup(func() { conn.Close(ctx) })
		return conn
	}
	lock, watcher := testkit.Must(connect().Begin(ctx)), connect()
	testkit.Must(lock.Exec(ctx, "SELECT FROM projects FOR UPDATE"))
	write, poll := make(chan error, 1), make(chan error, 1)
	go func() {
		_, err := api.CreateBeadWithResponse(ctx, "p", nil, client.NewBead{Title: "under way"})
		write <- err
	}()
	r.Until(func() error {
		return watcher.QueryRow(ctx, "SELECT FROM pg_locks JOIN pg_stat_activity USING (pid) WHERE NOT granted AND datname = current_database()").Scan()
	})
	go func() {
		_, err := api.SyncAgentWithResponse(ctx, "a", client.Report{Instance: "i", Seq: 1, CapacityRevision: welcome.JSON200.CapacityRevision, WaitMs: 60_000})
		poll <- err
	}()
	r.Until(func() error { return watcher.QueryRow(ctx, "SELECT FROM agents WHERE seq = 1").Scan() })

	r.Signal(syscall.SIGTERM)
	r.Until(func() error {
		if r.ready() == nil {
			return errors.New("it is still ready")
		}
		return nil
	})
	if err := <-poll; err != nil {
		t.Errorf("the long poll got no answer: %v", err)
	}
	if err := errors.Join(lock.Rollback(ctx), <-write); err != nil {
		t.Errorf("the request under way did not finish: %v", err)
	}
	r.Exits(0)
}

func TestTheCLIAndAgentdPassOverDeadAndFrozenReplicas(t *testing.T) {
	t.Parallel()
	c := rig.NewCluster(t, rig.Options{Replicas: 3})
	c.Replicas[0].Kill()
	c.Replicas[1].Signal(syscall.SIGSTOP)
	write := c.Heddle("token", "create", "--role", "reader")
	c.StartAgent("a", 1)
	write.Exits(0)

	// agentd goes round again when the one that it found dies too.
	c.Replicas[2].Kill()
	c.Replicas[0].Restart()
	dir := rig.Folder(t, map[string]string{"heddle.yaml": strings.Join([]string{
		"name: p", `workers: {default: {command: ["true"]}}`, "beads: [{id: p-1, title: one}]",
	}, "\n")})
	c.Heddle("run", dir).Exits(0)
	if got := testkit.Must(c.API.GetBeadWithResponse(t.Context(), "p", "p-1")).JSON200.Status; got != "closed" {
		t.Errorf("the bead is %s, want closed", got)
	}
}

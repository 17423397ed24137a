package faults

import (
	"cmp"
	"context"
	"fmt"
	"hash/fnv"
	"math/rand/v2"
	"net/http"
	"net/url"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/programs/localstack/postgres"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

const (
	adminToken = "an-admin-token-for-tests"
	// With the default 10 s and 60 s, a run of a minute would be too short for any peer to be declared lost.
	onlineWindow    = 3 * time.Second
	lostAfter       = 7 * time.Second
	defaultCapacity = 3
	mostCapacity    = 5
)

// setting shapes a world. The zero value is three replicas, and no agent.
type setting struct {
	seed    uint64
	agents  int
	program string   // the replicas', in place of heddle
	env     []string // added to the replicas'
	history string   // a path, in place of a temporary one
	// image, if set, has some beads run in containers, on the first two agents.
	image string
	// pgbouncer puts PgBouncer between the replicas and the database.
	pgbouncer bool
}

// world is the processes of one test.
type world struct {
	setting
	t        *testing.T
	dir      string
	history  history
	postgres *postgres.Server
	database string
	proxy    *proxy
	replicas []*replica
	agents   []*agent
	// repositories are those of the projects that land changes.
	repositories []*repository
	// url is the clients' address on the proxy. api calls it as the admin, and retries until it gets an answer.
	url string
	api *client.Client
}

type replica struct {
	*rig.Process
	url string
	tap *tap
}

type agent struct {
	*rig.Process
	id   string
	door *door
}

func newWorld(t *testing.T, s setting) *world {
	t.Helper()
	w := &world{setting: s, t: t, dir: rig.Dir(t), postgres: pgtest.Server(t)}
	w.history = openHistory(cmp.Or(s.history, filepath.Join(w.dir, "history.jsonl")))
	t.Cleanup(func() { w.history.file.Close() })
	w.database = w.postgres.URL("postgres")
	if s.pgbouncer {
		w.database = pgtest.PgBouncer(t, w.database, rig.FreeAddress())
	}
	w.proxy = &proxy{
		history: w.history, upstream: &http.Transport{MaxIdleConnsPerHost: 32}, life: t.Context(), random: w.random("proxy"),
		latest: map[string]attempt{}, superseded: make(chan attempt, 100),
	}
	t.Cleanup(w.proxy.pending.Wait)
	w.startReplicas()
	w.url = w.door().URL
	w.api = w.client(adminToken)
	for i := range s.agents {
		var env []string
		if s.image != "" && i < 2 {
			env = []string{"HEDDLE_AGENT_RUNTIMES=docker,process", "HEDDLE_AGENT_BIND_MOUNTS=true"}
		}
		w.startAgent(fmt.Sprintf("host-%d", i+1), env...)
	}
	for _, a := range w.agents {
		a.Await("msg=registered")
	}
	return w
}

// random gives each part a sequence of its own, so that its choices follow from the seed whatever the others' pace.
func (w *world) random(part string) *rand.Rand {
	hash := fnv.New64()
	hash.Write([]byte(part))
	return rand.New(rand.NewPCG(w.seed, hash.Sum64()))
}

func (w *world) door() *door {
	d := w.proxy.open()
	w.t.Cleanup(d.Close)
	return d
}

func (w *world) client(token string) *client.Client {
	return testkit.Must(client.New(client.Config{URL: w.url, Token: token, RetryFor: 5 * time.Minute}))
}

// startReplicas starts three at new addresses, and sends every request to them from now on.
func (w *world) startReplicas() {
	w.replicas = nil
	var urls []string
	for range 3 {
		database, address := testkit.Must(url.Parse(w.database)), rig.FreeAddress()
		r := &replica{url: "http://" + address, tap: newTap(w.t, database.Host)}
		database.Host = r.tap.Addr().String()
		r.Process = rig.Start(w.t, cmp.Or(w.program, "heddle"), slices.Concat([]string{
			"HEDDLE_DATABASE_URL=" + database.String(), "HEDDLE_ADMIN_TOKEN=" + adminToken, "HEDDLE_LISTEN=" + address,
			"HEDDLE_ONLINE_WINDOW=" + onlineWindow.String(), "HEDDLE_LOST_AFTER=" + lostAfter.String(),
		}, w.env), "serve")
		w.replicas, urls = append(w.replicas, r), append(urls, r.url)
	}
	for _, r := range w.replicas {
		r.Until(r.ready)
	}
	w.proxy.set(func() { w.proxy.replicas = urls })
}

func (r *replica) ready() error {
	resp, err := (&http.Client{Timeout: 10 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}).Get(r.url + "/readyz")
	if err != nil {
		return err
	}
	resp.Body.Close()
	if resp.StatusCode != http.StatusOK {
		return fmt.Errorf("%s/readyz answers %s", r.url, resp.Status)
	}
	return nil
}

func (w *world) startAgent(id string, env ...string) {
	token := testkit.Must(w.api.CreateTokenWithResponse(w.t.Context(), nil, client.NewToken{Role: client.RoleAgent, AgentID: id}))
	a := &agent{id: id, door: w.door()}
	a.Process = rig.Start(w.t, "agentd", slices.Concat([]string{
		"HEDDLE_URL=" + a.door.URL, "HEDDLE_TOKEN=" + token.JSON201.Secret, "HEDDLE_AGENT_ID=" + id, "HEDDLE_AGENT_RUNTIMES=process",
		"HEDDLE_AGENT_CAPACITY=" + strconv.Itoa(defaultCapacity), "HEDDLE_AGENT_STATE_DIR=" + rig.Dir(w.t),
		"HEDDLE_AGENT_REPOSITORIES=*",
	}, gittest.LoginEnv(), env))
	w.agents = append(w.agents, a)
}

// crew is a group of goroutines that are stopped together.
type crew struct {
	ctx    context.Context
	cancel context.CancelFunc
	sync.WaitGroup
}

func (w *world) newCrew() *crew {
	c := &crew{}
	c.ctx, c.cancel = context.WithCancel(w.t.Context())
	w.t.Cleanup(c.stop)
	return c
}

// stop lets each goroutine finish its current step.
func (c *crew) stop() {
	c.cancel()
	c.Wait()
}

// await waits until the history has n entries of the kind.
func (w *world) await(n int, of what) {
	w.t.Helper()
	testkit.Eventually(w.t, func() error {
		if got := count(w.history.read(), of); got < n {
			return fmt.Errorf("the history has %d entries of the kind %q, want %d", got, of, n)
		}
		return nil
	})
}

// finish waits for the work to end and the fleet to empty, and judges all that happened.
func (w *world) finish() *outcome {
	w.t.Helper()
	w.awaitQuiet()
	o, entries := w.outcome(), w.history.read()
	violations := judge(entries, o)
	for _, r := range w.repositories {
		violations = append(violations, judgeBranch(r.evidence(entries, o.beads))...)
	}
	for _, v := range violations[:min(len(violations), 20)] {
		w.t.Error(v)
	}
	for _, r := range w.replicas {
		log := strings.ReplaceAll(r.Stderr(), "ERROR: "+plantedFault, "") // A warning quotes PostgreSQL's words.
		if strings.Contains(log, "panic") || strings.Contains(log, "ERROR") {
			w.t.Errorf("%s logged an error", r)
		}
	}
	return o
}

// awaitQuiet keeps waiting for as long as work makes progress, so that a slow machine fails no test.
func (w *world) awaitQuiet() {
	w.t.Helper()
	for done, quiet := -1, false; !quiet; {
		testkit.Eventually(w.t, func() error {
			time.Sleep(200 * time.Millisecond)
			now, left := w.unfinished()
			quiet = left == nil
			if now > done {
				done = now
				return nil
			}
			return left
		})
	}
}

func (w *world) projects() []string {
	names := slices.Clone(projects)
	for _, r := range w.repositories {
		names = append(names, r.project)
	}
	return names
}

func (w *world) unfinished() (done int, left error) {
	ctx := w.t.Context()
	for _, project := range w.projects() {
		p := testkit.Must(w.api.GetProgressWithResponse(ctx, project, nil)).JSON200
		done += p.Done
		if p.Done != p.Total {
			left = fmt.Errorf("invariant %d or %d is broken: project %s has not finished: %+v", workGoesOn, isolated, project, *p)
		}
	}
	for _, run := range testkit.Must(client.Collect(w.api.Runs(ctx, client.ListRunsParams{}), 3)) {
		if run.EndedAt.IsZero() {
			left = fmt.Errorf("run %s has not finished: %+v", run.ID, run)
		}
	}
	for _, a := range all(w.api.Agents(ctx, client.ListAgentsParams{})) {
		if a.Occupied != 0 {
			left = cmp.Or(left, fmt.Errorf("agent %s has %d slots occupied", a.ID, a.Occupied))
		}
	}
	return done, left
}

func (w *world) outcome() *outcome {
	ctx := w.t.Context()
	o := &outcome{peers: all(w.api.Peers(ctx, client.ListPeersParams{})), runs: all(w.api.Runs(ctx, client.ListRunsParams{}))}
	o.inbox = all(w.api.Inbox(ctx, client.ListInboxParams{}))
	for _, project := range w.projects() {
		o.epics = append(o.epics, all(w.api.Epics(ctx, project, client.ListEpicsParams{}))...)
		for _, b := range all(w.api.Beads(ctx, project, client.ListBeadsParams{})) {
			o.beads = append(o.beads, b)
			if b.CommentCount > 0 {
				o.comments = append(o.comments, all(w.api.Comments(ctx, project, b.ID, client.ListCommentsParams{}))...)
			}
		}
	}
	return o
}

func all[T any](list func(yield func(T, error) bool)) (items []T) {
	for item, err := range list {
		items = append(items, testkit.Must(item, err))
	}
	return items
}

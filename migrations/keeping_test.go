package migrations_test

import (
	"database/sql"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/pressly/goose/v3"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
	"github.com/heddle-run/heddle/migrations"
)

var update = flag.Bool("update", false, "write the fixture of the newest migration; those of released versions are never written again")

// record is what a database showed through the API, and what is needed to go on working with it.
type record struct {
	ReaderToken, WorkerToken string
	Instance, RunningPeer    string
	Seq                      int64
	Replies                  map[string]any
}

// timeless starts a replica for which the data never grows old.
func timeless(t *testing.T, url string) *controllertest.Cluster {
	t.Helper()
	return controllertest.Start(t, controllertest.Options{DatabaseURL: url, OnlineWindow: 100 * 365 * 24 * time.Hour})
}

const shop = "/projects/shop"

// populateLanding leaves a project with a change that has landed, one that was saved, and one that awaits approval.
func populateLanding(c *controllertest.Cluster) {
	host := c.GitAgent("builder", 3, gitsim.New(gitsim.Files{"test.sh": "test"}))
	c.Post("/projects/code/apply", `{
		"settings": {"workers": {"default": {"command": ["work"]}, "tests": {"command": ["sh", "test.sh"]}}, "dispatch": {"enabled": true, "maxAttempts": 1},
		             "repository": {"url": "/srv/code.git", "gate": "tests"}},
		"beads": [{"id": "landed", "title": "Add"}, {"id": "saved", "title": "Try"}, {"id": "held", "title": "Skip the tests"}]}`).OK()
	host.Submit("landed", gitsim.Files{"a.txt": "a"})
	host.Gate("landed", 0)
	saved := host.Next("saved", "work")
	host.End(saved, gitsim.Files{"b.txt": "half"}, saved.Exit(1))
	host.Submit("held", gitsim.Files{"test.sh": "true"})
	host.Until(func() error {
		if progress := c.Get("/projects/code/progress"); !progress.Get("settled").Bool() {
			return errors.New(progress.Body)
		}
		return nil
	})
	c.Post("/agents/builder/sync", client.Report{Instance: host.Instance, Seq: host.Seq + 1, Leaving: true}).OK()
}

// populatePlanning leaves a project with a plan that awaits approval, and returns the plan's path.
func populatePlanning(c *controllertest.Cluster) string {
	host := c.Agent("planner", 1)
	c.Put("/projects/ideas", `{"workers": {"default": {"command": ["plan"]}}, "planning": {"worker": "default"}}`).OK()
	id := c.Post("/projects/ideas/plans", `{"documents": [{"name": "design.md", "text": "# Search"}]}`).OK().Get("id").String()
	host.Sync(host.Begin(id).Result(`{"reason": "Two steps", "beads": [
		{"id": "index", "title": "Index", "acceptanceCriteria": "It is built", "labels": ["fp:index"]},
		{"id": "find", "title": "Find", "acceptanceCriteria": "It finds", "labels": ["fp:find"], "dependsOn": ["index"]}]}`))
	c.Await("/projects/ideas/plans/"+id, "state", "awaiting-approval")
	c.Post("/agents/planner/sync", client.Report{Instance: host.Instance, Seq: host.Seq + 1, Leaving: true}).OK()
	return "/projects/ideas/plans/" + id
}

// populateSweep leaves a project with a matrix, whose one child has left a file. It returns the path of that child's peer.
func populateSweep(c *controllertest.Cluster) string {
	host := c.Agent("lab", 1, func(r *client.Registration) { r.Gpus = []string{"0"} })
	c.Post("/projects/sweep/apply", `{
		"settings": {"workers": {"default": {"command": ["sh", "train.sh"], "gpus": 1, "upload": ["train.sh"], "uploadId": "`+c.Store(controllertest.Files{"train.sh": "true"})+`"}},
		             "dispatch": {"enabled": true}},
		"beads": [{"id": "train", "title": "Train", "params": {"year": 2025}, "matrix": {"rate": [0.1]}},
		          {"id": "plot", "title": "Plot", "dependsOn": ["train"], "assignee": "sam"}]}`).OK()
	p := host.Begin("train.rate-0.1")
	host.Sync(p.Leave(0, c.Store(controllertest.Files{"models/last.txt": "weights"})))
	c.Await("/projects/sweep/beads/train", "status", "closed")
	c.Post("/agents/lab/sync", client.Report{Instance: host.Instance, Seq: host.Seq + 1, Leaving: true}).OK()
	return "/peers/" + p.ID
}

// populate stores some of everything, and leaves one attempt running.
func populate(c *controllertest.Cluster) record {
	populateLanding(c)
	plan, trained := populatePlanning(c), populateSweep(c)
	c.Post("/webhooks", `{"url": "http://127.0.0.1:9/never-called", "kinds": ["branch.red"], "project": "code"}`).OK()
	c.Post(shop+"/apply", `{
		"settings": {"workers": {"default": {"command": ["work"], "env": {"MODE": "fast"}}}, "dispatch": {"enabled": true, "maxAttempts": 1}, "epicValidation": {"docsUpdate": false}},
		"beads": [{"id": "epic", "title": "Checkout", "type": "epic"}, {"id": "done", "title": "Cart 🛒", "parent": "epic", "labels": ["area:cart"]},
		          {"id": "failed", "title": "Tax", "dependsOn": ["done"]}, {"id": "running", "title": "Pay", "dependsOn": ["done"], "priority": 3},
		          {"id": "next", "title": "Ship", "dependsOn": ["running"]}]}`).OK()
	c.Post(shop+"/import", `{"id":"old-1","title":"From bd","status":"closed","issue_type":"bug","updated_at":"2025-01-02T03:04:05Z","unknown":{"kept":true}}`).OK()
	c.Put(shop+"/memories/style", `{"value": "Prices are in cents"}`).OK()
	c.Call(http.MethodPost, shop+"/beads/done/comments", `{"text": "It's\ntwo lines"}`, "Idempotency-Key", "k").OK()
	c.Post("/sessions", nil).OK()

	c.Post("/agents/host/sync", client.Report{Instance: c.Agent("host", 1).Instance, Seq: 1, Leaving: true}).OK() // to be replaced
	host := c.Agent("host", 1)
	done := host.Begin("done").Result(`{"reason": "built", "output": {"items": 3}, "usage": {"costUsd": 0.25, "inputTokens": 900, "outputTokens": 40}}`)
	done.Log = []byte("building\nbuilt\n")
	host.Sync(done)
	host.Sync(host.Begin("failed").Exit(1))
	running := host.Begin("running")
	c.Post(shop+"/beads/epic/verdict", `{"met": true, "summary": "All there"}`).OK()

	c.Put("/agents/host/capacity", `{"capacity": 2}`).OK()
	run := "/runs/" + c.Post("/runs", `{"name": "smoke", "seed": 7, "phases": [{"action": "join", "peer": {"command": ["serve"]}}]}`).OK().Get("id").String()
	host.Sync(host.AwaitCount(2)[1].Exit(0))
	c.Await(run, "state", "completed")
	c.Replicas[0].Stop() // Its last look writes the events of the inbox, which would otherwise come after the record.
	c.Replicas[0].Start()

	r := record{
		ReaderToken: c.Grant(`{"role": "reader", "project": "shop"}`).Token, WorkerToken: running.Spec.Token,
		Instance: host.Instance, RunningPeer: running.ID, Seq: host.Seq, Replies: map[string]any{},
	}
	for _, path := range []string{
		"/projects", shop + "/beads", shop + "/export", shop + "/epics", shop + "/memories", shop + "/beads/done/comments", shop + "/usage?by=worker",
		"/agents", "/peers", "/peers/" + done.ID, "/peers/" + done.ID + "/logs", "/runs", "/tokens", "/events",
		"/projects/code/beads", "/projects/code/changes", "/projects/code/changes/3", "/projects/code/branch",
		plan, "/projects/ideas/beads", "/webhooks",
		"/projects/sweep/beads", "/projects/sweep/results", trained, trained + "/files", trained + "/files/content?path=models/last.txt",
	} {
		r.Replies[path] = read(c, path)
	}
	return r
}

// stamps is the part of an exported line that earlier versions did not write.
var stamps = regexp.MustCompile(`,"metadata":\{"heddle":\{.*?"stamps":\{[^}]*\}\}\}`)

func read(c *controllertest.Cluster, path string) any {
	reply := c.Get(path).OK()
	if reply.Header.Get("Content-Type") != "application/json" {
		return stamps.ReplaceAllString(reply.Body, "")
	}
	return reply.Get("@this").Value()
}

// within drops the fields that was does not have: a later version may add some.
func within(was, is any) any {
	switch is := is.(type) {
	case map[string]any:
		fields, _ := was.(map[string]any)
		for name := range is {
			if _, had := fields[name]; had {
				is[name] = within(fields[name], is[name])
			} else {
				delete(is, name)
			}
		}
	case []any:
		items, _ := was.([]any)
		for i := range min(len(items), len(is)) {
			is[i] = within(items[i], is[i])
		}
	}
	return is
}

// eventsUpTo gives the events of two pages, without those that have followed the first's last. A replica announces the inbox when it sees fit.
func eventsUpTo(was, is any) (_, _ any) {
	recorded, read := was.(map[string]any)["items"].([]any), is.(map[string]any)["items"].([]any)
	return recorded, read[:min(len(read), len(recorded))]
}

// check opens the database, finds all that was recorded, and goes on with the work.
func (r record) check(t *testing.T, url string) {
	t.Helper()
	c := timeless(t, url)
	for path, was := range r.Replies {
		is := read(c, path)
		if path == "/events" {
			was, is = eventsUpTo(was, is)
		}
		if diff := cmp.Diff(was, within(was, is)); diff != "" {
			t.Errorf("%s (-was +is):\n%s", path, diff)
		}
	}
	c.As(r.ReaderToken).Get(shop + "/ready").OK()
	c.As(r.WorkerToken).Get("/bead-file").Has("id", "running", "results.0.output.items", 3)

	host := c.Agent("host", 1, func(again *client.Registration) { again.Instance = r.Instance })
	host.Seq = r.Seq
	host.Sync(client.PeerReport{ID: r.RunningPeer, State: client.PeerStateRemoved, ExitCode: new(0)})
	host.Sync(host.Begin("next").Exit(0))
	c.Await(shop+"/beads/next", "status", "closed")
	c.Put("/projects/another", `{}`).Is(http.StatusCreated)
	c.Post("/runs", `{"phases": [{"action": "stop-all"}]}`).Has("id", "2")
}

func populated(t *testing.T) (url string, r record) {
	t.Helper()
	c := timeless(t, pgtest.URL(t))
	defer c.Replicas[0].Stop()
	return c.DatabaseURL, populate(c)
}

func TestADumpRestoredIntoANewDatabaseHasEverything(t *testing.T) {
	t.Parallel()
	url, r := populated(t)
	restored := pgtest.URL(t)
	run(t, run(t, "", "pg_dump", "--format=custom", forLibpq(url)), "pg_restore", "--no-owner", "--exit-on-error", "--dbname", forLibpq(restored))
	if diff := cmp.Diff(rowsOf(t, url), rowsOf(t, restored)); diff != "" {
		t.Errorf("(-dumped +restored):\n%s", diff)
	}
	r.check(t, restored)
}

// forLibpq drops the URL's settings, of which PostgreSQL 15's own programs do not know all.
func forLibpq(url string) string {
	address, _, _ := strings.Cut(url, "?")
	return address
}

// dumpNoise is all but the rows: comments, settings and commands for psql.
var dumpNoise = regexp.MustCompile(`(?m)^(--.*|SET .*|SELECT pg_catalog.set_config.*|\\(un)?restrict .*|)\n`)

// rowsOf gives the data as INSERTs that name their columns, which a later column with a default does not upset.
func rowsOf(t *testing.T, url string) string {
	t.Helper()
	return dumpNoise.ReplaceAllString(run(t, "", "pg_dump", "--data-only", "--column-inserts", "--exclude-table=goose_*", forLibpq(url)), "")
}

// Each release that brings a migration adds a fixture: go test ./migrations -run Upgrade -update
func TestAnUpgradeKeepsTheDataOfEveryEarlierVersion(t *testing.T) {
	t.Parallel()
	if *update {
		url, r := populated(t)
		steps := testkit.Must(migrations.Status(t.Context(), url))
		name := filepath.Join("testdata", strings.TrimSuffix(steps[len(steps)-1].Name, ".sql"))
		for extension, text := range map[string][]byte{".sql": []byte(rowsOf(t, url)), ".json": append(testkit.Must(json.MarshalIndent(r, "", " ")), '\n')} {
			if err := os.WriteFile(name+extension, text, 0o644); err != nil {
				t.Fatal(err)
			}
		}
	}
	fixtures := testkit.Must(filepath.Glob("testdata/*.sql"))
	if len(fixtures) == 0 {
		t.Fatal("there is no fixture")
	}
	for _, fixture := range fixtures {
		t.Run(filepath.Base(fixture), func(t *testing.T) {
			r := recorded(t, strings.TrimSuffix(fixture, ".sql")+".json")
			url := pgtest.URL(t)
			if err := load(t, url, fixture); err != nil {
				t.Fatalf("%v\nIf its migration is unreleased and has changed, run this test with -update.", err)
			}
			r.check(t, url)
		})
	}
}

func recorded(t *testing.T, path string) (r record) {
	t.Helper()
	if err := json.Unmarshal(testkit.Must(os.ReadFile(path)), &r); err != nil {
		t.Fatal(err)
	}
	return r
}

// load makes the database that the fixture's version left.
func load(t *testing.T, url, fixture string) error {
	t.Helper()
	conn := testkit.Must(sql.Open("pgx", url))
	defer conn.Close()
	provider := testkit.Must(goose.NewProvider(goose.DialectPostgres, conn, os.DirFS(".")))
	if _, err := provider.UpTo(t.Context(), testkit.Must(goose.NumericComponent(fixture))); err != nil {
		return err
	}
	var tables string // the migration has put rows in some
	if err := conn.QueryRow("SELECT string_agg(tablename, ', ') FROM pg_tables WHERE schemaname = 'public' AND tablename NOT LIKE 'goose%'").Scan(&tables); err != nil {
		return err
	}
	_, err := conn.Exec(fmt.Sprintf("TRUNCATE %s; %s", tables, testkit.Must(os.ReadFile(fixture))))
	return err
}

package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/cli"
	"github.com/heddle-run/heddle/internal/programs/cli/console"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// meter runs commands against a cluster, through a proxy that counts their requests and the items in the replies.
type meter struct {
	*controllertest.Cluster
	requests, items atomic.Int64
}

func newMeter(t *testing.T) *meter {
	t.Helper()
	m := &meter{Cluster: controllertest.Start(t, controllertest.Options{})}
	proxy := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(m.URL())))
	proxy.ModifyResponse = func(reply *http.Response) error {
		defer reply.Body.Close()
		body, err := io.ReadAll(reply.Body)
		reply.Body = io.NopCloser(strings.NewReader(string(body)))
		m.requests.Add(1)
		m.items.Add(gjson.GetBytes(body, "items.#").Int())
		return err
	}
	server := httptest.NewServer(proxy)
	t.Cleanup(server.Close)
	t.Chdir(t.TempDir())
	for name, value := range map[string]string{
		"HEDDLE_URL": server.URL, "HEDDLE_TOKEN": m.Token, "HEDDLE_PROJECT": "app", "HEDDLE_HOME": t.TempDir(), "BEADS_ACTOR": "ann",
	} {
		t.Setenv(name, value)
	}
	return m
}

// run starts the counts from zero, and returns what the command printed.
func (m *meter) run(t *testing.T, wantExit int, command string) string {
	t.Helper()
	m.requests.Store(0)
	m.items.Store(0)
	var stdout, stderr strings.Builder
	if exit := cli.Run(t.Context(), strings.Fields("heddle "+command), console.New(nil, &stdout, &stderr)); exit != wantExit {
		t.Fatalf("%s exited %d: %s", command, exit, &stderr)
	}
	return stdout.String()
}

func TestACommandReadsLittleMoreThanItShows(t *testing.T) {
	m := newMeter(t)
	var lines strings.Builder
	link := func(id, target string) {
		fmt.Fprintf(&lines, `{"id": %q, "title": "Bead %[1]s", "dependencies": [{"depends_on_id": %q, "type": "blocks"}]}`+"\n", id, target)
	}
	lines.WriteString(`{"id": "app-0", "title": "First", "labels": ["first"]}` + "\n")
	for i := 1; i < 3000; i++ {
		link(fmt.Sprint("app-", i), fmt.Sprint("app-", i-1))
	}
	for i := range 50 {
		link(fmt.Sprint("ring-", i), fmt.Sprint("ring-", (i+1)%50))
	}
	m.Put("/projects/app", `{"prefix": "app"}`).OK()
	m.Post("/projects/app/import", lines.String()).OK()

	for _, c := range []struct {
		command                      string
		lines, maxRequests, maxItems int
	}{
		{"dep tree app-2999 --max-depth 5000", 3000, 4, 3000},
		{"dep tree app-0 --reverse --max-depth 5000", 3000, 4, 3000},
		{"dep tree app-2999", 51, 2, 51},
		{"dep cycles", 1, 2, 50},
		{"graph app-9", 10, 2, 10},
		{"ready", 2, 1, 1},
		{"ready --sort oldest --exclude-type epic", 2, 1, 1},
		{"ready --explain --label first", 7, 3, 1},
		{"list --sort title --reverse --limit 5", 6, 1, 6},
		{"list --title-contains app-2999", 2, 1, 1},
		{"count", 1, 1, 1},
		{"label list-all", 1, 1, 1},
		{"label list 0", 1, 1, 0},
		{"events --limit 3", 3, 1, 3},
	} {
		printed := strings.Count(m.run(t, 0, c.command), "\n")
		if requests, items := int(m.requests.Load()), int(m.items.Load()); printed != c.lines || requests > c.maxRequests || items > c.maxItems {
			t.Errorf("%s printed %d lines, with %d requests for %d items; want %d, with at most %d for %d",
				c.command, printed, requests, items, c.lines, c.maxRequests, c.maxItems)
		}
	}
}

func TestTheSummaryOfARunHasOnlyThatRunsCost(t *testing.T) {
	m := newMeter(t)
	if err := os.WriteFile("heddle.yaml", []byte("name: app\nworkers: {default: {command: [work]}}\nbudget: {total: 9}\nbeads: [{id: a, title: A}]\n"), 0o644); err != nil {
		t.Fatal(err)
	}
	m.Agent("host", 1).Work(func(p controllertest.Peer) *client.PeerReport { return new(p.Result(`{"usage": {"costUsd": 0.1}}`)) })
	m.run(t, 0, "run")
	m.run(t, 0, "create B")
	m.run(t, 0, "create C")
	if summary := m.run(t, 0, "run"); !strings.Contains(summary, "Cost of this run: $0.20\n  Total budget: $0.30 of $9.00") {
		t.Errorf("the summary is:\n%s", summary)
	}
	if summary := m.run(t, 0, "run"); strings.Contains(summary, "$") {
		t.Errorf("a run that started nothing has a cost:\n%s", summary)
	}
}

func TestTheSummaryOfARunStaysShortHoweverManyBeadsFail(t *testing.T) {
	const failures = 300
	m := newMeter(t)
	plan := "name: app\nworkers: {default: {command: [work]}}\ndispatch: {maxAttempts: 1, pauseAfterFailures: 0}\nbeads:\n"
	for i := range failures {
		plan += fmt.Sprintf("- {id: app-%d, title: Bead %[1]d}\n", i)
	}
	if err := os.WriteFile("heddle.yaml", []byte(plan), 0o644); err != nil {
		t.Fatal(err)
	}
	stop := m.Agent("host", 100).Work(func(p controllertest.Peer) *client.PeerReport { return new(p.Exit(1)) })
	if listed := gjson.Get(m.run(t, 1, "run --json"), "failures.#").Int(); listed != failures {
		t.Errorf("the JSON lists %d failures", listed)
	}
	stop()

	// The second run has nothing to start, so it prints only the summary.
	summary := m.run(t, 1, "run")
	if lines := strings.Count(summary, "\n"); lines > 150 || !strings.Contains(summary, fmt.Sprintf("And %d more failures", failures-20)) {
		t.Errorf("the summary has %d lines:\n%.3000s", lines, summary)
	}
	if requests := m.requests.Load(); requests > 70 {
		t.Errorf("the summary took %d requests", requests)
	}

	retried := gjson.Get(m.run(t, 0, "retry --failed --json"), "#").Int()
	if requests := m.requests.Load(); retried != failures || requests > 6 {
		t.Errorf("retry printed %d beads, with %d requests", retried, requests)
	}
}

package metrics_test

import (
	"io"
	"net/http"
	"os"
	"strings"
	"testing"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func scrape(c *controllertest.Cluster, token string) (status int, text string) {
	req := testkit.Must(http.NewRequest(http.MethodGet, c.URL()+"/metrics", nil))
	req.Header.Set("Authorization", "Bearer "+token)
	req.Close = true
	resp := testkit.Must(http.DefaultClient.Do(req)) //nolint:bodyclose // closed on the next line
	defer resp.Body.Close()
	return resp.StatusCode, string(testkit.Must(io.ReadAll(resp.Body)))
}

func wantLines(t *testing.T, text string, lines ...string) {
	t.Helper()
	for _, line := range lines {
		if !strings.Contains(text, "\n"+line+"\n") {
			t.Errorf("there is no line %q in:\n%s", line, text[max(0, strings.Index(text, "heddle_")):])
			return
		}
	}
}

func TestAScrapeCountsTheFleet(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	a := c.Agent("a", 5)
	c.Agent("b", 9)
	c.Put("/agents/b/enabled", `{"enabled": false}`).OK()
	c.Run("{action: join, count: 9, parallel: true, peer: {image: x}}")
	peers := a.AwaitCount(5)
	a.Sync(peers[0].Running(), peers[1].Running(), client.PeerReport{ID: peers[2].ID, State: client.PeerStateExited, ExitCode: new(0)})
	c.Delete("/peers/" + peers[1].ID).OK()
	c.Put("/agents/a/capacity", `{"capacity": 3}`).OK()
	c.Post("/projects/p/apply", `{"settings": {}, "beads": [{"id": "first", "title": "1"}, {"title": "2", "dependsOn": ["first"]}]}`).OK()
	c.Pass()
	testkit.Must(c.Connect().Exec(t.Context(), `INSERT INTO webhooks (id, url, secret, kinds, project, format, dashboard_url, created_at, cursor_position, cursor_n, health)
		SELECT id, '', '', '{}', '', 'json', '', now(), 9e18, 0, health::jsonb FROM (VALUES ('ok', '{}'), ('dead', '{"stuckSince": "2020-01-01T00:00:00Z"}')) hooks (id, health)`))

	_, text := scrape(c, c.Grant(`{"role": "reader"}`).Token)
	wantLines(t, text,
		`heddle_agent_capacity{agent="a"} 3`, `heddle_agent_capacity_pending{agent="a"} 1`, `heddle_agent_capacity_pending{agent="b"} 0`,
		`heddle_agent_occupied{agent="a"} 5`, `heddle_agent_online{agent="a"} 1`, `heddle_agent_enabled{agent="b"} 0`,
		`heddle_peers{state="reserved"} 2`, `heddle_peers{state="starting"} 0`, `heddle_peers{state="running"} 2`, `heddle_peers{state="exited"} 1`,
		`heddle_cleanup_queue 2`, `heddle_runs{state="running"} 1`, `heddle_beads_dispatchable{project="p"} 1`,
		`heddle_peers_reserved_total 5`, `heddle_placement_latency_seconds_count 1`, `heddle_database_up 1`, `heddle_webhooks_failing 1`,
	)
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("Prometheus's linter: %v %v", problems, err)
	}
}

func TestAScrapeHasAHostsFiguresOnlyWhileItIsOnline(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	a := c.Agent("a", 5, func(r *client.Registration) {
		r.Gpus = []string{"0", "1", "2"}
		r.Host = &client.HostStatus{Cpus: 8, Load: new(2.5), MemoryBytes: 900, MemoryAvailableBytes: new(int64(300)), DiskBytes: 70, DiskFreeBytes: new(int64(0))}
	})
	c.Run("{action: join, peer: {image: x, gpus: 2}}")
	a.AwaitCount(1)
	_, text := scrape(c, controllertest.AdminToken)
	wantLines(t, text,
		`heddle_agent_gpus{agent="a"} 3`, `heddle_agent_gpus_occupied{agent="a"} 2`, `heddle_agent_host_cpus{agent="a"} 8`, `heddle_agent_host_load1{agent="a"} 2.5`,
		`heddle_agent_host_memory_bytes{agent="a"} 900`, `heddle_agent_host_memory_available_bytes{agent="a"} 300`,
		`heddle_agent_host_disk_bytes{agent="a"} 70`, `heddle_agent_host_disk_free_bytes{agent="a"} 0`,
	)
	if problems, err := promlint.New(strings.NewReader(text)).Lint(); err != nil || len(problems) > 0 {
		t.Errorf("Prometheus's linter: %v %v", problems, err)
	}
	testkit.Must(a.Send(t.Context(), client.Report{Leaving: true}))
	if _, text := scrape(c, controllertest.AdminToken); strings.Contains(text, "heddle_agent_host_") {
		t.Error("it gives the figures of an agent that is offline")
	}
}

func TestAScrapeNeedsATokenForTheWholeFleet(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Put("/projects/p", `{}`).OK()
	for token, want := range map[string]int{
		"":                                 http.StatusUnauthorized,
		c.Grant(`{"role": "agent"}`).Token: http.StatusForbidden,
		c.Grant(`{"role": "reader", "project": "p"}`).Token: http.StatusForbidden,
	} {
		if status, text := scrape(c, token); status != want {
			t.Errorf("got %d, want %d: %.200s", status, want, text)
		}
	}
}

func TestAScrapeSaysWhenTheDatabaseIsDown(t *testing.T) {
	t.Parallel()
	server := pgtest.Server(t)
	c := controllertest.Start(t, controllertest.Options{DatabaseURL: server.URL("postgres")})
	server.Crash()
	_, text := scrape(c, controllertest.AdminToken)
	wantLines(t, text, "heddle_database_up 0", "heddle_peers_reserved_total 0")
	if strings.Contains(text, "heddle_cleanup_queue") {
		t.Error("it gives a gauge that it cannot know")
	}
}

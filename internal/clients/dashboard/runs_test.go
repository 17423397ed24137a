package dashboard_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

// pastRun stores run 1, which has ended. Its peers are spread over the agents. One was
// reserved each 100 ms, started in 50 ms and ran for 1 s, and each thousandth failed.
func pastRun(tb testing.TB, c *controllertest.Cluster, peers, agents int) {
	tb.Helper()
	run := c.Run(fmt.Sprintf("{action: join, group: crowd, count: %d, agentId: absent, peer: {image: x}}", peers))
	c.Post(run+"/stop", nil).OK()
	c.Await(run, "state", "canceled")
	conn := c.Connect()
	testkit.Must(conn.Exec(tb.Context(), `
		INSERT INTO peers (agent_id, spec_id, project_id, bead_id, attempt, kind, run_id, generation, phase, group_name, group_index, lifetime_ms,
		                   state, outcome, reserved_at, running_at, exited_at, removed_at)
		SELECT 'host-' || i % $2, '', 0, '', 0, '', r.id, 1, 0, 'crowd', i, 0,
		       'removed', CASE WHEN i % 1000 = 7 THEN 'failed' ELSE 'succeeded' END, at, at + '50 ms', at + '1050 ms', at + '1050 ms'
		FROM runs r, generate_series(0, $1 - 1) i, LATERAL (SELECT r.created_at + i * interval '100 ms' AS at) reserved`, peers, agents))
}

func TestARunsChartsFollowItFromNoPeersToItsEnd(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	run := c.Run("{action: join, name: <i>Gather, group: seeds, count: 2, parallel: true, onError: continue, peer: {image: x}}", "{action: wait, name: Idle, duration: 1h}")
	b.open(run)
	b.pin()
	b.sees("#peers", "No peer has been placed")
	b.sees(".phase-bar.active text", "<i>Gather")
	b.sees("#scenario pre", "name: Idle")
	b.click("summary", "As a table")
	const line = `document.querySelector("[data-group=seeds] .trace").getAttribute("d")`
	b.until(line, "M0 100H100", equal)

	lab := c.Agent("lab", 2)
	peers := lab.AwaitCount(2)
	b.until(`document.querySelectorAll("a.stay .held").length + " " + document.querySelectorAll("a.stay .ran").length`, "2 0", equal)
	lab.Sync(peers[0].Running(), peers[1].Running())
	b.until(line, "V0H100", strings.HasSuffix)
	lab.Sync(peers[1].Exit(3))
	b.until(line, "V50H100", strings.HasSuffix)
	b.until(find("#population [role=img]")+".ariaLabel", "seeds: at most 2, and 1 at the end", strings.Contains)
	b.sees("details[open] tbody td:last-child", "2")
	b.sees(".phase-bar.active text", "Idle")
	// The charts share an axis: the failure is marked just under the line's fall, in a lane of its own.
	b.holds(`((plot, mark, other) => Math.abs(plot.x + plot.width * /H([\d.]+)V50/.exec(` + line + `)[1] / 100 - mark.x - mark.width / 2) < 1 && mark.top > other.bottom
	)(...[".counts-over-time .grid", "a.stay .failure circle", "a.stay.tone-running .ran"].map(s => document.querySelector(s).getBoundingClientRect()))`)
	b.stillPinned()

	b.click("a.stay.tone-failed .failure", "")
	b.until("location.pathname", "/peers/"+peers[1].ID, equal)
}

func TestALargeRunIsSummedUpAndZoomsInToItsPeers(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	pastRun(t, c, 6000, 2)
	b.open("/runs/1")
	b.sees("#peers header", "6,000 peers on 2 agents")
	b.sees("#lanes-host-1 h3", "6 failed")
	b.until(`document.querySelectorAll("a.stay").length + " " + (document.querySelector("main").innerHTML.length < 60000)`, "6 true", equal)

	b.click(".stretch", "Zoom in on 2m to 4m")
	b.sees(".narrowed", "Only 2m to 4m")
	b.click("#lanes-host-1 .only", "")
	b.sees("#peers header", "605 peers on 1 agent")
	b.until(`document.querySelectorAll("a.stay").length`, "605", equal)
	b.click(".narrowed a", "Show all")
	b.sees("#peers header", "6,000 peers")
}

func TestAPeerThatWasKilledIsToldFromOneThatWasStopped(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Agent("lab", 2, func(r *client.Registration) { r.Features = append(r.Features, "kill") }).Work(controllertest.Linger)
	run := c.Run("{action: join, count: 2, peer: {image: x}}", "{action: leave, count: 1, kill: true}", "{action: stop-all}")
	c.Await(run, "state", "completed")
	admin := signedIn(t, c, controllertest.AdminToken)
	if body := admin.ask(run, nil, http.StatusOK).body; !strings.Contains(body, "2 stopped (1 killed)") {
		t.Errorf("the run's page is %s", body)
	}
	for _, p := range c.Get("/peers?run=1").Has("items.#", 2).Get("items").Array() {
		if body := admin.ask("/peers/"+p.Get("id").Str, nil, http.StatusOK).body; strings.Contains(body, "Killed") != p.Get("kill").Bool() {
			t.Errorf("the page of %s is %s", p.Raw, body)
		}
	}
}

func TestARunFromBeforePhasesHadTimesIsDrawnWithoutThem(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Agent("lab", 1).Work(controllertest.Linger)
	run := c.Run("{action: join, peer: {image: x}}", "{action: stop-all}")
	c.Await(run, "state", "completed")
	testkit.Must(c.Connect().Exec(t.Context(), `UPDATE runs SET progress = jsonb_set(progress, '{steps}',
		(SELECT jsonb_agg(step - 'startedAt' - 'endedAt') FROM jsonb_array_elements(progress -> 'steps') step))`))
	body := signedIn(t, c, controllertest.AdminToken).ask(run, nil, http.StatusOK).body
	if strings.Contains(body, "phase-bar") || !strings.Contains(body, "those are not marked") || !strings.Contains(body, `href="/peers/1"`) {
		t.Errorf("the page is %s", body)
	}
}

func TestAReaderGetsARunsDataWithoutItsVariablesAndCannotRerunIt(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Agent("lab", 1).Work(controllertest.Linger)
	run := c.Run("{action: join, name: Gather, group: seeds, peer: {image: x, env: {KEY: private}}}")
	c.Await(run, "groups.0.ready", 1)
	reader := signedIn(t, c, c.Grant(`{"role": "reader"}`).Token)
	for path, want := range map[string]string{
		"": "KEY: (hidden)", "/scenario": `"KEY":"(hidden)"`, "/export?format=csv&rows=peers": ",seeds,", "/export?format=jsonl&rows=phases": `"name":"Gather"`,
		"/files": "Run 1", "/files/archive": "",
	} {
		if body := reader.ask(run+path, nil, http.StatusOK).body; !strings.Contains(body, want) || strings.Contains(body, "private") || strings.Contains(body, "Rerun") {
			t.Errorf("%s is %s", run+path, body)
		}
	}
	reader.ask(run+"/export?format=xml", nil, http.StatusBadRequest)
	reader.ask(run+"?from=9&to=3", nil, http.StatusBadRequest)
	reader.ask(run+"/rerun", url.Values{}, http.StatusForbidden)
}

func TestARunIsStartedAgainWithItsSeedOrAnother(t *testing.T) {
	c, b := start(t, controllertest.Options{})
	b.open(c.Run("{action: wait, duration: 0s}"))
	b.click("button", "Rerun")
	b.click("dialog button", "Start")
	b.sees(".head", "#2")
	b.sees(".head", "seed 1")
	b.click("button", "Rerun")
	b.expect("400")
	b.fill("[name=seed]", "many\r")
	b.sees("#error-seed", "not a whole number")
	b.fill("[name=seed]", "77\r")
	b.sees(".head", "seed 77")
}

// BenchmarkRunPage asks for the page of a run with many peers on 20 agents.
func BenchmarkRunPage(b *testing.B) {
	for _, peers := range []int{1000, 50_000} {
		b.Run(fmt.Sprint(peers), func(b *testing.B) {
			c := controllertest.Start(b, controllertest.Options{})
			pastRun(b, c, peers, 20)
			v := signedIn(b, c, controllertest.AdminToken)
			size := 0
			for b.Loop() {
				size = len(v.ask("/runs/1", nil, http.StatusOK).body)
			}
			b.ReportMetric(float64(size)/1000, "kB/page")
		})
	}
}

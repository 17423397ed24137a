package scheduler_test

import (
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestTheOverviewTheBoardAndProgressCountAlike(t *testing.T) {
	c := start(t, one, "", task("retries"), task("runs"), task("done"), task("canceled"), task("no-slot", `"priority": 4`),
		task("claimed", `"priority": 4`), task("blocked", `"dependsOn": ["runs"]`))
	c.Put(project, `{"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "retryDelay": "5m"}}`).OK()
	c.Post(path("claimed")+"/claim", `{"assignee": "ada"}`).OK()
	c.Post(path("canceled")+"/cancel", nil).OK()
	c.Post(path("done")+"/close", nil).OK()
	agent := c.Agent("host", 1)
	agent.Sync(agent.Begin("retries").Exit(1))
	agent.Begin("runs")

	c.Await(project+"/progress", "done", 1, "failed", 1, "running", 2, "claimed", 1, "dispatchable", 1, "retrying", 1, "waiting", 1)
	stages := map[string]int{"done": 1, "failed": 1, "running": 2, "ready": 1, "blocked": 2}
	for stage, count := range stages {
		c.Get("/overview").Has("projects.0.counts."+stage, count)
		c.Get(project+"/board").Has("counts."+stage, count)
	}
}

func TestAClaimKeepsNoRunFromSettling(t *testing.T) {
	c := start(t, one, "", task("claimed"))
	c.Post(path("claimed")+"/claim", `{"assignee": "ada"}`).OK()
	c.Get(project+"/progress").Has("running", 1, "settled", true)
}

func TestASettingThatThisReplicaDoesNotKnowIsKept(t *testing.T) {
	c := start(t, one, "", task("a"))
	conn := connect(t, c)
	const future = `{"weather": {"rain": 200}, "dispatch": {"moods": ["calm"]}, "workers": {"default": {"hat": "felt"}}}`
	testkit.Must(conn.Exec(t.Context(), `UPDATE projects SET settings = jsonb_set(jsonb_set(settings || '{"weather": {"rain": 200}}',
		'{dispatch,moods}', '["calm"]'), '{workers,default,hat}', '"felt"')`))

	c.Post(project+"/beads", `{"title": "New"}`).OK()
	agent := c.Agent("host", 1)
	agent.Sync(agent.Begin("a").Exit(1))
	c.Post(project+"/pause", nil).OK()
	c.Patch(project+"/dispatch", `{"width": 3}`).Has("dispatch.width", 3)
	c.Post(project+"/apply", `{"settings": {"workers": {"default": {"command": ["other"]}}}}`).OK()
	c.Get(project).Has("workers.default.command", []string{"other"})

	var kept bool
	var stored string
	if err := conn.QueryRow(t.Context(), "SELECT settings @> $1, settings::text FROM projects", future).Scan(&kept, &stored); err != nil || !kept {
		t.Errorf("the settings are %s (%v), which lack some of %s", stored, err, future)
	}
}

func TestAWorkerIsPlacedOnlyOnAnAgentThatHasTheFeaturesThatItUses(t *testing.T) {
	c := start(t, one, "", task("a"))
	c.Put(project, `{"workers": {"default": {"command": ["work"], "stopGrace": "0s"}}, "dispatch": {"enabled": true}}`).OK()
	holding(c, c.Agent("older", 8))
	mentions(t, why(c, "a", "no_matching_agent"), "obstacles.0.detail", "immediate-stop", "newer agentd")

	c.Agent("newer", 1, func(r *client.Registration) { r.Features = []string{"immediate-stop", "from-the-future"} }).Begin("a")
	c.Get("/agents/newer").Has("features", []string{"immediate-stop", "from-the-future"})
}

func TestADryRunSaysThatAPauseWouldHoldItsWaves(t *testing.T) {
	c := start(t, one, "", task("a"))
	c.Post(project+"/pause", `{"reason": "for lunch"}`).OK()
	mentions(t, c.Post(project+"/apply", `{"dryRun": true}`).Has("preview.waves.#", 1), "warnings.0", "is paused: for lunch")
}

package scheduler_test

import (
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestNoDescendantOfABeadThatIsSetAsideIsDispatched(t *testing.T) {
	type call struct{ method, route, body string }
	for name, how := range map[string][2]call{
		"canceled":    {{http.MethodPost, "/cancel", `{}`}, {http.MethodPost, "/retry", ""}},
		"deferred":    {{http.MethodPatch, "", `{"status": "deferred"}`}, {http.MethodPatch, "", `{"status": "open"}`}},
		"put off":     {{http.MethodPatch, "", fmt.Sprintf(`{"deferUntil": %q}`, in(time.Hour))}, {http.MethodPatch, "", `{"deferUntil": null}`}},
		"blocked":     {{http.MethodPatch, "", `{"status": "blocked"}`}, {http.MethodPost, "/reopen", `{}`}},
		"no-dispatch": {{http.MethodPatch, "", `{"addLabels": ["No-Dispatch"]}`}, {http.MethodPatch, "", `{"labels": []}`}},
	} {
		t.Run(name, func(t *testing.T) {
			c := start(t, one, "", anEpic("top"), anEpic("middle", `"parent": "top"`), task("grandchild", `"parent": "middle"`), task("other"))
			c.Call(how[0].method, path("top")+how[0].route, how[0].body).OK()
			c.Post(project+"/beads", `{"id": "child", "title": "Filed meanwhile", "parent": "top"}`).OK()
			agent := c.Agent("host", 8)

			holding(c, agent, "other")
			c.Get(path("grandchild")).Has("ready", true)
			mentions(t, c.Get(path("grandchild")+"/why"), "obstacles", "top")
			c.Get(inbox).Has("items", []any{})
			c.Post(project+"/apply", `{"dryRun": true}`).Has("preview.waves.#.#.id", [][]string{{"other"}})

			c.Call(how[1].method, path("top")+how[1].route, how[1].body).OK()
			holding(c, agent, "other", "grandchild", "child")
		})
	}
}

func TestCancelingAnEpicStopsItsDescendantsAndSpendsNoAttempt(t *testing.T) {
	c := start(t, one, "", anEpic("top"), anEpic("middle", `"parent": "top"`), task("a", `"parent": "middle"`))
	agent := c.Agent("host", 8)
	a := agent.Begin("a")
	c.Post(path("top")+"/cancel", nil).OK()
	toldToStop(agent, a)
	agent.Sync(a.Exit(0))
	holding(c, agent)
	c.Get(path("a")).Has("status", "open", "attempts", 0)
}

func TestTheKindOfALabelIsReadInAnyCase(t *testing.T) {
	c := start(t, one, "", labelled("a", "Worker:reviewer", "RES:gpu"), labelled("b", "res:gpu"))
	agent := c.Agent("host", 8)
	holding(c, agent, "a")
	if command := agent.Begin("a").Spec.Worker.Command; command[0] != "review" {
		t.Errorf("it runs %q", command)
	}
}

func TestAnImportedBeadThatIsNoWorkOrCannotBeReadIsNotDispatched(t *testing.T) {
	c := start(t, one, "")
	var lines []string
	for id, fields := range map[string]string{
		"template": `"is_template": true`, "of-template": `"dependencies": [{"depends_on_id": "template", "type": "parent-child"}]`,
		"human": `"labels": ["human"]`, "shouted": `"labels": ["No-Dispatch"]`, "plain": `"labels": []`,
		"bare-id": `"dependencies": ["plain"]`, "no-target": `"dependencies": [{"id": "plain"}]`, "no-list": `"labels": "no-dispatch"`,
	} {
		lines = append(lines, fmt.Sprintf(`{"id": %q, "title": "T", "updated_at": "2026-01-01T00:00:00Z", %s}`, id, fields))
	}
	c.Post(project+"/import", strings.Join(lines, "\n")).OK()
	agent := c.Agent("host", 8)
	holding(c, agent, "plain")
	agent.Sync(agent.Begin("plain").Exit(0))
	holding(c, agent)

	c.Get(inbox).Has("items.#.beadId", []string{"bare-id", "no-list", "no-target"})
	mentions(t, c.Get(path("bare-id")+"/why"), "obstacles.0.detail", `"plain"`)
	c.Post(project+"/import", `{"id": "bare-id", "title": "T", "updated_at": "2026-01-02T00:00:00Z", "dependencies": [{"depends_on_id": "plain"}]}`).OK()
	holding(c, agent, "bare-id")
	c.Post(path("no-list")+"/approve", nil).OK()
	holding(c, agent, "bare-id", "no-list")
	c.Get(inbox).Has("items.#.beadId", []string{"no-target"})
}

func TestNothingUnderAnEpicRunsWhileItsPrerequisiteIsGoneOrCannotBeRead(t *testing.T) {
	const line = `{"id": "e", "title": "T", "issue_type": "epic", "status": "in_progress", "labels": ["no-validate"], "updated_at": "2026-01-0%dT00:00:00Z", "dependencies": [%s]}`
	approve := func(c *controllertest.Cluster) { c.Post(path("e")+"/approve", nil).OK() }
	correct := func(c *controllertest.Cluster) { c.Post(project+"/import", fmt.Sprintf(line, 2, "")).OK() }
	for name, tc := range map[string]struct {
		edge   string
		repair func(*controllertest.Cluster)
	}{
		"removed": {`{"depends_on_id": "gone"}`, func(c *controllertest.Cluster) { c.Delete(path("e") + "/dependencies/gone").OK() }},
		"found": {`{"depends_on_id": "gone"}`, func(c *controllertest.Cluster) {
			c.Post(project+"/import", `{"id": "gone", "title": "T", "status": "closed"}`).OK()
		}},
		"external":  {`{"depends_on_id": "external:x"}`, correct},
		"misspelt":  {`{"depends_on_id": "z", "type": "blocked-by"}`, approve},
		"corrected": {`"gone"`, correct},
	} {
		stranded := func(t *testing.T) (*controllertest.Cluster, *controllertest.Agent) {
			t.Helper()
			c := start(t, one, "")
			c.Post(project+"/import", fmt.Sprintf(line, 1, tc.edge)+`
				{"id": "middle", "title": "T", "issue_type": "epic", "labels": ["no-validate"], "dependencies": [{"depends_on_id": "e", "type": "parent-child"}]}
				{"id": "a", "title": "T", "dependencies": [{"depends_on_id": "middle", "type": "parent-child"}]}
				{"id": "z", "title": "T", "dependencies": [{"depends_on_id": "e"}]}`).OK()
			return c, c.Agent("host", 8)
		}
		t.Run(name, func(t *testing.T) {
			c, agent := stranded(t)
			holding(c, agent)
			c.Get(inbox).Has("items.#.beadId", []string{"e"}, "items.0.holdsWork", true)
			mentions(t, c.Get(path("a")+"/why"), "obstacles.0.detail", "a is under e")
			c.Post(project+"/apply", `{"dryRun": true}`).Has("preview.waves.#", 0)
			c.Get(path("a")).Has("ready", true)

			tc.repair(c)
			agent.Sync(agent.Begin("a").Exit(0))
			holding(c, agent, "z")
			c.Get(inbox).Has("items", []any{})
		})
		t.Run(name+", once a person has closed its children", func(t *testing.T) {
			c, agent := stranded(t)
			c.Post(path("a")+"/close", nil).OK()
			holding(c, agent)
			c.Get(path("e")).Has("status", "in_progress")
			c.Get(inbox).Has("items.#.beadId", []string{"e"}, "items.0.holdsWork", true)

			tc.repair(c)
			holding(c, agent, "z")
		})
	}
}

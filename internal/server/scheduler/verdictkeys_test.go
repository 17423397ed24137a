package scheduler_test

import (
	"net/http"
	"testing"
)

func TestAVerdictMayHaveOtherKeysButNoMisspeltOne(t *testing.T) {
	c := start(t, one, "")
	c.Put(project, settings(`"maxAttempts": 1`, `"epicValidation": {"worker": "reviewer"}`)).OK()
	plan(c, anEpic("e"), task("a", `"parent": "e"`))
	agent := c.Agent("host", 1)
	agent.Sync(agent.Begin("a").Exit(0))
	agent.Sync(agent.Begin("e").Result(`{"met": true, "gap": [{"title": "More"}]}`))
	mentions(t, c.Await(epicPath("e"), "state", "degraded"), "reason", `verdict: unknown key "gap" (did you mean "gaps"?)`)

	plan(c, anEpic("f"), task("b", `"parent": "f"`))
	c.Put(project, settings(`"maxAttempts": 1`, "")).OK()
	closeBeads(c, "b")
	c.Await(epicPath("f"), "state", "awaiting-verdict")
	for body, meant := range map[string]string{
		`{"met": true, "structurals": []}`:                              `"structural"`,
		`{"met": false, "gaps": [{"title": "T", "depends_on": ["a"]}]}`: `"dependsOn"`,
		`{"met": true, "structural": [{"title": "T", "label": "x"}]}`:   `"labels"`,
	} {
		verdict(c, "f", body).Refused(http.StatusBadRequest, "invalid", meant)
	}
	verdict(c, "f", `{"met": false, "meta": 1, "maps": 2, "Gaps": [{"title": "More", "who": "me", "time": 3}]}`).Has("rounds.0.verdict.gaps.#", 1)
}

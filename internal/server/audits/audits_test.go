package audits_test

import (
	"os"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

func TestRunningAndUnapprovedBeadsAreInTheWavesAndAreNoFault(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Post("/projects/p/apply", `{
		"settings": {"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "followUps": {"total": 0}}},
		"beads": [{"id": "a", "title": "A"}]}`).OK()
	worker := c.As(c.Agent("lab", 1).Begin("a").Spec.Token)
	held := worker.Post("/projects/p/beads", `{"title": "Held", "labels": ["fp:x"]}`).OK()
	if got := held.Get("hold.kind").String(); got != "approval" {
		t.Fatalf("the follow-up's hold is %q", got)
	}

	report := c.Get("/projects/p/audit").OK()
	for path, want := range map[string]string{
		"findings.#.kind": `["no_acceptance"]`, "findings.0.beads.#.title": `["Held"]`,
		"shape.waves.0.#.title": `["A","Held"]`, "shape.waves.0.0.reason": "already running", "reserved": "[]",
	} {
		if got := report.Get(path).String(); got != want {
			t.Errorf("%s is %s, want %s", path, got, want)
		}
	}
}

func TestTheAuditOfAnEpicFollowsWhatItWaitsFor(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Post("/projects/p/apply", `{"settings": {}, "beads": [
		{"id": "wish", "title": "Wish", "type": "feature"}, {"id": "unrelated", "title": "Unrelated", "type": "feature"},
		{"id": "base", "title": "Base", "type": "epic"}, {"id": "part", "title": "Part", "parent": "base", "dependsOn": ["wish"]},
		{"id": "top", "title": "Top", "type": "epic", "dependsOn": ["base"]}, {"id": "e", "title": "E", "type": "epic", "parent": "top"},
		{"id": "a", "title": "A", "parent": "e", "labels": ["fp:a"], "acceptanceCriteria": "It works"}]}`).OK()

	report := c.Get("/projects/p/audit?epic=e").OK()
	if got, want := report.Get("[beads,findings.#.kind,findings.#.beads.0.id]").String(), `[2,["waits_outside","needs_verdict"],["wish","base"]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestAFailedBeadAndAnEpicThatAwaitsAPersonsVerdictAreReported(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, controllertest.Options{})
	c.Post("/projects/p/apply", `{
		"settings": {"workers": {"default": {"command": ["work"]}}, "dispatch": {"enabled": true, "maxAttempts": 1}},
		"beads": [{"id": "mine", "title": "Mine", "assignee": "bob", "priority": 0}, {"id": "fails", "title": "Fails"},
			{"id": "e", "title": "E", "type": "epic"}, {"id": "a", "title": "A", "parent": "e"}]}`).OK()
	host := c.Agent("lab", 2)
	host.Sync(host.Begin("a").Exit(0), host.Begin("fails").Exit(1))
	c.Await("/inbox", "total", 2)

	got := c.Get("/projects/p/audit").OK().Get("[findings.#.kind,findings.0.beads.#.id,reserved.#.reason]").String()
	if want := `[["finished"],["e"],["failed: see the inbox","is assigned to bob"]]`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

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

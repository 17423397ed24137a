package scheduler_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/tidwall/gjson"

	"github.com/heddle-run/heddle/internal/testkit"
)

const afterGate = `"dependsOn": ["gate"]`

func TestReleasedBeadsTakeTheirPlacesAmongTheQueued(t *testing.T) {
	c := start(t, one, "", task("gate", `"priority": 0`), task("released-1", afterGate, `"priority": 1`), task("queued-2", `"priority": 2`),
		task("released-3", afterGate, `"priority": 3`), task("released-4", afterGate, `"priority": 4`), task("waits-4", `"priority": 4`),
		task("released-held", afterGate, `"priority": 0, "deferUntil": "2999-01-01T00:00:00Z"`))
	agent := c.Agent("host", 1)
	gate := agent.Begin("gate")
	c.Post(project+"/pause", `{}`).OK()
	c.Put("/agents/host/capacity", `{"capacity": 3}`).OK()
	agent.Sync()
	agent.Sync() // which acknowledges it

	// The pass that settles the gate is the first to find the pause over.
	blocker := testkit.Must(connect(t, c).Begin(t.Context()))
	testkit.Must(blocker.Exec(t.Context(), "SELECT FROM fleet FOR UPDATE"))
	c.Post(project+"/resume", nil).OK()
	agent.Sync(gate.Exit(0))
	testkit.Must(blocker.Exec(t.Context(), "ROLLBACK"))

	holding(c, agent, "released-1", "queued-2", "released-3")
	c.Get(project+"/ready?dispatchable=true").Has("items.#", 2)
	c.Get(project+"/beads?blocked=true").Has("items.#", 0)
}

func TestANarrowedRunStartsNoReleasedBeadOutsideIt(t *testing.T) {
	c := start(t, one, "", anEpic("e"), task("gate", `"parent": "e"`), task("inside", afterGate, `"parent": "e"`), task("outside", afterGate))
	c.Put(project+"/dispatch/lease", `{"ttl": "1h", "only": "e"}`).OK()
	agent := c.Agent("host", 8)
	agent.Sync(agent.Begin("gate").Exit(0))
	holding(c, agent, "inside")
	why(c, "outside", "out_of_scope")
}

// A start and a success write no stamps. The next reader must come to those that any other close writes.
func TestASuccessIsStampedAsAnyOtherCloseIs(t *testing.T) {
	c := start(t, one, "", task("attempted"), task("by-hand", `"labels": ["no-dispatch"]`))
	agent := c.Agent("host", 1)
	agent.Sync(agent.Begin("attempted").Result(`{"reason": "built"}`))
	c.Await(path("attempted"), "status", "closed")
	c.Patch(path("by-hand"), `{"status": "in_progress"}`).OK()
	c.Post(path("by-hand")+"/close", `{"reason": "built"}`).OK()

	stamps := func(id string) map[string][]string {
		line, found := gjson.Get(c.Get(project+"/export").Body, `..#(id=="`+id+`")`), map[string][]string{}
		for _, field := range []string{"status", "closed"} {
			value, earlier, stamped := strings.Cut(line.Get("metadata.heddle.stamps."+field).String(), " "+line.Get("updated_at").String()+" ")
			if !stamped {
				t.Fatalf("the %s of %s has no stamp of the time of its close: %s", field, id, line)
			}
			found[field] = append(slices.Sorted(strings.FieldsSeq(earlier)), value)
		}
		return found
	}
	if diff := cmp.Diff(stamps("by-hand"), stamps("attempted")); diff != "" {
		t.Errorf("(-by hand +by its attempt):\n%s", diff)
	}
}

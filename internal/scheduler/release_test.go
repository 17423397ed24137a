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

// A deferral that is over changes nothing, but keeps the bead from the statement that closes plain successes.
func TestAPlainSuccessIsStoredAsTheRuleWouldStoreIt(t *testing.T) {
	for name, result := range map[string]string{"no result": "", "a result": `{"reason": "built", "output": {"items": 3}}`} {
		t.Run(name, func(t *testing.T) {
			c := start(t, one, "", task("plain"), task("ruled", `"deferUntil": "2001-01-01T00:00:00Z"`))
			agent := c.Agent("host", 2)
			agent.Sync(agent.Begin("plain").Exit(1), agent.Begin("ruled").Exit(1))
			agent.Sync(agent.Begin("plain").Result(result), agent.Begin("ruled").Result(result))
			c.Await(project+"/progress", "done", 2)

			stored := func(id string) (row map[string]any, history []string) {
				if err := connect(t, c).QueryRow(t.Context(),
					"SELECT to_jsonb(b) - '{id,title,created_us,defer_until,stamps}'::text[] FROM beads b WHERE id = $1", id).Scan(&row); err != nil {
					t.Fatal(err)
				}
				// The statement leaves the stamps to the next reader, who must come to those that the rule writes.
				line := gjson.Get(c.Get(project+"/export").Body, `..#(id=="`+id+`")`)
				for _, field := range []string{"status", "closed", "output"} {
					stamp := strings.Replace(line.Get("metadata.heddle.stamps."+field).String(), line.Get("updated_at").String(), "then", 1)
					value, earlier, _ := strings.Cut(stamp, " then ")
					row["stamp of "+field] = append(slices.Sorted(strings.FieldsSeq(earlier)), value)
				}
				events := c.Get("/events?project=p&bead=" + id).OK()
				return row, append(events.Strings("items.#.kind"), events.Strings("items.#.detail")[1:]...)
			}
			ruled, ruledHistory := stored("ruled")
			plain, plainHistory := stored("plain")
			if diff := cmp.Diff(ruled, plain) + cmp.Diff(ruledHistory, plainHistory); diff != "" {
				t.Errorf("(-by the rule +by the statement):\n%s", diff)
			}
		})
	}
}

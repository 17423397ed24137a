package faults

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

// cut replaces some text in a file of the product.
type cut struct{ file, old, new string }

// mutant builds heddle with the cuts made, beside the real one, and returns its name. No source file changes.
func mutant(t *testing.T, name string, cuts ...cut) string {
	t.Helper()
	testkit.Lengthy(t, "it builds a heddle of its own")
	dir, replacements := t.TempDir(), map[string]string{}
	for i, c := range cuts {
		path := testkit.Must(filepath.Abs(filepath.Join("..", "..", c.file)))
		if replacements[path] == "" {
			replacements[path] = filepath.Join(dir, fmt.Sprint(i, ".go"))
			rig.Write(t, replacements[path], string(testkit.Must(os.ReadFile(path))))
		}
		source := string(testkit.Must(os.ReadFile(replacements[path])))
		if !strings.Contains(source, c.old) {
			t.Fatalf("%s no longer has %q: make this test cut what has taken its place", c.file, c.old)
		}
		rig.Write(t, replacements[path], strings.ReplaceAll(source, c.old, c.new))
	}
	overlay := filepath.Join(dir, "overlay.json")
	rig.Write(t, overlay, string(testkit.Must(json.Marshal(object{"Replace": replacements}))))
	program := filepath.Join(filepath.Dir(rig.Program(t, "heddle")), name)
	if err := testkit.Build(runtime.GOOS, program, "-overlay", overlay, "github.com/heddle-run/heddle/cmd/heddle"); err != nil {
		t.Fatal(err)
	}
	return name
}

func (w *world) awaitViolation(of invariant) {
	w.t.Helper()
	testkit.Eventually(w.t, func() error {
		found := replay(w.history.read()).violations
		i := slices.IndexFunc(found, func(v violation) bool { return v.invariant == of })
		if i < 0 {
			return fmt.Errorf("the checker has found no breach of invariant %d; it has %v", of, found)
		}
		w.t.Log(found[i])
		return nil
	})
}

// The capacity guard is removed too, since it alone would enforce the limit.
func TestTheCheckerCatchesAControllerWithoutTheFleetLock(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{agents: 3, program: mutant(t, "heddle-unlocked",
		cut{"db/agents.sql.go", "FROM fleet FOR UPDATE", "FROM fleet"},
		cut{"db/agents.sql.go", " AND a.occupied + r.slots <= a.capacity", ""},
		// Passes that overlap may set a run's progress back. This index would then fail every later pass, and nothing be placed.
		cut{"migrations/00001_schema.sql", "CREATE UNIQUE INDEX peers_of_run", "CREATE INDEX peers_of_run"},
	)})
	// A project and a run that both want every slot, and passes that are slow enough to overlap.
	w.makeProjects(time.Second)
	var beads strings.Builder
	for i := range 1000 {
		fmt.Fprintf(&beads, `{"id": "b-%d", "title": "work"}`+"\n", i)
	}
	testkit.Must(w.api.ImportBeadsWithBodyWithResponse(t.Context(), projects[0], "application/x-ndjson", strings.NewReader(beads.String())))
	testkit.Must(w.api.StartRunWithBodyWithResponse(t.Context(), nil, "application/json", body(object{"phases": []object{
		{"action": "join", "count": 1000, "parallel": true, "peer": object{"command": []string{"sleep", "0.3"}}},
	}})))
	for _, r := range w.replicas {
		r.tap.lag.Store(int64(3 * time.Millisecond))
	}
	w.awaitViolation(withinLimit)
}

func TestTheCheckerCatchesAControllerWithoutFencing(t *testing.T) {
	t.Parallel()
	w := newWorld(t, setting{agents: 5, program: mutant(t, "heddle-unfenced",
		cut{"internal/server/fleet/report.go", "a.Instance != r.Instance", "false"},
		cut{"internal/server/fleet/report.go", "r.Seq <= a.Seq", "false"},
	)})
	w.proxy.set(func() { w.proxy.trouble = 0.5 })
	w.awaitViolation(fenced)
}

// The two tests share a build, which is most of their cost.
func TestTheCheckersCatchACarelessController(t *testing.T) {
	t.Parallel()
	program := mutant(t, "heddle-careless",
		cut{"internal/rules/dispatch/ending.go", `e.Outcome, e.Cause, e.Result, e.Refused = peer.Failed, cause, Result{}, true`, ""},
		cut{"internal/rules/dispatch/settle.go", `case unfinished(t, now) != "":`, "case false:"},
		// Each of these applies only to the one bead of the project that it names.
		cut{"internal/rules/landing/speculate.go", `if q.Policy.GateWorker() == "" {`, `if c.Bead.Title == "untested" {`},
		cut{"internal/rules/landing/tasks.go", "!slices.Contains(b.Orders, order) {", `!slices.Contains(b.Orders, order) && change.Bead.Title != "forgotten" {`},
		cut{"internal/rules/dispatch/settle.go", "case e.Change != 0:", `case e.Change != 0 && !strings.HasPrefix(t.ID, "unlanded-"):`},
	)
	t.Run("that closes without evidence", func(t *testing.T) { catchClosesWithoutEvidence(t, program) })
	t.Run("that lands without evidence", func(t *testing.T) { catchLandingsWithoutEvidence(t, program) })
}

func catchClosesWithoutEvidence(t *testing.T, program string) {
	t.Helper()
	w := newWorld(t, setting{program: program})
	// With one slot, a blocker cannot be done before the worker that filed it.
	w.startAgent("host-1", "HEDDLE_AGENT_CAPACITY=1")
	w.makeProjects(0)
	w.makeProject(projects[0], object{"default": w.worker(0, plain), "cut": w.worker(0, cutShort), "wait": w.worker(0, blocker)})
	for _, worker := range []string{"cut", "wait"} {
		testkit.Must(w.create(t.Context(), projects[0], client.NewBead{Title: worker, Labels: []string{"worker:" + worker}}))
	}
	w.awaitQuiet()
	o := w.outcome()
	found := judge(w.history.read(), o)
	t.Log(found)
	for _, words := range []string{"which left no whole result", "which it waits for, was open"} {
		if !breaches(found, onEvidence, words) {
			t.Errorf("the checker has found no breach of invariant %d that says %q", onEvidence, words)
		}
	}
}

func catchLandingsWithoutEvidence(t *testing.T, program string) {
	t.Helper()
	w := newWorld(t, setting{agents: 1, program: program})
	wants := []struct {
		title string
		of    invariant
		words string
	}{
		{"untested", gated, "no gate passed it"},
		{"forgotten", landsOnce, "is on the branch again"},
		{"unlanded", landsOnce, "is closed, and is not on the branch"},
	}
	for _, want := range wants {
		w.addRepositoryOf(want.title, onHosts, []ending{plain}, []ending{approve})
		testkit.Must(w.create(t.Context(), want.title, client.NewBead{Title: want.title}))
	}
	for i, want := range wants {
		testkit.Eventually(t, func() error {
			beads := all(w.api.Beads(t.Context(), want.title, client.ListBeadsParams{}))
			found := judgeBranch(w.repositories[i].evidence(nil, beads))
			if !breaches(found, want.of, want.words) {
				return fmt.Errorf("the checker has found no breach of invariant %d that says %q; it has %v", want.of, want.words, found)
			}
			t.Log(found)
			return nil
		})
	}
}

package plans_test

import (
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const project = "/projects/p"

// world is a cluster with the project p, which has a planner and does not dispatch, and one simulated agent.
type world struct {
	*controllertest.Cluster
	t     *testing.T
	agent *controllertest.Agent
}

func start(t *testing.T, beads ...string) *world {
	t.Helper()
	t.Parallel()
	w := &world{Cluster: controllertest.Start(t, controllertest.Options{}), t: t}
	w.configure(`"enabled": false`)
	w.Post(project+"/apply", answer(beads...)).OK()
	w.agent = w.Agent("host", 4)
	return w
}

func (w *world) configure(dispatch string) {
	w.Put(project, `{"workers": {"default": {"command": ["work"]}, "planner": {"command": ["plan"]}}, "planning": {"worker": "planner"},
		"dispatch": {"areas": {"web": ["ui", "css"]}, `+dispatch+`}}`).OK()
}

// entry is a bead with that id, and more fields if any.
func entry(id string, more ...string) string {
	return "{" + strings.Join(append([]string{fmt.Sprintf(`"id": %q, "title": "Do %s"`, id, id)}, more...), ", ") + "}"
}

func answer(entries ...string) string { return `{"beads": [` + strings.Join(entries, ", ") + `]}` }

func documents(name, text string) string {
	return string(testkit.Must(json.Marshal(map[string]any{"documents": []map[string]string{{"name": name, "text": text}}})))
}

func beadPath(id string) string { return project + "/beads/" + id }
func planPath(id string) string { return project + "/plans/" + id }

// request asks for a plan of design.md, which must be a new one.
func (w *world) request(text string) (id string) {
	return w.Post(project+"/plans", documents("design.md", text)).Has("state", "planning", "repeated", nil).Get("id").String()
}

// respond has the plan's next planner exit with the result file, and returns the bead file that it was given.
func (w *world) respond(id, file string) *controllertest.Reply {
	p := w.agent.Begin(id)
	given := w.As(p.Spec.Token).Get("/bead-file").OK()
	w.agent.Sync(p.Result(file))
	return given
}

// plan takes a text to a plan that awaits approval.
func (w *world) plan(text string, entries ...string) (id string) {
	id = w.request(text)
	w.respond(id, answer(entries...))
	w.Await(planPath(id), "state", "awaiting-approval")
	return id
}

func (w *world) replan(entries ...string) (id string) {
	id = w.Post(project+"/replans", nil).Has("state", "planning").Get("id").String()
	w.respond(id, answer(entries...))
	return id
}

// wantBeads checks all that the project has, closed ones included, by id.
func (w *world) wantBeads(ids ...string) {
	w.t.Helper()
	if got := slices.Sorted(slices.Values(w.Get(project + "/beads").OK().Strings("items.#.id"))); !slices.Equal(got, ids) {
		w.t.Errorf("the beads are %q, want %q", got, ids)
	}
	w.Get(project+"/stats").Has("total", len(ids))
}

func (w *world) mentions(r *controllertest.Reply, path string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if text := r.Get(path).String(); !strings.Contains(text, part) {
			w.t.Errorf("%s is %q, which lacks %q", path, text, part)
		}
	}
}

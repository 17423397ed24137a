package tasks_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const project = "/projects/p"

// world is a project that lands on a remote in memory, with one agent.
type world struct {
	*controllertest.Cluster
	t    *testing.T
	host *controllertest.GitAgent
}

// start makes one. Each patch is a pair of texts, of which the second replaces the first in the settings.
func start(t *testing.T, beads string, patches ...string) *world {
	t.Helper()
	t.Parallel()
	w := &world{Cluster: controllertest.Start(t, controllertest.Options{}), t: t}
	w.host = w.GitAgent("host", 8, gitsim.New(gitsim.Files{"test.sh": "test"}))
	w.Put(project, settings(patches...)).OK()
	w.Post(project+"/apply", `{"beads": [`+beads+`]}`).OK()
	return w
}

func settings(patches ...string) string {
	return strings.NewReplacer(patches...).Replace(`{
		"workers": {"default": {"command": ["work"], "env": {"KEY": "worker-env-value"}}, "judge": {"command": ["judge"]},
			"tests": {"command": ["sh", "test.sh", "all of it"], "env": {"KEY": "gate-env-value"}}},
		"dispatch": {"enabled": true, "retryDelay": "0s"},
		"repository": {"url": "/srv/shop.git", "gate": "tests"}}`)
}

const beadA = `{"id": "a", "title": "Do a"}`

func path(id string) string { return project + "/beads/" + id }

func (w *world) as(c controllertest.Checkout) *controllertest.Caller { return w.As(c.Spec.Token) }

// await lets the agent work until GET path has the field at the value.
func (w *world) await(path, field, want string) (reply *controllertest.Reply) {
	w.t.Helper()
	w.host.Until(func() error {
		if reply = w.Get(path).OK(); reply.Get(field).String() != want {
			return fmt.Errorf("%s lacks %s = %s: %s", path, field, want, reply.Body)
		}
		return nil
	})
	return reply
}

// task fetches a peer's task, as its agent would.
func (w *world) task(c controllertest.Checkout) *controllertest.Reply {
	w.t.Helper()
	request := client.TaskRequest{HasBd: true, Checkout: &client.CheckoutInfo{Commit: c.Commit, Resumed: len(c.Files) > 1, Conflicts: c.Conflicts}}
	return w.as(c).Post("/task", request).OK()
}

// says checks that the task has each part, in order.
func (w *world) says(task *controllertest.Reply, parts ...string) {
	w.t.Helper()
	rest := task.Get("text").String()
	for _, part := range parts {
		var found bool
		if _, rest, found = strings.Cut(rest, part); !found {
			w.t.Fatalf("the task lacks %q, or has it too early:\n%s", part, task.Get("text"))
		}
	}
}

func (w *world) omits(task *controllertest.Reply, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if strings.Contains(task.OK().Body, part) {
			w.t.Errorf("the task has %q:\n%s", part, task.Get("text"))
		}
	}
}

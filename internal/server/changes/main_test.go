package changes_test

import (
	"fmt"
	"os"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/gitsim"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const project = "/projects/p"

// world is a project that lands on a remote in memory, with one agent.
type world struct {
	*controllertest.Cluster
	t      *testing.T
	remote *gitsim.Remote
	host   *controllertest.GitAgent
}

// start makes one. repository is more fields of that section, and beads are the entries of its plan.
func start(t *testing.T, repository string, beads ...string) *world {
	t.Helper()
	return startWith(t, controllertest.Options{Replicas: 2, FetchWait: 100 * time.Millisecond}, repository, beads...)
}

func startWith(t *testing.T, options controllertest.Options, repository string, beads ...string) *world {
	t.Helper()
	t.Parallel()
	w := &world{Cluster: controllertest.Start(t, options), t: t, remote: gitsim.New(gitsim.Files{"test.sh": "test"})}
	w.host = w.GitAgent("host", 8, w.remote)
	w.Put(project, settings(repository)).OK()
	w.Post(project+"/apply", `{"beads": [`+strings.Join(beads, ",")+`]}`).OK()
	return w
}

func settings(repository string) string {
	return `{"workers": {"default": {"command": ["work"]}, "tests": {"command": ["sh", "test.sh"]}, "reviewer": {"command": ["./review"]},
		"plain": {"command": ["work"], "checkout": false}}, "dispatch": {"enabled": true, "retryDelay": "0s"},
		"repository": {"url": "/srv/shop.git", "gate": "tests"` + comma(repository) + `}}`
}

func comma(fields string) string {
	if fields == "" {
		return ""
	}
	return ", " + fields
}

func task(id string, more ...string) string {
	return fmt.Sprintf(`{"id": %q, "title": "Do %s"%s}`, id, id, comma(strings.Join(more, ", ")))
}

func path(id string) string { return project + "/beads/" + id }

// own is an edit of a file that only this bead touches.
func own(id string) gitsim.Files { return gitsim.Files{id + ".txt": id} }

// await lets the agent work until GET path has the field at the value.
func (w *world) await(path, field, want string) *controllertest.Reply {
	w.t.Helper()
	var reply *controllertest.Reply
	w.host.Until(func() error {
		reply = w.Get(path).OK()
		if got := reply.Get(field).String(); got != want {
			return fmt.Errorf("%s has %s = %s, not %s: %s", path, field, got, want, reply.Body)
		}
		return nil
	})
	return reply
}

func (w *world) closed(id string) *controllertest.Reply {
	w.t.Helper()
	return w.await(path(id), "status", "closed")
}

// state waits until the bead's latest change is in the state.
func (w *world) state(id, state string) *controllertest.Reply {
	w.t.Helper()
	return w.await(project+"/changes?newestFirst=true&bead="+id, "items.0.state", state)
}

var trailer = regexp.MustCompile(`(?m)^Bead: (.*)$`)

// landed checks which beads the branch has, in order.
func (w *world) landed(want ...string) {
	w.t.Helper()
	var got []string
	for _, c := range w.remote.Log() {
		for _, match := range trailer.FindAllStringSubmatch(c.Message, -1) {
			got = append(got, match[1])
		}
	}
	if !slices.Equal(got, want) {
		w.t.Fatalf("the branch has %q, not %q", got, want)
	}
}

func (w *world) mentions(r *controllertest.Reply, path string, parts ...string) {
	w.t.Helper()
	for _, part := range parts {
		if text := r.Get(path).String(); !strings.Contains(text, part) {
			w.t.Errorf("%s is %q, which lacks %q", path, text, part)
		}
	}
}

// startedOnly checks that the project has ever had peers for just these beads.
func (w *world) startedOnly(want ...string) {
	w.t.Helper()
	w.host.Step()
	w.host.Step()
	got := w.Get("/peers").OK().Strings("items.#.beadId")
	slices.Sort(got)
	if got = slices.Compact(got); !slices.Equal(got, want) {
		w.t.Fatalf("the beads that have had a peer are %q, not %q", got, want)
	}
}

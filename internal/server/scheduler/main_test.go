package scheduler_test

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	pgtest.KeepIfShort("attempt_test.go", "release_test.go")
	os.Exit(pgtest.Main(m))
}

const project = "/projects/p"

// Shapes of cluster.
var (
	one = controllertest.Options{}
	two = controllertest.Options{Replicas: 2}
)

// start gives a cluster with the project p, which dispatches. policy is more
// fields for its dispatch section, and beads are the entries of its plan.
func start(t *testing.T, options controllertest.Options, policy string, beads ...string) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, options)
	c.Put(project, settings(policy, "")).OK()
	plan(c, beads...)
	return c
}

func settings(policy, more string) string {
	return fmt.Sprintf(`{"workers": {"default": {"command": ["work"]}, "reviewer": {"command": ["review"]}},
		"dispatch": {"enabled": true, "retryDelay": "0s"%s}%s}`, comma(policy), comma(more))
}

func comma(fields string) string {
	if fields == "" {
		return ""
	}
	return ", " + fields
}

func plan(c *controllertest.Cluster, beads ...string) {
	c.Post(project+"/apply", `{"beads": [`+strings.Join(beads, ",")+`]}`).OK()
}

// task is a plan's entry, with more fields if any.
func task(id string, more ...string) string {
	return fmt.Sprintf(`{"id": %q, "title": "Do %s"%s}`, id, id, comma(strings.Join(more, ", ")))
}

func path(id string) string { return project + "/beads/" + id }

// labelled is a task with labels.
func labelled(id string, labels ...string) string { return task(id, `"labels": `+jsonOf(labels)) }

func jsonOf(value any) string { return string(testkit.Must(json.Marshal(value))) }

// connect reaches the cluster's database, for a test that must hold a pass up or see what was written.
func connect(t *testing.T, c *controllertest.Cluster) *pgx.Conn {
	t.Helper()
	conn := testkit.Must(pgx.Connect(t.Context(), c.DatabaseURL))
	t.Cleanup(func() { conn.Close(context.Background()) })
	return conn
}

// tasks are n tasks, named by the prefix and their number.
func tasks(prefix string, n int, more ...string) (beads []string) {
	for i := range n {
		beads = append(beads, task(fmt.Sprint(prefix, i), more...))
	}
	return beads
}

// holding waits until just these beads have a peer, in the order of their
// starts, and checks that a further pass leaves it so.
func holding(c *controllertest.Cluster, agent *controllertest.Agent, beads ...string) {
	const peers = "/peers?holding=true"
	beads = append([]string{}, beads...)
	agent.Await(func([]controllertest.Peer) error {
		if got := c.Get(peers).Strings("items.#.beadId"); !slices.Equal(got, beads) {
			return fmt.Errorf("the beads with a peer are %q, not %q", got, beads)
		}
		return nil
	})
	agent.Sync()
	c.Get(peers).Has("items.#.beadId", beads)
}

// why checks the codes of a bead's obstacles.
func why(c *controllertest.Cluster, id string, codes ...string) *controllertest.Reply {
	return c.Await(path(id)+"/why", "obstacles.#.code", append([]string{}, codes...))
}

// mentions checks that the text at a reply's path has all the parts.
func mentions(t *testing.T, r *controllertest.Reply, path string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if text := r.Get(path).String(); !strings.Contains(text, part) {
			t.Errorf("%s is %q, which lacks %q", path, text, part)
		}
	}
}

// toldToStop waits until the agent is asked to stop the peer.
func toldToStop(agent *controllertest.Agent, p controllertest.Peer) {
	agent.Await(func(peers []controllertest.Peer) error {
		if !slices.ContainsFunc(peers, func(q controllertest.Peer) bool { return q.ID == p.ID && q.Desired == client.DesiredStop }) {
			return fmt.Errorf("peer %s of %s is not told to stop", p.ID, p.BeadID)
		}
		return nil
	})
}

func in(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339Nano) }

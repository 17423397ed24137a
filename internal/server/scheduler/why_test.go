package scheduler_test

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
)

func TestEachLackOfAHostHasItsOwnReason(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, one)
	c.Put(project, `{"workers": {"default": {"command": ["work"], "agentLabels": ["gpu"]}}, "dispatch": {"enabled": true}}`).OK()
	plan(c, task("a"), task("b"))
	leave := func(agent *controllertest.Agent) { testkit.Must(agent.Send(t.Context(), client.Report{Leaving: true})) }
	why(c, "b", "no_agents")

	plain := c.Agent("host", 1)
	mentions(t, why(c, "b", "no_matching_agent"), "obstacles.0.detail", "the label gpu")
	c.Get(project+"/progress").Has("settled", false, "obstacles.#.code", []string{"no_matching_agent"})
	holding(c, plain)

	leave(plain)
	agent := c.Agent("host", 1, func(r *client.Registration) { r.Labels = []string{"gpu"} })
	a := agent.Begin("a")
	why(c, "b", "agents_full")

	c.Post(project+"/pause", nil).OK()
	agent.Sync(a.Exit(0))
	why(c, "b", "paused")

	leave(agent)
	c.Post(project+"/resume", nil).OK()
	why(c, "b", "agents_offline")
}

func TestSecretsAndMountsNeedAnAgentThatOffersThem(t *testing.T) {
	t.Parallel()
	c := controllertest.Start(t, one)
	c.Put(project, `{"dispatch": {"enabled": true}, "workers": {
		"default": {"command": ["work"], "secrets": ["API_KEY"]},
		"mounts": {"image": "coder", "mounts": [{"source": "/srv/repo", "target": "/repo"}]}}}`).OK()
	plan(c, task("secret"), labelled("mount", "worker:mounts"))
	holding(c, c.Agent("plain", 8))
	mentions(t, why(c, "secret", "no_matching_agent"), "obstacles.0.detail", "the secret API_KEY")
	mentions(t, why(c, "mount", "no_matching_agent"), "obstacles.0.detail", "bind mounts")

	trusted := c.Agent("trusted", 8, func(r *client.Registration) { r.Secrets, r.BindMounts = []string{"API_KEY"}, true })
	trusted.Begin("secret")
	trusted.Begin("mount")
}

// At rest, every bead must have an obstacle. With passes held off, those that
// have none are then the ones from which the next pass chooses, and it starts the first.
func TestWhyIsEmptyExactlyWhenABeadCouldStart(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 3))
	var ids, beads []string
	for i := range 14 {
		more := fmt.Sprintf(`"labels": %s`, jsonOf(randomLabels(random)))
		if i > 0 && random.IntN(3) == 0 {
			more += fmt.Sprintf(`, "dependsOn": [%q]`, ids[random.IntN(i)])
		}
		ids = append(ids, fmt.Sprintf("b%02d", i))
		beads = append(beads, task(ids[i], more))
	}
	c := start(t, one, `"width": 4`, beads...)
	conn := connect(t, c)
	unhindered := func() []string {
		return slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return c.Get(path(id)+"/why").OK().Get("obstacles.#").Int() > 0 })
	}

	c.Post(project+"/pause", nil).OK()
	agent := c.Agent("host", 5)
	for running := []controllertest.Peer{}; len(ids) > 0; {
		// Unlike a resume, this asks for no pass.
		testkit.Must(conn.Exec(t.Context(), "UPDATE projects SET pause_reason = ''; UPDATE queue_states SET seen_revision = (SELECT revision FROM projects), wants_slot = false"))
		could := unhindered()
		testkit.Must(conn.Exec(t.Context(), "UPDATE projects SET revision = revision + 1"))
		testkit.Eventually(t, func() error {
			agent.Sync()
			return conn.QueryRow(t.Context(), "SELECT FROM projects JOIN queue_states ON seen_revision = revision").Scan()
		})
		peers := agent.Sync()
		started := peers[len(running):]
		if len(could) > 0 && (len(started) == 0 || started[0].BeadID != could[0]) {
			t.Fatalf("%q had no obstacle, and the pass started %v", could, started)
		}
		for _, p := range started {
			if !slices.Contains(could, p.BeadID) {
				t.Fatalf("%s started, though only %q had no obstacle", p.BeadID, could)
			}
		}
		if left := unhindered(); len(left) > 0 {
			t.Fatalf("%q have no obstacle, and did not start", left)
		}

		c.Post(project+"/pause", nil).OK()
		i := random.IntN(len(peers))
		done := peers[i]
		agent.Sync(done.Exit(0))
		c.Await(path(done.BeadID), "status", "closed")
		running, ids = slices.Delete(peers, i, i+1), slices.DeleteFunc(ids, func(id string) bool { return id == done.BeadID })
	}
}

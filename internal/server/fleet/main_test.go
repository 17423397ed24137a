package fleet_test

import (
	"fmt"
	"os"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	pgtest.KeepIfShort("register_test.go")
	os.Exit(pgtest.Main(m))
}

func start(t *testing.T, options controllertest.Options) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	return controllertest.Start(t, options)
}

// join starts a run that wants n slots at once.
func join(c *controllertest.Cluster, n int) (run string) {
	return c.Run(fmt.Sprintf("{action: join, count: %d, parallel: true, peer: {image: x}}", n))
}

// dispatch makes the project p, with n beads that are ready.
func dispatch(c *controllertest.Cluster, n int) {
	c.Put("/projects/p", `{"workers": {"default": {"image": "x"}}, "dispatch": {"enabled": true, "retryDelay": "0s"}}`).OK()
	for i := range n {
		c.Post("/projects/p/beads", client.NewBead{ID: fmt.Sprint("p-", i), Title: "work"}).OK()
	}
}

// holds checks an agent's occupancy after a pass has had its chance to change it.
func holds(c *controllertest.Cluster, agent string, n int) {
	c.Pass()
	c.Get("/agents/"+agent).Has("occupied", n)
	c.Get("/peers?holding=true&limit=1000&agent="+agent).Has("items.#", n)
}

func running(peers []controllertest.Peer) (reports []client.PeerReport) {
	for _, p := range peers {
		reports = append(reports, p.Running())
	}
	return reports
}

// silence makes it as if every agent's last report had come that long ago.
func silence(t *testing.T, c *controllertest.Cluster, length time.Duration) {
	t.Helper()
	testkit.Must(c.Connect().Exec(t.Context(), "UPDATE agents SET last_seen = now() - $1::interval", length))
}

func leave(t *testing.T, a *controllertest.Agent) {
	t.Helper()
	testkit.Must(a.Send(t.Context(), client.Report{Leaving: true}))
}

package webhooks_test

import (
	"net/http"
	"os"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/hooktest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	testkit.Parallel(8) // These mostly wait for retries.
	os.Exit(pgtest.Main(m))
}

const beadID = "data.beadId"

var (
	accept = hooktest.Always(http.StatusOK)
	refuse = hooktest.Always(http.StatusInternalServerError)
)

// site is a cluster with a project p, and no agent.
type site struct {
	*controllertest.Cluster
	t    *testing.T
	conn *pgx.Conn
}

func newSite(t *testing.T, options controllertest.Options) site {
	t.Helper()
	t.Parallel()
	c := controllertest.Start(t, options)
	c.Put("/projects/p", `{}`).OK()
	return site{c, t, c.Connect()}
}

// hook is a webhook with its receiver.
type hook struct {
	*hooktest.Receiver
	id, secret string
}

// subscribe asks for bead.created, unless the request names kinds.
func (s site) subscribe(answer hooktest.Answer, request client.NewWebhook) hook {
	s.t.Helper()
	receiver := hooktest.Start(s.t, answer)
	request.URL = receiver.URL
	if request.Kinds == nil {
		request.Kinds = []string{"bead.created"}
	}
	reply := s.Post("/webhooks", request).Is(http.StatusCreated)
	return hook{receiver, reply.Get("id").String(), reply.Get("secret").String()}
}

func (s site) create(ids ...string) {
	s.t.Helper()
	for _, id := range ids {
		s.Post("/projects/p/beads", client.NewBead{ID: id, Title: "Bead " + id}).OK()
	}
}

func (s site) exec(sql string) { testkit.Must(s.conn.Exec(s.t.Context(), sql)) }

// awaitStuck spares the wait for a webhook that is failing: it moves the first failures back.
func (s site) awaitStuck() {
	s.t.Helper()
	s.Await("/webhooks", `items.#(state!="ok")#|#`, 1)
	s.exec(`UPDATE webhook_deliveries SET first_try_at = first_try_at - interval '1 minute'`)
	s.Await("/webhooks", `items.#(state=="failing")#|#`, 1)
}

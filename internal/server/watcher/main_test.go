package watcher_test

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

const (
	project  = "/projects/p"
	added    = "/events?kind=inbox.added&limit=1000"
	finished = "/events?kind=project.finished"

	workers     = `"workers": {"default": {"command": ["work"]}}`
	dispatching = `{` + workers + `, "dispatch": {"enabled": true, "maxAttempts": 1}}`
)

// site is a cluster with the project p.
type site struct {
	*controllertest.Cluster
	t *testing.T
}

func start(t *testing.T, options controllertest.Options, settings string) site {
	t.Helper()
	t.Parallel()
	s := site{controllertest.Start(t, options), t}
	s.Put(project, settings).OK()
	return s
}

// create files a task, with more fields if any.
func (s site) create(id string, more ...string) {
	s.Post(project+"/beads", fmt.Sprintf(`{%s}`, strings.Join(append(more, fmt.Sprintf(`"id": %q, "title": "Do %s"`, id, id)), ", "))).OK()
}

// lookedAt returns once every replica has looked at all that has happened so far. Each makes a last look as it stops.
func (s site) lookedAt() {
	s.t.Helper()
	for _, r := range s.Replicas {
		r.Stop()
		r.Start()
	}
	conn := s.Connect()
	testkit.Eventually(s.t, func() error {
		var behind int
		err := conn.QueryRow(s.t.Context(), `SELECT count(*) FROM event_batches b JOIN projects p ON p.name = b.project LEFT JOIN watches w ON w.project_id = p.id
			WHERE p.name = 'p' AND (b.position <= w.seen_position) IS NOT TRUE`).Scan(&behind)
		if err == nil && behind > 0 {
			return fmt.Errorf("%d batches of events have not been looked at", behind)
		}
		return err
	})
}

// failThese has the attempts at some beads fail, and the rest succeed.
func failThese(prefix string) func(controllertest.Peer) *client.PeerReport {
	return func(p controllertest.Peer) *client.PeerReport {
		if strings.HasPrefix(p.BeadID, prefix) {
			return new(p.Exit(3))
		}
		return new(p.Exit(0))
	}
}

func in(d time.Duration) string { return time.Now().Add(d).UTC().Format(time.RFC3339Nano) }

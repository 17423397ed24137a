package runs_test

import (
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) {
	serveIfAsked()
	pgtest.KeepIfShort("queue_test.go")
	os.Exit(pgtest.Main(m))
}

func start(t *testing.T, options controllertest.Options) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	return controllertest.Start(t, options)
}

// join is a phase that wants its peers at once, with more fields if any.
func join(count int, more ...string) string {
	return fmt.Sprintf("{action: join, count: %d, parallel: true, peer: {image: x}, %s}", count, strings.Join(more, ", "))
}

const background = "await: false, job: job"

func peersOf(run string) string { return "/peers?limit=1000&run=" + strings.TrimPrefix(run, "/runs/") }

func report(peers []controllertest.Peer, as func(controllertest.Peer) client.PeerReport) (reports []client.PeerReport) {
	for _, p := range peers {
		reports = append(reports, as(p))
	}
	return reports
}

func running(p controllertest.Peer) client.PeerReport { return p.Running() }
func killed(p controllertest.Peer) client.PeerReport  { return p.Exit(143) }

package peerfiles_test

import (
	"archive/tar"
	"errors"
	"io"
	"os"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/controllertest"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestMain(m *testing.M) { os.Exit(pgtest.Main(m)) }

type files = controllertest.Files

const (
	settings = `{"workers": {"default": {"image": "x"}}, "dispatch": {"enabled": true, "retryDelay": "0s"}}`
	// chain is a bead a, and b, which needs it.
	chain = `{"id": "a", "title": "A"}, {"id": "b", "title": "B", "dependsOn": ["a"]}`
	a     = "/projects/p/beads/a"
	b     = "/projects/p/beads/b"
)

func newCluster(t *testing.T) *controllertest.Cluster {
	t.Helper()
	t.Parallel()
	return controllertest.Start(t, controllertest.Options{})
}

// start makes the project p with the beads, and an agent with one slot.
func start(t *testing.T, beads string) (*controllertest.Cluster, *controllertest.Agent) {
	t.Helper()
	c := newCluster(t)
	c.Post("/projects/p/apply", `{"settings": `+settings+`, "beads": [`+beads+`]}`).OK()
	return c, c.Agent("host", 1)
}

// next returns the agent's next peer, which is yet to start.
func next(t *testing.T, host *controllertest.Agent, beadID string) controllertest.Peer {
	t.Helper()
	p := host.AwaitCount(1)[0]
	if p.BeadID != beadID {
		t.Fatalf("%s was given %q, and not %s", host.ID, p.BeadID, beadID)
	}
	return p
}

func beadFile(c *controllertest.Cluster, p controllertest.Peer) *controllertest.Reply {
	return c.As(p.Spec.Token).Get("/bead-file")
}

func expectArchive(t *testing.T, reply *controllertest.Reply, want files) {
	t.Helper()
	got := files{}
	for archive := tar.NewReader(strings.NewReader(reply.OK().Body)); ; {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			t.Fatal(err)
		}
		got[header.Name] = string(testkit.Must(io.ReadAll(archive)))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("the archive differs (-want +got):\n%s", diff)
	}
}

package deploy

import (
	"crypto/rand"
	"encoding/base64"
	"fmt"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

// fleet is a deployment as its admin sees it, whatever runs it.
type fleet struct {
	t *testing.T
	// name is the Compose project's, or the stack's.
	name           string
	address, token string
	api            *client.Client
	cli            string
	// worker is an image with bd. The registry has another, which needs a login.
	worker   string
	registry *dockertest.Registry
}

// newFleet gives the admin and the workers the CLI of a version.
func newFleet(t *testing.T, version string) *fleet {
	t.Helper()
	f := &fleet{t: t, name: "heddle-test-" + strings.ToLower(rand.Text()[:8]), address: rig.FreeAddress(), token: rand.Text()}
	f.api = testkit.Must(client.New(client.Config{URL: "http://" + f.address, Token: f.token, RetryFor: 3 * time.Minute}))
	f.cli, f.worker, f.registry = cliOf(t, version), withBd(t, version), dockertest.NewRegistry(t)
	return f
}

func (f *fleet) port() string {
	_, port, _ := net.SplitHostPort(f.address)
	return port
}

// fromWorkers is the proxy's port on the default bridge's gateway.
func (f *fleet) fromWorkers() string {
	gateway := shell{t: f.t}.run("docker", "run", "--rm", f.worker, "sh", "-c", "ip route | awk '/^default/ {print $3}'")
	return net.JoinHostPort(gateway, f.port())
}

// login is the text of a config.json for the registry.
func (f *fleet) login() string {
	auth := base64.StdEncoding.EncodeToString([]byte(dockertest.RegistryUser + ":" + dockertest.RegistryPassword))
	return fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, f.registry.Host, auth)
}

func (f *fleet) heddle(args ...string) *rig.Process {
	f.t.Helper()
	return rig.Start(f.t, f.cli, []string{"HEDDLE_URL=http://" + f.address, "HEDDLE_TOKEN=" + f.token}, args...)
}

// newToken waits for the controllers, and returns what `heddle token create` prints.
func (f *fleet) newToken(role client.Role) string {
	f.t.Helper()
	if _, err := f.api.ListAgentsWithResponse(f.t.Context(), &client.ListAgentsParams{}); err != nil {
		f.t.Fatal(err)
	}
	return strings.TrimSpace(f.heddle("token", "create", "--role", string(role)).Exits(0).Stdout())
}

// awaitAgent waits until the fleet's only agent is this one, online.
func (f *fleet) awaitAgent(id, version string, capacity int) {
	f.t.Helper()
	testkit.Eventually(f.t, func() error {
		reply, err := f.api.ListAgentsWithResponse(f.t.Context(), &client.ListAgentsParams{})
		if err != nil {
			return err
		}
		agents := reply.JSON200.Items
		if len(agents) != 1 || agents[0].ID != id || agents[0].Version != version || agents[0].Capacity != capacity || agents[0].State != client.AgentStateOnline {
			return fmt.Errorf("the agents are %+v, want %s at %s, online with a capacity of %d", agents, id, version, capacity)
		}
		return nil
	})
}

// awaitHealthy waits until count containers have the labels, and all of them run the image and are healthy.
func (f *fleet) awaitHealthy(count int, image string, labels ...string) {
	f.t.Helper()
	testkit.Eventually(f.t, func() error {
		var running []string
		healthy := 0
		for _, c := range dockertest.Containers(f.t, labels...) {
			if c.State == "running" {
				running = append(running, c.ImageID+" "+c.Status)
				if c.ImageID == image && strings.Contains(c.Status, "(healthy)") {
					healthy++
				}
			}
		}
		if healthy != count || len(running) != count {
			return fmt.Errorf("%s has %q, want %d healthy of %s", labels, running, count, image)
		}
		return nil
	})
}

// graph allows one attempt, so a worker that is lost, or that misses a file or the controller, fails the run.
const graph = `
name: shipped
dispatch: {maxAttempts: 1}
workers:
  default:
    image: %q
    command: [/work.sh]
    files:
      /work.sh: |
        #!/bin/sh -e
        bd show "$HEDDLE_BEAD_ID" | grep -q Step
        if [ "$HEDDLE_BEAD_ID" != first ]; then grep -q made-by- "$HEDDLE_BEAD_FILE"; fi
        if [ "$HEDDLE_BEAD_ID" = held ]; then
          echo holding
          until [ -e /tmp/go ]; do sleep 0.1; done
          bd comments add held "after the upgrade"
        fi
        echo "{\"output\": \"made-by-$HEDDLE_BEAD_ID\"}" >"$HEDDLE_RESULT_FILE"
  private: {image: %q, command: ["true"]}
beads:
  - {id: first, title: Step 1}
  - {id: held, title: Step 2, dependsOn: [first]}
  - {id: pulled, title: Step 3, dependsOn: [held], labels: ["worker:private"]}
  - {id: last, title: Step 4, dependsOn: [held, pulled]}
`

// runAcross runs a graph, and keeps one of its workers running for as long as the upgrade takes.
func (f *fleet) runAcross(upgrade func()) {
	f.t.Helper()
	run := f.heddle("run", rig.Folder(f.t, map[string]string{"heddle.yaml": fmt.Sprintf(graph, f.worker, f.registry.Image)}))
	sh := shell{t: f.t}
	var held string
	run.Until(func() error {
		held = sh.run("docker", "ps", "--quiet", "--filter", "ancestor="+f.worker)
		if log, err := sh.try("docker", "logs", held); !strings.Contains(log, "holding") {
			return fmt.Errorf("no worker is holding: %q, %w", log, err)
		}
		return nil
	})

	upgrade()

	sh.run("docker", "exec", held, "touch", "/tmp/go")
	run.Exits(0, "4 of 4")
	f.heddle("show", "held", "--project", "shipped").Exits(0, "after the upgrade")
	if left := sh.run("docker", "ps", "--all", "--quiet", "--filter", "ancestor="+f.worker); left != "" {
		f.t.Errorf("workers' containers are left: %s", left)
	}
	f.heddle("doctor").Exits(0)
}

package deploy

import (
	"fmt"
	"net/url"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

const landing = `
name: landed
repository: {url: %q, gate: tests}
dispatch: {maxAttempts: 1}
workers:
  default: {image: %[2]q, user: "1234", command: [sh, -c, "cat README.md >copy"]}
  tests: {image: %[2]q, command: [sh, -c, "test $(ls | wc -l) = 2"]}
beads: [{title: Copy the README}]
`

func TestAgentdsImageLandsAChangeWithALoginFromASecretAndADiskThatTheEngineCannotSee(t *testing.T) {
	agentd, worker := image(t, "agentd:"+newVersion), dockertest.Busybox(t)
	remote, cluster, sh := gittest.New(t), rig.NewCluster(t, rig.Options{}), shell{t: t}
	served := remote.Serve().URL
	login := testkit.Must(url.Parse(served))
	login.User, login.Path = url.UserPassword(gittest.User, gittest.Password), ""
	secrets := rig.Folder(t, map[string]string{"git_credentials": login.String() + "\n"})

	id := sh.run("docker", "run", "--detach", "--init", "--network", "host",
		"--volume", "/var/run/docker.sock:/var/run/docker.sock", "--volume", filepath.Join(secrets, "git_credentials")+":/run/secrets/git_credentials:ro",
		"--env", "HEDDLE_URL="+cluster.URL, "--env", "HEDDLE_TOKEN="+cluster.Token, "--env", "HEDDLE_AGENT_METRICS_LISTEN="+rig.FreeAddress(),
		"--env", "HEDDLE_AGENT_REPOSITORIES="+served, agentd)
	t.Cleanup(func() { sh.run("docker", "rm", "--force", id) })
	sh.logOnFailure("docker logs " + id)

	cluster.Heddle("run", rig.Folder(t, map[string]string{"heddle.yaml": fmt.Sprintf(landing, served, worker)})).Exits(0, "1 of 1")
	if got, want := remote.File("heddle", "copy"), remote.File("main", "README.md"); got != want {
		t.Errorf("the branch has %q, want %q", got, want)
	}
}

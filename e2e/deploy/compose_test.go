package deploy

import (
	"crypto/rand"
	"fmt"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestComposeRunsAGraphAcrossAnUpgradeFromTheLastReleaseIsScrapedAndIsRestored(t *testing.T) {
	f, checkout := newFleet(t, lastRelease), rig.Dir(t)
	shell{t: t}.run("sh", "-c", `git archive "$(cat e2e/deploy/testdata/last-release)" deploy | tar -x -C "$0"`, checkout)
	sh := shell{t: t, dir: checkout + "/deploy/compose"}.with(release(t, lastRelease)...).with(
		"COMPOSE_PROJECT_NAME="+f.name, "COMPOSE_HTTP_TIMEOUT=300", "POSTGRES_IMAGE="+image(t, "postgres:1"), "PROXY_IMAGE="+image(t, "haproxy:1"),
		"POSTGRES_PASSWORD="+rand.Text(), "ADMIN_TOKEN="+f.token, "ADDRESS="+f.address, "WORKER_ADDRESS="+f.fromWorkers(),
		"AGENT_ID="+f.name, "AGENT_CAPACITY=3", "DOCKER_LOGIN=",
	)
	t.Cleanup(func() { sh.run("docker-compose", "down", "--volumes") })
	sh.logOnFailure("docker-compose ps; docker-compose logs --no-color --tail 30")
	awaitVersion := func(version string) {
		t.Helper()
		const project, service = "com.docker.compose.project=", "com.docker.compose.service="
		f.awaitHealthy(3, image(t, "controller:"+version), project+f.name, service+"controller")
		f.awaitHealthy(1, image(t, "agentd:"+version), project+f.name, service+"agent")
		f.awaitAgent(f.name, version, 3)
	}

	sh.run("docker-compose", "up", "-d", "proxy")
	sh = sh.with("AGENT_TOKEN=" + f.newToken(client.RoleAgent))
	sh.run("docker-compose", "up", "-d")
	awaitVersion(lastRelease)

	f.runAcross(func() {
		login := filepath.Join(rig.Folder(t, map[string]string{"config.json": f.login()}), "config.json")
		sh.run("docker-compose", "stop", "controller")
		shell{t: t}.run("cp", "-R", "deploy", checkout)
		sh = sh.with(release(t, newVersion)...).with("DOCKER_LOGIN="+login, "POSTGRES_IMAGE="+image(t, "postgres:2"))
		sh.run("docker-compose", "up", "-d")
		awaitVersion(newVersion)
	})

	f.cli = cliOf(t, newVersion)
	f.heddle("doctor").Exits(0)
	f.awaitScrapes()

	before := f.heddle("export", "--project", "shipped").Exits(0, "after the upgrade").Stdout()
	dump := testkit.Must(sh.try("docker-compose", "exec", "-T", "postgres", "pg_dump", "-U", "heddle", "--format=custom"))
	sh.run("docker-compose", "down", "--volumes")
	sh.run("docker-compose", "up", "-d", "postgres")
	f.awaitHealthy(1, image(t, "postgres:2"), "com.docker.compose.project="+f.name)
	sh.reading(dump).run("docker-compose", "exec", "-T", "postgres", "pg_restore", "-U", "heddle", "--no-owner", "--dbname", "heddle")
	sh.run("docker-compose", "up", "-d")
	awaitVersion(newVersion) // with the token from before the dump
	if diff := cmp.Diff(before, f.heddle("export", "--project", "shipped").Exits(0).Stdout()); diff != "" {
		t.Errorf("(-dumped +restored):\n%s", diff)
	}
	f.heddle("run", rig.Folder(t, map[string]string{"heddle.yaml": fmt.Sprintf(
		"name: restored\nworkers: {default: {image: %q, command: [bd, ready]}}\nbeads: [{title: Go on}]\n", f.worker,
	)})).Exits(0, "1 of 1")
}

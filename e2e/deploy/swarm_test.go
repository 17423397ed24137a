package deploy

import (
	"crypto/rand"
	"testing"

	"github.com/heddle-run/heddle/client"
)

// newSwarm makes the engine a swarm of one until the test ends. Leaving removes its services, secrets and networks.
func newSwarm(t *testing.T) {
	t.Helper()
	sh := shell{t: t}
	if state := sh.run("docker", "info", "--format", "{{.Swarm.LocalNodeState}}"); state != "inactive" {
		t.Fatalf("this test makes a swarm of its own, and the engine's is %s", state)
	}
	const bridge = "docker_gwbridge" // which leaving does not remove
	if _, err := sh.try("docker", "network", "inspect", bridge); err != nil {
		t.Cleanup(func() { sh.insist("docker", "network", "rm", "--force", bridge) })
	}
	sh.run("docker", "swarm", "init", "--advertise-addr", "127.0.0.1", "--listen-addr", "127.0.0.1")
	t.Cleanup(func() { sh.run("docker", "swarm", "leave", "--force") })
}

func TestSwarmRunsAGraphAcrossARollingUpgradeAndIsScraped(t *testing.T) {
	f := newFleet(t, oldVersion)
	sh := shell{t: t, dir: repository + "/deploy/swarm"}.with(release(t, oldVersion)...).with(
		"PROXY_IMAGE="+image(t, "haproxy:1"), "PUBLISHED_PORT="+f.port(), "WORKER_URL=http://"+f.fromWorkers(), "AGENT_CAPACITY=3",
	)
	t.Cleanup(func() { sh.insist("docker", "volume", "rm", "--force", f.name+"_agent") })
	newSwarm(t)
	deploy := func(files ...string) {
		t.Helper()
		command := []string{"docker", "stack", "deploy", "--resolve-image", "never", f.name}
		for _, file := range files {
			command = append(command, "-c", file)
		}
		sh.run(command...)
	}
	awaitVersion := func(version string) {
		t.Helper()
		const service = "com.docker.swarm.service.name="
		f.awaitHealthy(3, image(t, "controller:"+version), service+f.name+"_controller")
		f.awaitHealthy(1, image(t, "agentd:"+version), service+f.name+"_agent")
		f.awaitAgent(sh.run("docker", "node", "inspect", "--format", "{{.Description.Hostname}}", "self"), version, 3)
	}

	password, host := rand.Text(), f.name+"-postgres"
	sh.reading("postgres://heddle:"+password+"@"+host+"/heddle\n").run("docker", "secret", "create", "heddle_database_url", "-")
	sh.reading(f.token+"\n").run("docker", "secret", "create", "heddle_admin_token", "-")
	deploy("controllers.yaml")
	postgres := sh.run("docker", "run", "--detach", "--name", host, "--network", f.name+"_default",
		"--env", "POSTGRES_USER=heddle", "--env", "POSTGRES_PASSWORD="+password, image(t, "postgres:2"))
	t.Cleanup(func() { sh.run("docker", "rm", "--force", "--volumes", postgres) })
	sh.logOnFailure("docker stack ps --no-trunc " + f.name + "; for s in controller proxy agent; do timeout 20 docker service logs --tail 20 " + f.name + "_$s; done")

	sh.reading(f.newToken(client.RoleAgent)+"\n").run("docker", "secret", "create", "heddle_agent_token", "-")
	deploy("agents.yaml")
	awaitVersion(oldVersion)

	f.runAcross(func() {
		sh.reading(f.login()).run("docker", "secret", "create", "heddle_docker_login", "-")
		sh = sh.with(release(t, newVersion)...)
		deploy("controllers.yaml", "agents.yaml", "login.yaml")
		awaitVersion(newVersion)
	})
	f.awaitScrapes()
}

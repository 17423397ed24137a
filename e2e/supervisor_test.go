package e2e

import (
	"crypto/rand"
	"path/filepath"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func TestSecretsComeFromFilesAndAnAgentStaysHealthyWithoutItsController(t *testing.T) {
	t.Parallel()
	address, token := rig.FreeAddress(), rand.Text()
	secrets := rig.Folder(t, map[string]string{"database": pgtest.URL(t) + "\n", "token": token + "\n", "key": "open-sesame\n"})
	replicaEnv := []string{
		"HEDDLE_LISTEN=" + address,
		"HEDDLE_DATABASE_URL_FILE=" + filepath.Join(secrets, "database"), "HEDDLE_ADMIN_TOKEN_FILE=" + filepath.Join(secrets, "token"),
	}
	agentEnv := []string{
		"HEDDLE_URL=http://" + address, "HEDDLE_TOKEN_FILE=" + filepath.Join(secrets, "token"), "HEDDLE_AGENT_STATE_DIR=" + rig.Dir(t),
		"HEDDLE_AGENT_RUNTIMES=process", "HEDDLE_AGENT_METRICS_LISTEN=" + rig.FreeAddress(),
		"HEDDLE_AGENT_SECRETS=KEY", "KEY_FILE=" + filepath.Join(secrets, "key"),
	}
	replica := rig.Start(t, "heddle", replicaEnv, "serve")
	rig.Start(t, "agentd", agentEnv).Await("registered")

	rig.Start(t, "heddle", []string{"HEDDLE_URL=http://" + address, "HEDDLE_TOKEN=" + token}, "run", rig.Folder(t, map[string]string{"heddle.yaml": `
name: secret
workers: {default: {command: [sh, -c, '[ "$KEY" = open-sesame ]'], secrets: [KEY]}}
dispatch: {maxAttempts: 1}
beads: [{id: one, title: Know the key}]
`})).Exits(0, "1 of 1")
	rig.Start(t, "heddle", replicaEnv, "serve", "--check").Exits(0)

	replica.Kill()
	rig.Start(t, "heddle", replicaEnv, "serve", "--check").Exits(1, address, "connection refused")
	rig.Start(t, "agentd", agentEnv, "--check").Exits(0)
}

func TestAnAgentWithoutItsEngineIsUnhealthyAndSaysWhy(t *testing.T) {
	t.Parallel()
	dir := rig.Dir(t)
	env := []string{
		"HEDDLE_URL=http://" + rig.FreeAddress(), "HEDDLE_TOKEN=unused", "HEDDLE_AGENT_STATE_DIR=" + dir,
		"HEDDLE_AGENT_METRICS_LISTEN=" + rig.FreeAddress(), "DOCKER_HOST=unix://" + filepath.Join(dir, "absent.sock"),
	}
	rig.Start(t, "agentd", env).Await("a runtime cannot be used")

	rig.Start(t, "agentd", env, "--check").Exits(1, "docker is unusable", "absent.sock")
	rig.Start(t, "agentd", nil, "--check").Exits(1, "--check needs HEDDLE_AGENT_METRICS_LISTEN")
}

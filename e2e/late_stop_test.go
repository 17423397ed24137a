package e2e

import (
	"os"
	"path/filepath"
	"syscall"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestAPeerThatCrashedBeforeItsStopArrivedFailsItsRunAndOneThatObeysDoesNot(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{})
	agent := cluster.StartAgent("host", 2)
	dir := rig.Folder(t, map[string]string{
		"obeys.sh":   `trap 'exit 2' TERM; touch obeying; while [ -e obeys.sh ]; do sleep 0.05; done`,
		"crashes.sh": `touch waiting; while [ -e crashes.sh ]; do sleep 0.05; done; touch crashed; exit 3`,
		"pair.yaml": `phases:
- {action: join, peer: {command: [sh, obeys.sh], workdir: .}}
- {action: join, peer: {command: [sh, crashes.sh], workdir: .}}`,
	})
	awaitFile := func(name string) {
		testkit.Eventually(t, func() error {
			_, err := os.Stat(filepath.Join(dir, name))
			return err
		})
	}
	cluster.Heddle("runs", "start", filepath.Join(dir, "pair.yaml")).Exits(0)
	awaitFile("obeying")
	awaitFile("waiting")

	agent.Signal(syscall.SIGSTOP)
	if err := os.Remove(filepath.Join(dir, "crashes.sh")); err != nil {
		t.Fatal(err)
	}
	awaitFile("crashed")
	cluster.Heddle("peers", "stop", "1", "2").Exits(0)
	agent.Signal(syscall.SIGCONT)

	cluster.AwaitIdle()
	cluster.Heddle("runs", "export", "1", "--format", "csv").Exits(0, "stopped,2", "failed,3")
}

package e2e

import (
	"fmt"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit/dockertest"
)

func TestALogOfAHundredThousandLinesIsKeptWhole(t *testing.T) {
	t.Parallel()
	t.Run("process", func(t *testing.T) { printFlood(t, "process", "") })
	t.Run("docker", func(t *testing.T) { printFlood(t, "docker", `network: host, image: "`+dockertest.Busybox(t)+`"`) })
}

func printFlood(t *testing.T, runtime, workerFields string) {
	t.Helper()
	const lines, format = 100_000, "line %0145d"
	cluster := rig.NewCluster(t, rig.Options{})
	cluster.StartAgent("lab", 1, "HEDDLE_AGENT_RUNTIMES="+runtime, "HEDDLE_AGENT_HOST_NETWORK=true")
	script := fmt.Sprintf(`awk 'BEGIN { for (i = 0; i < %d; i++) printf "%s\n", i }'`, lines, format)
	cluster.Heddle("run", scriptProject(t, script, workerFields, "[{id: a, title: Print}]")).Exits(0)

	next := 0
	for line := range strings.Lines(cluster.Heddle("logs", "--project", "shop", "a").Exits(0).Stdout()) {
		if want := fmt.Sprintf(format+"\n", next); line != want {
			t.Fatalf("got %q, want %q", line, want)
		}
		next++
	}
	if next != lines {
		t.Errorf("the log has %d lines", next)
	}
	if tail := cluster.Heddle("logs", "--project", "shop", "a", "--tail", "1").Exits(0).Stdout(); tail != fmt.Sprintf(format+"\n", lines-1) {
		t.Errorf("its tail is %q", tail)
	}
}

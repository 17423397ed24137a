package e2e

import (
	"errors"
	"net/http"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/jackc/pgx/v5"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
	"github.com/heddle-run/heddle/internal/testkit/pgtest"
)

func postgresTool(t *testing.T, name string, args ...string) {
	t.Helper()
	program, err := exec.LookPath(name)
	if err != nil {
		testkit.Lacks(t, name, err)
	}
	if out, err := exec.Command(program, args...).CombinedOutput(); err != nil {
		t.Fatalf("%s: %v\n%s", name, err, out)
	}
}

func TestAWorkerFromBeforeARestoreIsNotTakenForANewPeer(t *testing.T) {
	t.Parallel()
	for name, restartAgent := range map[string]bool{"agentd runs on": false, "agentd was restarted after the dump": true} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			cluster := rig.NewCluster(t, rig.Options{DatabaseURL: pgtest.URL(t), Env: []string{"HEDDLE_ONLINE_WINDOW=2s"}})
			agent := cluster.StartAgent("host", 2)
			const one = "dispatch: {enabled: true}\nbeads: [{id: a, title: A}]"
			old, next := newScripted(t, "old", one, "a.holds"), newScripted(t, "next", one)
			old.write("work.sh", `echo "$HEDDLE_TOKEN" >token`+scriptedWorker)
			database, _, _ := strings.Cut(cluster.DatabaseURL, "?")
			dump := filepath.Join(rig.Dir(t), "dump")
			postgresTool(t, "pg_dump", "--format=custom", "--file", dump, database)
			if restartAgent {
				agent.Signal(syscall.SIGTERM)
				agent.Exits(0).Restart()
			}
			cluster.Heddle("apply", old.dir).Exits(0)
			worker := old.awaitStart(agent, "a")

			// The agent is frozen meanwhile, so that it hears of the new bead's peer in its first sync.
			agent.Signal(syscall.SIGSTOP)
			cluster.Replicas[0].Kill()
			conn := testkit.Must(pgx.Connect(t.Context(), cluster.DatabaseURL))
			defer conn.Close(t.Context())
			testkit.Must(conn.Exec(t.Context(), "DROP SCHEMA public CASCADE; CREATE SCHEMA public"))
			postgresTool(t, "pg_restore", "--no-owner", "--exit-on-error", "--dbname", database, dump)
			cluster.Replicas[0].Restart()
			next.write("a.holds", "")
			cluster.Heddle("apply", next.dir).Exits(0)
			agent.Signal(syscall.SIGCONT)

			next.awaitStart(agent, "a")
			request := testkit.Must(http.NewRequest(http.MethodGet, cluster.URL+"/api/v1/projects/next/beads", nil))
			request.Header.Set("Authorization", "Bearer "+strings.TrimSpace(old.read("token")))
			reply, err := http.DefaultClient.Do(request)
			if err != nil {
				t.Fatal(err)
			}
			defer reply.Body.Close()
			if reply.StatusCode != http.StatusUnauthorized {
				t.Errorf("the old worker's token gets %s", reply.Status)
			}
			agent.Until(func() error {
				if alive(worker) {
					return errors.New("the old worker still runs")
				}
				return nil
			})
			cluster.Heddle("show", "a", "--project", "next").Exits(0, "in_progress")
		})
	}
}

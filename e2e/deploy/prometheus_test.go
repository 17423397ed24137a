package deploy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestEachAlertFiresWhenItShouldAndNoneInAHealthyFleet(t *testing.T) {
	shell{t: t}.run("promtool", "test", "rules", "e2e/deploy/testdata/alerts_test.yml")
}

// awaitScrapes runs Prometheus on the fleet's network, as it is configured in deploy/,
// until it has read three replicas and an agent of capacity 3.
func (f *fleet) awaitScrapes() {
	f.t.Helper()
	sh, dir, address := shell{t: f.t}, rig.Dir(f.t), rig.FreeAddress()
	for _, name := range []string{"prometheus.yml", "alerts.yml"} {
		rig.Write(f.t, filepath.Join(dir, name), string(testkit.Must(os.ReadFile(repository+"/deploy/prometheus/"+name))))
	}
	rig.Write(f.t, filepath.Join(dir, "token"), f.newToken(client.RoleReader)+"\n")
	id := sh.run("docker", "run", "--detach", "--network", f.name+"_default", "--publish", address+":9090",
		"--volume", dir+":/etc/prometheus:ro", image(f.t, "prometheus:1"))
	defer sh.run("docker", "rm", "--force", id)

	const query = `sum(heddle_database_up) == 3 and sum(heddle_agentd_capacity) == 3 and min(up) == 1`
	testkit.Eventually(f.t, func() error {
		if got, err := sh.try("promtool", "query", "instant", "http://"+address, query); !strings.Contains(got, "=> 3") {
			up, _ := sh.try("promtool", "query", "instant", "http://"+address, "up") // only to explain
			return fmt.Errorf("%s gives %q, %w, with these targets:\n%s", query, got, err, up)
		}
		return nil
	})
}

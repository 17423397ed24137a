package e2e

import (
	"io"
	"net/http"
	"os"
	"regexp"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestTheAlertRulesNameOnlyMetricsThatAreExported(t *testing.T) {
	t.Parallel()
	cluster, agentAddress := rig.NewCluster(t, rig.Options{}), rig.FreeAddress()
	cluster.StartAgent("a", 1, "HEDDLE_AGENT_METRICS_LISTEN="+agentAddress)
	cluster.Heddle("apply", rig.Folder(t, map[string]string{"heddle.yaml": "name: p\nbeads: [{title: Wait}]\n"})).Exits(0)

	exported := map[string]bool{}
	for _, url := range []string{cluster.URL, "http://" + agentAddress} {
		request := testkit.Must(http.NewRequest(http.MethodGet, url+"/metrics", nil))
		request.Header.Set("Authorization", "Bearer "+cluster.Token)
		reply := testkit.Must(http.DefaultClient.Do(request)) //nolint:bodyclose // closed on the next line
		defer reply.Body.Close()
		for _, name := range regexp.MustCompile(`(?m)^heddle_\w+`).FindAll(testkit.Must(io.ReadAll(reply.Body)), -1) {
			exported[string(name)] = true
		}
	}

	named := regexp.MustCompile(`heddle_\w+`).FindAll(testkit.Must(os.ReadFile("../deploy/prometheus/alerts.yml")), -1)
	if len(named) == 0 {
		t.Fatal("the rules name no metric")
	}
	for _, name := range named {
		if !exported[string(name)] {
			t.Errorf("the rules name %s, which neither program exports", name)
		}
	}
}

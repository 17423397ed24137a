package e2e

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestAPeerWhoseBeadFileKeepsFailingEndsAtItsStartTimeout(t *testing.T) {
	t.Parallel()
	cluster := rig.NewCluster(t, rig.Options{})
	controller := httputil.NewSingleHostReverseProxy(testkit.Must(url.Parse(cluster.URL)))
	controller.ErrorHandler = func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) }
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/bead-file") {
			http.Error(w, "no upstream", http.StatusBadGateway)
			return
		}
		controller.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	cluster.StartAgent("lab", 1, "HEDDLE_URL="+proxy.URL)

	cluster.Heddle("run", scriptProject(t, "true", "startTimeout: 1s", "[{id: a, title: Start}]"))

	var first client.Peer
	testkit.Eventually(t, func() error {
		peers := testkit.Must(client.Collect(cluster.API.Peers(t.Context(), client.ListPeersParams{}), 0))
		if len(peers) == 0 || peers[0].Outcome == "" {
			return fmt.Errorf("the peers are %+v", peers)
		}
		first = peers[0]
		return nil
	})
	if first.Outcome != client.OutcomeStartFailed || !strings.Contains(first.Error, "startTimeout of 1s ran out while fetching its bead file") || !strings.Contains(first.Error, "502") {
		t.Errorf("it ended as %s: %s", first.Outcome, first.Error)
	}
}

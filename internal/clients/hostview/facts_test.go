package hostview_test

import (
	"slices"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/hostview"
)

func TestAHostsFactsSayWhatItDoesNotAllowAndWhatItIsShortOf(t *testing.T) {
	facts := hostview.Facts(client.Agent{Runtimes: []string{"docker"}, Host: &client.HostStatus{Cpus: 2, Load: new(3.0)}})
	for _, want := range []hostview.Fact{
		{Name: "Load", Value: "3.0 on 2 CPUs", Short: true}, {Name: "Host network", Value: "not allowed"}, {Name: "Capabilities", Value: "none allowed"},
	} {
		if !slices.Contains(facts, want) {
			t.Errorf("%v lacks %v", facts, want)
		}
	}
}

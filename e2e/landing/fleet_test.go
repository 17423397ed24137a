package landing

import (
	"slices"
	"sync"
	"testing"

	"github.com/heddle-run/heddle/e2e/rig"
	"github.com/heddle-run/heddle/internal/testkit/gittest"
)

// apiKey is the value of the secret API_KEY, which every host offers.
const apiKey = "sk-live-51HxQ7e2"

// briefSilence lets a killed agent register again, and a frozen one be lost, within seconds.
var briefSilence = rig.Options{Env: []string{"HEDDLE_ONLINE_WINDOW=2s", "HEDDLE_LOST_AFTER=3s"}}

// fleet is a cluster whose hosts may use any repository, and have the login that gittest's servers ask for.
type fleet struct {
	*rig.Cluster
	hosts    map[string]*rig.Process
	isShared bool
}

// shared is the fleet that running tests have in common, and how many of them use it.
var shared struct {
	sync.Mutex
	fleet *fleet
	users int
	// unused is closed when the last of them ends.
	unused chan struct{}
}

// sharedFleet makes the test parallel, and returns a fleet with the hosts east and west, which the test must leave as they are.
// The fleet ends with the test that started it, so that test waits for the others.
func sharedFleet(t *testing.T) *fleet {
	t.Helper()
	t.Parallel()
	shared.Lock()
	defer shared.Unlock()
	if shared.users == 0 {
		unused := make(chan struct{})
		shared.fleet, shared.unused = startFleet(t, rig.Options{}, "east", "west"), unused
		shared.fleet.isShared = true
		t.Cleanup(func() { <-unused })
	}
	shared.users++
	t.Cleanup(func() {
		shared.Lock()
		defer shared.Unlock()
		shared.users--
		if shared.users == 0 {
			close(shared.unused)
		}
	})
	return shared.fleet
}

// newFleet makes the test parallel, and starts a fleet for it alone.
func newFleet(t *testing.T, hosts ...string) *fleet {
	t.Helper()
	t.Parallel()
	return startFleet(t, rig.Options{}, hosts...)
}

func startFleet(t *testing.T, options rig.Options, hosts ...string) *fleet {
	t.Helper()
	f := &fleet{Cluster: rig.NewCluster(t, options), hosts: map[string]*rig.Process{}}
	for _, id := range hosts {
		f.startHost(id)
	}
	return f
}

// startHost starts an agent, whose variables env overrides.
func (f *fleet) startHost(id string, env ...string) {
	usual := []string{"HEDDLE_AGENT_REPOSITORIES=*", "HEDDLE_AGENT_SECRETS=API_KEY", "API_KEY=" + apiKey}
	f.hosts[id] = f.StartAgent(id, 16, slices.Concat(usual, gittest.LoginEnv(), env)...)
}

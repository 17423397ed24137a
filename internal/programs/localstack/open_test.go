package localstack

import (
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/gofrs/flock"

	"github.com/heddle-run/heddle"
	"github.com/heddle-run/heddle/internal/testkit"
)

func TestARunThatJoinsAStackOfAnotherVersionSaysToRestartIt(t *testing.T) {
	for version, wantNotice := range map[string]bool{"": true, heddle.Version(): false} {
		home := Home(t.TempDir())
		owner := flock.New(home.path("owner.lock"))
		testkit.Must(owner.TryLock())
		testkit.Must(home.makeToken())
		if err := home.update(func(r *record) { r.Owner = Owner{PID: os.Getpid(), Purpose: Up, Working: true, Version: version} }); err != nil {
			t.Fatal(err)
		}
		var said string
		stack := testkit.Must(Open(t.Context(), Options{Home: home, Purpose: Run, Notify: func(message string) { said += message }}))
		if stack.Owned() || strings.Contains(said, "restart") != wantNotice {
			t.Errorf("joining version %q, it said %q", version, said)
		}
		_, _ = stack.Close(t.Context()), owner.Close()
	}
}

func TestTheLocalAgentsMayUseAnyRepositoryUnlessTheUserNarrowsThat(t *testing.T) {
	t.Setenv("HEDDLE_AGENT_REPOSITORIES", "/srv/git/")
	narrowed := testkit.Must(AgentConfig()).Repositories
	os.Unsetenv("HEDDLE_AGENT_REPOSITORIES")
	if usual := testkit.Must(AgentConfig()).Repositories; !slices.Equal(usual, []string{"*"}) || !slices.Equal(narrowed, []string{"/srv/git/"}) {
		t.Errorf("they may use %q, and when narrowed %q", usual, narrowed)
	}
}

func TestTheLocalAgentsConsentUnlessTheUserNarrowsThatAndOnlyOneGivesOutGPUs(t *testing.T) {
	t.Setenv("HEDDLE_AGENT_GPUS", "0,1")
	agents := agentConfigs(testkit.Must(AgentConfig()), Home(t.TempDir()))
	if first, second := agents[0], agents[1]; len(first.GPUs) != 2 || len(second.GPUs) != 0 || !second.HideGPUs ||
		!second.HostNetwork || !slices.Equal(second.Capabilities, []string{"*"}) {
		t.Errorf("they have %+v and %+v", first, second)
	}
	t.Setenv("HEDDLE_AGENT_CAPABILITIES", "")
	t.Setenv("HEDDLE_AGENT_HOST_NETWORK", "false")
	if narrowed := testkit.Must(AgentConfig()); narrowed.HostNetwork || len(narrowed.Capabilities) > 0 {
		t.Errorf("when narrowed, they have %+v", narrowed)
	}
}

func TestACommandLeavesAFreeStackToARunThatWaitsForIt(t *testing.T) {
	home := Home(t.TempDir())
	run, command := Stack{Options: Options{Purpose: Run}}, Stack{Options: Options{Purpose: Command}}
	runs, commands := flock.New(home.path("waiting.lock")), flock.New(home.path("waiting.lock"))
	if command.yields(commands) || run.yields(runs) || !command.yields(commands) {
		t.Error("a command must yield once a run waits, and no sooner")
	}
	runs.Close()
	if command.yields(commands) {
		t.Error("a command yields to a run that no longer waits")
	}
}

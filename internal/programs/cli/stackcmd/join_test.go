package stackcmd

import (
	"errors"
	"strings"
	"testing"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/programs/localstack"
)

func TestTheJoinCommandNamesTheRuntimesOfTheWorkersOrElseOfThisHost(t *testing.T) {
	withDocker, withoutDocker := localstack.Fleet{}, localstack.Fleet{NoDocker: errors.New("no engine answers")}
	inContainers := []client.Project{{Workers: map[string]client.Worker{"default": {Image: "train:1", Secrets: []string{"B", "A"}}}}}
	for _, c := range []struct {
		local    localstack.Fleet
		projects []client.Project
		want     string
	}{
		{withDocker, nil, "agentd --runtimes docker,process"},
		{withoutDocker, nil, "agentd --runtimes process"},
		{withoutDocker, []client.Project{{Name: "tracker"}}, "agentd --runtimes process"},
		{withoutDocker, inContainers, "agentd --runtimes docker --secrets A,B"},
	} {
		if got := strings.Join(newJoin(localstack.Invitation{}, c.local, c.projects).Command, " "); got != c.want {
			t.Errorf("with %d projects, the command is %q, want %q", len(c.projects), got, c.want)
		}
	}
}

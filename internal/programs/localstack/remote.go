package localstack

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/placement"
)

const lookTimeout = 10 * time.Second

// CheckRepository refuses a URL that the agents of a stack that was started now would not use.
func CheckRepository(url string) error {
	cfg, err := AgentConfig()
	if err == nil && !placement.AllowsRepository(cfg.Repositories, url) {
		err = fmt.Errorf("HEDDLE_AGENT_REPOSITORIES does not allow %s", url)
	}
	return err
}

// LookAtRemote reads a remote as a local agent would, for the owner of a stack that has none at work. It pushes nothing.
// It borrows an agent's mirror, which nothing else can be using, so that only new commits are fetched.
// It starts no agent, because that could start work.
func (s *Stack) LookAtRemote(ctx context.Context, remote client.GitRemote) (client.GitSeen, error) {
	if err := CheckRepository(remote.URL); err != nil {
		return client.GitSeen{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, lookTimeout)
	defer cancel()
	result := gitmirror.Open(s.Home.path("agents", agentIDs[0], "mirrors")).Run(ctx, client.GitTask{Remote: remote})
	switch {
	case result.Seen != nil:
		return *result.Seen, nil
	case ctx.Err() != nil:
		return client.GitSeen{}, errors.New("it is taking too long")
	}
	return client.GitSeen{}, errors.New(result.Error)
}

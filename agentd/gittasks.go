package agentd

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"sync"

	"golang.org/x/sync/semaphore"

	"github.com/heddle-run/heddle/client"
)

// maxGitTasks is how many git tasks run at once. Most of their time is spent waiting for remotes.
const maxGitTasks = 16

// gitTasks does the git tasks of one session. They are not journalled: the controller lists a task until it is
// finished, and each is safe to repeat.
type gitTasks struct {
	agent   *agent
	turns   *semaphore.Weighted
	running sync.WaitGroup
	// started is notified when the controller learns that a task is under way, after which it holds a long poll again.
	started notifier

	mu      sync.Mutex
	cancels map[string]context.CancelFunc // by the id of each task that is being done
}

func newGitTasks(a *agent) *gitTasks {
	return &gitTasks{agent: a, turns: semaphore.NewWeighted(maxGitTasks), started: newNotifier(), cancels: map[string]context.CancelFunc{}}
}

// assign begins each listed task that is not being done, and cancels each that is no longer listed.
func (g *gitTasks) assign(ctx context.Context, ids []string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	for id, cancel := range g.cancels {
		if !slices.Contains(ids, id) {
			cancel()
		}
	}
	for _, id := range ids {
		if g.cancels[id] != nil {
			continue
		}
		ctx, cancel := context.WithCancel(ctx)
		g.cancels[id] = cancel
		g.running.Go(func() {
			defer cancel()
			if err := g.do(ctx, id); err != nil && ctx.Err() == nil && refusalStatus(err) != http.StatusNotFound {
				g.agent.log.Warn("the controller refused a request about a git task", "task", id, "error", err)
			}
			g.mu.Lock()
			defer g.mu.Unlock()
			delete(g.cancels, id)
		})
	}
}

func (g *gitTasks) do(ctx context.Context, id string) error {
	var task *client.GitTask
	err := g.agent.link.callWithRetries(ctx, func(ctx context.Context, api *client.Client) (err error) {
		task, err = client.Body(api.StartGitTaskWithResponse(ctx, g.agent.cfg.ID, id))
		return err
	})
	if err != nil {
		return err
	}
	g.started.notify()
	result := g.run(ctx, *task)
	g.agent.log.Debug("did a git task", "task", id, "error", result.Error)
	err = g.finish(ctx, id, result)
	if isFinal(err) && refusalStatus(err) != http.StatusNotFound {
		// The task would otherwise stay listed, and be done again without end.
		return g.finish(ctx, id, client.GitTaskResult{Error: "the controller did not take the result: " + err.Error()})
	}
	return err
}

func (g *gitTasks) run(ctx context.Context, task client.GitTask) client.GitTaskResult {
	urls := []string{task.Remote.URL}
	for _, work := range task.Publish {
		urls = append(urls, work.URL)
	}
	for _, url := range urls {
		if err := g.agent.cfg.checkRepository(url); err != nil {
			return client.GitTaskResult{Error: err.Error()}
		}
	}
	budget := g.agent.cfg.Limits.Bulk
	ctx, cancel := context.WithTimeoutCause(ctx, budget, fmt.Errorf("the git task took more than %s", budget))
	defer cancel()
	if g.turns.Acquire(ctx, 1) != nil {
		return client.GitTaskResult{Error: context.Cause(ctx).Error()}
	}
	defer g.turns.Release(1)
	return g.agent.mirrors.Run(ctx, task)
}

func (g *gitTasks) finish(ctx context.Context, id string, result client.GitTaskResult) error {
	return g.agent.link.callWithRetries(ctx, func(ctx context.Context, api *client.Client) error {
		_, err := api.FinishGitTaskWithResponse(ctx, g.agent.cfg.ID, id, result)
		return err
	})
}

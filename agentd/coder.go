package agentd

import (
	"context"
	"slices"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/coder"
)

// defaultCoderGrace leaves a coder time to end its turn, and to report what it cost.
const defaultCoderGrace = 30 * time.Second

// prepareCoder fetches a coder's task, and works out its command line. It returns a *host.NotYetError if it should be
// called again.
func (l *launcher) prepareCoder() error {
	tool := l.spec.Tool()
	if tool == nil {
		return nil
	}
	err := l.withStartBudget(l.peer.launchCtx, l.agent.cfg.Limits.Create, "looking for bd", func(ctx context.Context) (err error) {
		l.spec.WithBd, err = l.runtime.HasBd(ctx)
		return err
	})
	if err != nil {
		return err
	}
	task, err := l.fetchTask()
	if err != nil {
		return err
	}
	worker := l.spec.Worker
	options := coder.Options{
		Command: l.assigned.Worker.Command, Model: worker.Model, Container: l.runtimeName == Docker, Unconfined: worker.Unconfined,
		GateCommand: task.GateCommand, Dirs: []string{l.runtime.FilesDir(l.peer.identity)},
	}
	if task.MaxCostUsd > 0 {
		options.MaxCostUSD = &task.MaxCostUsd
	}
	invocation := tool.Invocation(options)
	program := l.assigned.Worker.Command
	if len(program) == 0 {
		program = []string{tool.Program}
	}
	l.spec.Worker.Command = slices.Concat(program, invocation.Args)
	l.spec.Task, l.spec.DefaultEnv = []byte(task.Text), invocation.Env
	return nil
}

func (l *launcher) fetchTask() (task *client.Task, err error) {
	request := client.TaskRequest{HasBd: l.spec.WithBd, Checkout: l.checkout}
	err = l.fetchOnce("its task", func(ctx context.Context, api *client.Client) (err error) {
		task, err = client.Body(api.GetTaskWithResponse(ctx, request))
		return err
	})
	return task, err
}

// coderReport converts a coder's report to the API's form.
func coderReport(r *coder.Report) *client.CoderReport {
	if r == nil {
		return nil
	}
	report := &client.CoderReport{Answer: r.Answer, Failure: string(r.Failure), Message: r.Message, RetryAt: r.RetryAt}
	report.Usage.CostUsd = r.Usage.CostUSD
	for _, m := range r.Usage.Models {
		report.Usage.Models = append(report.Usage.Models, client.ModelTokens{
			Model: m.Model, InputTokens: m.Input, CachedInputTokens: m.CachedInput, OutputTokens: m.Output, ThinkingTokens: m.Thinking,
		})
	}
	return report
}

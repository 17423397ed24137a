package gitmirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
)

// Run does a git task's parts in order, and stops at the first that fails. Running a task again is safe.
func (m *Mirrors) Run(ctx context.Context, task client.GitTask) client.GitTaskResult {
	if err := checkTask(task); err != nil {
		return client.GitTaskResult{Error: err.Error()}
	}
	run := &taskRun{mirrors: m, mirror: m.use(task.Remote.URL), task: task}
	for _, part := range []func(context.Context) error{run.publish, run.refresh, run.advance, run.report, run.build, run.delete} {
		if err := part(ctx); err != nil {
			run.result.Error = err.Error()
			break
		}
	}
	run.result.Missing = union(run.result.Missing, nil)
	return run.result
}

// taskRun is a task that is being done.
type taskRun struct {
	mirrors *Mirrors
	mirror  *mirror
	task    client.GitTask

	// remote is as it was last seen.
	remote remoteState
	// created says whether this task made the branch.
	created bool
	result  client.GitTaskResult
}

func (t *taskRun) tip() string { return t.remote.tip(t.task.Remote.FollowsHead) }

func (t *taskRun) publish(ctx context.Context) error {
	bySource := map[string][]client.GitCommit{}
	for _, item := range t.task.Publish {
		bySource[item.URL] = append(bySource[item.URL], client.GitCommit{Commit: item.Commit, Ref: item.Ref})
	}
	var failure error
	for _, source := range slices.Sorted(maps.Keys(bySource)) {
		published, missing, err := t.mirrors.use(source).publish(ctx, t.task.Remote.URL, bySource[source])
		t.result.Published = append(t.result.Published, published...)
		t.result.Missing = append(t.result.Missing, missing...)
		failure = cmp.Or(failure, err)
	}
	return failure
}

func (t *taskRun) refresh(ctx context.Context) (err error) {
	t.remote, err = t.mirror.refresh(ctx, t.task.Remote)
	return err
}

// reportMissing names a commit by its ref, or by its id if it has none.
func (t *taskRun) reportMissing(commit client.GitCommit) {
	t.result.Missing = append(t.result.Missing, cmp.Or(commit.Ref, commit.Commit))
}

// advance makes the task's advance if it still applies, or else its fast-forward.
func (t *taskRun) advance(ctx context.Context) error {
	if advance := t.task.Advance; advance != nil && advance.From == t.tip() {
		missing, err := t.mirror.fetchMissing(ctx, []client.GitCommit{advance.To})
		if err != nil {
			return err
		}
		if len(missing) == 0 {
			return t.moveBranch(ctx, advance.To.Commit)
		}
		t.reportMissing(advance.To)
	}
	if t.task.FastForward && t.remote.branch != "" && t.remote.branch != t.tip() {
		return t.moveBranch(ctx, t.tip())
	}
	return nil
}

// moveBranch fast-forwards the branch, and then asks the remote what happened, whatever the push said.
func (t *taskRun) moveBranch(ctx context.Context, to string) error {
	before, tipBefore := t.remote, t.tip()
	from := cmp.Or(before.branch, tipBefore)
	descends, err := t.mirror.git.isAncestor(ctx, from, to)
	if err != nil {
		return err
	}
	if !descends {
		t.result.Refusal = fmt.Sprintf("%s does not descend from %s, and the branch is never forced", to, from)
		return nil
	}
	pushErr := t.mirror.moveBranch(ctx, t.task.Remote, before.branch, to)
	if _, remote := errors.AsType[*RemoteError](pushErr); pushErr != nil && !remote {
		return pushErr
	}
	if err := t.refresh(ctx); err != nil {
		return err
	}
	landed, err := t.contained(ctx, []string{to})
	switch {
	case err != nil:
		return err
	case len(landed) > 0:
		t.created = before.branch == ""
	case t.remote.branch != before.branch || t.tip() != tipBefore:
		// Somebody else moved it first, which is no refusal.
	case pushErr != nil:
		t.result.Refusal = pushErr.Error()
	default:
		t.result.Refusal = fmt.Sprintf("the remote accepted the push, but its branch %s did not move", t.task.Remote.Branch)
	}
	return nil
}

// contained returns those of the commits that the branch itself contains.
func (t *taskRun) contained(ctx context.Context, ids []string) ([]string, error) {
	if t.remote.branch == "" || len(ids) == 0 {
		return nil, nil
	}
	objects, err := t.mirror.git.describe(ctx, ids)
	if err != nil {
		return nil, err
	}
	// The mirror has all of the branch, so a commit that it lacks is not on it.
	present := slices.DeleteFunc(slices.Clone(ids), func(id string) bool { return objects[id].kind != "commit" })
	outside, err := t.mirror.git.run(ctx, terminated(present, "\n")+"^"+t.remote.branch+"\n", "rev-list", "--stdin")
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(present, func(id string) bool { return strings.Contains(outside, id) }), nil
}

// dropped reports whether the tip has neither the commit that landed last nor its changes, which a squash or a rebase
// would have kept. A host that lacks the commit cannot tell, and says no.
func (t *taskRun) dropped(ctx context.Context) (bool, error) {
	g, landed := t.mirror.git, t.task.LastLanded
	if landed == "" || landed == t.tip() {
		return false, nil
	}
	if lacking, err := t.mirror.incomplete(ctx, []client.GitCommit{{Commit: landed}}); err != nil || len(lacking) > 0 {
		return false, err
	}
	if contained, err := g.isAncestor(ctx, landed, t.tip()); err != nil || contained {
		return false, err
	}
	result, err := g.merge(ctx, t.tip(), landed)
	if err != nil {
		return false, err
	}
	changed, err := g.changedPaths(ctx, t.tip(), result.tree)
	return len(result.conflicts)+len(changed) > 0, err
}

func (t *taskRun) report(ctx context.Context) error {
	contains, err := t.contained(ctx, t.task.Ask)
	if err != nil {
		return err
	}
	dropped, err := t.dropped(ctx)
	if err != nil {
		return err
	}
	t.result.Seen = &client.GitSeen{
		Tip: t.tip(), Exists: t.remote.branch != "", Created: t.created, Contains: contains, Dropped: dropped,
		Head: t.remote.headName, HeadCommit: t.remote.head, Ahead: t.remote.ahead, Behind: t.remote.behind,
	}
	return nil
}

func (t *taskRun) delete(ctx context.Context) (err error) {
	t.result.Deleted, err = t.mirror.deleteRefs(ctx, t.task.Delete)
	return err
}

package gitmirror

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// maxConflicts is how many conflicting paths a build reports.
const maxConflicts = 100

// built is a build that was tried, with its outcome.
type built struct {
	build   client.GitBuild
	outcome client.GitBuilt
}

// build makes the task's commits, and reports them once the remote has them.
func (t *taskRun) build(ctx context.Context) error {
	if len(t.task.Builds) == 0 {
		return nil
	}
	onto, builds, err := t.obtainBuilds(ctx)
	if err != nil || len(builds) == 0 {
		return err
	}
	g := t.mirror.git.as(t.mirror.hostIdentity(ctx), time.Now())
	chain, err := g.buildChain(ctx, onto, builds)
	if err != nil {
		return err
	}
	if err := g.findMovedFiles(ctx, chain); err != nil {
		return err
	}
	var commits []client.GitCommit
	for _, b := range chain {
		if b.outcome.Commit != "" {
			commits = append(commits, client.GitCommit{Commit: b.outcome.Commit, Ref: b.build.Ref})
		}
	}
	pushed, err := t.mirror.pushHeddleRefs(ctx, t.task.Remote.URL, commits)
	for _, b := range chain {
		// Each later outcome rests on this commit.
		if b.outcome.Commit != "" && !slices.Contains(pushed, b.build.Ref) {
			break
		}
		t.result.Builds = append(t.result.Builds, b.outcome)
	}
	return err
}

// obtainBuilds fetches all that the builds need at once, and returns those that can be made.
func (t *taskRun) obtainBuilds(ctx context.Context) (onto string, builds []client.GitBuild, err error) {
	first := client.GitCommit{Commit: t.tip()}
	if t.task.Onto != nil {
		first = *t.task.Onto
	}
	wanted := []client.GitCommit{first}
	for _, build := range t.task.Builds {
		wanted = append(wanted, requiredCommits(build.Work)...)
	}
	missing, err := t.mirror.fetchMissing(ctx, wanted)
	if err != nil {
		return "", nil, err
	}
	for _, build := range t.task.Builds {
		switch work := build.Work; {
		case len(without(requiredCommits(work), missing)) == len(requiredCommits(work)):
			builds = append(builds, build)
		case work.Commit != "":
			t.reportMissing(client.GitCommit{Commit: work.Commit, Ref: work.Ref})
		default:
			t.reportMissing(client.GitCommit{Commit: work.Merges})
		}
	}
	if slices.Contains(missing, first) {
		t.reportMissing(first)
		return "", nil, nil
	}
	return first.Commit, builds, nil
}

var identityLine = lazyregexp.New(`^(.+) <(.+)> \d+ `)

// hostIdentity returns the author that the host's git is configured with, since a remote may refuse any other.
func (r *mirror) hostIdentity(ctx context.Context) identity {
	// Git fails, and prints nothing, if it would have to guess.
	out, _ := r.runAsHost(ctx, "-c", "user.useConfigOnly=true", "var", "GIT_AUTHOR_IDENT")
	if match := identityLine().FindStringSubmatch(out); match != nil {
		return identity{name: match[1], email: match[2]}
	}
	return defaultIdentity
}

// buildChain makes each commit on the last one that was made.
func (g git) buildChain(ctx context.Context, onto string, builds []client.GitBuild) ([]built, error) {
	var works []string
	for _, build := range builds {
		works = append(works, idsOf(requiredCommits(build.Work))...)
	}
	parents, err := g.parents(ctx, works)
	if err != nil {
		return nil, err
	}
	var chain []built
	for _, build := range builds {
		result, err := g.apply(ctx, onto, build.Work, parents[build.Work.Commit])
		if err != nil {
			return nil, err
		}
		outcome := client.GitBuilt{ChangeID: build.ChangeID, Parent: onto, Conflicts: validPaths(result.conflicts[:min(maxConflicts, len(result.conflicts))])}
		if len(result.conflicts) == 0 {
			// Git allows every byte in a message but this one.
			message := strings.ReplaceAll(build.Message, "\x00", "\uFFFD")
			if outcome.Commit, err = g.commit(ctx, result.tree, message, onto, build.Work.Merges); err != nil {
				return nil, err
			}
			onto = outcome.Commit
		}
		chain = append(chain, built{build: build, outcome: outcome})
	}
	return chain, nil
}

// findMovedFiles fills in the paths that each commit changes and its work did not, with one command for them all.
func (g git) findMovedFiles(ctx context.Context, chain []built) error {
	var pairs strings.Builder
	for _, b := range chain {
		if work := b.build.Work; b.outcome.Commit != "" {
			fmt.Fprintln(&pairs, b.outcome.Commit, b.outcome.Parent)
			if work.Commit != "" {
				fmt.Fprintln(&pairs, work.Commit, work.Base)
			}
		}
	}
	out, err := g.run(ctx, pairs.String(), "diff-tree", "--stdin", "--always", "-r", "-z", "--no-renames")
	if err != nil {
		return err
	}
	records := splitZ(out)
	// Each answer is the commit's id, and then its differences.
	next := func() map[string]bool {
		var found []difference
		found, records = parseDifferences(records[min(1, len(records)):])
		paths := map[string]bool{}
		for _, d := range found {
			paths[d.path] = true
		}
		return paths
	}
	for i, b := range chain {
		if b.outcome.Commit == "" {
			continue
		}
		changed := next()
		if b.build.Work.Commit != "" {
			for name := range next() {
				delete(changed, name)
			}
		}
		chain[i].outcome.Files = validPaths(slices.Sorted(maps.Keys(changed)))
	}
	return nil
}

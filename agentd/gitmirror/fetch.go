package gitmirror

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
)

// remoteState is a remote's branch and HEAD at one moment. The mirror has both commits.
type remoteState struct {
	// branch is empty if there is no such branch, and head if HEAD names none.
	branch, head string
	headName     string
	// ahead and behind count the branch's commits against HEAD's.
	ahead, behind int
}

// tip returns the commit that work starts from and lands on.
func (v remoteState) tip(followsHead bool) string {
	if v.branch == "" || followsHead && v.head != "" && v.ahead == 0 {
		return v.head
	}
	return v.branch
}

// branchKey names the refs that a refresh reads.
type branchKey struct{ branch, head string }

// refreshResult is the outcome of one refresh.
type refreshResult struct {
	number uint64
	state  remoteState
	err    error
}

// refresh fetches the remote's branch and HEAD, and returns them as they were at some moment after the call. Callers that
// wait together share one fetch.
func (r *mirror) refresh(ctx context.Context, remote client.GitRemote) (remoteState, error) {
	begunBefore := r.refreshesBegun.Load()
	if err := r.fetching.Acquire(ctx, 1); err != nil {
		return remoteState{}, err
	}
	defer r.fetching.Release(1)
	key := branchKey{branch: remote.Branch, head: remote.Head}
	last := r.lastRefresh[key]
	if last.number > begunBefore {
		return last.state, last.err
	}
	next := refreshResult{number: r.refreshesBegun.Add(1)}
	next.state, next.err = r.fetchBranch(ctx, remote, last.state)
	// One caller's cancellation is no answer for the others.
	if ctx.Err() == nil {
		r.lastRefresh[key] = next
	}
	return next.state, next.err
}

func (r *mirror) fetchBranch(ctx context.Context, remote client.GitRemote, last remoteState) (remoteState, error) {
	// A ref may be rewritten or deleted between its listing and its fetch.
	const tries = 3
	var failure error
	var tried remoteState
	for range tries {
		v, refs, err := r.listBranch(ctx, remote)
		switch {
		case err != nil:
			return remoteState{}, err
		case len(refs) == 0:
			return remoteState{}, remoteErrorf("the repository has no branch %s, and its HEAD names no commit to start one from: push a first commit, or set its default branch", remote.Branch)
		case v.branch == last.branch && v.head == last.head && r.exists():
			v.ahead, v.behind = last.ahead, last.behind
			return v, nil
		case v == tried:
			return remoteState{}, failure
		}
		tried = v
		failure = r.fetchListed(ctx, refs)
		if failure == nil {
			return r.countDivergence(ctx, v)
		}
	}
	return remoteState{}, failure
}

// listBranch returns the remote's state without its counts, and the refs that it listed.
func (r *mirror) listBranch(ctx context.Context, remote client.GitRemote) (remoteState, map[string]string, error) {
	head, names := "HEAD", []string{"HEAD", branchRef(remote)}
	pinned := "refs/heads/" + remote.Head
	if remote.Head != "" {
		names = append(names, pinned)
	}
	refs, headName, err := r.listRemote(ctx, r.url, names...)
	if refs[pinned] != "" {
		// HEAD is then not fetched, since it may be a person's private branch.
		delete(refs, head)
		head, headName = pinned, remote.Head
	}
	return remoteState{branch: refs[branchRef(remote)], head: refs[head], headName: headName}, refs, err
}

// fetchListed brings in the commits that these refs had when they were listed, and keeps them under refs of the mirror's.
func (r *mirror) fetchListed(ctx context.Context, refs map[string]string) error {
	var wanted []client.GitCommit
	local := map[string]string{}
	for ref, id := range refs {
		wanted = append(wanted, client.GitCommit{Commit: id, Ref: ref})
		local[localRef(fetchedRefs, ref)] = id
	}
	lacking, err := r.incomplete(ctx, wanted)
	if err != nil {
		return err
	}
	if len(lacking) > 0 {
		if err := r.fetch(ctx, lacking); err != nil {
			return err
		}
		if lacking, err = r.absent(ctx, lacking); err != nil {
			return err
		}
	}
	if len(lacking) > 0 {
		return remoteErrorf("the remote lists %s at %s, but did not send that commit", lacking[0].Ref, lacking[0].Commit)
	}
	return r.setRefs(ctx, local)
}

func (r *mirror) countDivergence(ctx context.Context, v remoteState) (remoteState, error) {
	if v.branch == "" || v.head == "" || v.branch == v.head {
		return v, nil
	}
	out, err := r.git.run(ctx, "", "rev-list", "--left-right", "--count", v.branch+"..."+v.head, "--")
	if err == nil {
		_, err = fmt.Sscan(out, &v.ahead, &v.behind)
	}
	if err != nil {
		return remoteState{}, err
	}
	return v, nil
}

// listRemote returns the commits of those of the refs that the remote has, and the branch that its HEAD names.
func (r *mirror) listRemote(ctx context.Context, url string, names ...string) (refs map[string]string, headName string, err error) {
	out, err := r.runAsHost(ctx, append([]string{"ls-remote", "--symref", "--", url}, names...)...)
	if err != nil {
		return nil, "", err
	}
	refs = map[string]string{}
	for line := range strings.Lines(out) {
		value, name, _ := strings.Cut(strings.TrimSuffix(line, "\n"), "\t")
		if target, ok := strings.CutPrefix(value, "ref: refs/heads/"); ok && name == "HEAD" {
			headName = strings.ToValidUTF8(target, "\uFFFD")
		}
		// Git also lists the refs that only end in one of the names.
		if slices.Contains(names, name) && objectID().MatchString(value) {
			refs[name] = value
		}
	}
	return refs, headName, nil
}

// fetch downloads the commits' refs, and writes none. The caller holds r.fetching.
func (r *mirror) fetch(ctx context.Context, commits []client.GitCommit) error {
	if !r.exists() {
		clear(r.lastRefresh)
		if err := r.create(ctx, commits[0].Commit); err != nil {
			return err
		}
	}
	_, err := r.runAsHost(ctx, append([]string{
		"fetch", "--progress", "--update-shallow", "--no-tags", "--no-prune", "--no-recurse-submodules",
		"--no-write-fetch-head", "--no-auto-maintenance", "--no-write-commit-graph", "--", r.url,
	}, refsOf(commits)...)...)
	return err
}

func refsOf(commits []client.GitCommit) []string {
	refs := map[string]bool{}
	for _, commit := range commits {
		refs[commit.Ref] = true
	}
	return slices.Sorted(maps.Keys(refs))
}

// absent returns the commits that the mirror does not have.
func (r *mirror) absent(ctx context.Context, commits []client.GitCommit) ([]client.GitCommit, error) {
	if !r.exists() {
		return commits, nil
	}
	objects, err := r.git.describe(ctx, idsOf(commits))
	return slices.DeleteFunc(slices.Clone(commits), func(c client.GitCommit) bool { return objects[c.Commit].kind == "commit" }), err
}

func idsOf(commits []client.GitCommit) []string {
	var ids []string
	for _, commit := range commits {
		ids = append(ids, commit.Commit)
	}
	return ids
}

// incomplete is like absent, but returns all the commits if the mirror has only a part of one, as after a killed gc.
func (r *mirror) incomplete(ctx context.Context, commits []client.GitCommit) ([]client.GitCommit, error) {
	absent, err := r.absent(ctx, commits)
	if err != nil || len(absent) == len(commits) {
		return absent, err
	}
	_, err = r.git.run(ctx, terminated(idsOf(without(commits, absent)), "\n"), "rev-list", "--objects", "--quiet", "--stdin", "--not", "--all")
	if _, incomplete := errors.AsType[*commandError](err); incomplete {
		return commits, nil
	}
	return absent, err
}

func without(commits, others []client.GitCommit) []client.GitCommit {
	return slices.DeleteFunc(slices.Clone(commits), func(c client.GitCommit) bool { return slices.Contains(others, c) })
}

// fetchMissing fetches the refs of those commits that the mirror lacks, and returns the commits that it still lacks once
// the remote has answered.
func (r *mirror) fetchMissing(ctx context.Context, commits []client.GitCommit) (missing []client.GitCommit, err error) {
	lacking, err := r.incomplete(ctx, commits)
	if err != nil || len(lacking) == 0 {
		return nil, err
	}
	if err := r.fetching.Acquire(ctx, 1); err != nil {
		return nil, err
	}
	defer r.fetching.Release(1)
	// Whoever fetched meanwhile may have brought them.
	if lacking, err = r.incomplete(ctx, lacking); err != nil {
		return nil, err
	}
	named := slices.DeleteFunc(slices.Clone(lacking), func(c client.GitCommit) bool { return c.Ref == "" })
	if err := r.fetchExisting(ctx, named); err != nil {
		return nil, err
	}
	if missing, err = r.absent(ctx, lacking); err != nil {
		return nil, err
	}
	// A fetch downloads all that no ref reaches, so a host that only runs gates needs refs too. There are at most 16.
	recent := map[string]string{}
	for _, commit := range without(named, missing) {
		recent[fetchedRefs+"recent-"+commit.Commit[:1]] = commit.Commit
	}
	return missing, r.setRefs(ctx, recent)
}

// fetchExisting fetches those of the commits' refs that the remote has.
func (r *mirror) fetchExisting(ctx context.Context, commits []client.GitCommit) error {
	for len(commits) > 0 {
		failure := r.fetch(ctx, commits)
		if _, remote := errors.AsType[*RemoteError](failure); !remote {
			return failure
		}
		// One absent ref fails a whole fetch, and only a listing tells that from any other failure.
		refs, _, err := r.listRemote(ctx, r.url, refsOf(commits)...)
		if err != nil || len(refs) == len(refsOf(commits)) {
			return failure
		}
		commits = slices.DeleteFunc(slices.Clone(commits), func(c client.GitCommit) bool { return refs[c.Ref] == "" })
	}
	return nil
}

package gitmirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
)

// Publish pushes saved work to its ref, and stops keeping it on this host. A failed push gives a *RemoteError.
func (m *Mirrors) Publish(ctx context.Context, url string, work client.GitWork) error {
	if err := cmp.Or(checkURL(url), checkID(work.Commit), checkRef(work.Ref)); err != nil {
		return err
	}
	r := m.use(url)
	_, missing, err := r.publish(ctx, url, []client.GitCommit{{Commit: work.Commit, Ref: work.Ref}})
	if err == nil && len(missing) > 0 {
		return fmt.Errorf("this host has no commit %s that it may push", work.Commit)
	}
	return err
}

// publish pushes saved commits to a URL, which need not be the mirror's. It returns the refs that the remote now has,
// and those whose commits neither side has.
func (r *mirror) publish(ctx context.Context, url string, commits []client.GitCommit) (published, missing []string, err error) {
	unavailable, err := r.unpublishable(ctx, commits)
	if err != nil {
		return nil, nil, err
	}
	if len(unavailable) > 0 {
		// An earlier push may have worked, although its report was lost.
		refs, _, err := r.listRemote(ctx, url, refsOf(unavailable)...)
		if err != nil {
			return nil, nil, err
		}
		for _, commit := range unavailable {
			if refs[commit.Ref] == commit.Commit {
				published = append(published, commit.Ref)
			} else {
				missing = append(missing, commit.Ref)
			}
		}
	}
	pushed, err := r.pushHeddleRefs(ctx, url, without(commits, unavailable))
	dropped := map[string]string{}
	for _, ref := range pushed {
		dropped[localRef(savedRefs, ref)], dropped[localRef(startRefs, ref)] = "", ""
	}
	// A ref that stays behind expires by itself.
	_ = r.setRefs(ctx, dropped)
	return append(published, pushed...), missing, err
}

// unpublishable returns the commits that the mirror lacks, or keeps because they hold a secret.
func (r *mirror) unpublishable(ctx context.Context, commits []client.GitCommit) ([]client.GitCommit, error) {
	absent, err := r.absent(ctx, commits)
	if err != nil || len(absent) == len(commits) {
		return absent, err
	}
	refused, err := r.git.run(ctx, "", "for-each-ref", "--format=%(objectname)", refusedRefs)
	return slices.DeleteFunc(slices.Clone(commits), func(c client.GitCommit) bool {
		return !slices.Contains(absent, c) && !strings.Contains(refused, c.Commit)
	}), err
}

// pushHeddleRefs sets refs under refs/heddle/ to their commits, or deletes those with none. It returns the refs that the
// remote took, even if it refused others.
func (r *mirror) pushHeddleRefs(ctx context.Context, url string, commits []client.GitCommit) ([]string, error) {
	if len(commits) == 0 {
		return nil, nil
	}
	var refspecs []string
	for _, commit := range commits {
		refspecs = append(refspecs, commit.Commit+":"+commit.Ref)
	}
	return r.push(ctx, url, "--force", union(refspecs, nil)...)
}

// moveBranch moves the branch to a commit if it is still at from, or is absent and from is empty. The lease is what
// stops git from undoing a person's rewind, which a plain push would. It also lets git force, so the caller must have
// proved that the commit descends from that one.
func (r *mirror) moveBranch(ctx context.Context, remote client.GitRemote, from, to string) error {
	_, err := r.push(ctx, r.url, "--force-with-lease="+branchRef(remote)+":"+from, to+":"+branchRef(remote))
	return err
}

func (r *mirror) push(ctx context.Context, url, mode string, refspecs ...string) (accepted []string, err error) {
	out, err := r.runAsHost(ctx, append([]string{
		"push", "--porcelain", "--progress", "--no-verify", "--no-follow-tags", "--no-signed", "--recurse-submodules=no", mode, "--", url,
	}, refspecs...)...)
	var rejections, rejected []string
	for line := range strings.Lines(out) {
		fields := strings.SplitN(line, "\t", 3)
		if len(fields) != 3 {
			continue
		}
		_, ref, _ := strings.Cut(fields[1], ":")
		if fields[0] == "!" {
			rejections, rejected = append(rejections, ref+" "+fields[2]), append(rejected, ref)
		} else {
			accepted = append(accepted, ref)
		}
	}
	if failure, ok := errors.AsType[*RemoteError](err); ok {
		err = &RemoteError{Message: cleanStderr(strings.Join(rejections, "") + failure.Message)}
	}
	return slices.DeleteFunc(union(accepted, nil), func(ref string) bool { return slices.Contains(rejected, ref) }), err
}

// deleteRefs returns those of the refs that the remote no longer has.
func (r *mirror) deleteRefs(ctx context.Context, refs []string) ([]string, error) {
	var deletions []client.GitCommit
	for _, ref := range refs {
		deletions = append(deletions, client.GitCommit{Ref: ref})
	}
	deleted, failure := r.pushHeddleRefs(ctx, r.url, deletions)
	if failure == nil {
		return deleted, nil
	}
	// Some servers refuse to delete a ref that is not there.
	left, _, err := r.listRemote(ctx, r.url, refs...)
	if err != nil {
		return deleted, failure
	}
	if len(left) == 0 {
		failure = nil
	}
	return slices.DeleteFunc(slices.Clone(refs), func(ref string) bool { return left[ref] != "" }), failure
}

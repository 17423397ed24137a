package gitmirror

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/heddle-run/heddle/client"
	filerules "github.com/heddle-run/heddle/internal/rules/files"
)

// Tree says what a checkout was made of, which is all that Save needs. It is kept in the journal.
type Tree struct {
	URL string `json:"url"`
	// Commit is the checkout's HEAD.
	Commit  string `json:"commit"`
	SaveRef string `json:"saveRef,omitempty"`
	// Merges is the commit that is being merged in, if any.
	Merges string `json:"merges,omitempty"`
	// Resumed says whether earlier work, or a merge, was applied.
	Resumed bool `json:"resumed,omitempty"`
	// Conflicts lists the paths that the worker must resolve.
	Conflicts []string `json:"conflicts,omitempty"`
	// Start is a commit in the mirror, whose files are those that the worker was given.
	Start string `json:"start"`
	// Uploaded has the files that AddUpload added or replaced, each with the digest of its content.
	Uploaded map[string]filerules.Digest `json:"uploaded,omitempty"`
	// Made dates the saved commit, so that a repeated Save makes the same one.
	Made time.Time `json:"made"`
}

// Checkout makes a checkout in dir, which must be empty or absent, and is the caller's to remove even after an error.
// It has its own copy of its history, no other commit, and no remote. An isolated one is for a container, and so
// assumes nothing of this host's file system.
//
// The error is a *RemoteError if the remote could not be read, or lacks the commit. Any other is the host's.
func (m *Mirrors) Checkout(ctx context.Context, c client.Checkout, dir string, isolated bool) (Tree, error) {
	if err := cmp.Or(checkRemote(c.Remote), checkCommit(c.At), checkWork(c.Resume), optional(checkRef, c.SaveRef)); err != nil {
		return Tree{}, &RemoteError{Message: err.Error()}
	}
	dir, err := filepath.Abs(dir)
	if err != nil {
		return Tree{}, err
	}
	r := m.use(c.Remote.URL)
	t := Tree{URL: c.Remote.URL, SaveRef: c.SaveRef, Made: time.Now().UTC().Truncate(time.Second)}
	if t.Commit, err = r.commitToCheckOut(ctx, c); err != nil {
		return Tree{}, err
	}
	files := treeOf(t.Commit)
	if c.At == nil && c.Resume != nil {
		if files, err = r.resume(ctx, &t, *c.Resume); err != nil {
			return Tree{}, err
		}
	}
	if t.Start, err = r.keepStart(ctx, t, files); err != nil {
		return Tree{}, err
	}
	if err := r.writeCheckout(ctx, t, c.Remote, dir, isolated); err != nil {
		return Tree{}, err
	}
	return t, nil
}

func (r *mirror) commitToCheckOut(ctx context.Context, c client.Checkout) (string, error) {
	if c.At == nil {
		v, err := r.refresh(ctx, c.Remote)
		return v.tip(c.Remote.FollowsHead), err
	}
	missing, err := r.fetchMissing(ctx, []client.GitCommit{*c.At})
	if err == nil && len(missing) > 0 {
		// A commit with no ref is on the branch, and so is one whose ref was deleted when it landed.
		_, err = r.refresh(ctx, c.Remote)
		if err == nil {
			missing, err = r.absent(ctx, missing)
		}
	}
	if err == nil && len(missing) > 0 {
		err = &RemoteError{Message: "the remote no longer has the commit " + c.At.Commit + " on " + cmp.Or(c.At.Ref, c.Remote.Branch), Missing: true}
	}
	return c.At.Commit, err
}

// resume applies work to the tree's commit, records the outcome in t, and returns the files to check out. Work that
// neither this host nor the remote has is left out.
func (r *mirror) resume(ctx context.Context, t *Tree, work client.GitWork) (string, error) {
	missing, err := r.fetchMissing(ctx, requiredCommits(work))
	if err != nil {
		return "", err
	}
	if len(missing) > 0 && work.Merges != "" && work.Commit != "" {
		// The merge is still to be made, although what an earlier worker did about it is lost.
		return r.resume(ctx, t, client.GitWork{Merges: work.Merges})
	}
	if len(missing) > 0 {
		return treeOf(t.Commit), nil
	}
	parents, err := r.git.parents(ctx, idsOf(requiredCommits(work)))
	if err != nil {
		return "", err
	}
	result, err := r.git.as(defaultIdentity, t.Made).apply(ctx, t.Commit, work, parents[work.Commit])
	if err != nil {
		return "", err
	}
	t.Resumed, t.Merges = true, work.Merges
	// An earlier worker may have left markers, which now merge as cleanly as any other line.
	change, err := r.git.compare(ctx, *t, result.tree)
	if err != nil {
		return "", err
	}
	found, err := r.git.inspect(ctx, change, nil)
	if err != nil {
		return "", err
	}
	conflicts := union(result.conflicts, found.conflicts)
	for _, name := range change.conflictFiles() {
		conflicts = append(conflicts, strings.TrimSuffix(name, conflictFileSuffix))
	}
	t.Conflicts = validPaths(union(conflicts, nil))
	unmarked := slices.DeleteFunc(result.conflicts, func(name string) bool { return slices.Contains(found.conflicts, name) })
	return r.addConflictFiles(ctx, result.tree, unmarked, result.theirs)
}

// keepStart returns a commit of the files that the worker is given. If they are to be saved, a ref keeps it and its
// parents from gc, even if the branch is rewritten meanwhile.
func (r *mirror) keepStart(ctx context.Context, t Tree, files string) (string, error) {
	if t.SaveRef == "" && !t.Resumed {
		return t.Commit, nil
	}
	start, err := r.git.as(defaultIdentity, t.Made).commit(ctx, files, "Start "+t.SaveRef+"\n", t.Commit, t.Merges)
	if err != nil || t.SaveRef == "" {
		return start, err
	}
	return start, r.setRefs(ctx, map[string]string{localRef(startRefs, t.SaveRef): start})
}

// containerConfig describes a container's file system. The copy into it changes every file's inode, owner and ctime,
// which would otherwise make git read them all again.
const containerConfig = `[core]
	fileMode = true
	symlinks = true
	ignoreCase = false
	precomposeUnicode = false
	checkStat = minimal
	trustctime = false
`

// writeCheckout gives the checkout a pack of its own. Hard links or alternates would show it all that the mirror
// holds, and let a chmod reach the mirror.
func (r *mirror) writeCheckout(ctx context.Context, t Tree, remote client.GitRemote, dir string, isolated bool) error {
	if err := os.MkdirAll(dir, 0o777); err != nil {
		return err
	}
	if entries, err := os.ReadDir(dir); err != nil || len(entries) > 0 {
		return cmp.Or(err, fmt.Errorf("cannot make a checkout in %s, which is not empty", dir))
	}
	checkout := git{gitDir: filepath.Join(dir, ".git"), workTree: dir}
	// Save does not read the user's own ignore file, so the worker's git must not hide what that names.
	config := fmt.Sprintf("[user]\n\tname = %s\n\temail = %s\n[core]\n\texcludesFile = %s\n", defaultIdentity.name, defaultIdentity.email, os.DevNull)
	if isolated {
		config += containerConfig
	}
	if err := initRepository(ctx, checkout, t.Commit, config, unfiltered, "--initial-branch="+remote.Branch); err != nil {
		return err
	}
	if err := r.writeState(t, remote, checkout.gitDir); err != nil {
		return err
	}

	objects := strings.NewReplacer(`\`, `\\`, `"`, `\"`).Replace(filepath.Join(r.dir, "objects"))
	checkout = checkout.with(`GIT_ALTERNATE_OBJECT_DIRECTORIES="` + objects + `"`)
	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error {
		wanted := terminated(strings.Fields(t.Commit+" "+t.Merges+" "+treeOf(t.Start)), "\n")
		// With no window, git reuses the mirror's deltas and searches for no others.
		_, err := checkout.with(setting("core.fsync", "none")...).run(ctx, wanted,
			"pack-objects", "--quiet", "--revs", "--window=0", "--delta-base-offset", "--use-bitmap-index", filepath.Join(checkout.gitDir, "objects", "pack", "pack"))
		return err
	})
	group.Go(func() error {
		_, err := checkout.with(setting("checkout.workers", "0")...).run(ctx, "", "read-tree", "--reset", "-u", t.Start)
		return err
	})
	return group.Wait()
}

// writeState writes a new checkout's branch, the merge that it is in, and where its history is cut off.
func (r *mirror) writeState(t Tree, remote client.GitRemote, gitDir string) error {
	files := map[string]string{branchRef(remote): t.Commit + "\n"}
	if t.Merges != "" {
		files["MERGE_HEAD"] = t.Merges + "\n"
		files["MERGE_MSG"] = "Merge " + t.Merges + "\n"
	}
	shallow, err := os.ReadFile(filepath.Join(r.dir, "shallow"))
	if err == nil {
		files["shallow"] = string(shallow)
	} else if !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return writeFiles(gitDir, files)
}

package gitmirror

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

// Saved is what became of a worker's files.
type Saved struct {
	// Work is nil if there is nothing to publish.
	Work *client.GitWork
	// Files has every path that differs from the work's base, and both names of a rename. It also has each
	// path that reaches one of those through a symbolic link. They are as on disk, and need not be valid UTF-8.
	Files []string
	// Diff is a unified diff of at most 4 MiB. Secrets that were in the repository already are masked in it.
	Diff []byte
	// Refusal says why the files cannot land. There may be Work all the same, for the next attempt to go on from.
	Refusal string
}

// refusal is an error in what the worker left, as opposed to a failure of the host.
type refusal string

func (r refusal) Error() string { return string(r) }

// Save makes one commit in the mirror of the files in dir, whatever the worker did with the repository there. It uses
// no network, and a repeat makes the same commit. If the tree has no SaveRef, it keeps nothing.
func (m *Mirrors) Save(ctx context.Context, t Tree, dir string, secrets []string) (Saved, error) {
	if t.SaveRef == "" {
		return Saved{}, nil
	}
	if err := cmp.Or(checkID(t.Commit), checkID(t.Start), optional(checkID, t.Merges), checkRef(t.SaveRef)); err != nil {
		return Saved{}, err
	}
	saved, err := m.use(t.URL).save(ctx, t, dir, secrets)
	if why, refused := errors.AsType[refusal](err); refused {
		saved, err = Saved{Refusal: string(why)}, nil
	}
	// A file's name may hold a secret, and both of these may name a file.
	mask := redact.NewMask(secrets)
	if err != nil && ctx.Err() == nil {
		err = errors.New(mask.Text(err.Error()))
	}
	saved.Refusal = mask.Text(saved.Refusal)
	return saved, err
}

func (r *mirror) save(ctx context.Context, t Tree, dir string, secrets []string) (Saved, error) {
	files, refusals, err := r.snapshot(ctx, t, dir, secrets)
	if err != nil {
		return Saved{}, err
	}
	c, err := r.git.compare(ctx, t, files)
	if err != nil {
		return Saved{}, err
	}
	if err := r.git.checkMerge(ctx, t, c, secrets); err != nil {
		return Saved{}, err
	}
	if len(c.differences) == 0 && t.Merges == "" {
		return Saved{Refusal: strings.Join(refusals, "; ")}, r.setRefs(ctx, map[string]string{localRef(startRefs, t.SaveRef): ""})
	}
	// The snapshot counted only this worker's changes, and the limits are for the resumed ones too.
	if why := overLimits(c.sizes); why != "" {
		return Saved{}, refusal(why)
	}
	paths, err := r.git.withAliases(ctx, slices.Sorted(maps.Keys(c.sizes)), t.Commit, files)
	if err != nil {
		return Saved{}, err
	}
	commit, conflicts, err := r.commitFiles(ctx, t, files, c, secrets)
	if err != nil {
		return Saved{}, err
	}
	if len(conflicts) > 0 {
		refusals = append(refusals, "conflict markers are left in "+listed(conflicts, secrets))
	}
	if undecided := c.conflictFiles(); len(undecided) > 0 {
		refusals = append(refusals, "a conflict is still undecided: decide what the path beside each of these files should hold, and then delete "+listed(undecided, secrets))
	}
	diff, err := r.git.diff(ctx, t.Commit, commit, secrets)
	if err != nil {
		return Saved{}, err
	}
	return Saved{
		Work:    &client.GitWork{Commit: commit, Ref: t.SaveRef, Base: t.Commit, Merges: t.Merges},
		Files:   paths,
		Diff:    diff,
		Refusal: strings.Join(refusals, "; "),
	}, nil
}

// snapshot stores the worker's files as a tree, and also says which of its changes the tree lacks.
func (r *mirror) snapshot(ctx context.Context, t Tree, dir string, secrets []string) (tree string, refusals []string, err error) {
	root, err := openCheckout(dir)
	if err != nil {
		return "", nil, err
	}
	defer root.Close()
	scratch, err := r.scratch()
	if err != nil {
		return "", nil, err
	}
	defer os.RemoveAll(scratch)
	s, err := newSnapshot(ctx, r.git, t, root, scratch)
	if err != nil {
		return "", nil, err
	}
	changed, err := s.changed(ctx)
	if err != nil {
		return "", nil, err
	}
	changed, edited := withoutUploaded(root, changed, t.Uploaded)
	if len(edited) > 0 {
		refusals = append(refusals, "an upload took the place of the repository's file, so the worker's change was not saved in "+listed(edited, secrets))
	}
	sizes := map[string]int64{}
	for _, file := range changed {
		sizes[file.path] = file.info.Size()
	}
	if why := overLimits(sizes); why != "" {
		return "", nil, refusal(why)
	}
	tree, err = s.write(ctx, changed, s.deleted())
	if unreadable := slices.Collect(maps.Keys(s.walker.unreadable)); len(unreadable) > 0 {
		refusals = append(refusals, "could not read, and so did not save, "+listed(unreadable, secrets))
	}
	return tree, refusals, err
}

// openCheckout refuses a folder that is gone, since a commit of it would delete every file.
func openCheckout(dir string) (*os.Root, error) {
	const gone = refusal("nothing was saved, because the checkout's folder was deleted, emptied or replaced")
	named, err := os.Lstat(dir)
	if errors.Is(err, fs.ErrNotExist) || err == nil && !named.IsDir() {
		return nil, gone
	}
	if err != nil {
		return nil, err
	}
	// With the dot, the open fails if a FIFO has just taken the folder's place, and does not wait.
	root, err := os.OpenRoot(dir + "/.")
	if errors.Is(err, fs.ErrPermission) {
		return nil, refusal("nothing was saved, because the checkout's folder cannot be read")
	}
	if err != nil {
		return nil, err
	}
	opened, err := root.Stat(".")
	entries, listErr := readDir(root, ".")
	if err != nil || !os.SameFile(named, opened) || listErr == nil && len(entries) == 0 {
		_ = root.Close()
		return nil, gone
	}
	return root, nil
}

// commitFiles commits the files, and returns the paths that have conflict markers. A commit with a secret is refused, and
// kept under a ref that stops it from being published.
func (r *mirror) commitFiles(ctx context.Context, t Tree, files string, c change, secrets []string) (commit string, conflicts []string, err error) {
	forms := redact.Forms(secrets)
	found, err := r.git.inspect(ctx, c, forms)
	if err != nil {
		return "", nil, err
	}
	names, err := r.git.secretNames(ctx, t, c, forms)
	if err != nil {
		return "", nil, err
	}
	commit, err = r.git.as(defaultIdentity, t.Made).commit(ctx, files, "Save "+t.SaveRef+"\n", t.Commit, t.Merges)
	if err != nil {
		return "", nil, err
	}
	leaks := union(found.secrets, names)
	if len(leaks) == 0 {
		return commit, found.conflicts, r.setRefs(ctx, map[string]string{localRef(savedRefs, t.SaveRef): commit})
	}
	if err := r.setRefs(ctx, map[string]string{localRef(refusedRefs, t.SaveRef): commit}); err != nil {
		return "", nil, err
	}
	return "", nil, refusal(fmt.Sprintf("one of the worker's secrets is in %s, so nothing was pushed. This host keeps the work for %d days, as commit %s in %s",
		listed(leaks, secrets), int(retention.Hours()/24), commit, r.dir))
}

// listed names the first few paths in order, masked.
func listed(paths, secrets []string) string { return redact.NewMask(secrets).List(union(paths, nil)) }

// diff returns a unified diff, cut at a line if it is too long.
func (g git) diff(ctx context.Context, from, to string, secrets []string) ([]byte, error) {
	const notice = "The diff is cut here, because it is larger than 4 MiB.\n"
	var head headWriter
	masker := redact.NewMasker(&head, secrets)
	err := g.stream(ctx, nil, masker, "diff-tree", "-p", "--find-renames", "--no-ext-diff", "--no-textconv", from, to)
	if err == nil {
		err = masker.Flush()
	}
	if len(head.kept) <= maxDiffBytes {
		return head.kept, err
	}
	// Git fails once nobody reads its output, which is no fault here.
	kept := head.kept[:maxDiffBytes-len(notice)]
	return append(kept[:bytes.LastIndexByte(kept, '\n')+1], notice...), nil
}

// headWriter keeps what is written to it, and fails once that is longer than a diff may be.
type headWriter struct{ kept []byte }

func (w *headWriter) Write(p []byte) (int, error) {
	w.kept = append(w.kept, p...)
	if len(w.kept) > maxDiffBytes {
		return len(p), bytes.ErrTooLarge
	}
	return len(p), nil
}

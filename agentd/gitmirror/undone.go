package gitmirror

import (
	"context"
	"path"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// movedAside matches what git adds to the name of a file whose place is taken by a folder, or by another kind of file.
var movedAside = lazyregexp.New(`~heddle-(branch|work|head)-0-g[0-9a-f]+$`)

// checkMerge refuses a change that undoes t's merge. Nothing of it is kept, so the next attempt gets the merge again.
func (g git) checkMerge(ctx context.Context, t Tree, c change, secrets []string) error {
	undone, err := g.undone(ctx, t, c)
	if err != nil || len(undone) == 0 {
		return err
	}
	return refusal("nothing was saved, because the merge was undone. These paths merged without a conflict, and are back as the branch had them: " +
		listed(undone, secrets) + ". Keep what the merge brings in, and do not reset, stash or abort it")
}

// undone returns the paths that t's merge brought in without a conflict, and that the change has put back as the
// branch has them. To land that would record the merge and revert those paths, and no later merge would restore them.
func (g git) undone(ctx context.Context, t Tree, c change) ([]string, error) {
	if t.Merges == "" {
		return nil, nil
	}
	plain, err := g.merge(ctx, labeled("branch", t.Commit), labeled("head", t.Merges))
	if err != nil {
		return nil, err
	}
	brought, err := g.changedPaths(ctx, t.Commit, plain.tree)
	if err != nil {
		return nil, err
	}
	// Resumed work may rightly have cancelled a part of the merge before this worker saw it.
	given, err := g.changedPaths(ctx, t.Commit, t.Start)
	if err != nil {
		return nil, err
	}
	contested := map[string]bool{}
	for _, name := range union(plain.conflicts, t.Conflicts) {
		contested[name], contested[movedAside().ReplaceAllString(name, "")] = true, true
	}
	var undone []string
	for name := range brought {
		if _, differs := c.sizes[name]; given[name] && !differs && !isWithin(name, contested) {
			undone = append(undone, name)
		}
	}
	return undone, nil
}

// isWithin reports whether a path, or a folder above it other than the top one, is in the set.
func isWithin(name string, set map[string]bool) bool {
	for ; name != "."; name = path.Dir(name) {
		if set[name] {
			return true
		}
	}
	return false
}

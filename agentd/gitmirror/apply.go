package gitmirror

import (
	"cmp"
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// labeled returns a name for a commit that git copies into conflict markers. It has the form that `git describe`
// prints, which git resolves without a ref.
func labeled(side, commit string) string { return "heddle-" + side + "-0-g" + commit }

// conflictMarker matches the lines that open and close a conflict between labeled commits.
var conflictMarker = lazyregexp.New(`(?m)^(<{7,}|>{7,}) heddle-(branch|work|head)-0-g[0-9a-f]{40}`)

// requiredCommits returns the commits that applying the work takes.
func requiredCommits(work client.GitWork) []client.GitCommit {
	var commits []client.GitCommit
	if work.Commit != "" {
		commits = append(commits, client.GitCommit{Commit: work.Commit, Ref: work.Ref}, client.GitCommit{Commit: work.Base})
	}
	if work.Merges != "" {
		commits = append(commits, client.GitCommit{Commit: work.Merges})
	}
	return commits
}

// merged is a tree, which has markers in it if there were conflicts.
type merged struct {
	tree      string
	conflicts []string
	// theirs has the conflicting paths as the side that was applied has them, unless it has none.
	theirs map[string]entry
}

// apply applies work to a commit. The parents are those of the work's commit. The git must have an identity.
func (g git) apply(ctx context.Context, onto string, work client.GitWork, parents []string) (merged, error) {
	if work.Commit == "" {
		return g.merge(ctx, labeled("branch", onto), labeled("head", work.Merges))
	}
	result, err := g.applyDifference(ctx, onto, work, parents)
	if err != nil || work.Merges == "" || slices.Contains(parents, work.Merges) {
		return result, err
	}
	// The work was made without this commit, so it is merged in afterwards.
	applied, err := g.commit(ctx, result.tree, "", append([]string{onto}, mergedParents(parents)...)...)
	if err != nil {
		return merged{}, err
	}
	whole, err := g.merge(ctx, labeled("work", applied), labeled("head", work.Merges))
	if err != nil {
		return merged{}, err
	}
	whole.conflicts = union(result.conflicts, whole.conflicts)
	maps.Copy(whole.theirs, result.theirs)
	return whole, nil
}

// applyDifference merges with the work's base as the merge base, whatever has happened to the branch since. Git before
// 2.40 cannot be told the merge base, so both sides are made children of it.
func (g git) applyDifference(ctx context.Context, onto string, work client.GitWork, parents []string) (merged, error) {
	if onto == work.Base {
		return merged{tree: treeOf(work.Commit)}, nil
	}
	ourParents := []string{work.Base}
	if len(parents) > 1 {
		// What the branch and the merged commit have in common is a merge base too.
		ourParents = append(ourParents, onto)
	}
	ours, err := g.commit(ctx, treeOf(onto), "ours", ourParents...)
	if err != nil {
		return merged{}, err
	}
	theirs := work.Commit
	if len(parents) == 0 || parents[0] != work.Base {
		if theirs, err = g.commit(ctx, treeOf(work.Commit), "theirs", append([]string{work.Base}, mergedParents(parents)...)...); err != nil {
			return merged{}, err
		}
	}
	return g.merge(ctx, labeled("branch", ours), labeled("work", theirs))
}

func mergedParents(parents []string) []string { return parents[min(1, len(parents)):] }

func (g git) merge(ctx context.Context, ours, theirs string) (merged, error) {
	out, err := g.run(ctx, "", "merge-tree", "--write-tree", "-z", "--allow-unrelated-histories", ours, theirs)
	files, messages, _ := strings.Cut(out, "\x00\x00")
	records := splitZ(files)
	if len(records) == 0 || err != nil && !answeredNo(err) {
		return merged{}, cmp.Or(err, errors.New("git merge-tree: it named no tree"))
	}
	result := merged{tree: records[0], theirs: map[string]entry{}}
	// Each record is a mode, an id, a stage and a path. The third stage is the second commit's.
	for _, record := range records[1:] {
		about, name, _ := strings.Cut(record, "\t")
		result.conflicts = append(result.conflicts, name)
		if fields := strings.Fields(about); len(fields) == 3 && fields[2] == "3" {
			result.theirs[name] = entry{mode: fields[0], id: fields[1]}
		}
	}
	result.conflicts = slices.Compact(result.conflicts)
	if err != nil && len(result.conflicts) == 0 {
		// Some conflicts, such as a folder that was split in two, belong to no file.
		result.conflicts = conflictPaths(splitZ(messages))
	}
	return result, nil
}

// conflictPaths reads merge-tree's messages, each of which is a count, that many paths, a type and a text.
func conflictPaths(records []string) []string {
	var paths []string
	for len(records) > 0 {
		count, err := strconv.Atoi(records[0])
		if err != nil || count < 0 || count > len(records)-3 {
			break
		}
		if strings.HasPrefix(records[count+1], "CONFLICT") {
			paths = union(paths, records[1:count+1])
		}
		records = records[count+3:]
	}
	if len(paths) == 0 {
		return []string{"."}
	}
	return paths
}

func union(a, b []string) []string {
	all := slices.Concat(a, b)
	slices.Sort(all)
	return slices.Compact(all)
}

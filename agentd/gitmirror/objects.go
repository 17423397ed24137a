package gitmirror

import (
	"context"
	"crypto/sha1"
	"crypto/sha256"
	"fmt"
	"hash"
	"strconv"
	"strings"
	"time"
)

// The modes of a tree's entries.
const (
	modeAbsent     = "000000"
	modeFile       = "100644"
	modeExecutable = "100755"
	modeLink       = "120000"
	modeSubmodule  = "160000"
)

// objectFormat returns git's name for the hash that made an id, and that hash.
func objectFormat(id string) (string, func() hash.Hash) {
	if len(id) == 2*sha256.Size {
		return "sha256", sha256.New
	}
	return "sha1", sha1.New
}

// identity is the author and the committer of a commit.
type identity struct{ name, email string }

var defaultIdentity = identity{name: "Heddle", email: "heddle@localhost"}

// as returns a git whose commits have this identity and date.
func (g git) as(who identity, when time.Time) git {
	for _, role := range []string{"GIT_AUTHOR_", "GIT_COMMITTER_"} {
		g = g.with(role+"NAME="+who.name, role+"EMAIL="+who.email, fmt.Sprintf("%sDATE=@%d +0000", role, when.Unix()))
	}
	return g
}

// commit makes a commit of a tree. It leaves out parents that are empty.
func (g git) commit(ctx context.Context, tree, message string, parents ...string) (string, error) {
	args := []string{"commit-tree", tree}
	for _, parent := range parents {
		if parent != "" {
			args = append(args, "-p", parent)
		}
	}
	return g.run(ctx, message, args...)
}

// treeOf is git's expression for the tree of a commit or a tree.
func treeOf(id string) string { return id + "^{tree}" }

func (g git) isAncestor(ctx context.Context, ancestor, descendant string) (bool, error) {
	_, err := g.run(ctx, "", "merge-base", "--is-ancestor", ancestor, descendant)
	if answeredNo(err) {
		return false, nil
	}
	return err == nil, err
}

// object is what the mirror has under an id. Its kind is empty if it has nothing.
type object struct {
	kind    string
	size    int64
	content string
}

// describe returns the kind and the size of each object.
func (g git) describe(ctx context.Context, ids []string) (map[string]object, error) {
	return g.catFile(ctx, ids, false)
}

// read returns each object with its content.
func (g git) read(ctx context.Context, ids []string) (map[string]object, error) {
	return g.catFile(ctx, ids, true)
}

func (g git) catFile(ctx context.Context, ids []string, withContent bool) (map[string]object, error) {
	if len(ids) == 0 {
		return nil, nil
	}
	mode := "--batch-check"
	if withContent {
		mode = "--batch"
	}
	out, err := g.run(ctx, terminated(ids, "\n"), "cat-file", "--buffer", mode)
	if err != nil {
		return nil, err
	}
	return parseObjects(out, ids, withContent)
}

// parseObjects reads cat-file's answer for each id, which is a header and then any content.
func parseObjects(out string, ids []string, withContent bool) (map[string]object, error) {
	objects, rest := map[string]object{}, out
	for _, id := range ids {
		var header string
		header, rest, _ = strings.Cut(rest, "\n")
		fields := strings.Fields(header)
		if len(fields) != 3 {
			continue
		}
		size, err := strconv.ParseInt(fields[2], 10, 64)
		if err != nil || size < 0 || withContent && size > int64(len(rest)) {
			return nil, fmt.Errorf("git cat-file: cannot read the answer %q", header)
		}
		found := object{kind: fields[1], size: size}
		if withContent {
			found.content, rest = rest[:size], strings.TrimPrefix(rest[size:], "\n")
		}
		objects[id] = found
	}
	return objects, nil
}

// parents returns the parents of each commit.
func (g git) parents(ctx context.Context, commits []string) (map[string][]string, error) {
	objects, err := g.read(ctx, commits)
	parents := map[string][]string{}
	for id, commit := range objects {
		header, _, _ := strings.Cut(commit.content, "\n\n")
		for line := range strings.SplitSeq(header, "\n") {
			if parent, ok := strings.CutPrefix(line, "parent "); ok {
				parents[id] = append(parents[id], parent)
			}
		}
	}
	return parents, err
}

// entry is a file, a link or a submodule in a tree.
type entry struct {
	mode string
	id   string
	size int64
}

func (e entry) isBlob() bool {
	return e.mode == modeFile || e.mode == modeExecutable || e.mode == modeLink
}

// list returns the entries of a commit's tree by their paths.
func (g git) list(ctx context.Context, commit string) (map[string]entry, error) {
	out, err := g.run(ctx, "", "ls-tree", "-r", "-l", "-z", commit)
	entries := map[string]entry{}
	for _, record := range splitZ(out) {
		about, path, _ := strings.Cut(record, "\t")
		if fields := strings.Fields(about); len(fields) == 4 {
			size, _ := strconv.ParseInt(fields[3], 10, 64) // A submodule has none.
			entries[path] = entry{mode: fields[0], id: fields[2], size: size}
		}
	}
	return entries, err
}

// difference is a path that differs between two trees. Its entries have no sizes.
type difference struct {
	path string
	// oldPath differs from path after a rename.
	oldPath       string
	before, after entry
}

// differences compares two commits or trees, and detects renames.
func (g git) differences(ctx context.Context, from, to string) ([]difference, error) {
	out, err := g.run(ctx, "", "diff-tree", "-r", "-z", "--find-renames", from, to)
	found, _ := parseDifferences(splitZ(out))
	return found, err
}

// changedPaths returns the paths that differ between two commits or trees.
func (g git) changedPaths(ctx context.Context, from, to string) (map[string]bool, error) {
	out, err := g.run(ctx, "", "diff-tree", "-r", "-z", "--no-renames", "--name-only", from, to)
	paths := map[string]bool{}
	for _, name := range splitZ(out) {
		paths[name] = true
	}
	return paths, err
}

// parseDifferences reads git's raw format up to the first record that is not part of it, and also returns the rest.
func parseDifferences(records []string) (found []difference, rest []string) {
	for len(records) >= 2 && strings.HasPrefix(records[0], ":") {
		fields := strings.Fields(records[0][1:])
		if len(fields) != 5 {
			break
		}
		d := difference{
			path: records[1], oldPath: records[1],
			before: entry{mode: fields[0], id: fields[2]}, after: entry{mode: fields[1], id: fields[3]},
		}
		records = records[2:]
		if strings.HasPrefix(fields[4], "R") && len(records) > 0 {
			d.path, records = records[0], records[1:]
		}
		found = append(found, d)
	}
	return found, records
}

// validPaths returns the paths as JSON and PostgreSQL can hold them.
func validPaths(paths []string) []string {
	var valid []string
	for _, path := range paths {
		valid = append(valid, strings.ToValidUTF8(path, "\uFFFD"))
	}
	return valid
}

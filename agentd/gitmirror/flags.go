package gitmirror

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// flagSuffix ends the name of a flag, which is a file that stands for a conflict that cannot have markers. Without
// one, a worker that did nothing would seem to have resolved the conflict.
const flagSuffix = ".heddle-conflict"

// flags returns the flags that a change adds.
func (c change) flags() []string {
	var flags []string
	for _, d := range c.differences {
		if c.isNew(d) && strings.HasSuffix(d.path, flagSuffix) {
			flags = append(flags, d.path)
		}
	}
	return flags
}

// flagConflicts returns the tree with a flag beside each of the paths. Since the worker is given the flags as tracked
// files, no .gitignore hides them.
func (r *mirror) flagConflicts(ctx context.Context, tree string, paths []string, theirs map[string]entry) (string, error) {
	if len(paths) == 0 {
		return tree, nil
	}
	entries, err := r.git.list(ctx, tree)
	if err != nil {
		return "", err
	}
	var added []string
	for _, name := range paths {
		flag := flagName(name, entries)
		// An earlier flag holds the version that is still to be decided on.
		if entries[flag].mode != "" {
			continue
		}
		id, err := r.git.flagContent(ctx, name, theirs[name])
		if err != nil {
			return "", err
		}
		added = append(added, modeFile+" "+id+"\t"+flag)
	}
	scratch, err := r.scratch()
	if err != nil {
		return "", err
	}
	defer os.RemoveAll(scratch)
	g := r.git.with("GIT_INDEX_FILE=" + filepath.Join(scratch, "index"))
	if _, err := g.run(ctx, "", "read-tree", tree); err != nil {
		return "", err
	}
	if _, err := g.run(ctx, terminated(added, "\x00"), "update-index", "-z", "--index-info"); err != nil {
		return "", err
	}
	return g.run(ctx, "", "write-tree")
}

// flagName returns where a path's flag goes. That is beside it, unless the name would be too long, or a file has taken
// the place of its folder.
func flagName(name string, entries map[string]entry) string {
	const longestName = 255
	fits := len(path.Base(name+flagSuffix)) <= longestName
	for dir := path.Dir(name); dir != "." && fits; dir = path.Dir(dir) {
		fits = entries[dir].mode == ""
	}
	if !fits {
		return digest(name) + flagSuffix
	}
	return name + flagSuffix
}

// flagContent returns the blob of the applied side's version of a path, or of a note if that is no file.
func (g git) flagContent(ctx context.Context, name string, version entry) (string, error) {
	if version.isBlob() {
		return version.id, nil
	}
	did := "deleted or moved it"
	if version.mode == modeSubmodule {
		did = "made it a submodule at " + version.id
	}
	note := fmt.Sprintf("%q is in conflict: the work that is being applied %s, and the branch changed it in another way.\nDecide what it should be, and then delete this file.\n", name, did)
	return g.run(ctx, note, "hash-object", "-w", "--stdin")
}

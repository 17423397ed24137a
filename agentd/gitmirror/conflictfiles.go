package gitmirror

import (
	"context"
	"fmt"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// conflictFileSuffix ends the name of a conflict file, which stands for a conflict that cannot have markers, as in a binary
// file. Without one, a worker that did nothing would seem to have resolved the conflict.
const conflictFileSuffix = ".heddle-conflict"

// conflictFiles returns the conflict files that a change adds.
func (c change) conflictFiles() []string {
	var names []string
	for _, d := range c.differences {
		if c.isNew(d) && strings.HasSuffix(d.path, conflictFileSuffix) {
			names = append(names, d.path)
		}
	}
	return names
}

// addConflictFiles returns the tree with a conflict file beside each of the paths. They are tracked, so no .gitignore
// hides them.
func (r *mirror) addConflictFiles(ctx context.Context, tree string, paths []string, theirs map[string]entry) (string, error) {
	if len(paths) == 0 {
		return tree, nil
	}
	entries, err := r.git.list(ctx, tree)
	if err != nil {
		return "", err
	}
	var added []string
	for _, name := range paths {
		file := conflictFileName(name, entries)
		// An earlier conflict file holds the version that is still to be decided on.
		if entries[file].mode != "" {
			continue
		}
		id, err := r.git.conflictFileContent(ctx, name, theirs[name])
		if err != nil {
			return "", err
		}
		added = append(added, modeFile+" "+id+"\t"+file)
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

// conflictFileName returns where a path's conflict file goes. That is beside it, unless the name would be too long, or a
// file has taken the place of its folder.
func conflictFileName(name string, entries map[string]entry) string {
	const longestName = 255
	fits := len(path.Base(name+conflictFileSuffix)) <= longestName
	for dir := path.Dir(name); dir != "." && fits; dir = path.Dir(dir) {
		fits = entries[dir].mode == ""
	}
	if !fits {
		return digest(name) + conflictFileSuffix
	}
	return name + conflictFileSuffix
}

// conflictFileContent returns the blob of the applied side's version of a path, or of a note if that is no file.
func (g git) conflictFileContent(ctx context.Context, name string, version entry) (string, error) {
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

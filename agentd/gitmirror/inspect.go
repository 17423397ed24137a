package gitmirror

import (
	"context"
	"path"
	"slices"
	"strings"
)

// change is how a tree differs from the commit that was checked out.
type change struct {
	differences []difference
	// sizes has every path that differs, with the size of its content if that is the worker's own.
	sizes map[string]int64
	// merged has the entries of the commit that is being merged in, which the remote has already.
	merged map[string]entry
}

// compare returns how the files differ from t's commit.
func (g git) compare(ctx context.Context, t Tree, files string) (change, error) {
	c := change{sizes: map[string]int64{}}
	var err error
	if c.differences, err = g.differences(ctx, t.Commit, files); err != nil {
		return change{}, err
	}
	if t.Merges != "" {
		if c.merged, err = g.list(ctx, t.Merges); err != nil {
			return change{}, err
		}
	}
	blobs, err := g.describe(ctx, c.newBlobs())
	for _, d := range c.differences {
		c.sizes[d.oldPath] += 0
		c.sizes[d.path] = blobs[d.after.id].size
	}
	return c, err
}

func (c change) hasNewContent(d difference) bool {
	return d.after.isBlob() && d.after.id != d.before.id && d.after.id != c.merged[d.path].id
}

// isNew reports whether a difference adds a path that the merged commit lacks too.
func (c change) isNew(d difference) bool {
	return (d.before.mode == modeAbsent || d.path != d.oldPath) && c.merged[d.path].mode == ""
}

func (c change) newBlobs() []string {
	var ids []string
	for _, d := range c.differences {
		if c.hasNewContent(d) {
			ids = append(ids, d.after.id)
		}
	}
	return ids
}

// findings are the paths whose added lines hold a secret, or a conflict marker of ours.
type findings struct {
	secrets, conflicts []string
}

// inspect searches what a change adds. It reads the blobs themselves, so no attribute can hide one, and it reads binary
// files and the targets of links like any other.
func (g git) inspect(ctx context.Context, c change, forms []string) (findings, error) {
	blobs, err := g.read(ctx, c.newBlobs())
	if err != nil {
		return findings{}, err
	}
	var found findings
	for _, d := range c.differences {
		if !c.hasNewContent(d) {
			continue
		}
		content := blobs[d.after.id].content
		secrets, markers := secretLines(content, forms), markerLines(content)
		if len(secrets)+len(markers) == 0 {
			continue
		}
		known, err := g.knownLines(ctx, d.before, c.merged[d.path])
		if err != nil {
			return findings{}, err
		}
		isAdded := func(lines string) bool { return !known.contain(lines) }
		if slices.ContainsFunc(secrets, isAdded) {
			found.secrets = append(found.secrets, d.path)
		}
		if slices.ContainsFunc(markers, isAdded) {
			found.conflicts = append(found.conflicts, d.path)
		}
	}
	return found, nil
}

// knownLines are the lines of a file's earlier versions.
type knownLines map[string]bool

// contain reports whether every one of the lines is known.
func (k knownLines) contain(lines string) bool {
	for line := range strings.SplitSeq(lines, "\n") {
		if !k[strings.TrimSuffix(line, "\r")] {
			return false
		}
	}
	return true
}

func (g git) knownLines(ctx context.Context, entries ...entry) (knownLines, error) {
	var ids []string
	for _, e := range entries {
		if e.isBlob() {
			ids = append(ids, e.id)
		}
	}
	blobs, err := g.read(ctx, ids)
	known := knownLines{}
	for _, blob := range blobs {
		for line := range strings.SplitSeq(blob.content, "\n") {
			known[strings.TrimSuffix(line, "\r")] = true
		}
	}
	return known, err
}

// secretLines returns the whole lines around each place where one of the forms is.
func secretLines(content string, forms []string) []string {
	var lines []string
	for _, form := range forms {
		for rest := content; ; {
			at := strings.Index(rest, form)
			if at < 0 {
				break
			}
			var around string
			around, rest = linesAround(rest, at, at+len(form))
			lines = append(lines, around)
		}
	}
	return lines
}

func markerLines(content string) []string {
	// The plain search is many times faster than the pattern, and rules out nearly every file.
	if !strings.Contains(content, " heddle-") {
		return nil
	}
	var lines []string
	for _, match := range conflictMarker().FindAllStringIndex(content, -1) {
		around, _ := linesAround(content, match[0], match[1])
		lines = append(lines, around)
	}
	return lines
}

// linesAround widens a part of a text to whole lines, and also returns the text after them.
func linesAround(text string, from, to int) (lines, rest string) {
	tail, rest, _ := strings.Cut(text[to:], "\n")
	return text[strings.LastIndexByte(text[:from], '\n')+1 : to+len(tail)], rest
}

// secretNames returns the new paths that hold one of the forms. A name that the remote has already gives nothing away.
func (g git) secretNames(ctx context.Context, t Tree, c change, forms []string) ([]string, error) {
	var suspects []string
	for _, d := range c.differences {
		if c.isNew(d) && occurrences(d.path, forms) > 0 {
			suspects = append(suspects, d.path)
		}
	}
	if len(suspects) == 0 {
		return nil, nil
	}
	entries, err := g.list(ctx, t.Commit)
	oldDirs := parentDirs(entries)
	return slices.DeleteFunc(suspects, func(name string) bool {
		dir := path.Dir(name)
		for dir != "." && !oldDirs[dir] {
			dir = path.Dir(dir)
		}
		return occurrences(name, forms) == occurrences(dir, forms)
	}), err
}

func occurrences(text string, forms []string) int {
	count := 0
	for _, form := range forms {
		count += strings.Count(text, form)
	}
	return count
}

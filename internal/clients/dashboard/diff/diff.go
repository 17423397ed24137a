// Package diff owns the reading of git's unified diffs into files and numbered lines, and the choice of how much of one
// to show. It knows no HTML. It refuses nothing, since a stored diff may be cut short anywhere.
package diff

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
)

// Kind is what a line does.
type Kind string

// The kinds of line. A Note is git's own remark, such as a change of mode.
const (
	Context Kind = "context"
	Added   Kind = "added"
	Removed Kind = "removed"
	Hunk    Kind = "hunk"
	Note    Kind = "note"
)

// Line is one line, without its sign. Old and New are its numbers before and after, or 0 where it is absent.
type Line struct {
	Kind     Kind
	Old, New int
	Text     string
}

// File is the part of a diff that is about one path.
type File struct {
	Path           string
	OldPath        string // It differs from Path after a rename.
	Added, Removed int
	Lines          []Line
	Omitted        int // This many lines follow Lines.
}

// Parse reads a diff, and keeps at most linesPerFile lines of each file.
func Parse(text string, linesPerFile int) []File {
	var files []File
	var p parser
	for line := range strings.Lines(text) {
		line = strings.TrimSuffix(line, "\n")
		if names, ok := strings.CutPrefix(line, "diff --git "); ok {
			path := headerPath(names)
			files = append(files, File{Path: path, OldPath: path})
			p = parser{file: &files[len(files)-1], limit: linesPerFile}
		} else if p.inHunk || strings.HasPrefix(line, "@@ ") && p.file != nil {
			p.readBody(line)
		} else if p.file != nil {
			p.readHeader(line)
		}
	}
	return files
}

// parser reads the lines of one file.
type parser struct {
	file     *File
	limit    int
	inHunk   bool
	old, new int
}

func (p *parser) readHeader(line string) {
	if name, ok := strings.CutPrefix(line, "rename from "); ok {
		p.file.OldPath = unquote(name)
		return
	}
	if name, ok := strings.CutPrefix(line, "rename to "); ok {
		p.file.Path = unquote(name)
		return
	}
	if word, _, _ := strings.Cut(line, " "); !slices.Contains([]string{"index", "---", "+++"}, word) {
		p.keep(Line{Kind: Note, Text: line})
	}
}

func (p *parser) readBody(line string) {
	switch {
	case strings.HasPrefix(line, "@@ "):
		p.inHunk = true
		before, after, _ := strings.Cut(line, " +")
		_, _ = fmt.Sscanf(before, "@@ -%d", &p.old) // Only a diff's last line can be cut short, and nothing is numbered after it.
		_, _ = fmt.Sscanf(after, "%d", &p.new)
		p.keep(Line{Kind: Hunk, Text: line})
	case strings.HasPrefix(line, "+"):
		p.keep(Line{Kind: Added, New: p.new, Text: line[1:]})
		p.new++
		p.file.Added++
	case strings.HasPrefix(line, "-"):
		p.keep(Line{Kind: Removed, Old: p.old, Text: line[1:]})
		p.old++
		p.file.Removed++
	case strings.HasPrefix(line, " "):
		p.keep(Line{Kind: Context, Old: p.old, New: p.new, Text: line[1:]})
		p.old++
		p.new++
	default:
		p.keep(Line{Kind: Note, Text: line})
	}
}

func (p *parser) keep(line Line) {
	if len(p.file.Lines) < p.limit {
		p.file.Lines = append(p.file.Lines, line)
	} else {
		p.file.Omitted++
	}
}

// headerPath takes the path from `a/PATH b/PATH`, whose halves are equally long whatever spaces the path has. A
// rename's halves differ, but its later lines give both paths.
func headerPath(names string) string {
	return strings.TrimPrefix(unquote(names[:len(names)/2]), "a/")
}

// unquote undoes git's quoting of an unusual path.
func unquote(name string) string {
	if plain, err := strconv.Unquote(name); err == nil && name[0] == '"' {
		return plain
	}
	return name
}

// Excerpt is as much of a diff as a page shows.
type Excerpt struct {
	Files          []File
	OmittedFiles   int
	Added, Removed int // These count the whole diff.
}

// Select keeps whole files until they have maxLines lines between them, counting one for each heading. Files at the
// paths in first come first, so that a long diff cannot push them out of sight.
func Select(files []File, first []string, maxLines int) Excerpt {
	var leading, others []File
	for _, f := range files {
		if f.Touches(first) {
			leading = append(leading, f)
		} else {
			others = append(others, f)
		}
	}
	var e Excerpt
	for _, f := range append(leading, others...) {
		e.Added += f.Added
		e.Removed += f.Removed
		if maxLines > 0 {
			e.Files = append(e.Files, f)
		} else {
			e.OmittedFiles++
		}
		maxLines -= 1 + len(f.Lines)
	}
	return e
}

// Touches reports whether the file is or was at one of the paths.
func (f File) Touches(paths []string) bool {
	return slices.Contains(paths, f.Path) || slices.Contains(paths, f.OldPath)
}

// Partial reports whether any line is left out.
func (e Excerpt) Partial() bool {
	return e.OmittedFiles > 0 || slices.ContainsFunc(e.Files, func(f File) bool { return f.Omitted > 0 })
}

package projectfile

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/clients/gitrepo"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// GitRules configures git to track and merge a folder's bd file. It only appends to git's rule files, and leaves alone
// those that are already right. The paths that it returns are relative to the project's folder.
type GitRules struct {
	dir     string // the project's folder, without symbolic links, which git does not follow
	issues  string
	namedIn string
	repo    *gitrepo.Repo // nil for a folder that is in no repository
}

// NewGitRules returns the rules for a project's folder. The result is usable even with an error: the rules can still be
// written, but git cannot be asked whether they are in force.
func NewGitRules(ctx context.Context, dir string) (*GitRules, error) {
	dir = gitrepo.Resolve("", dir)
	folder := ReadBdFolder(dir)
	repo, err := gitrepo.Open(ctx, dir)
	if beads := filepath.Join(dir, BeadsDir); gitrepo.Resolve("", beads) != beads {
		repo = nil // git refuses to answer about a path beyond a symbolic link.
	}
	return &GitRules{dir: dir, issues: folder.IssuesPath(), namedIn: folder.IssuesNamedIn(), repo: repo}, err
}

func (g *GitRules) besideIssues(name string) string {
	return filepath.Join(filepath.Dir(g.issues), name)
}

func (g *GitRules) relative(path string) string { return strings.TrimPrefix(path, g.dir+"/") }

// EnsureUnionMerge puts merge=union in force for the bd file, and returns the files that it wrote.
// The rule goes beside the bd file, where it outranks those of the folders above.
func (g *GitRules) EnsureUnionMerge(ctx context.Context) (written []string, err error) {
	const why = "Keep both sides' lines; heddle sync then merges each bead's lines field by field."
	attributes := g.besideIssues(".gitattributes")
	changed, err := ensureLast(attributes, "merge", why, attributePattern(filepath.Base(g.issues))+" merge=union")
	if changed {
		written = append(written, g.relative(attributes))
	}
	if err != nil || g.repo == nil {
		return written, err
	}
	if driver, err := g.repo.MergeDriver(ctx, g.issues); err != nil || driver == "union" {
		return written, err
	}
	// Only this clone's own attributes outrank that rule.
	private := filepath.Join(g.repo.CommonDir, "info", "attributes")
	return append(written, g.relative(private)), appendLines(private, why, attributePattern(patternFor(g.repo.Top, g.issues))+" merge=union")
}

// Tracking is what EnsureTracked did.
type Tracking struct {
	Written []string
	// Unhidden means that the bd file's skip-worktree or assume-unchanged flag was cleared.
	Unhidden bool
	// FolderIgnored says that git ignores the project's whole folder, which no rule inside it can undo.
	FolderIgnored bool
}

// EnsureTracked makes sure that a plain `git add` adds the bd file, and the files that a clone needs with it. Whatever
// else git ignores in .beads stays ignored.
func (g *GitRules) EnsureTracked(ctx context.Context) (done Tracking, err error) {
	const why = "Heddle's beads travel with the repository."
	ignoreFile := g.besideIssues(".gitignore")
	// The exception is written even where nothing ignores the file, since koryph ignores it unless this file names it.
	changed, err := ensureLast(ignoreFile, filepath.Base(g.issues), why, "!"+patternFor(filepath.Dir(g.issues), g.issues))
	if changed {
		done.Written = append(done.Written, g.relative(ignoreFile))
	}
	if err != nil || g.repo == nil {
		return done, err
	}
	if g.repo.Subfolder != "" {
		done.FolderIgnored, err = g.repo.Ignores(ctx, g.dir)
		if err != nil || done.FolderIgnored {
			return done, err
		}
	}
	needed := []string{g.issues, g.besideIssues(".gitattributes"), ignoreFile, filepath.Join(g.dir, Name)}
	if g.namedIn != "" {
		needed = append(needed, g.namedIn)
	}
	if ReadBdFolder(g.dir).metadata.Backend == "heddle" {
		needed = append(needed, filepath.Join(g.dir, MetadataName))
	}
	for _, path := range needed {
		written, err := g.unignore(ctx, path, why)
		if err != nil {
			return done, err
		}
		done.Written = append(done.Written, written...)
	}
	slices.Sort(done.Written)
	done.Written = slices.Compact(done.Written)
	done.Unhidden, err = g.repo.Unhide(ctx, g.issues)
	return done, err
}

// unignore makes an exception for a path in the .gitignore beside it, which outranks
// every other rule. git does not look into an ignored folder, so those above come first.
func (g *GitRules) unignore(ctx context.Context, path, why string) (written []string, err error) {
	parent := filepath.Dir(path)
	if parent != g.dir {
		written, err = g.unignore(ctx, parent, why)
		if err != nil {
			return nil, err
		}
	}
	if ignored, err := g.repo.Ignores(ctx, path); err != nil || !ignored {
		return written, err
	}
	pattern := patternFor(parent, path)
	lines := []string{"!" + pattern}
	if info, err := os.Stat(path); err == nil && info.IsDir() {
		lines = []string{"!" + pattern + "/", pattern + "/*"}
	}
	ignoreFile := filepath.Join(parent, ".gitignore")
	return append(written, g.relative(ignoreFile)), appendLines(ignoreFile, why, lines...)
}

var wildcards = lazyregexp.New(`[\\*?\[]`)

// patternFor returns the pattern that matches only this path, for a rule file in dir.
func patternFor(dir, path string) string {
	return wildcards().ReplaceAllString(strings.TrimPrefix(path, strings.TrimSuffix(dir, "/")), `\$0`)
}

// attributePattern escapes spaces, which would otherwise end a pattern in .gitattributes.
func attributePattern(pattern string) string { return strings.ReplaceAll(pattern, " ", "[[:space:]]") }

// ensureLast appends a rule, unless it is the last of the file's rules that mention the topic.
func ensureLast(path, topic, why, rule string) (changed bool, err error) {
	text, err := readIfPresent(path)
	if err != nil {
		return false, err
	}
	var last string
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		// The attribute binary turns merging off without naming it.
		if !strings.HasPrefix(line, "#") && (strings.Contains(line, topic) || strings.HasSuffix(line, " binary")) {
			last = line
		}
	}
	if last == rule {
		return false, nil
	}
	return true, appendLines(path, why, rule)
}

// appendLines adds rules to a file, under a comment that says why unless it has that already.
func appendLines(path, why string, lines ...string) error {
	text, err := readIfPresent(path)
	if err != nil {
		return err
	}
	if text != "" && !strings.HasSuffix(text, "\n") {
		text += "\n"
	}
	if !strings.Contains(text, why) {
		text += "# " + why + "\n"
	}
	return Replace(path, strings.NewReader(text+strings.Join(lines, "\n")+"\n"), nil)
}

func readIfPresent(path string) (string, error) {
	text, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return "", nil
	}
	return string(text), err
}

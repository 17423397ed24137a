package projectfile

import (
	"context"
	"path/filepath"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

func (g *GitRules) excludeFile() string { return filepath.Join(g.repo.CommonDir, "info", "exclude") }

// excludes reports whether this clone's own rules have a line for a name in the project's folder.
func (g *GitRules) excludes(name string) bool {
	text, _ := readIfPresent(g.excludeFile()) // git also ignores a file that it cannot read.
	return slices.ContainsFunc(strings.Split(text, "\n"), func(line string) bool {
		line = strings.TrimSuffix(strings.TrimSpace(line), "/")
		return line == name || line == patternFor(g.repo.Top, filepath.Join(g.dir, name))
	})
}

// CanExclude reports whether there is a repository whose own rules can be read and written.
func (g *GitRules) CanExclude() bool { return g.repo != nil }

// IsStealthy reports whether the folder is in bd's stealth mode. It requires both the setting and the exclude rule,
// since either alone may have another cause, such as a fork's set-up.
func (g *GitRules) IsStealthy() bool {
	config, err := LoadBdConfig(filepath.Join(g.dir, BeadsDir))
	return err == nil && config.Get(NoGitOps) == "true" && g.CanExclude() && g.excludes(BeadsDir)
}

// EnsureStealth keeps .beads and heddle.yaml out of git, and changes no file that git tracks.
// It returns the files that it wrote, and those that git tracks or would add all the same.
func (g *GitRules) EnsureStealth(ctx context.Context) (written, exposed []string, err error) {
	if g.CanExclude() {
		written, exposed, err = g.exclude(ctx)
		if err != nil {
			return nil, nil, err
		}
	}
	config, err := LoadBdConfig(filepath.Join(g.dir, BeadsDir))
	if err != nil || config.Get(NoGitOps) == "true" || slices.Contains(exposed, g.relative(config.path)) {
		return written, exposed, err
	}
	err = config.Set(NoGitOps, yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: "true"})
	return append(written, g.relative(config.path)), exposed, err
}

func (g *GitRules) exclude(ctx context.Context) (written, exposed []string, err error) {
	for _, name := range []string{BeadsDir, Name} {
		if g.excludes(name) {
			continue
		}
		written = []string{g.relative(g.excludeFile())}
		if err := appendLines(g.excludeFile(), "Heddle's beads stay out of this repository.", patternFor(g.repo.Top, filepath.Join(g.dir, name))); err != nil {
			return nil, nil, err
		}
	}
	exposed, err = g.repo.Tracked(ctx, BeadsDir, Name)
	if err != nil {
		return nil, nil, err
	}
	// An exception in a .gitignore outranks this clone's own rules.
	for _, path := range []string{g.issues, filepath.Join(g.dir, Name)} {
		ignored, err := g.repo.Ignores(ctx, path)
		if err != nil {
			return nil, nil, err
		}
		if !ignored && !slices.Contains(exposed, g.relative(path)) {
			exposed = append(exposed, g.relative(path))
		}
	}
	return written, exposed, nil
}

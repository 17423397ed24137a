package landing

import (
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/heddle-run/heddle/internal/rules/peer"
)

// alwaysProtected are Heddle's own files, and those by which hosted CI runs code with a repository's secrets.
var alwaysProtected = []string{
	"heddle.yaml", "heddle.yml", ".beads",
	"/.github", "/.gitlab-ci.yml", "/.gitlab", "/.gitea", "/.forgejo", "/.circleci", "/.buildkite", "/.travis.yml", "/.drone.yml",
	"/.woodpecker", "/.woodpecker.y*ml", "/.cirrus.yml", "/.semaphore", "/.teamcity", "/.tekton", "/.builds", "/.build.yml", "/.zuul.yaml", "/zuul.d",
	"/.azure-pipelines", "/azure-pipelines.y*ml", "/bitbucket-pipelines.yml", "/appveyor.yml", "/.appveyor.yml", "/cloudbuild.y*ml", "/buildspec.yml",
	"Jenkinsfile",
}

// Protection says which paths a change may touch only with an admin's approval.
type Protection struct {
	Patterns []string
	// Named are the words of the gate's and the reviewer's commands, as paths in the checkout.
	Named []string
}

// NewProtection protects the defaults, the settings' patterns, and each file that the command of one of the workers names.
func NewProtection(s *Settings, judges ...peer.Worker) Protection {
	p := Protection{Patterns: slices.Concat(alwaysProtected, s.Protected)}
	for _, w := range judges {
		p.Named = append(p.Named, namedBy(&w)...)
	}
	return p
}

// namedBy takes each argument whole, and also as a shell's script or a flag with a value. A word that is no file protects nothing.
func namedBy(w *peer.Worker) (paths []string) {
	root, folders := w.CheckoutPath(), []string{""}
	if !path.IsAbs(w.Workdir) {
		folders = append(folders, w.Workdir)
	}
	for _, argument := range slices.Concat(w.Entrypoint, w.Command) {
		words := strings.FieldsFunc(argument, func(r rune) bool { return strings.ContainsRune(" \t\r\n;&|()<>'\"`=", r) })
		quoted := strings.FieldsFunc(argument, func(r rune) bool { return r == '\'' || r == '"' })
		for i, word := range slices.Concat(words, quoted, []string{argument}) {
			if i > 0 && i < len(words) && words[i-1] == "cd" {
				folders = append(folders, path.Join(folders[len(folders)-1], word))
			}
			for _, prefix := range []string{root + "/", "$PWD/", "${PWD}/"} {
				word = strings.TrimPrefix(word, prefix)
			}
			for _, folder := range folders {
				if !path.IsAbs(word) {
					paths = append(paths, strings.ToLower(path.Join(folder, word)))
				}
			}
		}
	}
	slices.Sort(paths)
	return slices.Compact(paths)
}

// Touched lists those of the files that are protected. Case does not count, as it does not on some hosts' disks.
func (p Protection) Touched(files []string) (touched []string) {
	globs := make([]string, len(p.Patterns))
	for i, pattern := range p.Patterns {
		globs[i] = globOf(pattern)
	}
	for _, file := range files {
		name := strings.ToLower(file)
		if slices.Contains(p.Named, name) || slices.ContainsFunc(globs, func(glob string) bool { return doublestar.MatchUnvalidated(glob, name) }) {
			touched = append(touched, file)
		}
	}
	return touched
}

// globOf reads a pattern as .gitignore does: with no slash before its end it matches at any depth, and a folder covers all that is in it.
func globOf(pattern string) string {
	pattern = strings.TrimSuffix(strings.ToLower(pattern), "/")
	if !strings.Contains(pattern, "/") {
		pattern = "**/" + pattern
	}
	return strings.TrimPrefix(path.Clean(strings.TrimSuffix(pattern, "/**")), "/") + "/**"
}

// ID is the same for equal protections, so that a change's files need be checked again only when it differs.
func (p Protection) ID() string {
	sum := sha256.Sum256(fmt.Appendf(nil, "%q %q", p.Patterns, p.Named))
	return hex.EncodeToString(sum[:8])
}

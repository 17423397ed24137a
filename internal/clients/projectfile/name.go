package projectfile

import (
	"cmp"
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/unicode/norm"

	"github.com/heddle-run/heddle/internal/support/lazyregexp"
	"github.com/heddle-run/heddle/internal/support/problem"
)

const maxNameLength = 63

var notInNames = lazyregexp.New(`[^A-Za-z0-9._-]+`)

// CheckName refuses what cannot be a project's name.
func CheckName(name string) error {
	if name != validName(name) {
		return problem.Invalidf("%.80q cannot name a project: use up to %d letters, digits, dots, hyphens and underscores, starting with a letter or digit", name, maxNameLength)
	}
	return nil
}

// DefaultName is the name of a project that states none: its folder's, made
// valid. If that drops what is not ASCII, a hash of the whole takes its place.
func DefaultName(dir string) string {
	base := norm.NFC.String(filepath.Base(dir)) // File systems differ in how they store accents.
	name := LegacyName(base)
	if !strings.ContainsFunc(base, func(r rune) bool { return r > unicode.MaxASCII }) {
		return name
	}
	sum := sha256.Sum256([]byte(base))
	suffix := fmt.Sprintf("-%x", sum[:3])
	return name[:min(len(name), maxNameLength-len(suffix))] + suffix
}

// LegacyName is DefaultName without the hash, under which older projects are stored.
func LegacyName(dir string) string {
	return validName(strings.TrimRight(notInNames().ReplaceAllString(filepath.Base(dir), "-"), "-"))
}

func validName(s string) string {
	s = strings.TrimLeft(notInNames().ReplaceAllString(s, "-"), "._-")
	return cmp.Or(s[:min(len(s), maxNameLength)], "project")
}

// WriteName adds name: to a file that has none, and leaves the rest as it is written.
func (p *Project) WriteName(name string) error {
	text, err := os.ReadFile(p.Path)
	if err != nil {
		return err
	}
	named := withName(string(text), name)
	var check struct {
		Name string `yaml:"name"`
	}
	if yaml.Unmarshal([]byte(named), &check) != nil || check.Name != name {
		return fmt.Errorf("%s is not in a form that Heddle can edit: put name: %s in it", Display(p.Path), name)
	}
	return Replace(p.Path, strings.NewReader(named), nil)
}

// withName puts the name before a document's first key.
func withName(text, name string) string {
	quoted, _ := yaml.Marshal(name) // A string always has a form, which is quoted if it looks like a number.
	entry, newline := "name: "+strings.TrimSpace(string(quoted)), "\n"
	if strings.Contains(text, "\r\n") {
		newline = "\r\n"
	}
	body := strings.TrimPrefix(text, "\ufeff")
	var doc yaml.Node
	if yaml.Unmarshal([]byte(body), &doc) != nil || len(doc.Content) == 0 || doc.Content[0].Kind != yaml.MappingNode {
		if body != "" && !strings.HasSuffix(body, "\n") {
			text += newline
		}
		return text + entry + newline
	}
	top, at := doc.Content[0], len(text)-len(body)
	for range top.Line - 1 {
		at += strings.Index(text[at:], "\n") + 1
	}
	if top.Style&yaml.FlowStyle != 0 {
		at += strings.Index(text[at:], "{") + 1
		return text[:at] + entry + ", " + text[at:]
	}
	return text[:at] + strings.Repeat(" ", top.Column-1) + entry + newline + text[at:]
}

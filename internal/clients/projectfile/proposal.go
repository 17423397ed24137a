package projectfile

import (
	"cmp"
	"context"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/internal/clients/gitrepo"
	"github.com/heddle-run/heddle/internal/rules/identity"
	"github.com/heddle-run/heddle/internal/rules/landing"
	"github.com/heddle-run/heddle/internal/support/shell"
)

// Proposal is a repository section that would suit a folder.
type Proposal struct {
	URL string `json:"url"`
	// Gate is a command that runs the folder's tests. It is empty if none is obvious.
	Gate []string `json:"gate,omitempty"`
	// Workdir is the folder's path in the repository, where the gate has to run.
	Workdir string `json:"workdir,omitempty"`
	// Empty is true if the repository has no commit, from which a checkout could start.
	Empty bool `json:"-"`
	// Protected are the files that say what the gate does, and that its command does not name.
	Protected []string `json:"protected,omitempty"`
}

// knownGates are tried in order. A project's own script or make target comes before its language's tool, which it may wrap.
var knownGates = []struct {
	file string
	// program is the word by which another command is known to read the same files.
	program string
	// mustHave is what the file has if it defines tests. It is nil where the file's presence is enough.
	mustHave           *regexp.Regexp
	command, protected []string
}{
	{"Makefile", "make", regexp.MustCompile(`(?m)^test *:(?:[^=]|$)`), []string{"make", "test"}, []string{"Makefile", "GNUmakefile"}},
	{"Makefile", "make", regexp.MustCompile(`(?m)^check *:(?:[^=]|$)`), []string{"make", "check"}, []string{"Makefile", "GNUmakefile"}},
	{"test.sh", "", regexp.MustCompile(`\A#!.*bash`), []string{"bash", "test.sh"}, nil},
	{"test.sh", "", nil, []string{"sh", "test.sh"}, nil},
	{"go.mod", "go", nil, []string{"go", "test", "./..."}, nil},
	{"Cargo.toml", "cargo", nil, []string{"cargo", "test"}, []string{"Cargo.toml", ".cargo"}},
	{"package.json", "npm", regexp.MustCompile(`"test"\s*:\s*"(?:[^e"]|e[^c])`), []string{"sh", "-c", "npm install && npm test"}, []string{"package.json", ".npmrc"}},
	{"pyproject.toml", "pytest", regexp.MustCompile(`pytest`), []string{"python3", "-m", "pytest"}, pytestFiles},
	{"pytest.ini", "pytest", nil, []string{"python3", "-m", "pytest"}, pytestFiles},
}

var pytestFiles = []string{"pyproject.toml", "pytest.ini", "conftest.py"}

// Propose returns nil for a folder that is in no git repository.
func Propose(ctx context.Context, dir string) (*Proposal, error) {
	repo, err := gitrepo.Open(ctx, dir)
	if repo == nil {
		return nil, err
	}
	origin, err := repo.Origin(ctx)
	if err != nil {
		return nil, err
	}
	top := filepath.Clean(strings.Repeat("../", len(strings.FieldsFunc(repo.Subfolder, func(r rune) bool { return r == '/' }))))
	p := &Proposal{URL: cmp.Or(shareableURL(origin, top), top), Workdir: repo.Subfolder, Empty: !repo.HasCommit}
	for _, gate := range knownGates {
		if text, err := os.ReadFile(filepath.Join(dir, gate.file)); err == nil && (gate.mustHave == nil || gate.mustHave.Match(text)) {
			p.Gate, p.Protected = gate.command, gate.protected
			break
		}
	}
	return p, nil
}

// SetGate makes a shell's command line the gate. It protects what the known gates that use the same programs do.
func (p *Proposal) SetGate(line string) {
	if line == GateLine(p.Gate) {
		return
	}
	words := strings.Fields(line)
	p.Gate, p.Protected = words, nil
	if shell.Line(words...) != line || strings.Contains(words[0], "=") {
		p.Gate = []string{"sh", "-c", line}
	}
	for _, gate := range knownGates {
		if slices.Contains(words, gate.program) {
			p.Protected = append(p.Protected, gate.protected...)
		}
	}
	slices.Sort(p.Protected)
	p.Protected = slices.Compact(p.Protected)
}

// GateLine writes a gate's command as a person would type it.
func GateLine(command []string) string {
	if len(command) == 3 && command[0] == "sh" && command[1] == "-c" {
		return command[2]
	}
	return shell.Line(command...)
}

// shareableURL returns a remote's URL as it may be committed, or "" if it cannot be freed of credentials.
// top leads from the project's folder to the top of the repository, from where git takes a relative path.
func shareableURL(remote, top string) string {
	path, isLocal := identity.LocalPath(remote)
	switch {
	case remote == "" || isLocal && (filepath.IsAbs(path) || strings.HasPrefix(path, "~")):
		return remote
	case isLocal:
		return filepath.Join(top, path)
	case strings.Contains(remote, "://"):
		remote = withoutLogin(remote)
	}
	if identity.Remote(remote) == "" || landing.CheckURL(remote) != nil {
		return ""
	}
	return remote
}

// withoutLogin keeps a user's name only for ssh. Over HTTP, that name or the query may be a token.
func withoutLogin(remote string) string {
	parsed, err := url.Parse(remote)
	if err != nil || strings.Contains(parsed.Path, "@") { // A password with a slash in it would be taken for a part of the path.
		return ""
	}
	if name := parsed.User.Username(); name != "" && strings.Contains(parsed.Scheme, "ssh") {
		parsed.User = url.User(name)
	} else {
		parsed.User = nil
	}
	parsed.RawQuery, parsed.Fragment = "", ""
	return parsed.String()
}

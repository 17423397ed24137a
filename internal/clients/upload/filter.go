package upload

import (
	"context"
	"os"
	"path"
	"path/filepath"
	"slices"

	"github.com/heddle-run/heddle/internal/clients/gitrepo"
)

var (
	// stateNames change with every commit or bead, and no worker needs them. With them, an upload would never be the same twice.
	stateNames = []string{".git", ".beads", ".heddle", ".DS_Store", "__pycache__"}
	// secretPatterns match the names under which tools commonly keep credentials.
	secretPatterns = []string{
		".env", ".env.*", "*.env", ".envrc", ".netrc", ".npmrc", ".pypirc", ".pgpass", ".git-credentials",
		".ssh", ".gnupg", ".aws", ".azure", ".kube", ".docker",
		"id_rsa", "id_dsa", "id_ecdsa", "id_ed25519", "*.pem", "*.key", "*.p12", "*.pfx",
	}
)

// filter decides what is left out of the folders that an upload names. It is never asked of a path that is named itself.
type filter struct {
	dir, own       string
	named, ignored map[string]bool
	leftOut        []string
}

func newFilter(dir, own string) *filter {
	return &filter{dir: dir, own: own, named: map[string]bool{}, ignored: map[string]bool{}}
}

// name notes a path of the list. For a folder, it asks git what is ignored in it.
func (f *filter) name(ctx context.Context, named string) error {
	named = path.Clean(named)
	f.named[named] = true
	folder := filepath.Join(f.dir, named)
	if info, _ := os.Stat(folder); info == nil || !info.IsDir() {
		return nil
	}
	repo, err := gitrepo.Open(ctx, folder)
	if repo == nil {
		return err
	}
	if whole, err := isIgnoredWhole(ctx, repo, named); whole || err != nil {
		return err
	}
	ignored, err := repo.Ignored(ctx)
	for _, entry := range ignored {
		f.ignored[path.Join(named, entry)] = true
	}
	return err
}

// isIgnoredWhole reports whether git ignores the folder, or any file in it, as it commonly does a folder of data. Whoever names such
// a folder wants its files. The same is not true of ".", where the rules may be a list of exceptions to "*".
func isIgnoredWhole(ctx context.Context, repo *gitrepo.Repo, named string) (bool, error) {
	switch {
	case named != ".":
		return repo.Ignores(ctx, "a-name-that-no-rule-gives")
	case repo.Subfolder != "":
		return repo.Ignores(ctx, ".")
	}
	return false, nil
}

// skip reports whether to leave out something that was found in a folder.
func (f *filter) skip(found string) bool {
	name := path.Base(found)
	switch {
	case f.named[found]: // It is taken in its own turn.
	case found == f.own || slices.Contains(stateNames, name) || isStackHome(filepath.Join(f.dir, found)):
	case f.ignored[found] || looksSecret(name):
		f.leftOut = append(f.leftOut, found)
	default:
		return false
	}
	return true
}

func looksSecret(name string) bool {
	return slices.ContainsFunc(secretPatterns, func(pattern string) bool {
		matches, _ := path.Match(pattern, name) // The patterns are valid.
		return matches
	})
}

// isStackHome knows a local stack's folder by its admin token, since HEDDLE_HOME may have any name.
func isStackHome(folder string) bool {
	_, err := os.Lstat(filepath.Join(folder, "admin-token"))
	return err == nil
}

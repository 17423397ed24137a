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
		"id_rsa*", "id_dsa*", "id_ecdsa*", "id_ed25519*", "*.pem", "*.key", "*.p12", "*.pfx",
		"credentials.json", "*service[\\-_]account*.json", "secrets.json", "secrets.y*ml", "secrets.toml", "kaggle.json", "token.json",
	}
	secretFiles = []string{"credentials", "token"}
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
	switch {
	case f.named[found]: // It is taken in its own turn.
	case f.isState(found):
	case f.isPrivate(found) || f.leadsToLeftOut(found):
		f.leftOut = append(f.leftOut, found)
	default:
		return false
	}
	return true
}

func (f *filter) isState(name string) bool {
	return name == f.own || slices.Contains(stateNames, path.Base(name)) || isStackHome(filepath.Join(f.dir, name))
}

func (f *filter) isPrivate(name string) bool {
	if f.ignored[name] {
		return true
	}
	// Code is often in a folder named token or credentials.
	info, err := os.Lstat(filepath.Join(f.dir, name))
	return looksSecret(path.Base(name)) || err == nil && !info.IsDir() && slices.Contains(secretFiles, path.Base(name))
}

// leadsToLeftOut reports whether the path is a link to what would itself be left out, or to something in such a folder.
func (f *filter) leadsToLeftOut(found string) bool {
	full := filepath.Join(f.dir, found)
	if !isLink(full) {
		return false
	}
	// A link that leads to nothing, or out of the folder, is the scan's to refuse.
	target, err := inside(f.dir, full)
	for ; err == nil && filepath.IsLocal(target) && target != "." && !f.named[target]; target = path.Dir(target) {
		if f.isState(target) || f.isPrivate(target) {
			return true
		}
	}
	return false
}

// inside follows all links, and returns the path that they lead to, relative to dir.
func inside(dir, full string) (string, error) {
	target, err := filepath.EvalSymlinks(full)
	if err != nil {
		return "", err
	}
	root, err := filepath.EvalSymlinks(dir)
	if err != nil {
		return "", err
	}
	return filepath.Rel(root, target)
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

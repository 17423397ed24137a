package agentd

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/agentd/gitmirror"
	"github.com/heddle-run/heddle/agentd/journal"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

// saveAdopted saves a checkout that an earlier agentd made. Only that process knew the peer's token, and the host's secrets
// may have changed since. So the work is searched by their fingerprints, and saved again with any value that is found.
func saveAdopted(ctx context.Context, mirrors *gitmirror.Mirrors, checkout journal.Checkout, dir string) (gitmirror.Saved, error) {
	var secrets []string
	for _, name := range checkout.Secrets {
		secrets = append(secrets, os.Getenv(name))
	}
	saved, err := mirrors.Save(ctx, checkout.Tree, dir, secrets)
	if err != nil {
		return gitmirror.Saved{}, err
	}
	found, err := findSecrets(checkout.Fingerprints, saved, dir)
	if err != nil || len(found) == 0 {
		return saved, err
	}
	return mirrors.Save(ctx, checkout.Tree, dir, append(secrets, found...))
}

// findSecrets returns the secrets that are in what would leave the host: the changed files, their names, the diff and the refusal.
func findSecrets(fingerprints string, saved gitmirror.Saved, dir string) ([]string, error) {
	matcher, err := redact.NewMatcher(fingerprints)
	if err != nil {
		return nil, err
	}
	found := slices.Concat(matcher.Find(saved.Diff), matcher.Find([]byte(saved.Refusal+"\n"+strings.Join(saved.Files, "\n"))))
	if len(saved.Files) == 0 {
		return found, matcher.Err()
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	defer root.Close()
	for _, name := range saved.Files {
		content, err := readChanged(root, name)
		if err != nil {
			return nil, err
		}
		found = append(found, matcher.Find(content)...)
	}
	return found, matcher.Err()
}

// readChanged returns what a commit has for one of its changed paths, which is nothing if the path was deleted. The
// limits of a change bound its size.
func readChanged(root *os.Root, name string) ([]byte, error) {
	// A link or a file may have taken the place of a deleted file's folder, and must not be looked through.
	for i, c := range name {
		if c != '/' {
			continue
		}
		if info, err := root.Lstat(name[:i]); err == nil && !info.IsDir() {
			return nil, nil
		}
	}
	switch info, err := root.Lstat(name); {
	case errors.Is(err, fs.ErrNotExist):
		return nil, nil
	case err != nil:
		return nil, err
	case info.Mode()&fs.ModeSymlink != 0:
		target, err := root.Readlink(name)
		return []byte(target), err
	case info.Mode().IsRegular():
		return root.ReadFile(name)
	}
	return nil, nil
}

package binding

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"slices"
	"strings"

	"github.com/heddle-run/heddle/client"
)

// suggestAdopting names the newest projects that the folder may have had before it was renamed, or returns "".
// A project that is not named after its folder is left out, since its name moves with its heddle.yaml.
func (m *Match) suggestAdopting(projects []client.Project) string {
	const most = 3
	var lines []string
	newestFirst := func(a, b client.Project) int { return b.CreatedAt.Compare(a.CreatedAt) }
	for _, project := range slices.SortedFunc(slices.Values(projects), newestFirst) {
		if len(lines) < most && m.mayHaveMovedFrom(&project) {
			lines = append(lines, fmt.Sprintf("If this folder was %s, which is gone, `heddle projects adopt %s` here gives it that project back.",
				oneLine(project.Folder.Path), project.Name))
		}
	}
	return strings.Join(lines, "\n")
}

// mayHaveMovedFrom reports whether the project's folder is gone, and could be this one under its old name.
func (m *Match) mayHaveMovedFrom(project *client.Project) bool {
	old := project.Folder
	if old == nil || !isNamedAfter(project.Name, old.Path) || !IsGone(project, m.request.OneHost) {
		return false
	}
	// If both have a history, the same part of the same repository would have found its project already.
	return len(old.Roots) == 0 || !m.here.facts.FullHistory || old.Subfolder != m.here.facts.Subfolder
}

// IsGone reports whether the folder that a project is bound to no longer exists. It is false for a folder on another
// host, which cannot be checked.
func IsGone(project *client.Project, oneHost bool) bool {
	folder := boundFolder(project, oneHost)
	_, err := os.Stat(folder.Path)
	return folder.Host == hostname() && errors.Is(err, fs.ErrNotExist)
}

// WouldTake reports whether Adopt would take a project from an unrelated folder that may still be there.
func WouldTake(ctx context.Context, project *client.Project, dir string, oneHost bool) (bool, error) {
	if project.Folder == nil {
		return false, nil
	}
	bound := boundFolder(project, oneHost)
	here, err := inspect(ctx, dir)
	if err != nil {
		return false, err
	}
	caller, err := here.asCaller(ctx, bound)
	return relationOf(bound, caller.Folder) == Stranger && !IsGone(project, oneHost), err
}

package binding

import (
	"crypto/sha256"
	"fmt"
	"os"
	"path/filepath"
	"time"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/gitrepo"
)

// clockStep is the coarsest that a file system keeps times. Within it, a second change might not show.
const clockStep = 2 * time.Second

// pass is a note, in the user's cache, that a folder was admitted to its project and had nothing to add to the project's record
// of it. While neither has changed, a command is spared four runs of git, which take as long as all the rest of `ready`.
// The zero value is never valid.
type pass struct {
	file   string
	folder string // what identifies the folder, and the state of its repository
}

// passFor must be called before git is asked about the folder.
func passFor(request Request) pass {
	dir := gitrepo.Resolve("", request.Dir)
	changed, found := gitrepo.LastChange(dir)
	cache, err := os.UserCacheDir()
	if !found || err != nil || time.Since(changed) < clockStep {
		return pass{}
	}
	return pass{
		file:   filepath.Join(cache, "heddle", "folders", fmt.Sprintf("%x", sha256.Sum256([]byte(dir)))),
		folder: fmt.Sprintf("%q %t %d", hostname(), request.OneHost, changed.UnixNano()),
	}
}

func (p pass) text(bound *client.Folder, relation Relation) string {
	return fmt.Sprintf("%s %q %d\n", p.folder, *bound, relation)
}

// admits reports whether the pass was granted for the project's present record, and with which relation.
func (p pass) admits(project *client.Project) (Relation, bool) {
	if project == nil || project.Folder == nil {
		return Stranger, false
	}
	granted, _ := os.ReadFile(p.file) // Without it, git is asked.
	for _, relation := range []Relation{Home, Clone} {
		if string(granted) == p.text(project.Folder, relation) {
			return relation, true
		}
	}
	return Stranger, false
}

func (p pass) grant(bound *client.Folder, relation Relation) {
	if p.file != "" && os.MkdirAll(filepath.Dir(p.file), 0o700) == nil {
		_ = os.WriteFile(p.file, []byte(p.text(bound, relation)), 0o600) // Without it, git is asked.
	}
}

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

// cacheEntry is a file in the user's cache, which says that a folder was admitted to its project and had nothing to add to the project's
// record of it. While neither has changed, a command is spared four runs of git, which take as long as all the rest of `ready`.
// The zero value never hits.
type cacheEntry struct {
	file   string
	folder string // what identifies the folder, and the state of its repository
}

// cacheEntryFor must be called before git is asked about the folder.
func cacheEntryFor(request Request) cacheEntry {
	dir := gitrepo.Resolve("", request.Dir)
	changed, found := gitrepo.LastChange(dir)
	cache, err := os.UserCacheDir()
	if !found || err != nil || time.Since(changed) < clockStep {
		return cacheEntry{}
	}
	return cacheEntry{
		file:   filepath.Join(cache, "heddle", "folders", fmt.Sprintf("%x", sha256.Sum256([]byte(dir)))),
		folder: fmt.Sprintf("%q %t %d", hostname(), request.OneHost, changed.UnixNano()),
	}
}

func (e cacheEntry) text(bound *client.Folder, relation Relation) string {
	return fmt.Sprintf("%s %q %d\n", e.folder, *bound, relation)
}

// load returns the relation that was stored for the project's present record, if one was.
func (e cacheEntry) load(project *client.Project) (Relation, bool) {
	if project == nil || project.Folder == nil {
		return Stranger, false
	}
	cached, _ := os.ReadFile(e.file) // Without it, git is asked.
	for _, relation := range []Relation{Home, Clone} {
		if string(cached) == e.text(project.Folder, relation) {
			return relation, true
		}
	}
	return Stranger, false
}

func (e cacheEntry) store(bound *client.Folder, relation Relation) {
	if e.file != "" && os.MkdirAll(filepath.Dir(e.file), 0o700) == nil {
		_ = os.WriteFile(e.file, []byte(e.text(bound, relation)), 0o600) // Without it, git is asked.
	}
}

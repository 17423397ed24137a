package gitmirror

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"
)

// A mirror has these refs. What else it fetches or builds has none, and stays for gc's two weeks of grace.
const (
	// fetchedRefs hold the remote's HEAD and branches as they were last seen, and a few other recent commits.
	fetchedRefs = "refs/fetched/"
	// startRefs hold what live checkouts started from.
	startRefs = "refs/start/"
	// savedRefs hold work until it is published.
	savedRefs = "refs/saved/"
	// refusedRefs hold work that has a secret in it.
	refusedRefs = "refs/refused/"
)

// localRef names the ref of one kind that belongs to a ref on the remote.
func localRef(kind, remoteRef string) string { return kind + digest(remoteRef) }

// mirrorConfig is added to what `git init` writes. Saved work must outlast a loss of power, and gc must take no lock
// on a ref, so that setRefs knows any lock to be stale.
const mirrorConfig = `[core]
	fsync = committed,reference
	fsyncMethod = batch
	fileMode = true
	symlinks = true
	ignoreCase = false
	precomposeUnicode = false
	safecrlf = false
	quotePath = false
	logAllRefUpdates = false
[gc]
	autoDetach = false
	packRefs = false
	cruftPacks = true
`

// unfiltered is an attributes file that overrides the tree's, so that no content is changed beyond its line endings.
const unfiltered = "* -filter !working-tree-encoding\n"

// mirror is the bare repository that a host keeps for one URL.
type mirror struct {
	dir          string
	url          string
	git          git
	stallTimeout time.Duration

	// cleanUp removes what a killed agentd left, before this one starts any command.
	cleanUp sync.Once
	// refs is held by whoever writes a ref.
	refs sync.Mutex
	// maintaining is set while maintenance runs.
	maintaining atomic.Bool

	// fetching is held during each fetch. It guards lastRefresh.
	fetching       *semaphore.Weighted
	refreshesBegun atomic.Uint64
	lastRefresh    map[branchKey]refreshResult
}

func newMirror(dir, url string, stallTimeout time.Duration) *mirror {
	return &mirror{dir: dir, url: url, git: git{gitDir: dir}, stallTimeout: stallTimeout, fetching: semaphore.NewWeighted(1), lastRefresh: map[branchKey]refreshResult{}}
}

// use returns the mirror of a URL, without what a killed agentd left in it, and starts its maintenance if that is due.
func (m *Mirrors) use(url string) *mirror {
	r := m.mirror(url)
	r.cleanUp.Do(r.removeLeftovers)
	m.maintainIfDue(r)
	return r
}

func (r *mirror) exists() bool {
	_, err := os.Stat(r.dir)
	return err == nil
}

// create makes the mirror, for objects whose ids look like the given one. It appears whole or not at all.
func (r *mirror) create(ctx context.Context, id string) error {
	draft := r.dir + ".new"
	if err := errors.Join(os.RemoveAll(draft), os.MkdirAll(draft, 0o700)); err != nil {
		return err
	}
	// The tree's diff attributes could hide a file from its reviewer.
	if err := initRepository(ctx, git{gitDir: draft}, id, mirrorConfig, unfiltered+"* !diff\n", "--bare"); err != nil {
		return err
	}
	if err := os.WriteFile(filepath.Join(draft, maintenanceStamp), nil, 0o600); err != nil {
		return err
	}
	return os.Rename(draft, r.dir)
}

// initRepository makes a repository with no hooks, for objects whose ids look like the given one.
func initRepository(ctx context.Context, g git, id, config, attributes string, options ...string) error {
	format, _ := objectFormat(id)
	if _, err := g.run(ctx, "", append([]string{"init", "--quiet", "--template=", "--object-format=" + format}, options...)...); err != nil {
		return err
	}
	written, err := os.ReadFile(filepath.Join(g.gitDir, "config"))
	if err != nil {
		return err
	}
	return writeFiles(g.gitDir, map[string]string{"config": string(written) + config, "info/attributes": attributes})
}

func writeFiles(dir string, files map[string]string) error {
	for name, content := range files {
		path := filepath.Join(dir, name)
		if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
			return err
		}
		if err := os.WriteFile(path, []byte(content), 0o666); err != nil {
			return err
		}
	}
	return nil
}

// scratch makes a folder for one operation, which must remove it.
func (r *mirror) scratch() (string, error) { return os.MkdirTemp(r.dir, "scratch-") }

// removeLeftovers is best effort: what it cannot remove only takes space, or makes git fail with a clear message.
func (r *mirror) removeLeftovers() {
	for _, pattern := range []string{"scratch-*", "*.lock", "objects/tmp_*", "objects/pack/tmp_*", "objects/pack/*.keep", "objects/info/*.lock"} {
		names, _ := fs.Glob(os.DirFS(r.dir), pattern)
		for _, name := range names {
			_ = os.RemoveAll(filepath.Join(r.dir, name))
		}
	}
}

// setRefs points each ref at its commit, or deletes it if that is empty.
func (r *mirror) setRefs(ctx context.Context, refs map[string]string) error {
	if len(refs) == 0 {
		return nil
	}
	r.refs.Lock()
	defer r.refs.Unlock()
	var script strings.Builder
	stale := []string{"packed-refs.lock", "packed-refs.new"}
	for _, ref := range slices.Sorted(maps.Keys(refs)) {
		stale = append(stale, ref+".lock")
		if refs[ref] == "" {
			fmt.Fprintf(&script, "delete %s\n", ref)
		} else {
			fmt.Fprintf(&script, "update %s %s\n", ref, refs[ref])
		}
	}
	// Nobody else writes refs, so a lock was left by a git that was killed.
	for _, name := range stale {
		_ = os.Remove(filepath.Join(r.dir, name))
	}
	_, err := r.git.run(ctx, script.String(), "update-ref", "--stdin")
	return err
}

package binding

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/heddle-run/heddle/internal/clients/gitrepo"
	"github.com/heddle-run/heddle/internal/rules/identity"
)

// recentCommits is how many commits a routine call may walk. That is enough to notice that a first commit was amended,
// which happens only while there are few.
const recentCommits = 200

// localFolder is a folder on this host.
type localFolder struct {
	facts identity.Caller // without roots, which cost more to find
	repo  *gitrepo.Repo   // nil if it is in none
	// unreadable says why git would not describe its repository. The folder then counts as a plain one.
	unreadable error
}

func hostname() string {
	host, _ := os.Hostname() // Without a host name, the path alone is used.
	return host
}

func inspect(ctx context.Context, dir string) (*localFolder, error) {
	host := hostname()
	l := &localFolder{}
	l.facts.Host, l.facts.Path = host, gitrepo.Resolve("", dir)
	l.repo, l.unreadable = gitrepo.Open(ctx, l.facts.Path)
	if l.repo == nil {
		return l, ctx.Err()
	}
	l.facts.Subfolder, l.facts.FullHistory = l.repo.Subfolder, l.repo.HasCommit && !l.repo.Shallow
	urls, err := l.repo.RemoteURLs(ctx)
	for _, url := range urls {
		remote := identity.Remote(url)
		if dir, isLocal := identity.LocalPath(url); isLocal {
			remote = identity.LocalRemote(host, gitrepo.Resolve(l.repo.Top, dir))
		}
		if remote != "" {
			l.facts.Remotes = append(l.facts.Remotes, remote)
		}
	}
	if filepath.Dir(l.repo.CommonDir) != l.repo.Top { // A worktree's main repository counts as a remote.
		l.facts.Remotes = append(l.facts.Remotes, identity.LocalRemote(host, l.repo.CommonDir))
	}
	slices.Sort(l.facts.Remotes)
	l.facts.Remotes = slices.Compact(l.facts.Remotes)
	return l, err
}

// asCaller describes the folder for a comparison with a bound one. It walks no history.
func (l *localFolder) asCaller(ctx context.Context, bound identity.Folder) (caller identity.Caller, err error) {
	caller = l.facts
	if l.repo != nil {
		caller.Roots, err = l.repo.Has(ctx, bound.Roots)
	}
	return caller, err
}

// describe returns the record that binds a project to this folder, which takes a walk of its whole history. It gives no
// roots for a shallow clone, whose oldest commits only look like roots.
func (l *localFolder) describe(ctx context.Context) (identity.Folder, error) {
	caller := l.facts
	if caller.FullHistory {
		roots, err := l.repo.Roots(ctx)
		if err != nil {
			return identity.Folder{}, err
		}
		caller.Roots = roots
	}
	return identity.Learn(identity.Folder{Host: caller.Host, Path: caller.Path, Subfolder: caller.Subfolder}, caller), nil
}

// updateBinding returns the bound folder, updated with what this folder shows. It walks the whole history only if the
// binding has no roots yet, and mayWalk allows it.
func (l *localFolder) updateBinding(ctx context.Context, bound identity.Folder, caller identity.Caller, mayWalk func() bool) (identity.Folder, error) {
	var roots []string
	var err error
	switch atHome := identity.SamePlace(bound, caller.Folder); {
	case !caller.FullHistory, identity.Judge(bound, caller, false) != identity.Shares:
	case len(identity.Own(bound).Roots) == 0 && mayWalk():
		roots, err = l.repo.Roots(ctx)
	case atHome:
		roots, err = l.repo.RootsWithin(ctx, recentCommits)
	}
	caller.Roots = slices.Compact(slices.Sorted(slices.Values(slices.Concat(caller.Roots, roots))))
	return identity.Learn(bound, caller), err
}

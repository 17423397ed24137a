package binding

import (
	"context"
	"os"
	"path/filepath"
	"slices"

	"github.com/heddle-run/heddle/internal/gitrepo"
	"github.com/heddle-run/heddle/internal/identity"
)

// youngHistory is how many commits a call may walk. That is enough to notice
// that a first commit was amended, which happens while there are few.
const youngHistory = 200

// local is a folder on this host.
type local struct {
	facts identity.Caller // without roots, which cost more to find
	repo  *gitrepo.Repo   // nil if it is in none
	// unreadable says why git would not describe its repository. The folder then counts as a plain one.
	unreadable error
}

func hostname() string {
	host, _ := os.Hostname() // Without one, the path must do.
	return host
}

func look(ctx context.Context, dir string) (*local, error) {
	host := hostname()
	l := &local{}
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
	if filepath.Dir(l.repo.CommonDir) != l.repo.Top { // A worktree's own repository is as good as a remote.
		l.facts.Remotes = append(l.facts.Remotes, identity.LocalRemote(host, l.repo.CommonDir))
	}
	slices.Sort(l.facts.Remotes)
	l.facts.Remotes = slices.Compact(l.facts.Remotes)
	return l, err
}

// against describes the folder for a comparison with a bound one, and walks no history.
func (l *local) against(ctx context.Context, bound identity.Folder) (caller identity.Caller, err error) {
	caller = l.facts
	if l.repo != nil {
		caller.Roots, err = l.repo.Has(ctx, bound.Roots)
	}
	return caller, err
}

// describe returns the folder as a project is bound to it, which walks its whole history.
// A shallow clone's oldest commits only look like roots, so it gives none.
func (l *local) describe(ctx context.Context) (identity.Folder, error) {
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

// teach returns a bound folder with what this one adds to it. Only a
// binding that has no roots yet costs a whole walk, and only if walk allows it.
func (l *local) teach(ctx context.Context, bound identity.Folder, caller identity.Caller, walk func() bool) (identity.Folder, error) {
	var roots []string
	var err error
	switch atHome := identity.SamePlace(bound, caller.Folder); {
	case !caller.FullHistory, identity.Judge(bound, caller, false) != identity.Shares:
	case len(identity.Own(bound).Roots) == 0 && walk():
		roots, err = l.repo.Roots(ctx)
	case atHome:
		roots, err = l.repo.RootsWithin(ctx, youngHistory)
	}
	caller.Roots = slices.Compact(slices.Sorted(slices.Values(slices.Concat(caller.Roots, roots))))
	return identity.Learn(bound, caller), err
}

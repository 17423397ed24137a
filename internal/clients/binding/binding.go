// Package binding owns the link between a folder and its project on a controller: it finds the project, refuses one
// that belongs to an unrelated folder, and keeps the controller's record of the folder up to date. Package identity has
// the rule that it applies.
package binding

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"sync"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/rules/identity"
)

// Request asks for a folder's project.
type Request struct {
	Dir  string // absolute
	Name string
	// Explicit says that a person gave the name. Otherwise it is the folder's.
	Explicit bool
	// OneHost says that the controller serves only this host, whose name may have changed.
	OneHost bool
	// ReadOnly keeps the controller's record of the folder as it is.
	ReadOnly bool
}

// Match is a project that a folder may use, or create.
type Match struct {
	Name    string
	Project *client.Project // nil if it does not exist yet
	// Note, if not empty, is a message about an older project that may have been this folder's.
	Note string
	// Moved, if not empty, is a message for a folder with no project, which lists projects whose folders are gone.
	Moved string

	api      *client.Client
	request  Request
	cache    cacheEntry
	here     *localFolder // nil after a hit in the cache
	mayStore func() bool
	relation Relation
}

// Relation says how a folder is related to the folder that its project is bound to.
type Relation int

// The relations.
const (
	Home     Relation = iota // it is that folder, or the project has none
	Clone                    // it is the same part of the same repository
	Stranger                 // it can share the project only by naming it
)

func relationOf(bound, caller identity.Folder) Relation {
	switch {
	case identity.SamePlace(bound, caller):
		return Home
	case identity.IsClone(bound, caller):
		return Clone
	}
	return Stranger
}

// Relation returns how the folder is related to the one that its project is bound to.
func (m *Match) Relation() Relation {
	if m.Project == nil || m.Project.Folder == nil {
		return Home
	}
	return m.relation
}

// Find returns the project that a folder may use. If the project belongs to another folder, the error lists the user's
// options.
func Find(ctx context.Context, api *client.Client, request Request) (*Match, error) {
	m := &Match{Name: request.Name, api: api, request: request, cache: cacheEntryFor(request)}
	m.mayStore = sync.OnceValue(func() bool { return !request.ReadOnly && mayWrite(ctx, api) })
	var err error
	if m.Project, err = get(ctx, api, request.Name); err != nil {
		return nil, err
	}
	if relation, hit := m.cache.load(m.Project); hit {
		m.relation = relation
		return m, nil
	}
	if m.here, err = inspect(ctx, request.Dir); err != nil {
		return nil, err
	}
	if m.Project != nil {
		return m, m.admit(ctx, m.Project)
	}
	if request.Explicit {
		return m, nil
	}
	projects, err := client.Collect(api.Projects(ctx, client.ListProjectsParams{Limit: new(client.MaxLimit)}), 0)
	if err != nil {
		return nil, err
	}
	if err := m.findUnderAnotherName(ctx, projects); err != nil || m.Project != nil {
		return m, err
	}
	// A symbolic link's name is used only if that project already exists. Otherwise the name of its target is used.
	if target := m.here.facts.Path; target != request.Dir && projectfile.DefaultName(target) != request.Name {
		request.Dir, request.Name = target, projectfile.DefaultName(target)
		return Find(ctx, api, request)
	}
	m.Moved = m.suggestAdopting(projects)
	return m, nil
}

// get returns nil for a project that does not exist.
func get(ctx context.Context, api *client.Client, name string) (*client.Project, error) {
	reply, err := api.GetProjectWithResponse(ctx, name)
	if client.Code(err) == "project_not_found" {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	return reply.JSON200, nil
}

// mayWrite reports whether the token may store a binding. For a reader's token, that saves a walk of the history whose
// result could not be stored.
func mayWrite(ctx context.Context, api *client.Client) bool {
	reply, err := api.GetCallerWithResponse(ctx)
	return err == nil && reply.JSON200.Role != client.RoleReader
}

// admit refuses a project that belongs to an unrelated folder, and brings its record of the folder up to date.
func (m *Match) admit(ctx context.Context, project *client.Project) error {
	if project.Folder == nil {
		if err := m.bindToWorkersFolder(ctx, project); err != nil || project.Folder == nil {
			return err
		}
	}
	stored := boundFolder(project, m.request.OneHost)
	caller, err := m.here.asCaller(ctx, stored)
	if err != nil {
		return err
	}
	bound := stored
	if bound.Host == caller.Host && bound.Path != caller.Path && !identity.SameRepository(bound, caller.Folder) {
		// The bound folder may have gained its first commit or a remote since it last called.
		bound = m.refresh(ctx, bound)
		caller, err = m.here.asCaller(ctx, bound)
		if err != nil {
			return err
		}
	}
	verdict := identity.Judge(bound, caller, m.request.Explicit)
	bound, err = m.here.updateBinding(ctx, bound, caller, m.mayStore)
	if err != nil {
		return err
	}
	if verdict == identity.Shares && identity.IsPlain(bound) && caller.FullHistory && m.mayStore() {
		roots, err := m.here.repo.Roots(ctx)
		if err != nil {
			return err
		}
		bound = identity.Lend(bound, roots)
	}
	m.relation = relationOf(bound, caller.Folder)
	if !identity.Equal(bound, stored) && m.mayStore() {
		reply, err := m.api.BindFolderWithResponse(ctx, project.Name, client.FolderBinding{Folder: client.Folder(bound), Replace: true})
		if err != nil {
			return err
		}
		*project = *reply.JSON200
	}
	if verdict != identity.Shares {
		return &refusal{project: project.Name, bound: bound, here: m.here, verdict: verdict}
	}
	// A record with no roots has yet to be completed by a call that may store them.
	if identity.Equal(bound, stored) && len(identity.Own(stored).Roots) > 0 {
		m.cache.store(project.Folder, m.relation)
	}
	return nil
}

// boundFolder returns the project's folder. A controller that serves only this host may have an earlier name for it.
func boundFolder(project *client.Project, oneHost bool) identity.Folder {
	bound := identity.Folder(*project.Folder)
	if oneHost {
		bound.Host = hostname()
	}
	return bound
}

// refresh inspects a bound folder on this host, and returns its updated record. The record of a folder that is gone or
// unreadable is returned unchanged.
func (m *Match) refresh(ctx context.Context, bound identity.Folder) identity.Folder {
	there, err := inspect(ctx, bound.Path)
	if err != nil {
		return bound
	}
	caller, err := there.asCaller(ctx, bound)
	if err != nil {
		return bound
	}
	updated, err := there.updateBinding(ctx, bound, caller, m.mayStore)
	if err != nil {
		return bound
	}
	return updated
}

// Unbound reports whether the project exists and belongs to no folder, and this call may bind it.
func (m *Match) Unbound() bool { return m.Project != nil && m.Project.Folder == nil && m.mayStore() }

// Bind binds the project to the folder, if the project is Unbound.
func (m *Match) Bind(ctx context.Context) error {
	if !m.Unbound() {
		return nil
	}
	folder, err := m.Folder(ctx)
	if err != nil {
		return err
	}
	if err := store(ctx, m.api, m.Project, *folder); err != nil {
		return err
	}
	return m.admit(ctx, m.Project) // Another folder may have come first.
}

// store binds a project unless another folder has come first, and brings project up to date.
func store(ctx context.Context, api *client.Client, project *client.Project, folder client.Folder) error {
	reply, err := api.BindFolderWithResponse(ctx, project.Name, client.FolderBinding{Folder: folder})
	if p, ok := errors.AsType[*client.Problem](err); ok && p.Status == http.StatusNotFound {
		return nil // The controller is older than this command, or the project has just gone.
	} else if err != nil {
		return err
	}
	*project = *reply.JSON200
	return nil
}

// Folder returns what a plan from the folder should carry: the folder that the project is bound to, or else this one.
func (m *Match) Folder(ctx context.Context) (*client.Folder, error) {
	if m.Project != nil && m.Project.Folder != nil {
		return m.Project.Folder, nil
	}
	folder, err := m.here.describe(ctx)
	return new(client.Folder(folder)), err
}

// Adopt binds a project to a folder, whichever it belonged to.
func Adopt(ctx context.Context, api *client.Client, name, dir string) (*client.Project, error) {
	here, err := inspect(ctx, dir)
	if err != nil {
		return nil, err
	}
	folder, err := here.describe(ctx)
	if err != nil {
		return nil, err
	}
	reply, err := api.BindFolderWithResponse(ctx, name, client.FolderBinding{Folder: client.Folder(folder), Replace: true})
	if err != nil {
		return nil, err
	}
	return reply.JSON200, nil
}

// Describe names a folder for people: by its path, and by its host if that is not this one.
func Describe(folder client.Folder) string {
	if folder.Host == "" || folder.Host == hostname() {
		return folder.Path
	}
	return fmt.Sprintf("%s on %s", folder.Path, folder.Host)
}

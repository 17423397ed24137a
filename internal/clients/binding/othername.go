package binding

import (
	"context"
	"errors"
	"fmt"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
	"github.com/heddle-run/heddle/internal/rules/identity"
)

// findUnderAnotherName looks for a folder's project when none has the folder's name. The project may be named after a
// clone or worktree in another folder, or may have a legacy name, which drops all but ASCII.
func (m *Match) findUnderAnotherName(ctx context.Context, projects []client.Project) error {
	legacyName := projectfile.LegacyName(m.request.Dir)
	if m.here.repo == nil && legacyName == m.Name {
		return nil
	}
	clone, err := m.findClone(ctx, projects)
	if err != nil {
		return err
	}
	for i := range projects {
		project := &projects[i]
		if project != clone && (clone != nil || project.Name != legacyName) {
			continue
		}
		err := m.admit(ctx, project)
		if _, refused := errors.AsType[*refusal](err); !refused {
			m.Name, m.Project = project.Name, project
			return err
		}
		if projectfile.DefaultName(project.Folder.Path) != legacyName {
			m.Note = fmt.Sprintf("this folder's project is %s. Earlier releases called it %s, and that project now belongs to %s; if it is this folder's, run `heddle projects adopt %[2]s` here",
				m.Name, legacyName, Describe(*project.Folder))
		}
	}
	return nil
}

// findClone returns the oldest project that is named after a clone or worktree of the folder, or nil. It skips a
// project that was given another name, as by --project, since that one was meant to be separate.
func (m *Match) findClone(ctx context.Context, projects []client.Project) (oldest *client.Project, err error) {
	var candidates []*client.Project
	var all identity.Folder
	for i, project := range projects {
		if project.Folder != nil && isNamedAfter(project.Name, project.Folder.Path) {
			candidates = append(candidates, &projects[i])
			all.Roots = append(all.Roots, project.Folder.Roots...)
		}
	}
	caller, err := m.here.asCaller(ctx, all)
	if err != nil {
		return nil, err
	}
	for _, project := range candidates {
		if identity.IsClone(boundFolder(project, m.request.OneHost), caller.Folder) && (oldest == nil || project.CreatedAt.Before(oldest.CreatedAt)) {
			oldest = project
		}
	}
	return oldest, nil
}

func isNamedAfter(name, dir string) bool {
	return name == projectfile.DefaultName(dir) || name == projectfile.LegacyName(dir)
}

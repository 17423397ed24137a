package binding

import (
	"context"
	"maps"
	"path/filepath"
	"slices"

	"github.com/heddle-run/heddle/client"
	"github.com/heddle-run/heddle/internal/clients/gitrepo"
	"github.com/heddle-run/heddle/internal/clients/projectfile"
)

// bindToWorkersFolder binds a project that has no folder to the folder that its workers' paths point into, unless that
// is the caller's. A call that may not store the binding is still checked against it.
func (m *Match) bindToWorkersFolder(ctx context.Context, project *client.Project) error {
	dirs := workersFolders(project)
	if len(dirs) == 0 || slices.Contains(dirs, m.here.facts.Path) {
		return nil
	}
	there, err := inspect(ctx, dirs[0])
	if err != nil {
		return err
	}
	folder, err := there.describe(ctx)
	if err != nil {
		return err
	}
	project.Folder = new(client.Folder(folder))
	if !m.mayStore() {
		return nil
	}
	return store(ctx, m.api, project, *project.Folder)
}

// workersFolders returns the folders on this host that contain a path of the project's workers, and whose heddle.yaml
// names that project.
func workersFolders(project *client.Project) (dirs []string) {
	for _, name := range slices.Sorted(maps.Keys(project.Workers)) {
		var paths []string
		worker := project.Workers[name]
		if worker.Image == "" {
			paths = append([]string{worker.Workdir}, worker.Command...)
		}
		for _, mount := range worker.Mounts {
			paths = append(paths, mount.Source)
		}
		for _, path := range paths {
			if dir, found := projectFolderAbove(path, project.Name); found {
				dirs = append(dirs, gitrepo.Resolve("", dir))
			}
		}
	}
	return dirs
}

// projectFolderAbove finds the nearest folder with a heddle.yaml at or above an absolute path, and reports whether that
// file names the project.
func projectFolderAbove(path, name string) (dir string, found bool) {
	for dir = filepath.Clean(path); filepath.IsAbs(dir) && dir != filepath.Dir(dir); dir = filepath.Dir(dir) {
		if file, err := projectfile.Load(filepath.Join(dir, projectfile.Name)); err == nil {
			return dir, file.Name == name || !file.Named && isNamedAfter(name, dir)
		}
	}
	return "", false
}

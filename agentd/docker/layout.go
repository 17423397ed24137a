package docker

import (
	"context"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
)

// layout is what to put in a container before its start. No path in it leads through a link.
type layout struct {
	owner owner
	// folders are those that the image lacks and a coder's home, each after its parent.
	folders []string
	files   map[string]string
	// links maps each link to its target.
	links map[string]string
	// passwd replaces the image's /etc/passwd, unless it is empty.
	passwd string
}

// planLayout fails if a file would land in a mount, and so on the host. It follows
// the image's links, which the controller could not when it checked the worker.
func (r *Runtime) planLayout(ctx context.Context, ctr container.InspectResponse, spec host.Spec) (plan layout, err error) {
	worker := spec.Worker
	plan.owner, err = r.ownerOf(ctx, ctr, spec)
	if err != nil {
		return plan, err
	}
	// The engine creates missing folders as root, so for most workers the container's files need not be inspected.
	asRoot := plan.owner == owner{}
	t := r.newTree(ctr)
	t.lexical = asRoot && (len(worker.Files) == 0 || len(worker.Mounts) == 0)
	var mounts, engineFolders []string
	for _, m := range worker.Mounts {
		target, err := t.resolve(ctx, m.Target)
		if err != nil {
			return plan, err
		}
		mounts, engineFolders = append(mounts, target), append(engineFolders, path.Dir(target))
	}
	if spec.BeadFile != nil && (within(beadPath, mounts...) || within(resultPath, mounts...)) {
		return plan, host.WorkerErrorf("a mount is at %s, where its bead file and result file go", filesDir)
	}
	if slices.ContainsFunc(mounts, func(m string) bool {
		return within(outputPath, m) || within(m, inputPath, outputPath)
	}) {
		return plan, host.WorkerErrorf("a mount is in the way of its folders %s and %s", inputPath, outputPath)
	}
	plan.files = map[string]string{}
	for _, name := range slices.Sorted(maps.Keys(worker.Files)) {
		folder, base := path.Split(path.Clean(name))
		folder, err = t.resolve(ctx, folder)
		if err != nil {
			return plan, err
		}
		resolved := path.Join(folder, base)
		if within(resolved, mounts...) {
			return plan, host.WorkerErrorf("its file %s is in a mount, so copying it in would change the host's files", name)
		}
		plan.files[resolved] = worker.Files[name]
	}
	if spec.Tool() != nil {
		if err := t.planCoder(ctx, &plan, spec, mounts); err != nil {
			return plan, err
		}
	}
	if asRoot {
		return plan, nil
	}
	workdir := "/" // one that is in a folder gets its owner when that is copied in
	if !spec.InFolder(worker.Workdir) {
		workdir, err = t.resolve(ctx, worker.Workdir)
		if err != nil {
			return plan, err
		}
	}
	missing, err := t.newFolders(ctx, append(engineFolders, workdir), mounts)
	plan.folders = slices.Compact(slices.Sorted(slices.Values(append(plan.folders, missing...))))
	return plan, err
}

// within reports whether a path is at or under any of the folders.
func within(name string, folders ...string) bool {
	return slices.ContainsFunc(folders, func(folder string) bool { return strings.HasPrefix(name+"/", folder+"/") })
}

// tree inspects the folders of a container that has not been started.
type tree struct {
	runtime *Runtime
	ctr     container.InspectResponse
	// lexical makes resolve take each path as it is written.
	lexical bool
	// seen has each folder that resolve has passed through, with nil for one that is missing.
	seen map[string]*container.PathStat
}

func (r *Runtime) newTree(ctr container.InspectResponse) *tree {
	return &tree{runtime: r, ctr: ctr, seen: map[string]*container.PathStat{}}
}

// resolve returns a folder's path with the links in it followed.
func (t *tree) resolve(ctx context.Context, name string) (string, error) {
	return t.follow(ctx, name, 0)
}

// maxLinks is as many links as Linux follows.
const maxLinks = 40

func (t *tree) follow(ctx context.Context, name string, depth int) (string, error) {
	name = path.Join("/", name)
	if name == "/" || t.lexical {
		return name, nil
	}
	parent, err := t.follow(ctx, path.Dir(name), depth)
	if err != nil {
		return "", err
	}
	name = path.Join(parent, path.Base(name))
	if _, known := t.seen[name]; !known {
		switch stat, err := t.runtime.api.ContainerStatPath(ctx, t.ctr.ID, name); {
		case err == nil:
			t.seen[name] = &stat
		case errdefs.IsNotFound(err):
			t.seen[name] = nil
		case refused(err):
			return "", host.WorkerErrorf("cannot use %s in its container: %w", name, err)
		default:
			return "", err
		}
	}
	stat := t.seen[name]
	if stat == nil || stat.Mode&fs.ModeSymlink == 0 {
		return name, nil
	}
	if depth >= maxLinks {
		return "", host.WorkerErrorf("cannot use %s in its container: it leads through too many links", name)
	}
	return t.follow(ctx, stat.LinkTarget, depth+1)
}

// newFolders returns the folders seen that the image lacks. The engine has made some of them
// already, as root: the workdir, the folders that hold the mounts, and their parents.
func (t *tree) newFolders(ctx context.Context, engineFolders, mounts []string) ([]string, error) {
	var folders []string
	for _, name := range slices.Sorted(maps.Keys(t.seen)) {
		stat := t.seen[name]
		isNew := stat == nil
		mayBeEngineMade := slices.ContainsFunc(engineFolders, func(folder string) bool { return within(folder, name) })
		if !isNew && mayBeEngineMade && !within(name, mounts...) && t.changedSinceCreate(stat) {
			added, err := t.addedByEngine(ctx, engineFolders)
			if err != nil {
				return nil, err
			}
			isNew = slices.Contains(added, name)
		}
		if isNew {
			folders = append(folders, name)
		}
	}
	return folders, nil
}

// changedSinceCreate is a cheap test that saves most containers the call of addedByEngine. The margin is for file
// systems with coarse timestamps.
func (t *tree) changedSinceCreate(stat *container.PathStat) bool {
	created, _ := time.Parse(time.RFC3339Nano, t.ctr.Created) // every folder has changed since the zero time
	return stat.Mtime.After(created.Add(-5 * time.Second))
}

// addedByEngine asks once for each image and set of folders, since the engine may walk the whole image to answer.
func (t *tree) addedByEngine(ctx context.Context, engineFolders []string) ([]string, error) {
	key := fmt.Sprintf("%s %q", t.ctr.Image, engineFolders)
	if added, known := t.runtime.added.Load(key); known {
		return added.([]string), nil
	}
	changes, err := t.runtime.api.ContainerDiff(ctx, t.ctr.ID)
	if err != nil {
		return nil, fmt.Errorf("asking which folders its image lacks: %w", err)
	}
	var added []string
	for _, change := range changes {
		if change.Kind == container.ChangeAdd {
			added = append(added, change.Path)
		}
	}
	t.runtime.added.Store(key, added)
	return added, nil
}

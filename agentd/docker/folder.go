package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"slices"
	"syscall"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/mount"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/journal"
)

// folderMount gives a folder an empty volume, which hides whatever the image has at its path, and goes with the container.
func folderMount(folder host.Folder) mount.Mount {
	return mount.Mount{Type: mount.TypeVolume, Target: folder.Path, VolumeOptions: &mount.VolumeOptions{NoCopy: true}}
}

// copyFoldersIn streams each of the worker's folders into its volume.
func (r *Runtime) copyFoldersIn(ctx context.Context, ctr container.InspectResponse, spec host.Spec, plan layout) error {
	for _, folder := range spec.Folders {
		var target string
		err := r.retry(ctx, func() (err error) {
			target, err = r.placeFolder(ctx, ctr, folder, plan)
			return err
		})
		if err != nil {
			return err
		}
		pack := func(to io.Writer) error { return packFolder(to, folder.Dir, target, plan.owner) }
		if err := r.copyArchive(ctx, ctr.ID, "/", pack); err != nil {
			return fmt.Errorf("copying %s in: %w", folder.Path, err)
		}
	}
	return nil
}

// placeFolder returns a folder's path with the image's links followed. It fails if anything else would be in the
// folder, since that would be taken out as the worker's own.
func (r *Runtime) placeFolder(ctx context.Context, ctr container.InspectResponse, folder host.Folder, plan layout) (string, error) {
	t := &tree{runtime: r, ctr: ctr, seen: map[string]*container.PathStat{}}
	target, err := t.resolve(ctx, folder.Path)
	if err != nil {
		return "", err
	}
	others := map[string]string{beadPath: "bead file"}
	for name := range plan.files {
		others[name] = "file"
	}
	for _, m := range ctr.Mounts {
		if m.Type == mount.TypeVolume && m.Destination == folder.Path {
			continue
		}
		name, err := t.resolve(ctx, m.Destination)
		if err != nil {
			return "", err
		}
		others[name] = "mount"
		if m.Type == mount.TypeVolume {
			others[name] = "image's volume"
		}
	}
	for _, name := range slices.Sorted(maps.Keys(others)) {
		if within(name, []string{target}) {
			return "", host.WorkerErrorf("its %s %s is inside the folder %s, which must hold nothing else: move it, or set another absolute workdir", others[name], name, folder.Path)
		}
	}
	return target, nil
}

// copyArchive unpacks what pack writes at a path in a container.
func (r *Runtime) copyArchive(ctx context.Context, id, at string, pack func(io.Writer) error) error {
	archive, writer := io.Pipe()
	packed := make(chan error, 1)
	go func() {
		err := pack(writer)
		writer.CloseWithError(err)
		packed <- err
	}()
	err := r.api.CopyToContainer(ctx, id, at, archive, container.CopyToContainerOptions{})
	archive.Close()
	if packErr := <-packed; packErr != nil && !errors.Is(packErr, io.ErrClosedPipe) {
		return packErr
	}
	return err
}

// findFolderProgram fails if a program that should be in one of the worker's folders cannot be run.
func (r *Runtime) findFolderProgram(ctx context.Context, ctr container.InspectResponse) error {
	switch stat, err := r.api.ContainerStatPath(ctx, ctr.ID, commandPaths(ctr)[0]); {
	case errdefs.IsNotFound(err):
		return host.CannotRun(ctr.Path, syscall.ENOENT)
	case err == nil && (stat.Mode.IsDir() || stat.Mode&0o111 == 0):
		return host.CannotRun(ctr.Path, fs.ErrPermission)
	}
	return ctx.Err() // if the engine cannot tell, the init process will exit with the same codes
}

// TakeOut implements host.Runtime.
func (r *Runtime) TakeOut(ctx context.Context, peer host.Peer, folder host.Folder, selection host.Selection) error {
	found, err := r.find(ctx, peer)
	if err != nil {
		return err
	}
	if found.State.Running {
		if err := r.api.ContainerStop(ctx, found.ID, container.StopOptions{Signal: "SIGKILL"}); err != nil {
			return err
		}
	}
	if err := journal.RemoveTree(folder.Dir); err != nil {
		return err
	}
	fetch := func(name string) (io.ReadCloser, error) {
		// The path is not cleaned. After a dot, the engine follows a link at the folder's path, and names entries from there.
		archive, _, err := r.api.CopyFromContainer(ctx, found.ID, folder.Path+"/"+name)
		return archive, err
	}
	return unpackFolder(fetch, folder.Dir, selection)
}

package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"math"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"time"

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

// PutIn implements host.Runtime. It streams each folder through the engine.
func (r *Runtime) PutIn(ctx context.Context, spec host.Spec) error {
	ctr, plan, err := r.planStart(ctx, spec)
	if err != nil {
		return err
	}
	for _, folder := range spec.Folders {
		var target string
		err := r.retry(ctx, func() (err error) {
			if folder.Merged {
				target, err = r.placeMerged(ctx, ctr, folder)
			} else {
				target, err = r.placeFolder(ctx, ctr, folder, plan)
			}
			return err
		})
		if err != nil {
			return err
		}
		pack := func(to io.Writer) error { return packFolder(to, folder, target, plan.owner) }
		err = r.copyArchive(ctx, ctr.ID, "/", pack)
		switch {
		case isDiskFull(err):
			err = fmt.Errorf("the engine's disk is full: %w", syscall.ENOSPC)
		case refused(err) && folder.Merged && folder.Path != inputPath:
			err = cmp.Or(r.findClash(ctx, ctr.ID, folder.Dir, target), err)
		}
		if err != nil {
			return fmt.Errorf("copying %s in: %w", folder.Path, err)
		}
	}
	return nil
}

// placeFolder returns a folder's path with the image's links followed. It fails if anything else would be in the
// folder, since that would be taken out as the worker's own.
func (r *Runtime) placeFolder(ctx context.Context, ctr container.InspectResponse, folder host.Folder, plan layout) (string, error) {
	t := r.newTree(ctr)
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
		if within(name, target) {
			return "", host.WorkerErrorf("its %s %s is inside the folder %s, which must hold nothing else: move it, or set another absolute workdir", others[name], name, folder.Path)
		}
	}
	return target, nil
}

// placeMerged returns a merged folder's path with the image's links followed. It fails if any of the folder would land in
// a mount, and so on the host. No link below that path can lead to one, since the engine refuses to put a folder in
// the place of a link.
func (r *Runtime) placeMerged(ctx context.Context, ctr container.InspectResponse, folder host.Folder) (string, error) {
	t := r.newTree(ctr)
	target, err := t.resolve(ctx, folder.Path)
	if err != nil {
		return "", err
	}
	for _, m := range ctr.Mounts {
		if m.Type != mount.TypeBind {
			continue
		}
		name, err := t.resolve(ctx, m.Destination)
		if err != nil {
			return "", err
		}
		below, isBelow := strings.CutPrefix(name, target+"/")
		_, err = os.Lstat(filepath.Join(folder.Dir, below))
		if within(target, name) || isBelow && err == nil {
			return "", host.WorkerErrorf("what it is given in %s overlaps its mount %s, so copying that in would change the host's files", folder.Path, m.Destination)
		}
	}
	return target, nil
}

// findClash returns a *host.WorkerError if the container has a folder where dir has a file, or the reverse. The engine
// refuses that copy as if the fault were its own.
func (r *Runtime) findClash(ctx context.Context, id, dir, target string) error {
	return filepath.WalkDir(dir, func(file string, entry fs.DirEntry, err error) error {
		if err != nil {
			return fs.SkipAll
		}
		name := path.Join(target, strings.TrimPrefix(file, dir))
		switch stat, err := r.api.ContainerStatPath(ctx, id, name); {
		case err != nil:
			return fs.SkipAll // the copy went in this order, and got no further
		case stat.Mode.IsDir() != entry.IsDir():
			return host.WorkerErrorf("its image has %s too, and only one of the two is a folder", name)
		}
		return nil
	})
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

// TakeOut implements host.Runtime. The caller's time-out must allow hours for a large folder, so SilenceTimeout
// catches an engine that hangs.
func (r *Runtime) TakeOut(ctx context.Context, peer host.Peer, folder host.Folder, selection host.Selection) error {
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	limit := cmp.Or(r.options.SilenceTimeout, math.MaxInt64)
	silence := time.AfterFunc(limit, func() { cancel(fmt.Errorf("the engine sent nothing for %s", limit)) })
	defer silence.Stop()
	if err := r.takeOut(ctx, peer, folder, selection, func() { silence.Reset(limit) }); err != nil {
		return cmp.Or(context.Cause(ctx), err)
	}
	return nil
}

// watchedReader calls heard after each read.
type watchedReader struct {
	io.ReadCloser
	heard func()
}

func (w watchedReader) Read(p []byte) (int, error) {
	defer w.heard()
	return w.ReadCloser.Read(p)
}

func (r *Runtime) takeOut(ctx context.Context, peer host.Peer, folder host.Folder, selection host.Selection, heard func()) error {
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
	if folder.Merged {
		if exists, err := r.hasFolder(ctx, found.ID, folder.Path); !exists {
			return cmp.Or(err, r.stillExists(ctx, peer))
		}
	}
	fetch := func(name string) (io.ReadCloser, error) {
		// The path is not cleaned. After a dot, the engine follows a link at the folder's path, and names entries from there.
		archive, _, err := r.api.CopyFromContainer(ctx, found.ID, folder.Path+"/"+name)
		return watchedReader{archive, heard}, err
	}
	return unpackFolder(fetch, folder.Dir, selection)
}

// hasFolder reports whether a container has a folder that is no volume, and that its worker could therefore delete. It
// returns host.ErrNotFolder if the path now leads through anything but folders.
func (r *Runtime) hasFolder(ctx context.Context, id, name string) (bool, error) {
	if parent := path.Dir(name); parent != "/" {
		if found, err := r.hasFolder(ctx, id, parent); !found {
			return false, err
		}
	}
	switch stat, err := r.api.ContainerStatPath(ctx, id, name); {
	case errdefs.IsNotFound(err):
		return false, nil
	case err != nil:
		return false, err
	case !stat.Mode.IsDir():
		return false, host.ErrNotFolder
	}
	return true, nil
}

// stillExists tells a missing file from a missing container, for both of which the engine answers "not found".
func (r *Runtime) stillExists(ctx context.Context, peer host.Peer) error {
	_, err := r.find(ctx, peer)
	return err
}

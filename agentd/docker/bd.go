package docker

import (
	"archive/tar"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"sync"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/mount"
	"github.com/docker/docker/api/types/volume"

	"github.com/heddle-run/heddle/agentd/bdbinary"
	"github.com/heddle-run/heddle/agentd/host"
)

// An engine keeps each build of bd in a volume that is named after its hash. Whoever finds the volume empty copies the
// build to a file with a random name, and only then points readyLink at it. So two agents that do so at once need no
// lock, and one that dies leaves nothing that is taken for a whole build.
const (
	// LabelBd marks the volumes that hold bd.
	LabelBd = "run.heddle.bd"

	bdVolumeDir = filesDir + "/cache"
	readyLink   = bdVolumeDir + "/ready"
	// binDir is first on a coder's PATH.
	binDir = filesDir + "/bin"
)

// bdBuild is a file of this host that can be bd in a container.
type bdBuild struct {
	path string
	info fs.FileInfo
	hash [sha256.Size]byte
}

func (b *bdBuild) volume() string { return fmt.Sprintf("heddle-bd-%x", b.hash[:12]) }

func (b *bdBuild) mount(readOnly bool) mount.Mount {
	return mount.Mount{
		Type: mount.TypeVolume, Source: b.volume(), Target: bdVolumeDir, ReadOnly: readOnly,
		VolumeOptions: &mount.VolumeOptions{NoCopy: true, Labels: map[string]string{LabelBd: "1"}},
	}
}

// bdState is what a runtime has cached about bd.
type bdState struct {
	mu     sync.Mutex
	arch   string // the engine's
	build  *bdBuild
	warned bool
	pruned string // the volume whose predecessors have been removed
	// copying is held while a build is copied in, so that peers that start together copy it once.
	copying chan struct{}
}

// HasBd implements host.Runtime.
func (r *Runtime) HasBd(ctx context.Context) (bool, error) {
	build, err := r.findBd(ctx)
	return build != nil, err
}

// findBd returns nil if this host has no build for the engine.
func (r *Runtime) findBd(ctx context.Context) (*bdBuild, error) {
	r.bd.mu.Lock()
	defer r.bd.mu.Unlock()
	if r.bd.arch == "" {
		err := r.retry(ctx, func() error {
			version, err := r.api.ServerVersion(ctx)
			r.bd.arch = version.Arch
			return err
		})
		if err != nil {
			return nil, err
		}
	}
	if known := r.bd.build; known != nil {
		if info, err := os.Stat(known.path); err == nil && os.SameFile(info, known.info) && info.ModTime().Equal(known.info.ModTime()) {
			return known, nil
		}
	}
	r.bd.build = nil
	file, err := bdbinary.FindFor(r.bd.arch, r.options.HeddleBinary)
	if err == nil {
		r.bd.build, err = hashBuild(file)
	}
	if err != nil && !r.bd.warned {
		r.options.Log.Warn("coders in containers run without bd", "error", err)
	}
	r.bd.warned = err != nil
	return r.bd.build, nil
}

func hashBuild(name string) (*bdBuild, error) {
	file, err := os.Open(name)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return nil, err
	}
	return &bdBuild{path: name, info: info, hash: [sha256.Size]byte(hash.Sum(nil))}, nil
}

// cachedBd returns the path of bd in a container that has its volume, or "" if that is still empty.
func (r *Runtime) cachedBd(ctx context.Context, id string) (string, error) {
	stat, err := r.api.ContainerStatPath(ctx, id, readyLink)
	if errdefs.IsNotFound(err) {
		return "", nil
	}
	return stat.LinkTarget, err
}

// requireBd returns a *host.NotYetError until the volume of a peer's new container has been filled.
func (r *Runtime) requireBd(ctx context.Context, spec host.Spec, build *bdBuild) error {
	var cached string
	err := r.retry(ctx, func() (err error) {
		cached, err = r.cachedBd(ctx, Name(spec.Peer))
		return err
	})
	switch {
	case refused(err):
		return host.WorkerErrorf("cannot use %s in its container: %w", bdVolumeDir, err)
	case err != nil:
		return err
	case cached != "":
		r.pruneBd(ctx, build)
		return nil
	}
	return &host.NotYetError{For: "the engine's copy of bd", Await: func(ctx context.Context) error {
		ctx, cancel := context.WithTimeout(ctx, r.options.PullTimeout)
		defer cancel()
		if err := r.cacheBd(ctx, spec, build); err != nil {
			return fmt.Errorf("copying bd to the engine: %w", err)
		}
		return nil
	}}
}

// cacheBd fills a build's volume, through a container that may write to it and is never started. That container has the
// peer's name and another nonce, so the next Create replaces it, and Remove finds it after a crash.
func (r *Runtime) cacheBd(ctx context.Context, spec host.Spec, build *bdBuild) error {
	select {
	case r.bd.copying <- struct{}{}:
		defer func() { <-r.bd.copying }()
	case <-ctx.Done():
		return ctx.Err()
	}
	standIn := spec.Peer
	standIn.Nonce += "-bd"
	config := placeholder(standIn, spec.Worker.Image)
	config.Labels[labelNonce] = standIn.Nonce
	if err := r.createWithLog(ctx, standIn, config, &container.HostConfig{Mounts: []mount.Mount{build.mount(false)}}); err != nil {
		return err
	}
	if cached, err := r.cachedBd(ctx, Name(standIn)); err != nil || cached != "" {
		return err
	}
	err := r.copyArchive(ctx, Name(standIn), bdVolumeDir, build.pack)
	// The copy may also fail because another agent made the link at the same moment.
	if cached, statErr := r.cachedBd(ctx, Name(standIn)); cached == "" {
		return errors.Join(err, statErr, errors.New("its volume is still empty"))
	}
	return nil
}

// pack writes the archive that fills the build's volume.
func (b *bdBuild) pack(to io.Writer) error {
	file, err := os.Open(b.path)
	if err != nil {
		return err
	}
	defer file.Close()
	archive, name, hash := tar.NewWriter(to), "heddle-"+rand.Text(), sha256.New()
	if err := archive.WriteHeader(&tar.Header{Name: name, Mode: 0o755, Size: b.info.Size(), ModTime: b.info.ModTime()}); err != nil {
		return err
	}
	if _, err := io.Copy(archive, io.TeeReader(file, hash)); err != nil {
		return err
	}
	if [sha256.Size]byte(hash.Sum(nil)) != b.hash {
		return fmt.Errorf("%s has just changed", b.path)
	}
	return errors.Join(archive.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: path.Base(readyLink), Linkname: name}), archive.Close())
}

// pruneBd removes the volumes of other builds, once. The engine refuses to remove one that a container has.
func (r *Runtime) pruneBd(ctx context.Context, build *bdBuild) {
	r.bd.mu.Lock()
	done := r.bd.pruned == build.volume()
	r.bd.pruned = build.volume()
	r.bd.mu.Unlock()
	if done {
		return
	}
	found, _ := r.api.VolumeList(ctx, volume.ListOptions{Filters: filters.NewArgs(filters.Arg("label", LabelBd))}) // the next agentd tries again
	for _, other := range found.Volumes {
		if other.Name != build.volume() {
			_ = r.api.VolumeRemove(ctx, other.Name, false)
		}
	}
}

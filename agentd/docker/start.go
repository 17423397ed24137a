package docker

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
)

// Start implements host.Runtime.
func (r *Runtime) Start(ctx context.Context, spec host.Spec, commit func() error) error {
	ctr, plan, err := r.planStart(ctx, spec)
	if err != nil {
		return err
	}
	if err := r.copyIn(ctx, ctr, spec, plan); err != nil {
		return err
	}
	if err := r.findCommand(ctx, ctr, spec); err != nil {
		return err
	}
	if spec.Tool() == nil {
		return r.start(ctx, ctr.ID, spec, commit)
	}
	sender, err := r.sendTask(ctx, ctr.ID, spec)
	if err != nil {
		return err
	}
	err = r.start(ctx, ctr.ID, spec, commit)
	if err == nil || errors.Is(err, host.ErrInDoubt) {
		close(sender.started)
	} else {
		sender.cancel()
		<-sender.done
	}
	return err
}

// planStart returns a container that has yet to be started, and what to put in it.
func (r *Runtime) planStart(ctx context.Context, spec host.Spec) (ctr container.InspectResponse, plan layout, err error) {
	err = r.retry(ctx, func() (err error) {
		ctr, err = r.find(ctx, spec.Peer)
		if errors.Is(err, host.ErrGone) {
			return fmt.Errorf("%w: %w", err, errdefs.ErrNotFound)
		}
		return err
	})
	if err != nil {
		return ctr, plan, err
	}
	// Starting a container that has exited would run it again.
	if ctr.State.Status != container.StateCreated {
		return ctr, plan, fmt.Errorf("its container is %s, though the agent has not started it", ctr.State.Status)
	}
	err = r.retry(ctx, func() (err error) {
		plan, err = r.planLayout(ctx, ctr, spec)
		return err
	})
	return ctr, plan, err
}

func (r *Runtime) start(ctx context.Context, id string, spec host.Spec, commit func() error) error {
	if err := commit(); err != nil {
		return err
	}
	switch err := r.api.ContainerStart(ctx, id, container.StartOptions{}); {
	case err == nil || ctx.Err() != nil:
		return err
	case !refused(err):
		return fmt.Errorf("%w: %w", host.ErrInDoubt, err)
	default:
		return r.classifyStartError(ctx, spec.Peer, explainGPUs(err, spec))
	}
}

// classifyStartError decides whether a refused start is the worker's fault or the host's. The engine returns some of
// the worker's faults, such as an unknown user, as internal errors, but it also records those in the container's state.
func (r *Runtime) classifyStartError(ctx context.Context, peer host.Peer, refusal error) error {
	switch found, err := r.find(ctx, peer); {
	case err != nil:
	case isRequestError(refusal) || found.State.Error != "":
		return &host.WorkerError{Cause: refusal}
	case found.State.Status != container.StateCreated:
		return nil // the container did start, so the error came from a proxy
	}
	return refusal
}

// findCommand fails if the container lacks its program. Without this check the init process would start anyway, and its
// exit would look like the worker's own.
func (r *Runtime) findCommand(ctx context.Context, ctr container.InspectResponse, spec host.Spec) error {
	if spec.IsFolderProgram(ctr.Path) {
		return r.findFolderProgram(ctx, ctr)
	}
	candidates := commandPaths(ctr)
	// Each stat mounts the container, so a result that depends only on the image is cached.
	key := fmt.Sprint(ctr.Image, candidates)
	if _, known := r.commands.Load(key); known {
		return nil
	}
	for _, file := range candidates {
		switch _, err := r.api.ContainerStatPath(ctx, ctr.ID, file); {
		case errdefs.IsNotFound(err):
			continue
		case err == nil && !suppliedByWorker(spec, file):
			r.commands.Store(key, nil)
		}
		return ctx.Err() // if the engine cannot tell, the start will find out
	}
	return host.WorkerErrorf("the image %s has no command %q", spec.Worker.Image, ctr.Path)
}

// defaultPath is what the engine gives a container whose image has no PATH.
const defaultPath = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"

// commandPaths returns the paths at which the container's program may be.
func commandPaths(ctr container.InspectResponse) []string {
	absolute := func(name string) string {
		if path.IsAbs(name) {
			return name
		}
		return path.Join("/", ctr.Config.WorkingDir, name)
	}
	if strings.Contains(ctr.Path, "/") {
		return []string{absolute(ctr.Path)}
	}
	var candidates []string
	for dir := range strings.SplitSeq(cmp.Or(containerEnv(ctr, "PATH"), defaultPath), ":") {
		candidates = append(candidates, absolute(path.Join(dir, ctr.Path)))
	}
	return candidates
}

// suppliedByWorker reports whether a path in the container comes from the worker's mounts, files or folders, and
// not from its image.
func suppliedByWorker(spec host.Spec, file string) bool {
	for _, m := range spec.Worker.Mounts {
		if within(file, path.Clean(m.Target)) {
			return true
		}
	}
	_, copied := spec.Worker.Files[file]
	return copied || spec.InFolder(file)
}

// containerEnv returns a value from the container's environment.
func containerEnv(ctr container.InspectResponse, name string) string {
	for _, entry := range ctr.Config.Env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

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
	var made container.InspectResponse
	err := r.persist(ctx, func() (err error) {
		if made, err = r.find(ctx, spec.Peer); errors.Is(err, host.ErrGone) {
			return fmt.Errorf("%w: %w", err, errdefs.ErrNotFound)
		}
		return err
	})
	if err != nil {
		return err
	}
	// Starting a container that has exited would run it again.
	if made.State.Status != container.StateCreated {
		return fmt.Errorf("its container is %s, though the agent has not started it", made.State.Status)
	}
	if err := r.copyIn(ctx, made, spec); err != nil {
		return err
	}
	if err := r.findCommand(ctx, made, spec); err != nil {
		return err
	}
	if err := commit(); err != nil {
		return err
	}
	switch err := r.api.ContainerStart(ctx, made.ID, container.StartOptions{}); {
	case err == nil || ctx.Err() != nil:
		return err
	case !refused(err):
		return fmt.Errorf("%w: %w", host.ErrInDoubt, err)
	default:
		return r.blameStart(ctx, spec.Peer, err)
	}
}

// blameStart tells the worker's faults from the host's. The engine calls some of the
// worker's, such as an unknown user, its own, but then it notes them on the container.
func (r *Runtime) blameStart(ctx context.Context, peer host.Peer, refusal error) error {
	switch found, err := r.find(ctx, peer); {
	case err != nil:
	case blamesRequest(refusal) || found.State.Error != "":
		return &host.WorkerError{Cause: refusal}
	case found.State.Status != container.StateCreated:
		return nil // the error was a proxy's
	}
	return refusal
}

// findCommand fails if the container lacks its program. The init process would
// start all the same, and its exit would look like the worker's own.
func (r *Runtime) findCommand(ctx context.Context, made container.InspectResponse, spec host.Spec) error {
	places := commandPlaces(made)
	// Each look mounts the container, so what depends only on the image is looked for once.
	key := fmt.Sprint(made.Image, places)
	if _, known := r.commands.Load(key); known {
		return nil
	}
	for _, place := range places {
		switch _, err := r.api.ContainerStatPath(ctx, made.ID, place); {
		case errdefs.IsNotFound(err):
			continue
		case err == nil && !brings(spec, place):
			r.commands.Store(key, nil)
		}
		return ctx.Err() // where the engine cannot tell, the start will
	}
	return host.WorkerErrorf("the image %s has no command %q", spec.Worker.Image, made.Path)
}

// commandPlaces returns the paths at which the container's program may be.
func commandPlaces(made container.InspectResponse) []string {
	absolute := func(name string) string {
		if path.IsAbs(name) {
			return name
		}
		return path.Join("/", made.Config.WorkingDir, name)
	}
	if strings.Contains(made.Path, "/") {
		return []string{absolute(made.Path)}
	}
	var places []string
	for dir := range strings.SplitSeq(cmp.Or(variable(made, "PATH"), "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin"), ":") {
		places = append(places, absolute(path.Join(dir, made.Path)))
	}
	return places
}

// brings reports whether a path in the container comes from the worker's mounts or files, and not from its image.
func brings(spec host.Spec, place string) bool {
	for _, m := range spec.Worker.Mounts {
		if strings.HasPrefix(place, path.Clean(m.Target)) {
			return true
		}
	}
	_, copied := spec.Worker.Files[place]
	return copied
}

// variable returns a value from the container's environment.
func variable(made container.InspectResponse, name string) string {
	for _, entry := range made.Config.Env {
		if value, ok := strings.CutPrefix(entry, name+"="); ok {
			return value
		}
	}
	return ""
}

package docker

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/output"
)

// Files travel through the API and not by bind mount, because the engine may not see the agent's disk.
const (
	filesDir   = "/heddle"
	beadPath   = filesDir + "/bead.json"
	resultPath = filesDir + "/result.json"
)

func (r *Runtime) copyIn(ctx context.Context, id string, spec host.Spec) error {
	if spec.BeadFile == nil && len(spec.Worker.Files) == 0 {
		return nil
	}
	archive, err := pack(spec)
	if err != nil {
		return host.WorkerErrorf("its files: %w", err)
	}
	err = r.persist(ctx, func() error {
		return r.api.CopyToContainer(ctx, id, "/", bytes.NewReader(archive), container.CopyToContainerOptions{})
	})
	switch {
	case err == nil:
		return nil
	case blamesRequest(err), refused(err) && len(spec.Worker.Files) > 0:
		return host.WorkerErrorf("copying its files in: %w", err)
	default:
		return fmt.Errorf("copying its files in: %w", err)
	}
}

// pack names no folder but its own, so that the image's folders keep their owners and modes.
func pack(spec host.Spec) ([]byte, error) {
	var archive bytes.Buffer
	var errs []error
	writer, now := tar.NewWriter(&archive), time.Now().Truncate(time.Second)
	add := func(kind byte, name string, mode int64, content []byte) {
		name = strings.TrimPrefix(path.Clean(name), "/")
		errs = append(errs, writer.WriteHeader(&tar.Header{Typeflag: kind, Name: name, Mode: mode, Size: int64(len(content)), ModTime: now}))
		_, err := writer.Write(content)
		errs = append(errs, err)
	}
	if spec.BeadFile != nil {
		add(tar.TypeDir, filesDir, 0o777, nil) // whoever the worker runs as may write its result
		add(tar.TypeReg, beadPath, 0o644, spec.BeadFile)
	}
	for _, name := range slices.Sorted(maps.Keys(spec.Worker.Files)) {
		text, mode := spec.Worker.Files[name], int64(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		add(tar.TypeReg, name, mode, []byte(text))
	}
	errs = append(errs, writer.Close())
	return archive.Bytes(), errors.Join(errs...)
}

// Collect implements host.Runtime.
func (r *Runtime) Collect(ctx context.Context, peer host.Peer) (host.Result, error) {
	ended, err := r.find(ctx, peer)
	if err != nil {
		return host.Result{}, err
	}
	if err := r.copyOutput(ctx, peer, ended, false); err != nil {
		if !refused(err) && !errors.Is(err, errOutputLost) {
			return host.Result{}, err
		}
		r.Log.Warn("some of a peer's output is lost", "peer", peer.ID, "error", err)
	}
	if variable(ended, host.EnvResultFile) != resultPath {
		return host.Result{}, nil
	}
	result, err := r.copyResult(ctx, ended)
	switch {
	case err == nil || !refused(err):
		return result, err
	case !errdefs.IsNotFound(err):
		result.Refusal = err.Error()
	}
	// The engine says "not found" alike of the file and of the container.
	_, err = r.find(ctx, peer)
	return result, err
}

func (r *Runtime) copyResult(ctx context.Context, ended container.InspectResponse) (host.Result, error) {
	archive, stat, err := r.api.CopyFromContainer(ctx, ended.ID, resultPath)
	if err != nil {
		return host.Result{}, err
	}
	defer archive.Close()
	content := tar.NewReader(archive)
	if stat.Mode.IsRegular() {
		if _, err := content.Next(); err != nil {
			return host.Result{}, err
		}
	}
	return host.ReadResult(stat.Mode, content, output.Mask(secrets(ended)))
}

func secrets(made container.InspectResponse) []string {
	var values []string
	for name := range strings.SplitSeq(made.Config.Labels[labelMasked], ",") {
		values = append(values, variable(made, name))
	}
	return values
}

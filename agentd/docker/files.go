package docker

import (
	"archive/tar"
	"bytes"
	"cmp"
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

// FilesDir implements host.Runtime.
func (*Runtime) FilesDir(host.Peer) string { return filesDir }

func (r *Runtime) copyIn(ctx context.Context, ctr container.InspectResponse, spec host.Spec) error {
	var plan layout
	err := r.retry(ctx, func() (err error) {
		plan, err = r.planLayout(ctx, ctr, spec)
		return err
	})
	if err != nil {
		return err
	}
	if err := r.copyFoldersIn(ctx, ctr, spec, plan); err != nil {
		return err
	}
	if spec.BeadFile == nil && len(plan.files) == 0 && len(plan.folders) == 0 {
		return nil
	}
	archive, err := pack(plan, spec.BeadFile)
	if err != nil {
		return host.WorkerErrorf("its files: %w", err)
	}
	err = r.retry(ctx, func() error {
		return r.api.CopyToContainer(ctx, ctr.ID, "/", bytes.NewReader(archive), container.CopyToContainerOptions{})
	})
	switch {
	case err == nil:
		return nil
	case isRequestError(err), refused(err) && len(plan.files)+len(plan.folders) > 0:
		return host.WorkerErrorf("copying its files in: %w", err)
	default:
		return fmt.Errorf("copying its files in: %w", err)
	}
}

// pack builds the tar archive to copy in. It has no entry for a folder that the image already has, so those keep their
// owners and modes.
func pack(plan layout, beadFile []byte) ([]byte, error) {
	var archive bytes.Buffer
	var errs []error
	writer, now := tar.NewWriter(&archive), time.Now().Truncate(time.Second)
	add := func(owner owner, kind byte, name string, mode int64, content []byte) {
		name = strings.TrimPrefix(path.Clean(name), "/")
		errs = append(errs, writer.WriteHeader(&tar.Header{
			Typeflag: kind, Name: name, Mode: mode, Uid: owner.uid, Gid: owner.gid, Size: int64(len(content)), ModTime: now,
		}))
		_, err := writer.Write(content)
		errs = append(errs, err)
	}
	for _, name := range plan.folders {
		add(plan.owner, tar.TypeDir, name, 0o755, nil)
	}
	if beadFile != nil {
		add(plan.owner, tar.TypeDir, filesDir, 0o777, nil) // whoever the worker runs as may write its result
		add(plan.owner, tar.TypeReg, beadPath, 0o644, beadFile)
	}
	for _, name := range slices.Sorted(maps.Keys(plan.files)) {
		text, mode := plan.files[name], int64(0o644)
		if strings.HasPrefix(text, "#!") {
			mode = 0o755
		}
		add(plan.owner, tar.TypeReg, name, mode, []byte(text))
	}
	for _, name := range slices.Sorted(maps.Keys(plan.links)) {
		errs = append(errs, writer.WriteHeader(&tar.Header{Typeflag: tar.TypeSymlink, Name: name[1:], Linkname: plan.links[name], ModTime: now}))
	}
	if plan.passwd != "" {
		add(owner{}, tar.TypeReg, passwdPath, 0o644, []byte(plan.passwd))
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
	report, outputErr := r.copyOutput(ctx, peer, ended, false)
	if refused(outputErr) {
		outputErr = fmt.Errorf("%w: %w", host.ErrOutputLost, outputErr)
	}
	if outputErr != nil && !errors.Is(outputErr, host.ErrOutputLost) {
		return host.Result{}, outputErr
	}
	result, err := r.collectResult(ctx, peer, ended)
	result.Coder = report
	return result, cmp.Or(err, outputErr)
}

func (r *Runtime) collectResult(ctx context.Context, peer host.Peer, ended container.InspectResponse) (host.Result, error) {
	if containerEnv(ended, host.EnvResultFile) != resultPath {
		return host.Result{}, nil
	}
	result, err := r.copyResult(ctx, ended)
	switch {
	case err == nil || !refused(err):
		return result, err
	case !errdefs.IsNotFound(err):
		result.Refusal = err.Error()
	}
	// The engine returns the same "not found" for a missing file and for a missing container.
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

func secrets(ctr container.InspectResponse) []string {
	var values []string
	for name := range strings.SplitSeq(ctr.Config.Labels[labelMasked], ",") {
		values = append(values, containerEnv(ctr, name))
	}
	return values
}

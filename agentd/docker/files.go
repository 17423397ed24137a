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

	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
)

// Files travel through the API and not by bind mount, because the engine may not see the agent's disk.
const (
	filesDir   = "/heddle"
	beadPath   = filesDir + "/bead.json"
	resultPath = filesDir + "/result.json"
	inputPath  = filesDir + "/" + host.InputFolder
	outputPath = filesDir + "/" + host.OutputFolder
)

// FilesDir implements host.Runtime.
func (*Runtime) FilesDir(host.Peer) string { return filesDir }

func (r *Runtime) copyIn(ctx context.Context, ctr container.InspectResponse, spec host.Spec, plan layout) error {
	archive, err := pack(plan, spec)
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
func pack(plan layout, spec host.Spec) ([]byte, error) {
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
	// Whoever the worker runs as may write its result and its files.
	add(plan.owner, tar.TypeDir, filesDir, 0o777, nil)
	add(plan.owner, tar.TypeDir, outputPath, 0o777, nil)
	if spec.BeadFile != nil {
		add(plan.owner, tar.TypeReg, beadPath, 0o644, spec.BeadFile)
		add(plan.owner, tar.TypeDir, inputPath, 0o755, nil)
	}
	for _, name := range spec.Inputs {
		add(plan.owner, tar.TypeDir, path.Join(inputPath, name), 0o755, nil)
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

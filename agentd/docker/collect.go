package docker

import (
	"archive/tar"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"path"
	"strings"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/internal/rules/redact"
)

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
	if result, complete := r.readFilesDir(ctx, ended); complete {
		return result, nil
	}
	if !hasResultFile(ended) {
		return host.Result{}, nil
	}
	result, err := r.copyResult(ctx, ended)
	switch {
	case err == nil || !refused(err):
		return result, err
	case !errdefs.IsNotFound(err):
		result.Refusal = err.Error()
	}
	return result, r.stillExists(ctx, peer)
}

func hasResultFile(ctr container.InspectResponse) bool {
	return containerEnv(ctr, host.EnvResultFile) == resultPath
}

// maxFilesDirBytes is as much of filesDir as is worth reading to save a call.
const maxFilesDirBytes = 2 << 20

// readFilesDir reads the result file, and sees whether the output folder is empty, with one call to the engine. After
// any failure, or if the folder is large, complete is false and the two must be fetched separately.
func (r *Runtime) readFilesDir(ctx context.Context, ended container.InspectResponse) (result host.Result, complete bool) {
	from, stat, err := r.api.CopyFromContainer(ctx, ended.ID, filesDir)
	if err != nil {
		return host.Result{}, false
	}
	defer from.Close()
	limited, hasFiles := &io.LimitedReader{R: from, N: maxFilesDirBytes}, false
	for archive := tar.NewReader(limited); stat.Mode.IsDir(); {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) && limited.N > 0 {
			result.NoFiles = !hasFiles
			return result, true
		}
		if err != nil || header.Size > limited.N {
			break
		}
		name := path.Join("/", header.Name)
		hasFiles = hasFiles || within(name, outputPath) && header.Typeflag != tar.TypeDir
		if name == resultPath && hasResultFile(ended) {
			result, err = host.ReadResult(header.FileInfo().Mode(), archive, redact.NewMask(secrets(ended)))
			// The archive has the content of a hard link under another name.
			if err != nil || header.Typeflag == tar.TypeLink {
				break
			}
		}
	}
	return host.Result{}, false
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
	return host.ReadResult(stat.Mode, content, redact.NewMask(secrets(ended)))
}

func secrets(ctr container.InspectResponse) []string {
	var values []string
	for name := range strings.SplitSeq(ctr.Config.Labels[labelMasked], ",") {
		values = append(values, containerEnv(ctr, name))
	}
	return values
}

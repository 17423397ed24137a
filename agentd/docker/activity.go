package docker

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"

	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/agentd/output"
)

// OutputMark implements host.Runtime. The engine's log has what was printed while no agent was listening, and the
// activity file shows what the engine holds back until its line ends, such as a row of dots.
func (r *Runtime) OutputMark(ctx context.Context, peer host.Peer) (string, error) {
	log, err := r.api.ContainerLogs(ctx, Name(peer), container.LogsOptions{ShowStdout: true, ShowStderr: true, Timestamps: true, Tail: "1"})
	if errdefs.IsNotFound(err) || errdefs.IsConflict(err) {
		return "", nil // it is gone, as the next Inspect will say
	}
	if err != nil {
		return "", err
	}
	defer log.Close()
	lastLine := sha256.New()
	_, err = io.Copy(lastLine, log)
	return fmt.Sprintf("%.8x %s", lastLine.Sum(nil), output.Activity(peer.Dir).Mark()), err
}

// trackActivity notes each time that a container prints, until ctx ends or the connection breaks.
func (r *Runtime) trackActivity(ctx context.Context, peer host.Peer, id string) {
	printed, err := r.attach(ctx, id, container.AttachOptions{Stream: true, Stdout: true, Stderr: true})
	if err != nil {
		r.options.Log.Debug("cannot listen to a container, so only its whole lines count as output", "peer", peer.ID, "error", err)
		return
	}
	defer printed.Close()
	defer context.AfterFunc(ctx, printed.Close)()
	_, _ = io.Copy(output.Activity(peer.Dir), printed.Reader)
}

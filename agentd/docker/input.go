package docker

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"time"

	"github.com/docker/docker/api/types"
	"github.com/docker/docker/api/types/container"

	"github.com/heddle-run/heddle/agentd/host"
)

const (
	// sendingFile, in a peer's folder, exists from before its task is sent until the engine has all of it. The engine
	// closes a container's input when the sender dies, so the worker would take a part of its task for the whole.
	sendingFile = "sending"
	// confirmTimeout bounds each wait to learn how the sending of a task went.
	confirmTimeout = 2 * time.Second
)

// sender writes a task to a container's standard input, for as long as the worker takes to read it.
type sender struct {
	started chan struct{} // closed once the container may have started
	done    chan struct{} // closed once sendingFile says how it went
	cancel  context.CancelFunc
}

// sendTask starts a sender for a container that is about to start.
func (r *Runtime) sendTask(ctx context.Context, id string, spec host.Spec) (*sender, error) {
	path := filepath.Join(spec.Dir, sendingFile)
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		return nil, err
	}
	input, err := r.attach(ctx, id, container.AttachOptions{Stream: true, Stdin: true})
	if err != nil {
		return nil, fmt.Errorf("opening its standard input: %w", err)
	}
	ctx, cancel := context.WithCancel(r.ctx)
	context.AfterFunc(ctx, input.Close)
	s := &sender{started: make(chan struct{}), done: make(chan struct{}), cancel: cancel}
	r.senders.Store(spec.Dir, s)
	go func() {
		defer cancel()
		if r.writeTask(ctx, id, input, spec.Task, s.started) {
			_ = os.Remove(path) // a leftover file costs a retry, which spends no attempt
		}
		r.senders.CompareAndDelete(spec.Dir, s)
		close(s.done)
		// A newer engine drops what it has not yet passed on if the connection closes.
		_ = input.Conn.SetReadDeadline(time.Time{})
		_, _ = io.Copy(io.Discard, input.Reader)
	}()
	return s, nil
}

// writeTask writes the task, and reports whether the worker gets as much of it as it wants.
func (r *Runtime) writeTask(ctx context.Context, id string, input types.HijackedResponse, task []byte, started <-chan struct{}) bool {
	_, err := input.Conn.Write(task)
	if err == nil {
		err = input.CloseWrite()
	}
	select {
	case <-started:
	case <-ctx.Done():
		return false
	}
	if err == nil {
		// Docker hangs up once it has passed all of it on. Another engine may wait for the container's end.
		_ = input.Conn.SetReadDeadline(time.Now().Add(confirmTimeout))
		_, _ = io.Copy(io.Discard, input.Reader)
		return ctx.Err() == nil
	}
	// The write also fails if the worker has exited without reading it all, which is allowed.
	ctx, cancel := context.WithTimeout(ctx, confirmTimeout)
	defer cancel()
	exited, failed := r.api.ContainerWait(ctx, id, container.WaitConditionNotRunning)
	select {
	case <-exited:
		return true
	case failure := <-failed:
		r.options.Log.Warn("a coder's task could not be sent", "container", id, "error", errors.Join(err, failure))
		return false
	}
}

// taskCutShort reports whether the sending of a peer's task began, and ended before it was complete.
func (r *Runtime) taskCutShort(peer host.Peer) bool {
	if _, sending := r.senders.Load(peer.Dir); sending {
		return false
	}
	_, err := os.Stat(filepath.Join(peer.Dir, sendingFile))
	return err == nil
}

// awaitSenders gives the tasks that are being sent a moment to arrive.
func (r *Runtime) awaitSenders() {
	timeout := time.After(2 * confirmTimeout)
	for _, s := range r.senders.Range {
		select {
		case <-s.(*sender).done:
		case <-timeout:
			return
		}
	}
}

// attach is ContainerAttach, but returns when ctx ends even if the engine has not answered.
func (r *Runtime) attach(ctx context.Context, id string, options container.AttachOptions) (types.HijackedResponse, error) {
	type reply struct {
		stream types.HijackedResponse
		err    error
	}
	replies := make(chan reply)
	go func() {
		stream, err := r.api.ContainerAttach(ctx, id, options)
		select {
		case replies <- reply{stream, err}:
		case <-ctx.Done():
			if err == nil {
				stream.Close()
			}
		}
	}()
	select {
	case got := <-replies:
		return got.stream, got.err
	case <-ctx.Done():
		return types.HijackedResponse{}, ctx.Err()
	}
}

// Package docker runs peers as containers, through the Engine API. It handles the
// engine's pitfalls: calls that take effect after their reply was lost, logs that
// rotate, and a controller that a container cannot see. It knows nothing of
// syncing, nor of when a peer should end.
package docker

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v5"
	"github.com/containerd/errdefs"
	"github.com/docker/docker/api/types/container"
	"github.com/docker/docker/api/types/filters"
	"github.com/docker/docker/api/types/network"
	engine "github.com/docker/docker/client"
	"golang.org/x/sync/singleflight"

	"github.com/heddle-run/heddle/agentd/host"
	"github.com/heddle-run/heddle/internal/support/lazyregexp"
)

// The labels of a peer's container. Only a container that has this installation's and this agent's is ever touched.
const (
	LabelInstallation = "run.heddle.installation"
	LabelAgent        = "run.heddle.agent"
	LabelPeer         = "run.heddle.peer"
	// labelMasked names the variables to mask, so that a later agentd masks the values that the container really has.
	labelMasked = "run.heddle.masked"
	// labelNonce distinguishes the container from that of an earlier peer with the same id.
	labelNonce = "run.heddle.nonce"
	// labelCoder names the coder whose output the container prints.
	labelCoder = "run.heddle.coder"
	// labelActivity is on a container whose output.Activity is tracked.
	labelActivity = "run.heddle.pulse"
)

// Options configure a Runtime.
type Options struct {
	Endpoint Endpoint
	StateDir string
	// Controller returns the address of a replica that answers, as seen from this process.
	Controller func() string
	// WorkerURL, if set, is the controller's address for every container.
	WorkerURL string
	// HeddleBinary, if set, is the first choice for a coder's bd.
	HeddleBinary string
	// PullTimeout bounds a pull, and the copying of bd.
	PullTimeout time.Duration
	// PendingCreateTimeout is how long a create that got no reply is assumed to be still under way.
	PendingCreateTimeout time.Duration
	// SilenceTimeout, if set, is how long the engine may send nothing of a folder that is being taken out.
	SilenceTimeout time.Duration
	Log            *slog.Logger
}

// Runtime is the host.Runtime of containers.
type Runtime struct {
	options    Options
	api        *engine.Client
	connectErr error           // why api is nil
	ctx        context.Context // ends pulls, which outlast any one peer
	cancel     context.CancelFunc
	pulls      singleflight.Group
	commands   sync.Map // a cache of the commands that were found in their image
	users      sync.Map // a cache of the uid and gid for each image and user
	added      sync.Map // a cache of the paths that the engine adds to an image for a workdir and mounts
	senders    sync.Map // by peer folder, the sender of each task that is on its way
	route      route
	bd         bdState

	size          atomic.Pointer[engineSize] // nil until the engine has been asked
	sizeIsCurrent atomic.Bool
}

// New returns a runtime without calling the engine. If the settings name no usable engine, Check reports that.
func New(options Options) *Runtime {
	r := &Runtime{options: options, bd: bdState{copying: make(chan struct{}, 1)}}
	r.ctx, r.cancel = context.WithCancel(context.Background())
	r.api, r.connectErr = options.Endpoint.Connect()
	r.resumeForwarder()
	return r
}

// Close releases the runtime's connections, and leaves every container as it is.
func (r *Runtime) Close() error {
	r.awaitSenders()
	r.cancel()
	r.route.close()
	if r.api == nil {
		return nil
	}
	return r.api.Close()
}

// Check implements host.Runtime.
func (r *Runtime) Check(ctx context.Context) error {
	if r.connectErr != nil {
		return r.connectErr
	}
	if _, err := r.api.Ping(ctx); err != nil {
		r.sizeIsCurrent.Store(false) // An engine in a virtual machine may come back with another size.
		return err
	}
	return r.learnSize(ctx)
}

// List implements host.Runtime.
func (r *Runtime) List(ctx context.Context, owner host.Owner) ([]string, error) {
	if r.connectErr != nil {
		return nil, r.connectErr
	}
	// This call negotiates the API version. Without it, ContainerList would race with another call's negotiation.
	if err := r.api.NewVersionError(ctx, "1.25", "an init process"); err != nil {
		return nil, err
	}
	found, err := r.api.ContainerList(ctx, container.ListOptions{All: true, Filters: filters.NewArgs(
		filters.Arg("label", LabelInstallation+"="+owner.Installation),
		filters.Arg("label", LabelAgent+"="+owner.Agent),
		filters.Arg("label", LabelPeer),
	)})
	ids := make([]string, len(found))
	for i, c := range found {
		ids[i] = c.Labels[LabelPeer]
	}
	return ids, err
}

var notInName = lazyregexp.New(`[^a-zA-Z0-9_.-]`)

// Name is the name of a peer's container. The engine refuses a second of the same name, which makes a create safe to repeat.
func Name(peer host.Peer) string {
	owner := sha256.Sum256([]byte(peer.Installation + "\x00" + peer.Agent))
	return notInName().ReplaceAllString(fmt.Sprintf("heddle-%.24s-%x-%s", peer.Agent, owner[:5], peer.ID), "_")
}

func labels(peer host.Peer) map[string]string {
	return map[string]string{LabelInstallation: peer.Installation, LabelAgent: peer.Agent, LabelPeer: peer.ID}
}

// errNotOurs means that the peer has no container, and that another container has its name.
var errNotOurs = fmt.Errorf("a container that is not this peer's has its name: %w", host.ErrGone)

// find returns the peer's container, or host.ErrGone.
func (r *Runtime) find(ctx context.Context, peer host.Peer) (container.InspectResponse, error) {
	if r.connectErr != nil {
		return container.InspectResponse{}, r.connectErr
	}
	found, err := r.api.ContainerInspect(ctx, Name(peer))
	if errdefs.IsNotFound(err) {
		return found, host.ErrGone
	}
	if err != nil {
		return found, err
	}
	if found.ContainerJSONBase == nil || found.State == nil || found.Config == nil {
		return found, fmt.Errorf("the engine's description of %s is incomplete", Name(peer))
	}
	for label, value := range labels(peer) {
		if found.Config.Labels[label] != value {
			return found, errNotOurs
		}
	}
	return found, nil
}

// Inspect implements host.Runtime.
func (r *Runtime) Inspect(ctx context.Context, peer host.Peer) (host.Status, error) {
	found, err := r.find(ctx, peer)
	if errors.Is(err, host.ErrGone) {
		return host.Status{Phase: host.Missing}, nil
	}
	if err != nil {
		return host.Status{}, err
	}
	switch state := found.State; state.Status {
	case container.StateCreated:
		return host.Status{Phase: host.Created}, nil
	case container.StateRemoving, container.StateDead:
		return host.Status{Phase: host.Missing}, nil
	case container.StateExited:
		status := host.Status{Phase: host.Exited, ImageID: found.Image, ExitCode: state.ExitCode, OutOfMemory: state.OOMKilled, TaskCutShort: r.taskCutShort(peer)}
		// A time that the engine does not give is zero.
		started, _ := time.Parse(time.RFC3339Nano, state.StartedAt)
		finished, _ := time.Parse(time.RFC3339Nano, state.FinishedAt)
		status.Ran = runTime(started, finished)
		if state.ExitCode == 0 {
			status.Suspect, err = r.suspectSuccess(ctx, finished)
		}
		return status, err
	default:
		status := host.Status{Phase: host.Running, Address: address(found), ImageID: found.Image, TaskCutShort: r.taskCutShort(peer)}
		if state.Health != nil {
			status.Health = state.Health.Status
		}
		return status, nil
	}
}

// runTime is at least a millisecond, because the engine can note the start of a brief container after its exit.
func runTime(started, finished time.Time) time.Duration {
	if started.IsZero() || finished.IsZero() {
		return 0
	}
	return max(finished.Sub(started), time.Millisecond)
}

func address(found container.InspectResponse) string {
	if found.NetworkSettings != nil {
		for _, attachment := range found.NetworkSettings.Networks {
			if attachment != nil && attachment.IPAddress != "" {
				return attachment.IPAddress
			}
		}
	}
	return ""
}

// suspectSuccess returns a reason if an engine restart may have stopped a container that exited 0. Failed calls do not
// reveal a restart, because under socket activation the calls wait. The default network's creation time does, because
// the engine recreates that network at each start. An unknown time of exit is suspect.
func (r *Runtime) suspectSuccess(ctx context.Context, finished time.Time) (string, error) {
	bridge, err := r.api.NetworkInspect(ctx, network.NetworkBridge, network.InspectOptions{})
	switch {
	case err != nil && !refused(err):
		return "", err
	case err == nil && bridge.Created.After(finished):
		return "the Docker engine has restarted since, and may have stopped it", nil
	}
	return "", nil
}

// Remove implements host.Runtime.
func (r *Runtime) Remove(ctx context.Context, peer host.Peer) error {
	found, err := r.find(ctx, peer)
	if errors.Is(err, host.ErrGone) {
		if err := r.resolvePendingCreate(ctx, peer); err != nil {
			return err
		}
		found, err = r.find(ctx, peer)
	}
	if errors.Is(err, host.ErrGone) {
		return nil
	}
	if err != nil {
		return err
	}
	return r.removeContainer(ctx, found.ID)
}

func (r *Runtime) removeContainer(ctx context.Context, id string) error {
	err := r.api.ContainerRemove(ctx, id, container.RemoveOptions{Force: true, RemoveVolumes: true})
	if errdefs.IsNotFound(err) {
		return nil
	}
	return err
}

// refused reports whether the engine answered, with an error. After any other failure a call may yet take effect.
func refused(err error) bool {
	return isRequestError(err) || errdefs.IsConflict(err) || errdefs.IsInternal(err) || errdefs.IsNotImplemented(err) || errdefs.IsUnauthorized(err)
}

// isRequestError reports whether the engine blamed the request, and not itself.
func isRequestError(err error) bool {
	return errdefs.IsInvalidArgument(err) || errdefs.IsNotFound(err) || errdefs.IsPermissionDenied(err)
}

// isDiskFull has to read the message, since the engine has no status or code for a full disk.
func isDiskFull(err error) bool {
	return err != nil && strings.Contains(err.Error(), syscall.ENOSPC.Error())
}

// retry repeats an idempotent call until the engine answers it, or is clearly down.
func (r *Runtime) retry(ctx context.Context, call func() error) error {
	delays := backoff.NewExponentialBackOff()
	delays.InitialInterval, delays.MaxInterval = 50*time.Millisecond, time.Second
	_, err := backoff.Retry(ctx, func() (struct{}, error) {
		err := call()
		_, isWorkerError := errors.AsType[*host.WorkerError](err)
		if err != nil && (isWorkerError || refused(err) || errors.Is(err, errNotOurs) || r.Check(ctx) != nil) {
			err = backoff.Permanent(err)
		}
		return struct{}{}, err
	}, backoff.WithBackOff(delays))
	return err
}
